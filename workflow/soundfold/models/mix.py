"""Several members' scores as one: the weighted mean of their logits, on the finest of their clocks."""

from collections.abc import Iterator, Mapping

import numpy as np
import scipy

from soundfold.models.scorer import Blocks
from soundfold.models.scores import ScoreLayout

Mix = Mapping[str, float]  # each member's weight, above 0; they sum to 1


def mixed_layout(layouts: Mapping[str, ScoreLayout]) -> ScoreLayout:
    """That of the mix of members with these layouts. A mix of one is that member."""
    finest = layouts[_finest(layouts)]
    return finest._replace(log=finest.kind.has_one_label) if len(layouts) > 1 else finest


def mixed(scores: Mapping[str, Blocks], layouts: Mapping[str, ScoreLayout], mix: Mix) -> Iterator[np.ndarray]:
    """One recording's scores in `mixed_layout`, from those of the members in `mix`."""
    if len(mix) == 1:
        yield from scores[next(iter(mix))]
        return
    layout = mixed_layout(layouts := {name: layouts[name] for name in mix})
    for block in aligned_logits(scores, layouts):
        logits = np.tensordot(np.array(list(mix.values()), np.float32), block, 1)
        if layout.kind.exclusive:
            logits = scipy.special.log_softmax(logits, axis=1)
        yield logits if layout.log else layout._replace(log=True).probabilities(logits)


def aligned_logits(scores: Mapping[str, Blocks], layouts: Mapping[str, ScoreLayout]) -> Iterator[np.ndarray]:
    """Blocks of [members, frames, classes]. A frame of the finest member gets the others' frames at its centre."""
    finest, reached = _finest(layouts), 0
    clock, others = layouts[finest].clock, {name: _Follower(scores[name]) for name in layouts if name != finest}
    for block in filter(len, scores[finest]):
        centres = (np.arange(reached, reached + len(block)) + 0.5) * clock.hop_seconds + clock.time(0)
        reached += len(block)
        yield np.stack(
            [own.logits(block if name == finest else others[name].at(centres, own)) for name, own in layouts.items()]
        )


class _Follower:
    """A stream of scores, read only as far as the times that are asked for, which must never go back."""

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = filter(len, blocks)
        self.held, self.first = next(self.blocks), 0

    def at(self, seconds: np.ndarray, layout: ScoreLayout) -> np.ndarray:
        frames = ((seconds - layout.clock.time(0)) / layout.clock.hop_seconds).clip(0).astype(np.intp)
        while self.first + len(self.held) <= frames[-1] and (block := next(self.blocks, None)) is not None:
            self.held = np.concatenate([self.held, block])
        rows = (frames - self.first).clip(max=len(self.held) - 1)
        wanted, self.held, self.first = self.held[rows], self.held[rows[-1] :], self.first + rows[-1]
        return wanted


def _finest(layouts: Mapping[str, ScoreLayout]) -> str:
    return min(layouts, key=lambda name: layouts[name].clock.hop_seconds)
