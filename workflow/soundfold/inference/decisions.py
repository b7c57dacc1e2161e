"""From a stream of frame scores to a clip's label, to tags, to events or to segments."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from soundfold.config.decision import Decision
from soundfold.core.clock import Clock
from soundfold.core.files import write_text
from soundfold.core.spans import Span, parts_inside
from soundfold.core.streams import locally
from soundfold.inference.runs import class_runs, frames_summed
from soundfold.inference.windows import by_window
from soundfold.models.scores import ScoreLayout

LOWER_THRESHOLDS = (1.2, 2.6)  # below a rule's own, in log-odds: where weaker candidates are sought
FAINTEST_TAG_ODDS = -4.5
LEAST_CONFIDENCE = 0.05  # of a weaker candidate that is worth keeping


class Detection(NamedTuple):
    onset: float
    offset: float
    label: str
    confidence: float  # the chance that it is right; without a calibration, the label's mean probability


class Candidate(NamedTuple):
    onset: float
    offset: float
    label: str
    probability: float  # the mean over its frames
    evidence: float  # what is calibrated: on the scale of log-odds, from the score that the rule judges it by
    kept: bool


def decide(blocks: Iterable[np.ndarray], layout: ScoreLayout, rules: Sequence[Decision]) -> list[Detection]:
    """`rules` has one for each class; clips and segments, whose classes compete, use the first.

    The background of segments is left blank. What lasts to the last frame gets an infinite offset,
    for `within` to cut.
    """
    found = candidates(blocks, layout, rules, lower=())
    return _with_confidence([each for each in found if each.kept], layout, rules)


def decide_with_weaker(
    blocks: Iterable[np.ndarray], layout: ScoreLayout, rules: Sequence[Decision]
) -> tuple[list[Detection], list[Detection]]:
    """What `decide` gives, and the candidates that the rules turn down, which a lower threshold may ask for."""
    found = candidates(blocks, layout, rules)
    kept, weaker = (_with_confidence([each for each in found if each.kept == own], layout, rules) for own in (1, 0))
    return kept, [each for each in weaker if each.confidence >= LEAST_CONFIDENCE]


def candidates(
    blocks: Iterable[np.ndarray],
    layout: ScoreLayout,
    rules: Sequence[Decision],
    lower: Sequence[float] = LOWER_THRESHOLDS,
) -> list[Candidate]:
    """All that the rules keep or nearly keep. Those of one class never overlap."""
    if not layout.kind.timed:
        return list(_votes(blocks, layout, rules[0]) if layout.kind.exclusive else _tags(blocks, layout, rules))
    if layout.kind.detects_events:
        return list(_events(blocks, layout, rules, lower))
    return [
        Candidate(onset, offset, label, run.mean, _log_odds(run.mean), True)
        for label, own in list(zip(layout.classes, class_runs(blocks, layout, rules), strict=True))[1:]
        for onset, offset, run in own
    ]


def least_score(rule: Decision, layout: ScoreLayout) -> float:
    """The mean score that an event or a tag must pass somewhere to be kept."""
    return max(_level(rule, layout), -math.inf if rule.peak is None else rule.peak)


def moved(rule: Decision, layout: ScoreLayout, clock: Clock) -> Decision:
    """A rule for scores with `layout`, as it is for scores on another clock. A threshold of events is for a sum."""
    if not layout.kind.detects_events or clock == layout.clock:
        return rule
    return rule.model_copy(update={"threshold": _level(rule, layout) * frames_summed(rule, clock)})


def _level(rule: Decision, layout: ScoreLayout) -> float:
    """The threshold of an event or a tag, as a mean score."""
    if rule.threshold is None:
        return 0 if layout.log else 0.5
    return rule.threshold / (frames_summed(rule, layout.clock) if layout.kind.timed else 1)


def _with_confidence(found: Sequence[Candidate], layout: ScoreLayout, rules: Sequence[Decision]) -> list[Detection]:
    lines = {label: rule.calibration for label, rule in zip(layout.classes, rules, strict=True)}

    def confidence(each: Candidate) -> float:
        line = lines[each.label]
        return float(scipy.special.expit(line[0] * each.evidence + line[1])) if line else each.probability

    # As tables show it, so that a threshold cuts where they say.
    return sorted(Detection(*each[:3], round(confidence(each), 6)) for each in found)


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(bounded / (1 - bounded))


def _evidence(score: float, layout: ScoreLayout) -> float:
    """Likelihood ratios run to the hundreds, and are drawn in."""
    return 2 * math.asinh(score / 2) if layout.log else _log_odds(score)


def _events(
    blocks: Iterable[np.ndarray], layout: ScoreLayout, rules: Sequence[Decision], lower: Sequence[float]
) -> Iterator[Candidate]:
    """Those at each rule's threshold, and then at lower ones those that overlap none so far.

    So a threshold on the confidence only ever adds or drops detections, and never cuts or joins them.
    """
    levels = [[_level(rule, layout) for rule in rules]]
    for drop in lower:
        levels.append(
            [
                level - drop * (1 + max(0, level) / 3) if layout.log else scipy.special.expit(_log_odds(level) - drop)
                for level in levels[0]
            ]
        )
    lowered = [
        rule.model_copy(update={"threshold": level * frames_summed(rule, layout.clock)})
        for row in levels[1:]
        for rule, level in zip(rules, row, strict=True)
    ]
    wide = layout._replace(classes=layout.classes * len(levels))
    spans = class_runs((np.tile(block, len(levels)) for block in blocks), wide, [*rules, *lowered])
    for column, (label, rule) in enumerate(zip(layout.classes, rules, strict=True)):
        taken, ceiling = list[Span](), math.inf
        for row, own in zip(levels, spans[column :: len(rules)], strict=True):
            new = [each for each in own if not any(parts_inside(*each[:2], taken))]
            for onset, offset, run in new:
                kept = row is levels[0] and (rule.peak is None or run.peak > rule.peak)
                yield Candidate(onset, offset, label, run.mean, _evidence(min(run.peak, ceiling), layout), kept)
            taken, ceiling = sorted([*taken, *(each[:2] for each in new)]), row[column]


def file_scores(scores: np.ndarray, layout: ScoreLayout, rule: Decision) -> np.ndarray:
    """A whole file's score for each class of clips or tags, from its [frames, classes]."""
    if layout.kind.has_tags:
        return _sliding_mean(scores, layout, rule).max(axis=0)
    return scipy.special.log_softmax(scores.mean(axis=0)) if layout.log else scores.mean(axis=0)


