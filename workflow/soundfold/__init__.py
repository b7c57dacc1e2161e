"""From labelled recordings to scores that can be trusted and a model that can be used."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from soundfold.inference.bundle import Bundle
    from soundfold.survey.frames import Tables

__version__ = "0.1.0"


def load(folder: str | Path) -> "Bundle":
    """Open a model bundle, such as results/<task>/models/<system>."""
    from soundfold.inference.bundle import Bundle

    return Bundle(folder)


def predict(
    model: str | Path, audio: str | Path | Sequence[str | Path], out: str | Path, *, cores: int = 1, **settings: Any
) -> "Tables":
    """What the command `predict` does, with its tables as DataFrames. `settings` are the config's under `predict`."""
    from soundfold.config.base import explained
    from soundfold.config.survey import Predict
    from soundfold.survey.batch import predict_files

    with explained("predict"):
        survey = Predict.model_validate(settings | {"root": out})
    sources = list(map(Path, [audio] if isinstance(audio, str | os.PathLike) else audio))
    predict_files(Path(model), sources, Path(out), form=survey.format, cores=cores, settings=survey)
    return read_survey(out)


def read_survey(folder: str | Path) -> "Tables":
    """The `detections`, `summary` and `activity` in a folder that `predict` wrote, as DataFrames."""
    from soundfold.survey.frames import read_tables

    return read_tables(Path(folder))
