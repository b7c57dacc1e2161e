"""A folder of detections as DataFrames."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from soundfold.core.layout import DETECTIONS, SUMMARY
from soundfold.evaluation.tables import read_frame
from soundfold.survey.activity import ACTIVITY

TEXT = "file|label|class|site|start|date|problem|model|path|verdict"


class Tables(NamedTuple):
    detections: pd.DataFrame
    summary: pd.DataFrame
    activity: pd.DataFrame


def read_tables(folder: Path) -> Tables:
    """The three of a folder of `predict`."""
    return Tables(*(read_table(folder / name) for name in (DETECTIONS, SUMMARY, ACTIVITY)))


def read_table(path: Path) -> pd.DataFrame:
    """Times stay text, as a column of pandas cannot mix zones."""
    return read_frame(path, f"(?!(?:{TEXT})$).*")
