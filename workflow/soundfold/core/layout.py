"""Where things are kept, relative to the folder that the workflow runs in."""

from pathlib import Path

RESULTS = "results"
STORE_NAME = "_store"
STORE = f"{RESULTS}/{STORE_NAME}"
FEATURES = "features"
INDEX = "index.json"  # in the store of a folder that `predict` wrote
RECEIPTS = f"{STORE}/receipts"
OUTPUT_TABLES = DETECTIONS, SUMMARY = "detections.tsv", "summary.tsv"  # of `predict`
SURVEY_PAGE, VERDICTS, ROUNDS = "survey.html", "class_verdicts.tsv", "rounds.tsv"


def feature_file(folder: str, audio_digest: str) -> str:
    """Where the features of one audio file lie."""
    return f"{folder}/{audio_digest[:2]}/{audio_digest}.h5"


def stored(stage: str, digest: str, suffix: str = "") -> str:
    """Where a product lies in the store."""
    return f"{STORE}/{stage}/{digest}{suffix}"


def usage_file(job_digest: str) -> str:
    """Where a job notes its time and memory."""
    return stored("usage", job_digest, ".json")


def memory(task: str) -> Path:
    """What is remembered of a task's data between runs: file digests, generated folds, forcing and history."""
    return Path(STORE, "memory", task)
