"""Printing the scores of any system's output."""

import sys
from pathlib import Path

from soundfold.config.base import explained
from soundfold.config.task import Scoring
from soundfold.evaluation.lists import score_lists
from soundfold.evaluation.tables import class_table, rows_of
from soundfold.io.tables import print_table
from soundfold.metrics.measures import values


def print_scores(reference: Path, estimate: Path, *, tier: str | None, by_class: bool, **options: object) -> None:
    """Score one list of events against another, and print the table."""
    with explained("options"):
        scoring = Scoring.model_validate(options)
    measures, classes = score_lists(reference, estimate, scoring, tier=tier)
    if by_class:
        print_table(sys.stdout, ("class", "metric", "value"), rows_of(class_table(measures, classes)))
    else:
        rows = ((name, float(value[0])) for name, value in values(measures).items())
        print_table(sys.stdout, ("metric", "value"), rows)
