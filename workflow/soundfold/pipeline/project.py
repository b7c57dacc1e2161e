"""The tasks of a config, each planned when it is first needed, and all that can be asked for under results."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from soundfold.core.digests import digest
from soundfold.core.errors import InputError, NotDownloaded, unknown
from soundfold.core.files import read_json, write_text
from soundfold.core.layout import DETECTIONS, FEATURES, ROUNDS, STORE, VERDICTS, feature_file, memory, stored
from soundfold.core.progress import CALM, log
from soundfold.core.recordings import TRAIN, Catalogue
from soundfold.core.source import source_digest
from soundfold.data import summary
from soundfold.data.sources.mixtures.recipes import RECIPE_HEADER, recipe_rows
from soundfold.io.tables import write_table
from soundfold.pipeline.experiments import Config, Experiment, checked_catalogue
from soundfold.pipeline.stage import Job, Product
from soundfold.pipeline.survey_plan import SurveyPlan
from soundfold.pipeline.training_plan import planned_once

DETAIL_TABLES = (
    "metrics_by_class.tsv",
    "metrics_by_fold.tsv",
    "metrics_by_group.tsv",
    "comparison.tsv",
    "precision_recall.tsv",
    "thresholds.tsv",
)


class Result(NamedTuple):
    """What a fixed name under results/<task>/ is a copy of."""

    source: str
    jobs: Sequence[Job] = ()
    companions: Sequence[str] = ()  # other results that are kept in step with it


Results = dict[str, Callable[[], Result]]


class Project:
    def __init__(
        self, config: Config, *, cores: int = 1, executing: bool = False, forcing: Collection[str] = ()
    ) -> None:
        """Only an `executing` run downloads anything and remembers folds. `forcing` names the rules to run anew."""
        self.config, self.cores, self.executing = config, cores, executing
        self._new_marks = dict.fromkeys(forcing, os.urandom(6).hex() if executing else "dry")
        self._catalogues: dict[str, Catalogue] = {}

    def catalogue(self, task: str, *, quiet: bool = False) -> Catalogue:
        """A task's checked data. Its notices are logged once, unless it is first asked for as `quiet`."""
        if task not in self.config.tasks:
            raise InputError(unknown("task", task, self.config.tasks))
        if task not in self._catalogues:
            self._catalogues[task] = catalogue = checked_catalogue(
                self.config.tasks[task], memory=memory(task), downloads=self.config.downloads, executing=self.executing
            )
            if not quiet:
                self._tell(task, [*catalogue.notices, *catalogue.caveats])
        return self._catalogues[task]

    def _tell(self, task: str, notices: Sequence[str]) -> None:
        """A calm run leaves out those that the last one gave."""
        told, file = [], memory(task) / "notices.json"
        if self.executing and CALM in os.environ:
            told = read_json(file, [])
            write_text(file, json.dumps(notices))
        for notice in (each for each in notices if each not in told):
            log.info(f"{task}: note: {notice}")
        if repeated := len(set(notices) & set(told)):
            log.info(f"{task}: {repeated} note(s) as before, which 'soundfold check' and the report show.")

    @planned_once
    def task(self, name: str) -> Experiment:
        """With its encoders' files. They are downloaded here, while planning, as a cluster's nodes may be offline."""
        return self.config.tasks[name].with_encoders(self.config.encoders, fetch=self.executing)

    @planned_once
    def plan(self, task: str) -> SurveyPlan:
        """A task's jobs."""
        catalogue, store = self.catalogue(task), str(self.config.feature_store or f"{STORE}/{FEATURES}")
        forced = read_json(memory(task) / "forced.json", {}) | self._new_marks
        return SurveyPlan(self.task(task), catalogue, feature_store=store, cores=self.cores, forced=forced)

    @planned_once
    def keep_forced(self, task: str, rule: str) -> None:
        """If this run forces `rule`, let later ones know: all that followed its earlier products is out of date."""
        if rule in self._new_marks:
            file = memory(task) / "forced.json"
            write_text(file, json.dumps(read_json(file, {}) | {rule: self._new_marks[rule]}))

    def afterwards(self) -> Project:
        """As the next run will plan it, with only the forcing that was kept."""
        if not self._new_marks:
            return self
        project = Project(self.config, cores=self.cores)
        project._catalogues = self._catalogues
        return project

    @planned_once
    def results(self, task: str) -> Results:
        """Each is planned only when it is called."""
        return _named_results(self.plan(task))

    @planned_once
    def result(self, task: str, name: str) -> Result:
        """What results/<task>/<name> is a copy of. Without data, which a dry run does not download, of nothing."""
        try:
            results = self.results(task)
        except NotDownloaded as waiting:
            log.info(f"{task}: {waiting}")
            return Result("")
        if name not in results:
            raise InputError(f"{task}: {unknown('result', name, results)}")
        return results[name]()

    def has_result(self, task: str, name: str) -> bool:
        """Whether results/<task>/<name> is one of ours."""
        try:
            return task in self.config.tasks and name in self.results(task)
        except NotDownloaded:
            return False

    def source_of(self, task: str, name: str) -> str:
        """The product that a result would be copied from, or "" if the config leads to no such result."""
        try:
            return self.result(task, name).source
        except InputError:
            return ""


