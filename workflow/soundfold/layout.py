"""Where things are kept, relative to the folder that the workflow runs in."""

RESULTS = "results"
STORE = f"{RESULTS}/_store"


def feature_file(folder: str, audio_digest: str) -> str:
    return f"{folder}/{audio_digest[:2]}/{audio_digest}.h5"


def stored(stage: str, digest: str, suffix: str = "") -> str:
    return f"{STORE}/{stage}/{digest}{suffix}"
