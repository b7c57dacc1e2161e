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
    """Each job here follows one training job, and serves all the systems that that trained."""

    def __init__(self, models: ModelPlan) -> None:
        self.models, self.task = models, models.task

    def scores(self, split: Split, name: str) -> list[Made]:
        if (model := self.task.systems[name].model).type == "scores":
            return [self._imported(split, name, model.folder)]
        return self._scored(split, self.models.family_of[name])[name]

    def tuned(self, split: Split, name: str) -> list[Made]:
        """Empty for a system that keeps its configured decision settings."""
        return self._tuned(split, self.models.family_of[name]).get(name, [])

    def rules(self, split: Split, name: str) -> Arguments:
        return {
            "configured": self.task.systems[name].decision,
            "tuned": [made.path for made in self.tuned(split, name)],
        }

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
    def _tuned(self, split: Split, family: str) -> dict[str, list[Made]]:
        jobs: dict[Job, Job] = {}
        tuned = defaultdict(list)
        for name in (name for name in self.task.families[family] if self.task.systems[name].tune):
            system = self.models.system(split, name)
            for classes, weights in self.models.weights(split, name):
                shared = {"recordings": split.training_for(classes)[0]}
                title = self.models.title("tune", family, split, classes)
                job = jobs.setdefault(
                    weights.job,
                    Job("decide_tune", title, {}, split.rows, shared, [weights.job], 1000, weights.job.seconds / 2),
                )
                arguments = {
                    "weights": weights.path,
                    "decision": system.decision,
                    "tuning": system.tune,
                    "scoring": self.task.scoring,
                }
                path = stored("decide_tune", digest(arguments, source_digest("stages.decide_tune")), ".json")
                validation = {"share": system.model.validation, "seed": system.model.seed}
                job.products[path] = arguments | self.models.features.reading(system.features) | validation
                job.needs = [*job.needs, *self.models.feature_jobs(system.features)]
                tuned[name].append(Made(path, job))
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
