"""Everything that can be asked for under results/<task>/, and the jobs from scores to tables."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import quote

from soundfold.config.features import Features
from soundfold.data import summary
from soundfold.data.catalogue import TRAIN
from soundfold.data.spans import length
from soundfold.digests import digest, source_digest
from soundfold.formats.tables import write_table
from soundfold.layout import feature_file, stored
from soundfold.plan import costs
from soundfold.plan.graph import Arguments, Job, Made, Result, Results
from soundfold.plan.memo import remembered
from soundfold.plan.models import ModelPlan
from soundfold.plan.splits import Split, all_data_split, fold_split

DETAIL_TABLES = ("metrics_by_class.tsv", "metrics_by_fold.tsv", "metrics_by_group.tsv", "comparison.tsv")


class TaskPlan:
    def __init__(self, models: ModelPlan) -> None:
        self.models, self.task, self.catalogue, self.rows = models, models.task, models.catalogue, models.rows
        self.splits = {fold: fold_split(self.rows, fold) for fold in self.catalogue.folds}
        self.all_data = all_data_split(self.rows)
        recordings = self.catalogue.recordings
        self.cost = costs.tabulating(
            len(recordings), len(self.catalogue.classes), sum(each.audio.seconds for each in recordings)
        )

    def results(self) -> Results:
        """Each is planned only when it is asked for."""
        details = (*DETAIL_TABLES, *(["confusion.tsv"] if self.task.kind != "events" else []))
        results: Results = {name: partial(self._metric_table, name, ()) for name in details}
        results |= {"folds.tsv": self._fold_table, "class_distribution.tsv": self._class_table}
        results |= {f"predictions/{name}.tsv": partial(as_result, self.predictions, name) for name in self.task.systems}
        results["metrics.tsv"] = partial(self._metric_table, "metrics.tsv", list(results))
        results["features.tsv"] = self._feature_table
        for name, system in self.task.systems.items():
            results[f"models/{name}"] = partial(as_result, self.bundle, self.all_data, name)
            for fold, split in self.splits.items():
                folder = f"folds/{path_part(fold)}/{name}"
                results[f"{folder}/model"] = partial(as_result, self.bundle, split, name)
                results[f"{folder}/normalizer.h5"] = partial(
                    as_result, self.models.normalizer, split, system.features, system.per_class
                )
        return results

    def predictions(self, name: str) -> Made:
        return self._decided(self.models.family_of[name])[name]

    def score_paths(self, name: str) -> dict[str, list[str]]:
        return {fold: [made.path for made in self.models.scores(split, name)] for fold, split in self.splits.items()}

    def score_jobs(self, names: Iterable[str]) -> list[Job]:
        return [
            made.job for name in names for split in self.splits.values() for made in self.models.scores(split, name)
        ]

    @cached_property
    def labels_digest(self) -> str:
        return digest([(each.name, each.audio.digest, *each[2:]) for each in self.catalogue.recordings])

    @cached_property
    def evaluation(self) -> Made:
        predictions = {name: self.predictions(name) for name in self.task.systems}
        arguments = {
            "dataset": self.catalogue.dataset,
            "kind": self.task.kind,
            "classes": self.catalogue.classes,
            "scoring": self.task.scoring,
            "predictions": {name: made.path for name, made in predictions.items()},
            "scores": {name: self.score_paths(name) for name in predictions},
        }
        needs = [*(made.job for made in predictions.values()), *self.score_jobs(predictions)]
        return self.single("evaluate", "evaluate", arguments, needs, with_recordings=True)

    @remembered
    def bundle(self, split: Split, name: str) -> Made:
        weights = [part.made for part in self.models.weights(split, name)]
        evaluation = self.evaluation if split is self.all_data else None
        hours = sum(length(each.reviewed) for each in split.trained) / 3600
        arguments = {
            "name": name,
            "system": self.task.systems[name],
            "kind": self.task.kind,
            "classes": self.catalogue.classes,
            "channel": self.task.data.channel,
            "weights": [made.path for made in weights],
            "trained_on": {"dataset": self.catalogue.dataset, "split": split.title, "reviewed_hours": round(hours, 4)},
            "metrics": evaluation and f"{evaluation.path}/metrics.tsv",
        }
        needs = [made.job for made in (*weights, evaluation) if made]
        return self.single("bundle", f"bundle {name}, {split.title}", arguments, needs)

    def single(
        self,
        rule: str,
        title: str,
        arguments: Arguments,
        needs: list[Job],
        *,
        with_recordings: bool = False,
        suffix: str = "",
    ) -> Made:
        """A job of one product, which depends on all its arguments."""
        path = stored(
            rule, digest(arguments, with_recordings and self.labels_digest, source_digest(f"stages.{rule}")), suffix
        )
        shared = {"recordings": list(range(len(self.rows.recordings)))} if with_recordings else {}
        return Made(
            path, Job(rule, f"{self.task.name}: {title}", {path: arguments}, self.rows, shared, needs, **self.cost)
        )

    @remembered
    def _decided(self, family: str) -> dict[str, Made]:
        names = self.task.families[family]
        rows = [row for row, each in enumerate(self.rows.recordings) if each.fold != TRAIN]
        job = Job(
            "decide",
            f"{self.task.name}: decide {family}",
            {},
            self.rows,
            {"recordings": rows},
            self.score_jobs(names),
            **self.cost,
        )
        made = {}
        for name in names:
            arguments = {"scores": self.score_paths(name), "decision": self.task.systems[name].decision}
            made[name] = Made(
                stored("decide", digest(arguments, self._tested_digest, source_digest("stages.decide")), ".tsv"), job
            )
            job.products[made[name].path] = arguments
        return made

    @cached_property
    def _tested_digest(self) -> str:
        """What decisions use of the held-out recordings: no labels."""
        masked = self.task.kind == "clips"
        tested = (each for each in self.rows.recordings if each.fold != TRAIN)
        return digest(
            [
                (each.name, each.audio.digest, each.fold, each.block, each.classes, masked and each.reviewed)
                for each in tested
            ]
        )

    def _metric_table(self, name: str, companions: Sequence[str]) -> Result:
        return Result(f"{self.evaluation.path}/{name}", [self.evaluation.job], companions)

    def _fold_table(self) -> Result:
        rows = (
            (each.name, each.fold, each.group, *(each.block or (0.0, each.audio.seconds)))
            for each in self.rows.recordings
        )
        return table(("file", "fold", "group", "onset", "offset"), rows, self.labels_digest)

    def _class_table(self) -> Result:
        content = (self.labels_digest, self.catalogue.classes, source_digest("data.summary"))
        return table(summary.HEADER, summary.distribution(self.catalogue), content)

    def _feature_table(self) -> Result:
        users: dict[Features, list[str]] = {}
        for name, system in self.task.systems.items():
            users.setdefault(system.features, []).append(name)
        audio = {each.name: each.audio.digest for each in self.rows.recordings}
        rows = [
            (file, feature_file(self.models.folder(features), content), features.type, ";".join(names))
            for features, names in users.items()
            for file, content in audio.items()
        ]
        jobs = [job for features in users for job in self.models.feature_jobs(features)]
        return table(("file", "hdf5", "features", "systems"), rows, rows)._replace(jobs=jobs)


def as_result(plan: Callable[..., Made], *arguments: object) -> Result:
    made = plan(*arguments)
    return Result(made.path, [made.job])


def table(header: Sequence[str], rows: Iterable[Sequence[object]], content: object) -> Result:
    """Tables that the plan knows already need no job. `content` is all that the rows depend on."""
    path = stored("tables", digest(header, content), ".tsv")
    if not os.path.exists(path):
        write_table(Path(path), header, rows)
    return Result(path)


def path_part(text: str) -> str:
    """A user's name as one harmless folder name."""
    return quote(text, safe="") if text.strip(".") else text.replace(".", "%2E")
