"""Getting encoders' model files ahead of a run."""

from collections.abc import Sequence
from pathlib import Path

from soundfold.cli.run import SHIPPED_CONFIG
from soundfold.core.errors import InputError, unknown
from soundfold.features.encoders import Encoder
from soundfold.features.encoders.files import located
from soundfold.features.types import PUBLISHED
from soundfold.pipeline.experiments import load_config


def download_encoders(files: Sequence[Path], names: Sequence[str]) -> None:
    """Download those named, or else those of the config's tasks, and print where each file is."""
    if wrong := [name for name in names if name not in PUBLISHED]:
        raise InputError(unknown("encoder", wrong[0], PUBLISHED))
    config = load_config(files, fallback=SHIPPED_CONFIG)
    used = [system.features for task in config.tasks.values() for system in task.learning.values()]
    wanted = [PUBLISHED[name] for name in names] or [each for each in used if isinstance(each, Encoder)]
    paths = dict.fromkeys(located(each, config.encoders, fetch=True).file for each in wanted)
    print("\n".join(map(str, paths)) or f"The config needs no encoder. To get one, name it: {', '.join(PUBLISHED)}.")
