"""The jobs from frame scores to predictions, metrics and model bundles."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from soundfold.config.features import Framing
from soundfold.data.catalogue import TRAIN
from soundfold.digests import digest, source_digest
from soundfold.layout import stored
from soundfold.plan import costs
from soundfold.plan.graph import Arguments, Job, Made
from soundfold.plan.memo import remembered
from soundfold.plan.models import ModelPlan
from soundfold.plan.scores import ScorePlan
from soundfold.plan.splits import Split


class TaskPlan:
    def __init__(self, models: ModelPlan) -> None:
        self.models, self.task, self.catalogue, self.rows = models, models.task, models.catalogue, models.rows
        self.scorers = ScorePlan(models)
        self.splits, self.all_data = models.splits, models.all_data

    @cached_property
    def cost(self) -> costs.Cost:
        hop_ms = min((features.hop_ms for features in self.models.users), default=Framing().hop_ms)
        return costs.tabulating(self.catalogue, hop_ms / 1000)

    def predictions(self, name: str) -> Made:
        return self._decided(self.models.family_of[name])[name]

    def score_paths(self, name: str) -> dict[str, list[str]]:
        return {fold: [made.path for made in self.scorers.scores(split, name)] for fold, split in self.splits.items()}

    def score_jobs(self, names: Iterable[str]) -> list[Job]:
        return [
            made.job for name in names for split in self.splits.values() for made in self.scorers.scores(split, name)
        ]

    def held_out(self, name: str) -> Arguments:
        return {
            "scores": self.score_paths(name),
            "rules": {fold: self.scorers.rules(split, name) for fold, split in self.splits.items()},
        }

    def held_out_jobs(self, names: Sequence[str]) -> list[Job]:
        tuned = (self.scorers.tuned(split, name) for name in names for split in self.splits.values())
        return [*self.score_jobs(names), *(made.job for made in tuned if made)]

    @cached_property
    def outcomes(self) -> tuple[Arguments, list[Job]]:
        """The arguments that say what every system made of the held-out recordings, and the jobs behind them."""
        systems = {
            name: self.held_out(name) | {"predictions": self.predictions(name).path, "target": system.target}
            for name, system in self.task.systems.items()
        }
        arguments = {
            "dataset": self.catalogue.dataset,
            "kind": self.task.kind,
            "classes": self.catalogue.classes,
            "scoring": self.task.scoring,
            "systems": systems,
        }
        return arguments, [*(self.predictions(name).job for name in systems), *self.held_out_jobs(list(systems))]

    @cached_property
    def evaluation(self) -> Made:
        arguments, needs = self.outcomes
        return self.single(
            "evaluate", "evaluate", arguments | {"repeats": self.task.repeats}, needs, with_recordings=True
        )

    @remembered
    def bundle(self, split: Split, name: str) -> Made:
        weights = [part.made for part in self.models.weights(split, name)]
        evaluation = self.evaluation if split is self.all_data else None
        arguments = {
            "name": name,
            "system": self.models.system(split, name),
            "rules": self.scorers.rules(split, name),
            "kind": self.task.kind,
            "classes": self.catalogue.classes,
            "channel": self.task.data.channel,
            "weights": [made.path for made in weights],
            "origin": {"dataset": self.catalogue.dataset, "split": split.title},
            "metrics": evaluation and f"{evaluation.path}/metrics.tsv",
        }
        needs = [made.job for made in (*weights, self.scorers.tuned(split, name), evaluation) if made]
        needs += self.models.features.render_jobs
        made = self.single("bundle", f"bundle {name}, {split.title}", arguments, needs)
        made.job.shared["recordings"] = split.training  # the weights' digests cover them
        return made

    def model_digest(self, name: str) -> str:
        """Of what the model trained on all the data does; not of the scores that its bundle records."""
        weights = [part.made.path for part in self.models.weights(self.all_data, name)]
        return digest(weights, self.scorers.rules(self.all_data, name), self.task.data.channel)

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
            rule, digest(arguments, with_recordings and self.rows.content, source_digest(f"stages.{rule}")), suffix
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
            self.held_out_jobs(names),
            **self.cost,
        )
        made = {}
        for name in names:
            arguments = self.held_out(name)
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
