"""Everything that can be asked for under results/<task>/."""

from collections.abc import Callable, Sequence
from functools import partial
from urllib.parse import quote

from soundfold.config.task import Task
from soundfold.plan import extras, tables
from soundfold.plan.graph import Made, Result, Results
from soundfold.plan.report import report
from soundfold.plan.splits import Split
from soundfold.plan.task import TaskPlan

DETAIL_TABLES = (
    "metrics_by_class.tsv",
    "metrics_by_fold.tsv",
    "metrics_by_group.tsv",
    "comparison.tsv",
    "precision_recall.tsv",
)


def default_results(task: Task) -> list[str]:
    """What a run with no target makes. A task on someone's own data also gets its models."""
    results = [
        "metrics.tsv",
        *["report.html"] * (task.data.dataset != "tut-challenge"),
        *(["thesis_table.tsv"] if "thesis" in task.families else []),
    ]
    copies = {copy for names in task.repeats.values() for copy in names[1:]}
    trained = [name for name, system in task.systems.items() if system.model.type != "scores" and name not in copies]
    single = [name for name in trained if (name,) in task.families.values()]
    results += [f"models/{name}" for name in single if not task.data.dataset]
    # Of a grid, or of several systems, only the first is let loose on new audio unasked.
    folders = [folder for folder, wanted in (("alien", task.alien), ("detections", task.predict)) if wanted]
    return results + [f"{folder}/{name}" for folder in folders for name in trained[:1]]


def named_results(plan: TaskPlan) -> Results:
    """Each is planned only when it is asked for."""
    task, recipes = plan.task, [each.audio.recipe for each in plan.catalogue.recordings]
    details = (
        *DETAIL_TABLES,
        *["confusion.tsv"] * (task.kind != "events"),
        *["metrics_by_repeat.tsv"] * bool(task.repeats),
    )
    results: Results = {name: partial(_metric_table, plan, name, ()) for name in details}
    results["folds.tsv"] = partial(tables.fold_table, plan)
    results["class_distribution.tsv"] = partial(tables.class_table, plan)
    if any(recipe and "background" in recipe for recipe in recipes):
        results["recipes.tsv"] = partial(tables.recipe_table, plan)
    results |= {f"predictions/{name}.tsv": _later(plan.predictions, name) for name in task.systems}
    submissions = {f"submission/{name}.txt": _later(extras.submission, plan, name) for name in task.systems}
    companions = [*results, *(submissions if task.data.dataset == "tut-challenge" else ())]
    results["metrics.tsv"] = partial(_metric_table, plan, "metrics.tsv", companions)

    results |= submissions
    results["report.html"] = partial(_of_report, plan, "report.html", ["metrics.tsv", "figures"])
    results["figures"] = partial(_of_report, plan, "figures", [])
    results["features.tsv"] = partial(tables.feature_table, plan)
    results["thesis_table.tsv"] = _later(extras.protocols, plan)
    if all(recipes):
        results["data"] = _later(extras.exported_data, plan)
    for name in filter(plan.models.is_trained, task.systems):
        results[f"models/{name}"] = _later(plan.bundle, plan.all_data, name)
        if task.alien:
            results[f"alien/{name}"] = _later(extras.alien_data, plan, task.alien, name)
        if task.predict:
            results[f"detections/{name}"] = _later(extras.detections, plan, task.predict, name)
        for fold, split in plan.splits.items():
            folder = f"folds/{path_part(fold)}/{name}"
            results[f"{folder}/model"] = _later(plan.bundle, split, name)
            results[f"{folder}/normalizer.h5"] = _later(_normalizer, plan, split, name)
    return results


def path_part(text: str) -> str:
    """A user's name as one harmless folder name."""
    return quote(text, safe="") if text.strip(".") else text.replace(".", "%2E")


def _later(plan: Callable[..., Made], *arguments: object) -> Callable[[], Result]:
    def result() -> Result:
        made = plan(*arguments)
        return Result(made.path, [made.job])

    return result


def _normalizer(plan: TaskPlan, split: Split, name: str) -> Made:
    system = plan.models.system(split, name)
    return plan.models.normalizer(split, system.features, system.per_class)


def _of_report(plan: TaskPlan, name: str, companions: Sequence[str]) -> Result:
    made = report(plan)
    return Result(f"{made.path}/{name}", [made.job], companions)


def _metric_table(plan: TaskPlan, name: str, companions: Sequence[str]) -> Result:
    return Result(f"{plan.evaluation.path}/{name}", [plan.evaluation.job], companions)
