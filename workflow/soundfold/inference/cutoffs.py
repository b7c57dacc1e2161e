"""Thresholds and bouts, applied after the analysis."""

from collections.abc import Sequence

from soundfold.config.survey import Cutoffs
from soundfold.core.recordings import Found


def chosen(detections: Sequence[Found], weaker: Sequence[Found], cutoffs: Cutoffs) -> list[Found]:
    """One recording's detections under `cutoffs`, from those that the model keeps and those that it turns down."""
    found = sorted(
        each
        for side in (detections, weaker)
        for each in side
        for least in [cutoffs.thresholds.get(each[2], cutoffs.threshold)]
        if (side is detections if least is None else each[3] >= least)
    )
    return found if cutoffs.bouts is None else _bouts(found, cutoffs.bouts)


def _bouts(found: list[Found], gap: float) -> list[Found]:
    """A bout is as sure as its surest part."""
    bouts, latest = list[Found](), dict[str, int]()
    for onset, offset, label, confidence in found:
        if label in latest and onset - (last := bouts[latest[label]])[1] <= gap + 1e-9:
            bouts[latest[label]] = last[0], max(offset, last[1]), label, max(confidence, last[3])
        else:
            latest[label] = len(bouts)
            bouts.append((onset, offset, label, confidence))
    return bouts
