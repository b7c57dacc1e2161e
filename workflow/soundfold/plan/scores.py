"""The jobs from trained models, or from someone's score tables, to frame scores and tuned decisions."""

from collections import defaultdict
from pathlib import Path

from soundfold.data.names import find_score_tables
from soundfold.digests import digest, file_digest, source_digest
from soundfold.layout import stored
from soundfold.plan import costs
from soundfold.plan.graph import Arguments, Job, Made
from soundfold.plan.memo import remembered
from soundfold.plan.models import ModelPlan
from soundfold.plan.splits import Split


class ScorePlan:
    """Each job here serves all the systems of a family."""

    def __init__(self, models: ModelPlan) -> None:
        self.models, self.task = models, models.task

    def scores(self, split: Split, name: str) -> list[Made]:
        if (model := self.task.systems[name].model).type == "scores":
            return [self._imported(split, name, model.folder)]
        return self._scored(split, self.models.family_of[name])[name]

    def tuned(self, split: Split, name: str) -> Made | None:
        """None for a system that keeps its configured decision settings."""
        return self._tuned(split, self.models.family_of[name]).get(name)

    def rules(self, split: Split, name: str) -> Arguments:
        tuned = self.tuned(split, name)
        return {"configured": self.task.systems[name].decision, "tuned": tuned and tuned.path}

    @remembered
    def _scored(self, split: Split, family: str) -> dict[str, list[Made]]:
        jobs: dict[Job, Job] = {}
        scores = defaultdict(list)
        for name in self.task.families[family]:
            features = self.models.system(split, name).features
            for classes, weights in self.models.weights(split, name):
                (rows, content), title = split.test_for(classes), self.models.title("predict", family, split, classes)
                job = jobs.setdefault(
                    weights.job, Job("predict", title, {}, split.rows, {"recordings": rows}, [weights.job], 500)
                )
                path = stored("predict", digest(weights.path, content, source_digest("stages.predict")), ".h5")
                job.products[path] = self.models.features.reading(features) | {"weights": weights.path}
                job.needs = [*job.needs, *self.models.feature_jobs(features)]
                job.seconds += costs.extracting(sum(split.rows.recordings[row].audio.seconds for row in rows))[
                    "seconds"
                ]
                scores[name].append(Made(path, job))
        return scores

    @remembered
    def _tuned(self, split: Split, family: str) -> dict[str, Made]:
        models, classes = self.models, self.models.catalogue.classes
        final = split is models.all_data
        folds = {split.rows.recordings[row].fold for row in split.training} & models.splits.keys()
        if final and not folds:  # a challenge without references, whose one fold trains on all the data
            return self._tuned(next(iter(models.splits.values())), family)
        title = models.title("tune", family, split, classes)
        shared = {"recordings": split.training}
        job, tuned = Job("decide_tune", title, {}, split.rows, shared, [], 1000 + split.rows.megabytes, 600), {}
        for name in (name for name in self.task.families[family] if self.task.systems[name].tune):
            system = models.system(split, name)
            weights = [] if final else [part.made for part in models.weights(split, name)]
            held_out = {fold: self.scores(models.splits[fold], name) for fold in sorted(folds) if final}
            arguments = {
                "kind": self.task.kind,
                "classes": classes,
                "features": system.features,
                "weights": [made.path for made in weights],
                "share": system.model.validation,
                "seed": system.model.seed,
                "held_out": {fold: [made.path for made in parts] for fold, parts in held_out.items()},
                "decision": system.decision,
                "tuning": system.tune,
                "scoring": self.task.scoring,
            }
            content = split.training_for(classes)[1], source_digest("stages.decide_tune")
            tuned[name] = Made(stored("decide_tune", digest(arguments, content), ".json"), job)
            job.products[tuned[name].path] = arguments | models.features.reading(system.features)
            job.needs = [*job.needs, *(made.job for parts in (weights, *held_out.values()) for made in parts)]
            job.needs += [] if final else models.feature_jobs(system.features)
            job.seconds += 60 * len(classes)
        return tuned

    @remembered
    def _imported(self, split: Split, name: str, folder: Path) -> Made:
        tables = find_score_tables(folder, [split.rows.recordings[row].name for row in split.test])
        arguments = {"classes": self.models.catalogue.classes, "kind": self.task.kind}
        content = [split.rows.recordings[row].audio.digest for row in split.test], list(map(file_digest, tables))
        path = stored("predict", digest(arguments, content, source_digest("stages.predict_import")), ".h5")
        products: dict[str, Arguments] = {path: {**arguments, "recordings": split.test, "tables": tables}}
        title = f"{self.task.name}: import {name}, {split.title}"
        return Made(path, Job("predict_import", title, products, split.rows, mem_mb=1000, seconds=len(tables)))
