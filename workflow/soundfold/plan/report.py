"""The job that writes a task's report."""

import os
from collections import defaultdict
from pathlib import Path

from soundfold.data.catalogue import TRAIN
from soundfold.data.names import NameIndex
from soundfold.digests import PACKAGE, digest, file_digest, source_digest
from soundfold.errors import InputError, unknown
from soundfold.layout import stored
from soundfold.plan import extras
from soundfold.plan.graph import Job, Made, with_all_needs
from soundfold.plan.memo import remembered
from soundfold.plan.task import TaskPlan

STAGES = ("render", "features", "normalizer", "train", "predict", "decide_tune", "decide", "evaluate")


@remembered
def report(plan: TaskPlan) -> Made:
    task, models, (outcomes, needs) = plan.task, plan.models, plan.outcomes
    _check_choices(plan)
    protocols = extras.protocols(plan) if "thesis" in task.families else None
    weights = {
        name: [part.made for split in plan.splits.values() for part in models.weights(split, name)]
        for name in filter(models.is_trained, task.systems)
    }
    arguments = outcomes | {
        "name": task.name,
        "notices": [notice.replace(f"{task.data.root}{os.sep}", "") for notice in plan.catalogue.notices],
        "tables": plan.evaluation.path,
        "protocols": protocols and protocols.path,
        "caveats": plan.catalogue.caveats,
        "weights": {name: [made.path for made in parts] for name, parts in weights.items()},
        "report": task.report,
        "settings": _settings(plan),
        "digest": plan.rows.content,
    }
    source = source_digest("stages.report"), file_digest(PACKAGE / "report/page.html")
    path = stored("report", digest(arguments, source))
    needs = [*needs, plan.evaluation.job, *models.features.render_jobs, *([protocols.job] if protocols else [])]
    needs += [made.job for parts in weights.values() for made in parts]
    receipts: dict[str, list[str]] = defaultdict(list, {stage: [] for stage in STAGES})
    for job in with_all_needs([plan.evaluation.job]):
        receipts[job.rule].append(job.receipt)
    shared = {
        "recordings": list(range(len(plan.rows.recordings))),
        "receipts": {stage: own for stage, own in receipts.items() if own},
    }
    cost = plan.cost
    return Made(
        path,
        Job(
            "report",
            f"{task.name}: report",
            {path: arguments},
            plan.rows,
            shared,
            needs,
            cost["mem_mb"] + 500,
            cost["seconds"],
        ),
    )


def _settings(plan: TaskPlan) -> object:
    split = next(iter(plan.splits.values()))
    systems = {name: plan.models.system(split, name) for name in plan.task.systems}
    shown = {"preset", "kind", "data", "folds", "scoring", "systems"}
    return _without_folders(plan.task.model_copy(update={"systems": systems}).model_dump(include=shown))


def _without_folders(value: object) -> object:
    """With only the last part of each path, as the page gets passed on."""
    if isinstance(value, dict):
        return {key: _without_folders(child) for key, child in value.items() if child is not None}
    return value.name if isinstance(value, Path) else value


def _check_choices(plan: TaskPlan) -> None:
    chosen, place = plan.task.report, f"tasks.{plan.task.name}.report"
    if chosen.system and chosen.system not in plan.task.systems:
        raise InputError(f"{place}.system: {unknown('system', chosen.system, plan.task.systems)}")
    tested = [each.name for each in plan.rows.recordings if each.fold != TRAIN and each.reviewed]
    for typed in chosen.files:
        if not NameIndex(tested).find(typed, f"{place}.files"):
            raise InputError(f"{place}.files: {unknown('held-out file', typed, tested)}")
