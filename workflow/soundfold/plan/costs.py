"""Estimates of a job's memory and time. Memory is meant to hold; times are several times a laptop core's."""

from collections.abc import Sequence
from typing import TypedDict

from soundfold.config.system import System
from soundfold.data.catalogue import TRAIN, Audio, Catalogue


class Cost(TypedDict):
    mem_mb: float
    seconds: float


def rendering(audio: Sequence[Audio]) -> Cost:
    longest = max(each.seconds * each.rate for each in audio)
    return {"mem_mb": 700 + 60 * longest / 2**20, "seconds": sum(each.seconds for each in audio) / 10}


def extracting(audio_seconds: float) -> Cost:
    return {"mem_mb": 400, "seconds": audio_seconds / 50}


def tabulating(catalogue: Catalogue, hop_seconds: float) -> Cost:
    """Deciding on and evaluating the held-out recordings. PSDS holds one class's frames at a time."""
    recordings = catalogue.recordings
    seconds = sum(each.audio.seconds for each in recordings if each.fold != TRAIN)
    frame_bytes = {"clips": 0, "segments": 40, "events": 200}[catalogue.kind]
    events = sum(len(each.events) for each in recordings)
    held = len(recordings) * (1500 + 150 * len(catalogue.classes)) + 700 * events + frame_bytes * seconds / hop_seconds
    return {"mem_mb": 400 + held / 2**20, "seconds": seconds / 500 + events / 5000}


def training(system: System, audio_seconds: float, classes: int) -> Cost:
    features, model = system.features, system.model
    frame_bytes = 4 * features.size + classes
    frames = min(audio_seconds * features.sample_rate / features.hop, model.max_training_mb * 2**20 / frame_bytes)
    data_mb = frames * frame_bytes / 2**20
    if model.type == "gmm":
        # scikit-learn, which fits the other covariances, works in float64 on all frames at once.
        working_mb = frames * (20 if model.covariance == "diag" else 32 * (features.size + model.components)) / 2**20
        # A class's negative mixture sees nearly all frames.
        work = frames * classes * model.iterations * model.starts * model.components / 8
        return {"mem_mb": 300 + 2 * data_mb + working_mb, "seconds": 30 + work / 200_000}
    if model.type == "cnn":
        steps = model.steps or model.step_range[1]
        return {"mem_mb": 1400 + 1.3 * data_mb, "seconds": 120 + steps * (model.width / 16) ** 2 / 2}
    if model.type != "mlp":
        return {"mem_mb": 2000 + 4 * min(model.max_training_mb, 5 * data_mb), "seconds": 3600 + frames / 100}
    weights = sum(
        a * b for a, b in zip((model.context * features.size, *model.hidden), (*model.hidden, classes), strict=True)
    )
    return {
        "mem_mb": 1100 + data_mb + 60 * frames / 2**20,
        "seconds": 60 + frames * model.epochs * (weights + 5000) / 2e9,
    }
