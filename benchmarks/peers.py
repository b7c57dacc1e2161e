"""The usual libraries, on the same work as the calls that they are compared with."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.inputs import EPOCHS, encoder_and_signal, event_lists, frames, signals
from soundfold.core.streams import centred
from soundfold.io.graphs import tflite_function

Work = Callable[[], object]


def librosa_features(*, cepstral: bool) -> Work:
    import librosa

    options: dict[str, Any] = {"n_fft": 2048, "win_length": 1764, "hop_length": 882, "window": "hamming"}

    def features(signal: np.ndarray) -> object:
        mel = librosa.feature.melspectrogram(y=signal, sr=44100, n_mels=40, power=1, pad_mode="reflect", **options)
        if not cepstral:
            return np.log(mel + 2**-52)
        delta = librosa.feature.delta(static := librosa.feature.mfcc(S=librosa.power_to_db(mel)), mode="nearest")
        return np.vstack([static, delta, librosa.feature.delta(delta, mode="nearest")])

    audio = signals()
    return lambda: list(map(features, audio))


def speech_features() -> Work:
    import python_speech_features

    audio = signals()
    return lambda: [python_speech_features.mfcc(signal, 44100, 0.1, 0.04, nfft=8192) for signal in audio]


def model_file(name: str) -> Work:
    """An encoder's whole file in LiteRT, window by window."""
    encoder, signal = encoder_and_signal(name)
    network = tflite_function(np.fromfile(str(encoder.file), np.uint8), [encoder.window])
    return lambda: [network(each) for each, _ in centred([signal], size=encoder.window, hop=encoder.hop, count=1)]


def transformers_whisper() -> Work:
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    torch.set_num_threads(1)
    network, levels = WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval(), WhisperFeatureExtractor()
    encoder, signal = encoder_and_signal("whisper")
    pieces = np.split(signal, range(levels.n_samples, len(signal), levels.n_samples))

    def embed(piece: np.ndarray) -> object:
        with torch.inference_mode():
            return network(levels(piece, sampling_rate=encoder.rate, return_tensors="pt").input_features)

    return lambda: list(map(embed, pieces))


def keras_fit() -> Work:
    from soundfold.models.networks.backend import keras

    data, layers = frames(200), keras.layers
    hidden = [layer for _ in range(2) for layer in (layers.Dense(50, "relu"), layers.Dropout(0.2))]
    network = keras.Sequential([keras.Input((200,)), *hidden, layers.Dense(1, "sigmoid")])
    network.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    return lambda: network.fit(data.frames, data.targets, 256, EPOCHS, verbose=0)


def scikit_learn_fit() -> Work:
    from sklearn.mixture import GaussianMixture

    data, mixture = frames(59), GaussianMixture(16, covariance_type="diag", max_iter=40, tol=0, random_state=0)
    return lambda: [mixture.fit(data.frames[data.targets[:, 0] == state].astype(float)) for state in (0, 1)]


def sed_eval_metrics() -> Work:
    import sed_eval
    from dcase_util.containers import MetaDataContainer

    true, found, classes = event_lists()
    references, detections = (
        [MetaDataContainer([{"onset": a, "offset": b, "event_label": c} for a, b, c in own]) for own in side]
        for side in (true, found)
    )
    both = (
        sed_eval.sound_event.EventBasedMetrics(classes, evaluate_offset=False, t_collar=0.5),
        sed_eval.sound_event.SegmentBasedMetrics(classes),
    )
    return lambda: [scorer.evaluate(*pair) for pair in zip(references, detections, strict=True) for scorer in both]
