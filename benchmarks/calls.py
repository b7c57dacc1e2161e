"""Library calls: python -m benchmarks.calls [NAME], in a benchmark project. Without a name, it lists them.

Each function prepares its input and returns the work. That runs once to warm up, then at least three times.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import soundfold
from benchmarks import peers
from benchmarks.inputs import AUDIO, EPOCHS, FRAMES, encoder_and_signal, event_lists, frames, rng, signals
from benchmarks.peers import Work
from soundfold.config.decision import Decision, Tuning
from soundfold.config.survey import LabelFormat
from soundfold.config.task import Scoring
from soundfold.core.clock import Clock
from soundfold.core.kinds import EVENTS
from soundfold.core.machine import gc_paused, reuse_freed_memory
from soundfold.core.recordings import Audio, Event, whole
from soundfold.evaluation.tables import Run, estimates
from soundfold.features.extractor import Extractor
from soundfold.features.librosa_types import Chroma, ConstantQ, Pcen
from soundfold.features.mel import LogMel, Mfcc
from soundfold.features.speech import SpeechMfcc
from soundfold.inference.calibration import calibrated
from soundfold.inference.tuning import Scored, tune_events
from soundfold.io.annotations import read_annotation
from soundfold.metrics.measures import event_measures
from soundfold.metrics.psds import SCENARIOS, Sweep, Track
from soundfold.models.gmm import Gmm
from soundfold.models.head import Head
from soundfold.models.mlp import Mlp
from soundfold.models.scores import ScoreLayout
from soundfold.models.targets import UNKNOWN
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.project import Project
from soundfold.survey.outcome import Detector
from soundfold.survey.outputs import write_labels

LEAST_SECONDS = 1
LABEL_FILES: dict[LabelFormat, str] = {"raven": "raven.txt", "audacity": "labels.txt", "textgrid": "a.TextGrid"}


def planning() -> Work:
    return lambda: Project(load_config([])).result("cnn", "report.html")


def features(extractor: Extractor, *, every: int = 1) -> Work:
    audio, filters = signals()[::every], extractor.filters()
    reuse_freed_memory()
    return lambda: [list(extractor.extract([signal], filters)) for signal in audio]


def embeddings(name: str) -> Work:
    encoder, signal = encoder_and_signal(name)
    filters = encoder.filters()
    reuse_freed_memory()
    return lambda: list(encoder.extract([signal], filters))


def head_fit() -> Work:
    data = frames(1024, FRAMES // 6)
    data = data._replace(targets=np.pad(data.targets[2:-2], ((2, 2), (0, 0)), constant_values=UNKNOWN))
    return lambda: Head().fit(data, data.emptied(), EVENTS)


def mlp_epochs() -> Work:
    from soundfold.models.networks import frame_training

    data, network = frames(40), Mlp().build(40, 1)
    epoch = frame_training.epoch_function(network, frame_training.optimizer_for(network, Mlp()), data, 256, False, True)
    return lambda: [epoch(rng.permutation(FRAMES)) for _ in range(EPOCHS)]


def gmm_fit() -> Work:
    data = frames(59)
    return lambda: Gmm(tolerance=0).fit(data, data, EVENTS)


def tuning(*, calibrating: bool) -> Work:
    recordings = [whole(path.name, Audio("", "", 10, 44100), [Event(4, 6, "a")]) for path in AUDIO]
    inside = (np.abs(np.arange(500) - 250) < 50)[:, None]
    scale = ScoreLayout(("a",), EVENTS, False, Clock(50, 1))
    scored = [Scored(each, scale, 0.7 * rng.random((500, 1)) + 0.3 * inside) for each in recordings]
    if calibrating:
        return lambda: calibrated({"a": Decision()}, recordings, scored, scale, Scoring(), tuned=False)
    return lambda: tune_events(recordings, scored, scale, Decision(), Tuning(), Scoring())


def metrics() -> Work:
    return partial(event_measures, *event_lists(), Scoring())


def bootstrap() -> Work:
    references, detections, classes = event_lists()
    run = Run(event_measures(references, detections, classes, Scoring()))
    return lambda: estimates(run, np.arange(len(references)), len(references))


def psds() -> Work:
    tracks = [Track(rng.random(500), np.arange(501) / 50, [(1, 2, 0), (4, 6, 1)]) for _ in range(5 * len(AUDIO))]
    return lambda: list(map(Sweep(tracks, 0).curve, SCENARIOS.values()))


def label_files(form: LabelFormat, *, reading: bool) -> Work:
    events = [(index / 2, index / 2 + 0.4, "a", 0.5) for index in range(100 * len(AUDIO))]
    path = Path(LABEL_FILES[form])
    (write := partial(write_labels, path, form, events, seconds=1, detector=Detector("", (), 8000)))()
    # Runs, init, check and score all read with the collector paused.
    return partial(gc_paused()(read_annotation), path) if reading else write


def predict(system: str) -> Work:
    model = soundfold.load(f"results/{system}/models/{system}")
    return lambda: list(map(model.predict, AUDIO[:: 1 if system in ("mlp", "gmm", "cnn") else 12]))


# Each call, and the peer that does the same work.
CALLS: dict[str, tuple[Callable[[], Work], str | None]] = {
    "planning": (planning, None),
    "log-mel": (partial(features, LogMel()), "librosa"),
    "MFCC": (partial(features, Mfcc()), "librosa MFCC"),
    "thesis MFCC": (partial(features, SpeechMfcc(hop_ms=40, window_ms=100)), "python_speech_features"),
    "PCEN": (partial(features, Pcen()), None),
    "constant-Q": (partial(features, ConstantQ(), every=12), None),
    "chroma": (partial(features, Chroma()), None),
    "yamnet": (partial(embeddings, "yamnet"), "yamnet's file"),
    "whisper": (partial(embeddings, "whisper"), "transformers" if find_spec("transformers") else None),
    "birdnet": (partial(embeddings, "birdnet"), "birdnet's file"),
    "head fit": (head_fit, None),
    "mlp epochs": (mlp_epochs, "Keras fit"),
    "gmm fit": (gmm_fit, "scikit-learn"),
    "tuning": (partial(tuning, calibrating=False), None),
    "calibration": (partial(tuning, calibrating=True), None),
    "metrics": (metrics, "sed_eval"),
    "bootstrap": (bootstrap, None),
    "PSDS": (psds, None),
    **{
        f"{verb} {form}": (partial(label_files, form, reading=verb == "import"), None)
        for form in LABEL_FILES
        for verb in ("export", "import")
    },
    **{
        f"predict with {system}": (partial(predict, system), None)
        for system in ("mlp", "gmm", "cnn", "yamnet", "whisper", "birdnet", "auto")
    },
    "a threshold, activity, survey.html": (
        lambda: partial(soundfold.predict, "results/cnn/models/cnn", "new", "cnn"),
        None,
    ),
    "a second search": (lambda: partial(soundfold.search, "examples", "new", "hits"), None),
    "review.html": (lambda: partial(soundfold.review, "hits", count=len(AUDIO) // 2), None),
}
PEERS: dict[str, Callable[[], Work]] = {
    "librosa": partial(peers.librosa_features, cepstral=False),
    "librosa MFCC": partial(peers.librosa_features, cepstral=True),
    "python_speech_features": peers.speech_features,
    "yamnet's file": partial(peers.model_file, "yamnet"),
    "birdnet's file": partial(peers.model_file, "birdnet"),
    "transformers": peers.transformers_whisper,
    "Keras fit": peers.keras_fit,
    "scikit-learn": peers.scikit_learn_fit,
    "sed_eval": peers.sed_eval_metrics,
}


def median_seconds(work: Work) -> float:
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < LEAST_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


if __name__ == "__main__":
    if sys.argv[1:]:
        prepare = PEERS.get(sys.argv[1]) or CALLS[sys.argv[1]][0]
        print(f"\nseconds: {median_seconds(prepare())}")
    else:
        print(json.dumps({name: peer for name, (_, peer) in CALLS.items()}))
