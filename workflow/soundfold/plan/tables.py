"""Tables that the plan knows already, and that need no job."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from soundfold.data import summary
from soundfold.data.recipes import RECIPE_HEADER, recipe_rows
from soundfold.digests import digest, source_digest
from soundfold.formats.tables import write_table
from soundfold.layout import feature_file, stored
from soundfold.plan.graph import Result
from soundfold.plan.task import TaskPlan


def fold_table(plan: TaskPlan) -> Result:
    rows = (
        (each.name, each.fold, each.group, *(each.block or (0.0, each.audio.seconds))) for each in plan.rows.recordings
    )
    return _table(("file", "fold", "group", "onset", "offset"), rows, plan.rows.content)


def class_table(plan: TaskPlan) -> Result:
    content = (plan.rows.content, plan.catalogue.classes, source_digest("data.summary"))
    return _table(summary.HEADER, summary.distribution(plan.catalogue), content)


def recipe_table(plan: TaskPlan) -> Result:
    return _table(RECIPE_HEADER, recipe_rows(plan.rows.recordings), plan.rows.path)


def feature_table(plan: TaskPlan) -> Result:
    users = plan.models.users
    audio = {each.name: each.audio.digest for each in plan.rows.recordings}
    rows = [
        (file, feature_file(plan.models.features.folder(features), content), features.type, ";".join(names))
        for features, names in users.items()
        for file, content in audio.items()
    ]
    jobs = [job for features in users for job in plan.models.feature_jobs(features)]
    return _table(("file", "hdf5", "features", "systems"), rows, rows)._replace(jobs=jobs)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], content: object) -> Result:
    """`content` is all that the rows depend on."""
    path = stored("tables", digest(header, content), ".tsv")
    if not os.path.exists(path):
        write_table(Path(path), header, rows)
    return Result(path)
