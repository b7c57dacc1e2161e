import numpy as np
import pytest

from soundfold.config.system import Decision, Tuning
from soundfold.config.task import Scoring
from soundfold.data.catalogue import Audio, Event, whole
from soundfold.decisions import decide
from soundfold.features.clock import Clock
from soundfold.models.probability import Scale
from soundfold.tuning import Scored, tune_events, tune_segments

SCALE = Scale(("a",), "events", False, Clock(50, 1))


def scored(true_heights, false_heights):
    """An hour in which events and false alarms, each 1 s long, have the given scores."""
    scores, events = np.full((180_000, 1), 0.01, np.float32), []
    for index, height in enumerate([*true_heights, *false_heights]):
        scores[500 * index + 100 :][:50] = height
        events += [Event(10 * index + 2, 10 * index + 3, "a")] * (index < len(true_heights))
    return Scored(whole("x", Audio("x", "ab", 3600, 50), events), scores)


def found(validation, rule=None, **tuning):
    rule = tune_events([validation.recording], [validation], SCALE, rule or Decision(), Tuning(**tuning), Scoring())
    onsets = [round(each.onset) for each in decide([validation.scores], SCALE, [rule])]
    hits = sum(event.onset in onsets for event in validation.recording.events)
    return hits, len(onsets) - hits


def test_the_threshold_moves_to_where_events_and_false_alarms_part():
    assert found(scored([0.95] * 20, [0.65] * 20)) == (20, 0)
    assert found(scored([0.3] * 20, [0.05] * 20)) == (20, 0)


def test_one_lucky_event_moves_nothing():
    assert found(scored([0.9] * 9 + [0.3], [])) == (9, 0)


def test_what_the_user_fixed_stays():
    assert found(scored([0.95] * 20, [0.65] * 20), Decision(threshold=0.5), fixed=("threshold",)) == (20, 20)


@pytest.mark.parametrize(
    ("target", "expected"), [({"precision": 0.9}, (10, 1)), ({"false_alarms_per_hour": 6}, (15, 6))]
)
def test_a_target_gets_the_best_recall_that_meets_it(target, expected):
    assert found(scored([0.8] * 10 + [0.5] * 5 + [0.2] * 5, [0.9] + [0.6] * 5 + [0.3] * 20), **target) == expected


def test_noisy_segments_get_smoothed():
    truth = np.arange(3000) // 250 % 2
    sung = np.clip(0.4 + 0.2 * truth + np.random.default_rng(0).normal(0, 0.25, 3000), 0, 1).astype(np.float32)
    recording = whole("x", Audio("x", "ab", 60, 50), [Event(start, start + 5, "sung") for start in range(5, 60, 10)])
    scale, scores = SCALE._replace(classes=("rest", "sung"), kind="segments"), np.stack([1 - sung, sung], axis=1)
    rule = tune_segments([recording], [Scored(recording, scores)], scale, Decision(), Tuning())
    assert len(decide([scores], scale, [rule] * 2)) < 20 < len(decide([scores], scale, [Decision()] * 2))