def default_results(task: Experiment, *, scored: bool) -> list[str]:
    """What a run with no target makes. A task on someone's own data also gets its models."""
    results = ["metrics.tsv"] if scored else []
    results += ["report.html"] if scored and task.data.dataset != "tut-challenge" else []
    results += ["thesis_table.tsv"] if "thesis" in task.families else []
    copies = {copy for names in task.repeats.values() for copy in names[1:]}
    trained = [name for name in task.trained if name not in (*copies, *task.unlisted)]
    if not task.data.dataset:
        results += [f"models/{name}" for name in trained if (name,) in task.families.values()]
    # Of a grid, or of several systems, only the first is let loose on new audio unasked.
    folders = [folder for folder, wanted in (("alien", task.alien), ("detections", task.predict)) if wanted]
    return results + [f"{folder}/{name}" for folder in folders for name in trained[:1]]


def _named_results(plan: SurveyPlan) -> Results:
    task, recipes = plan.task, [each.audio.recipe for each in plan.rows.recordings]

    def copy_of(
        product: Callable[..., Product], *arguments: object, inside: str = "", companions: Sequence[str] = ()
    ) -> Callable[[], Result]:
        def result() -> Result:
            made = product(*arguments)
            return Result(f"{made.path}/{inside}" if inside else made.path, made.jobs, companions)

        return result

    details = [*DETAIL_TABLES, *(["confusion.tsv"] if task.kind.exclusive else [])]
    details += ["metrics_by_repeat.tsv"] if task.repeats else []
    results: Results = {name: copy_of(lambda: plan.metrics, inside=name) for name in details}
    results["folds.tsv"] = partial(_fold_table, plan)
    results["class_distribution.tsv"] = partial(_class_table, plan)
    if any(recipe and "background" in recipe for recipe in recipes):
        results["recipes.tsv"] = lambda: _table(RECIPE_HEADER, recipe_rows(plan.rows.recordings), plan.rows.file)
    results |= {f"predictions/{name}.tsv": copy_of(plan.predictions, name, inside=DETECTIONS) for name in task.systems}
    submissions = {f"submission/{name}.txt": copy_of(plan.submission, name) for name in task.systems}
    companions = [*results, *(submissions if task.data.dataset == "tut-challenge" else ())]
    results["metrics.tsv"] = copy_of(lambda: plan.metrics, inside="metrics.tsv", companions=companions)

    results |= submissions
    results[VERDICTS] = copy_of(lambda: plan.verdicts)
    with_report = ["metrics.tsv", VERDICTS, "figures"]
    if len(plan.rounds) > 1:
        results[ROUNDS] = copy_of(lambda: plan.compared_rounds)
        with_report.append(ROUNDS)
    results["report.html"] = copy_of(lambda: plan.report, inside="report.html", companions=with_report)
    results["figures"] = copy_of(lambda: plan.report, inside="figures")
    results["features.tsv"] = partial(_feature_table, plan)
    results["thesis_table.tsv"] = copy_of(lambda: plan.protocols)
    if all(recipes):
        results["data"] = copy_of(plan.exported_data)
    for name in task.trained:
        results[f"models/{name}"] = copy_of(plan.bundle, plan.all_data, name)
        if (
            name in task.learning
            and task.learning[name].features.pretrained
            and task.data.root
            and not task.data.dataset
        ):
            results[f"search/{name}"] = copy_of(plan.search, name)
        if task.alien:
            results[f"alien/{name}"] = copy_of(plan.alien, task.alien, name)
        if task.predict:
            results[f"detections/{name}"] = copy_of(plan.detections, task.predict, name)
        for fold, split in plan.splits.items():
            folder = f"folds/{_path_part(fold)}/{name}"
            results[f"{folder}/model"] = copy_of(plan.bundle, split, name)
            if name in task.learning:
                results[f"{folder}/normalizer.h5"] = copy_of(plan.normalizer, split, name)
    return results


def _path_part(text: str) -> str:
    """A user's name as one harmless folder name."""
    return quote(text, safe="") if text.strip(".") else text.replace(".", "%2E")


def _fold_table(plan: SurveyPlan) -> Result:
    rows = (
        (
            each.name,
            each.fold,
            each.group,
            *((each.audio.start or 0) + at for at in each.block or (0.0, each.audio.seconds)),
        )
        for each in plan.rows.recordings
        if each.round is None or each.fold != TRAIN
    )
    return _table(("file", "fold", "group", "onset", "offset"), rows, plan.rows.select().digest)


def _class_table(plan: SurveyPlan) -> Result:
    content = plan.rows.select().digest, plan.classes, source_digest(summary.distribution)
    return _table(summary.HEADER, summary.distribution(plan.catalogue), content)


def _feature_table(plan: SurveyPlan) -> Result:
    audio = {each.name: each.audio.digest for each in plan.rows.recordings if each.audio.start is None}
    folders = {extractor: plan.features(extractor, names[0]) for extractor, names in plan.users.items()}
    rows = [
        (file, feature_file(folder.path, content), extractor.type, ";".join(plan.users[extractor]))
        for extractor, folder in folders.items()
        for file, content in audio.items()
    ]
    jobs = [job for folder in folders.values() for job in folder.jobs]
    return _table(("file", "hdf5", "features", "systems"), rows, rows)._replace(jobs=jobs)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], content: object) -> Result:
    """One that the plan knows already, and that needs no job. `content` is all that the rows depend on."""
    path = stored("tables", digest(header, content), ".tsv")
    if not os.path.exists(path):
        write_table(Path(path), header, rows)
    return Result(path)