def within(detections: Iterable[Detection], span: tuple[float, float]) -> list[Detection]:
    """The detections, cut to a span."""
    cut = (
        Detection(max(onset, span[0]), min(offset, span[1]), label, confidence)
        for onset, offset, label, confidence in detections
    )
    return [detection for detection in cut if detection.onset < detection.offset]


def _votes(blocks: Iterable[np.ndarray], layout: ScoreLayout, rule: Decision) -> Iterator[Candidate]:
    one_hot = np.eye(len(layout.classes))
    tallies = (np.stack([one_hot[own.argmax(axis=1)], own, layout.probabilities(own)], axis=1) for own in blocks)
    for span, (votes, sums, probabilities) in by_window(tallies, layout.clock, rule.window_seconds, np.add):
        winner = int(np.argmax(votes if rule.vote == "majority" else sums))
        mean = float(probabilities[winner] / votes.sum())
        yield Candidate(*span, layout.classes[winner], mean, _log_odds(mean), True)


def _tags(blocks: Iterable[np.ndarray], layout: ScoreLayout, rules: Sequence[Decision]) -> Iterator[Candidate]:
    """One is kept if its mean score passes its threshold anywhere. The rules differ in nothing else."""
    rule, thresholds = rules[0], np.array([_level(each, layout) for each in rules])
    lowest = np.minimum(thresholds, FAINTEST_TAG_ODDS if layout.log else scipy.special.expit(FAINTEST_TAG_ODDS))
    means = locally(blocks, lambda own: _sliding_mean(own, layout, rule), reach=frames_summed(rule, layout.clock))
    for span, highest in by_window(means, layout.clock, rule.window_seconds, np.maximum):
        for column in np.flatnonzero(highest > lowest):
            score, kept = float(highest[column]), bool(highest[column] > thresholds[column])
            probability = float(layout.probabilities(highest[column]))
            yield Candidate(*span, layout.classes[column], probability, _evidence(score, layout), kept)


def _sliding_mean(scores: np.ndarray, layout: ScoreLayout, rule: Decision) -> np.ndarray:
    return scipy.ndimage.uniform_filter1d(scores, frames_summed(rule, layout.clock), axis=0, mode="reflect")


class Rules(NamedTuple):
    """The decision settings in force for each class."""

    configured: Decision
    tuned: Path | None = None  # what tuning wrote, which takes its place

    def by_class(self, classes: Sequence[str], window_seconds: float | None = None) -> list[Decision]:
        """The rule of each of `classes`. Labelled files are judged whole, and so have no window."""
        tuned = json.loads(self.tuned.read_bytes())["rules"] if self.tuned else {}
        rules = (Decision(**tuned[label]) if label in tuned else self.configured for label in classes)
        return [rule.model_copy(update={"window_seconds": window_seconds}) for rule in rules]

    def unproven(self) -> list[str]:
        """The classes for which tuning could not show that the target holds."""
        return json.loads(self.tuned.read_bytes())["unproven"] if self.tuned else []


def write_rules(path: Path, rules: Mapping[str, Decision], unproven: Sequence[str]) -> None:
    """Write what tuning chose, for `Rules` to read."""
    content = {"rules": {label: rule.model_dump() for label, rule in rules.items()}, "unproven": unproven}
    write_text(path, json.dumps(content, indent=2))
