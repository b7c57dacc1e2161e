"""Library calls and their peers: python -m benchmarks.calls NAME, in a benchmark project.

Each function prepares its input and returns the work. Work runs once to warm up, then three times.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import soundfold
from soundfold.audio.decode import read_whole
from soundfold.config.features import Features, LogMel, Mfcc, SpeechMfcc
from soundfold.config.system import Gmm, Mlp
from soundfold.config.task import Scoring
from soundfold.data.catalogue import Event
from soundfold.detection.outputs import SUFFIXES, write_labels
from soundfold.features.extract import extract
from soundfold.formats.annotations import read_annotation
from soundfold.metrics.measures import event_measures
from soundfold.metrics.psds import SCENARIOS, Sweep, Track
from soundfold.metrics.tables import Run, estimates
from soundfold.models.normalizer import Normalizer
from soundfold.models.training_set import TrainingSet

Work = Callable[[], object]
AUDIO = sorted(Path("data").rglob("*.wav"))
CLASSES = list("abcdefghij")
FRAMES, EPOCHS = 250 * len(AUDIO), 10
rng = np.random.default_rng()


def features(settings: Features) -> Work:
    signals = [read_whole(path, rate=44100) for path in AUDIO]
    return lambda: [list(extract([signal], settings)) for signal in signals]


def librosa_log_mel() -> Work:
    import librosa

    signals = [read_whole(path, rate=44100) for path in AUDIO]
    options: dict[str, Any] = {
        "n_fft": 2048,
        "win_length": 1764,
        "hop_length": 882,
        "window": "hamming",
        "pad_mode": "reflect",
    }
    return lambda: [
        np.log(librosa.feature.melspectrogram(y=y, sr=44100, n_mels=40, power=1, **options) + 2**-52) for y in signals
    ]


def frames(size: int) -> TrainingSet:
    targets = (rng.random((FRAMES, 1)) < 0.1).astype(np.int8)
    values = (rng.normal(size=(FRAMES, size)) + targets).astype(np.float32)
    return TrainingSet(values, targets, np.array([[0, FRAMES]]), Normalizer(np.zeros(size), np.ones(size)))


def mlp_epochs() -> Work:
    from soundfold.models import frame_training, mlp

    data, network = frames(40), mlp.build(Mlp(), 40, 1)
    epoch = frame_training.epoch_function(network, frame_training.optimizer_for(network, Mlp()), data, 256, False, True)
    return lambda: [epoch(rng.permutation(FRAMES)) for _ in range(EPOCHS)]


def keras_fit() -> Work:
    from soundfold.models.backend import keras

    data, layers = frames(200), keras.layers
    hidden = [layer for _ in range(2) for layer in (layers.Dense(50, "relu"), layers.Dropout(0.2))]
    network = keras.Sequential([keras.Input((200,)), *hidden, layers.Dense(1, "sigmoid")])
    network.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    return lambda: network.fit(data.frames, data.targets, 256, EPOCHS, verbose=0)


def gmm_fit() -> Work:
    from soundfold.models import gmm

    data = frames(59)
    return lambda: gmm.fit(data, data, Gmm(tolerance=0), "events")


def scikit_learn_fit() -> Work:
    from sklearn.mixture import GaussianMixture

    data, mixture = frames(59), GaussianMixture(16, covariance_type="diag", max_iter=40, tol=0, random_state=0)
    return lambda: [mixture.fit(data.frames[data.targets[:, 0] == state].astype(float)) for state in (0, 1)]


def event_lists() -> list[list[list[Event]]]:
    """References and detections: 10 s clips with a few events each, much as in DESED."""
    starts = rng.uniform(0, 8, (5 * len(AUDIO), 4))
    labels = rng.choice(CLASSES, starts.shape).tolist()
    sides = (starts, np.abs(starts + rng.normal(0, 0.4, starts.shape)))
    return [
        [
            [Event(onset, onset + 1.5, label) for onset, label in zip(*row, strict=True)]
            for row in zip(side.tolist(), labels, strict=True)
        ]
        for side in sides
    ]


def metrics() -> Work:
    references, detections = event_lists()
    return lambda: event_measures(references, detections, CLASSES, Scoring())


def sed_eval_metrics() -> Work:
    import sed_eval

    sides = [
        [[{"onset": a, "offset": b, "event_label": c} for a, b, c in events] for events in side]
        for side in event_lists()
    ]
    both = (
        sed_eval.sound_event.EventBasedMetrics(CLASSES, evaluate_offset=False, t_collar=0.5),
        sed_eval.sound_event.SegmentBasedMetrics(CLASSES),
    )
    return lambda: [scorer.evaluate(*pair) for pair in zip(*sides, strict=True) for scorer in both]


def bootstrap() -> Work:
    references, detections = event_lists()
    run = Run(event_measures(references, detections, CLASSES, Scoring()))
    return lambda: estimates(run, np.arange(len(references)), len(references))


def psds() -> Work:
    tracks = [Track(rng.random(500), np.arange(501) / 50, [(1, 2, 0), (4, 6, 1)]) for _ in range(5 * len(AUDIO))]
    return lambda: list(map(Sweep(tracks, 0).curve, SCENARIOS.values()))


def label_files(form: Any, *, reading: bool) -> Work:
    events = [(index / 2, index / 2 + 0.4, "a", 0.5) for index in range(100 * len(AUDIO))]
    path = Path(f"labels{SUFFIXES[form]}")
    (write := partial(write_labels, path, form, events, seconds=1, top_hz=8000))()
    return partial(read_annotation, path) if reading else write


def predict(system: str) -> Work:
    model = soundfold.load(f"results/{system}/models/{system}")
    return lambda: list(map(model.predict, AUDIO))


CALLS: dict[str, Callable[[], Work]] = {
    "log-mel": partial(features, LogMel()),
    "librosa": librosa_log_mel,
    "MFCC": partial(features, Mfcc()),
    "thesis MFCC": partial(features, SpeechMfcc(hop_ms=40, window_ms=100)),
    "mlp epochs": mlp_epochs,
    "Keras fit": keras_fit,
    "gmm fit": gmm_fit,
    "scikit-learn": scikit_learn_fit,
    "metrics": metrics,
    "sed_eval": sed_eval_metrics,
    "bootstrap": bootstrap,
    "PSDS": psds,
    **{
        f"{verb} {form}": partial(label_files, form, reading=verb == "import")
        for form in SUFFIXES
        for verb in ("export", "import")
    },
    **{f"predict {system}": partial(predict, system) for system in ("mlp", "gmm", "cnn")},
}

if __name__ == "__main__":
    work, times = CALLS[sys.argv[1]](), []
    for _ in range(4):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(f"\nseconds: {statistics.median(times[1:])}")
