"""Where things are kept, relative to the folder that the workflow runs in."""

from pathlib import Path

RESULTS = "results"
STORE_NAME = "_store"
STORE = f"{RESULTS}/{STORE_NAME}"
OUTPUT_TABLES = DETECTIONS, SUMMARY = "detections.tsv", "summary.tsv"  # of `predict`


def feature_file(folder: str, audio_digest: str) -> str:
    return f"{folder}/{audio_digest[:2]}/{audio_digest}.h5"


def stored(stage: str, digest: str, suffix: str = "") -> str:
    return f"{STORE}/{stage}/{digest}{suffix}"


def memory(task: str) -> Path:
    """What is remembered of a task's data between runs: file digests and generated folds."""
    return Path(STORE, "memory", task)
