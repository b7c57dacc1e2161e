"""From the evidence for a detection to the chance that it is right."""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy

from soundfold.config.decision import Decision
from soundfold.config.task import Scoring
from soundfold.core.recordings import Found, Recording, reviewed_events
from soundfold.core.spans import length
from soundfold.inference.decisions import candidates, moved
from soundfold.inference.tuning import Scored
from soundfold.metrics.counts import EventList
from soundfold.metrics.judging import Judged, judge
from soundfold.models.scores import ScoreLayout
from soundfold.models.targets import reviewed_rows

SLOPE_SPREAD, CLASS_SPREAD = 3.0, 0.7  # that the fit expects of the slope, and of a class's own offset in log-odds
LEAST_SLOPE = 0.05
# With little to go on, the evidence is taken for log-odds: as if so many detections had been judged at each.
ANCHORS, ANCHOR_WEIGHT = (-2.0, 2.0), 5


def calibrated(
    rules: Mapping[str, Decision],
    training: Sequence[Recording],
    scored: Sequence[Scored],
    layout: ScoreLayout,
    scoring: Scoring,
    *,
    tuned: bool,
) -> dict[str, Decision]:
    """The rules of a model with `layout`, each with a calibration from scores that it was not trained on.

    It is a logistic regression with one slope, and an offset from which a class departs on evidence of its own.
    """
    from sklearn.linear_model import LogisticRegression

    sides: tuple[list[list[Found]], ...] = ([], [])
    for recording, own, scores in scored:
        heard = scores if own.kind.timed else reviewed_rows(scores, recording, own.clock)
        fitting = [moved(rules[label], layout, own.clock) if tuned else rules[label] for label in own.classes]
        found = candidates([heard], own, [rule.model_copy(update={"window_seconds": None}) for rule in fitting])
        for side, kept in zip(sides, (True, False), strict=True):
            side.append([(*each[:3], each.evidence) for each in found if each.kept == kept])
    recordings = [each.recording.seen_for(each.layout.classes) for each in scored]
    judged = judge(layout.kind, recordings, sides[0], sides[1], layout.classes, scoring)
    if not len(judged.kept):
        return dict(rules)

    # Weaker candidates may be far more, and must not bend the fit where the detections are.
    weights = np.where(judged.kept, 1, min(1, (1 + judged.kept.sum()) / (1 + 2 * (~judged.kept).sum())))
    weights = weights * _typicality(judged, recordings, training, layout.classes)
    anchors, anchored = np.tile(ANCHORS, 2), np.repeat([True, False], len(ANCHORS))
    count, classes = len(weights), len(layout.classes)
    by_class = scipy.sparse.csr_array(
        (np.full(count, CLASS_SPREAD), (np.arange(count), judged.estimate.label)), (count + len(anchors), classes)
    )
    inputs = scipy.sparse.hstack([SLOPE_SPREAD * np.append(judged.confidence, anchors)[:, None], by_class], "csr")
    fitted = LogisticRegression(max_iter=1000).fit(
        inputs,
        np.append(judged.right, anchored),
        np.append(weights, ANCHOR_WEIGHT * scipy.special.expit(np.where(anchored, anchors, -anchors))),
    )
    slope, offsets = SLOPE_SPREAD * fitted.coef_[0, 0], fitted.intercept_[0] + CLASS_SPREAD * fitted.coef_[0, 1:]
    # Stronger evidence must never count for less, or a threshold would drop the best detections.
    offsets -= max(0, LEAST_SLOPE - slope) * np.average(judged.confidence, weights=weights)
    return {
        label: rules[label].model_copy(update={"calibration": (float(max(slope, LEAST_SLOPE)), float(offset))})
        for label, offset in zip(layout.classes, offsets, strict=True)
    }


def _typicality(
    judged: Judged, recordings: Sequence[Recording], training: Sequence[Recording], classes: Sequence[str]
) -> np.ndarray:
    """A weight for each candidate. Validation data is picked to hold every class, and so is richer in them."""

    def rates(own: Sequence[Recording]) -> np.ndarray:
        events = EventList.of([reviewed_events(each.events, each) for each in own], classes).tally().sum(axis=0)
        return (events + 0.5) / sum(length(each.reviewed) for each in own)

    files, labels = judged.estimate.file, judged.estimate.label
    richer = (rates(recordings) / rates(training)).clip(1 / 4, 4)
    return np.where(judged.reference.tally()[files, labels] > 0, 1 / richer[labels], 1)
