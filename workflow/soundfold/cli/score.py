"""Printing the scores of any system's output."""

import sys
from pathlib import Path

from soundfold.config.base import explained
from soundfold.config.layers import Layer
from soundfold.config.task import Data, Scoring
from soundfold.evaluation.lists import Described, score_lists
from soundfold.evaluation.tables import class_table, rows_of
from soundfold.io.tables import print_table
from soundfold.metrics.measures import values


def print_scores(
    reference: Path, estimate: Path, *, scoring: Layer, data: Layer, described: Described, by_class: bool
) -> None:
    """Score one system's output against a reference, and print the table."""
    with explained("options"):
        settings = Scoring.model_validate(scoring), Data.model_validate({"merge_overlaps": False} | data)
    measures, classes = score_lists(reference, estimate, *settings, described=described)
    if by_class:
        print_table(sys.stdout, ("class", "metric", "value"), rows_of(class_table(measures, classes)))
    else:
        rows = ((name, float(value[0])) for name, value in values(measures).items())
        print_table(sys.stdout, ("metric", "value"), rows)
