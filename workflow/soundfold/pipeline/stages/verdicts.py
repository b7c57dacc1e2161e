"""From held-out detections to a verdict for each class."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from soundfold.core.machine import gc_paused
from soundfold.core.recordings import Recording, scored_as
from soundfold.evaluation.measures import HeldOut, reviewed_hours
from soundfold.evaluation.ranking import rank
from soundfold.evaluation.verdicts import Verdict, verdicts
from soundfold.io.tables import write_table
from soundfold.metrics.judging import judge
from soundfold.pipeline.stage import Product
from soundfold.pipeline.stages.evaluation import FoldScores, JudgesSystems

HEADER = ("dataset", "system", "class", *Verdict._fields[1:])


@dataclass(frozen=True, kw_only=True, eq=False)
class GiveVerdicts(JudgesSystems):
    """Each system's verdicts, the best system's first."""

    metrics: Product
    halved: dict[str, FoldScores]  # of each light head, trained on half of each fold's training data
    unlisted: tuple[str, ...]

    rule, verb, suffix = "verdicts", "verdicts", ".tsv"

    @gc_paused()
    def run(self, output: Path) -> None:
        from soundfold.evaluation.report.scores import Scores

        tested, systems, rows = [each for each in self.recordings.read() if each.is_tested], self.held_out(), []
        scores = Scores(Path(self.metrics), scored_as(self.kind, tested), self.scoring, self.unlisted)
        groups = np.unique([each.group for each in tested], return_inverse=True)[1]
        hours = reviewed_hours(tested, self.classes)
        gains = self._gains(tested, systems, scores.by("class").get("average_precision", {})) if tested else {}
        for name in filter(systems.__contains__, scores.ranked):
            found, weaker = systems[name].found(tested), systems[name].weaker(tested)
            strictly, loosely = (
                judge(self.kind, tested, found, weaker, self.classes, own)
                for own in (self.scoring, self.scoring.model_copy(update={"headline": "segment"}))
            )
            own = verdicts(strictly, loosely, self.classes, groups, hours.sum(axis=0), gains)
            rows += [(self.dataset, name, *each) for each in own if each.label != self.kind.background(self.classes)]
        write_table(output, HEADER, rows)

    def _gains(
        self, tested: list[Recording], systems: dict[str, HeldOut], full: dict[str, dict[str, float]]
    ) -> dict[str, float]:
        """What the second half of the labels adds to each class's average precision, for its best head."""
        halves = {
            name: rank(
                self.kind,
                tested,
                {fold: list(map(Path, own)) for fold, own in folds.items()},
                systems[name].rules,
                self.classes,
                self.scoring,
            ).by_class.get("average_precision", {})
            for name, folds in self.halved.items()
        }
        # By both points of the curve, as the best by its last would seem to gain the most.
        best = {
            label: max(halves, key=lambda name: own[name] + halves[name].get(label, math.nan))
            for label, own in full.items()
            if halves
        }
        return {label: full[label][name] - halves[name].get(label, math.nan) for label, name in best.items()}
