"""Whether a round of review helped."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from soundfold.core.machine import gc_paused
from soundfold.core.recordings import scored_as
from soundfold.evaluation.blocks import time_blocks
from soundfold.io.tables import write_table
from soundfold.metrics.bootstrap import FEWEST_GROUPS, interval
from soundfold.pipeline.stages.evaluation import JudgesSystems

HEADER = ("dataset", "system", "round", "count", "metric", "value", "difference", "ci_low", "ci_high")


@dataclass(frozen=True, kw_only=True, eq=False)
class CompareRounds(JudgesSystems):
    """One system after each round, against the round before. Its dicts go by the round."""

    name: str
    added: list[int]  # stretches, by each round

    rule, verb, suffix = "rounds", "compare rounds", ".tsv"

    @gc_paused()
    def run(self, output: Path) -> None:
        from soundfold.evaluation.tables import Estimate, estimates, run_of

        tested = [each for each in self.recordings.read() if each.is_tested]
        if len({each.group for each in tested}) < FEWEST_GROUPS and all(each.round for each in tested):
            tested = [each._replace(group=str(row)) for row, each in enumerate(tested)]  # as blocks of time would be
        groups, index = np.unique([each.group for each in tested], return_inverse=True)
        shown = (scored_as(self.kind, tested).headline.format(self.scoring.headline), "average_precision")
        blocks, rows, before = time_blocks(self.kind, tested), [], dict[str, Estimate]()
        for (number, system), added in zip(self.held_out().items(), self.added, strict=True):
            now = estimates(run_of(system, self.kind, tested, blocks, self.classes, self.scoring), index, len(groups))
            for metric in filter(now.__contains__, shown):
                own, last = now[metric], before.get(metric)
                change = (
                    (own.value - last.value, *interval(own.draws - last.draws, own.groups)) if last else [math.nan] * 3
                )
                rows.append((self.dataset, self.name, number, added * (number != "0"), metric, own.value, *change))
            before = now
        write_table(output, HEADER, rows)
