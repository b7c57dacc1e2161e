"""From labelled recordings to scores that can be trusted and a model that can be used."""

from __future__ import annotations  # else a notebook cannot show signatures that name what is imported later

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from soundfold.inference.bundle import Bundle
    from soundfold.survey.frames import Tables

__version__ = "0.1.0"


def load(folder: str | Path) -> Bundle:
    """Open a model bundle, such as results/<task>/models/<system>."""
    from soundfold.inference.bundle import Bundle

    return Bundle(folder)


def predict(
    model: str | Path, audio: str | Path | Sequence[str | Path], out: str | Path, *, cores: int = 1, **settings: Any
) -> Tables:
    """What the command `predict` does, with its tables as DataFrames. `settings` are the config's under `predict`."""
    from soundfold.config.base import explained
    from soundfold.config.survey import Predict
    from soundfold.survey.batch import predict_files

    with explained("predict"):
        survey = Predict.model_validate(settings | {"root": out})
    predict_files(Path(model), _paths(audio), Path(out), form=survey.format, cores=cores, settings=survey)
    return read_survey(out)


def search(
    examples: str | Path,
    audio: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    encoder: str | None = None,
    top: int = 100,
    cores: int = 1,
) -> pd.DataFrame:
    """What the command `search` does. Gives its hits."""
    from soundfold.config.survey import Survey
    from soundfold.config.task import Data
    from soundfold.survey.frames import read_table
    from soundfold.survey.search import search_files

    sources, out = _paths(audio), Path(out)
    search_files(Path(examples), sources, out, encoder=encoder, top=top, cores=cores, data=Data(), settings=Survey())
    return read_table(out / "detections.tsv")


def review(folder: str | Path, out: str | Path | None = None, *, cores: int = 1, **picking: Any) -> str:
    """Write the review page for a folder of `search` or `predict`. Gives what the command would print.

    `picking` may set `choose`, `count`, `classes`, `sites`, `dates` and `by`.
    """
    from soundfold.config.base import explained
    from soundfold.config.survey import Picking
    from soundfold.survey.rounds import review_folder

    with explained("review"):
        return review_folder(Path(folder), Path(out or folder), Picking(**picking), cores=cores)


def _paths(audio: str | Path | Sequence[str | Path]) -> list[Path]:
    return list(map(Path, [audio] if isinstance(audio, str | os.PathLike) else audio))


def read_survey(folder: str | Path) -> Tables:
    """The `detections`, `summary` and `activity` in a folder that `predict` wrote, as DataFrames."""
    from soundfold.survey.frames import read_tables

    return read_tables(Path(folder))
