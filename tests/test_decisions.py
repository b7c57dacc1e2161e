import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter

from soundfold.config.decision import Decision
from soundfold.core.clock import Clock
from soundfold.core.kinds import EVENTS, KINDS
from soundfold.inference.decisions import decide, within
from soundfold.inference.runs import smoothed
from soundfold.models.scores import ScoreLayout

CLOCK = Clock(44100, 882)


def decided(scores, kind="events", cuts=(), log=False, **rule):
    scores = np.asarray(scores, np.float32).reshape(len(scores), -1)
    scale = ScoreLayout(tuple("abc"[: scores.shape[1]]), KINDS[kind], log, CLOCK)
    blocks = filter(len, np.split(scores, sorted(cuts)))
    return within(decide(blocks, scale, [Decision(**rule)] * scores.shape[1]), (0, len(scores) * 0.02))


def frames_of(detections):
    return [(round(each.onset * 50), round(each.offset * 50), each.label) for each in detections]


def active_frames(scores, **rule):
    active = np.zeros(len(scores), bool)
    for start, stop, _ in frames_of(decided(scores, **rule)):
        active[start:stop] = True
    return active


@given(st.integers(0, 1000), st.integers(1, 300))
def test_the_papers_rules_equal_scipy_and_numpy(seed, count):
    scores = np.random.default_rng(seed).random(count).astype(np.float32)
    scale, median = ScoreLayout(("a",), EVENTS, False, CLOCK), Decision(threshold=0.5, median_seconds=0.54)
    expected = median_filter(np.pad(scores > 0.5, 27).astype(int), 27)[27:-27] > 0
    np.testing.assert_array_equal(active_frames(scores, threshold=0.5, median_seconds=0.54), expected)
    np.testing.assert_array_equal(smoothed(scores, scale, median) > 0.5, expected)
    summed = np.convolve(scores, np.ones(25))[12:-12] > 12
    np.testing.assert_array_equal(active_frames(scores, sum_seconds=0.5, threshold=12), summed)


@given(st.lists(st.integers(0, 24), max_size=5))
def test_a_peak_keeps_or_drops_whole_events(cuts):
    scores = [0.6] * 4 + [0.95] + [0.6] * 3 + [0] * 8 + [0.8] * 8
    assert frames_of(decided(scores, cuts=cuts, peak=0.7)) == [(0, 8, "a"), (16, 24, "a")]
    assert frames_of(decided(scores, cuts=cuts, peak=0.9)) == [(0, 8, "a")]
    assert frames_of(decided(scores, cuts=cuts, peak=0.75, sum_seconds=0.06, threshold=1.5)) == [(16, 24, "a")]


@pytest.mark.parametrize("kind", ["clips", "events", "segments"])
@given(st.integers(0, 1000), st.lists(st.integers(0, 400), max_size=10))
def test_blocks_give_what_one_pass_gives(kind, seed, cuts):
    scores = np.repeat(np.random.default_rng(seed).dirichlet([1, 1, 1], 100), 4, axis=0)
    rule = {"sum_seconds": 0.08, "median_seconds": 0.1} | (
        {"min_gap": 0.1, "threshold": 1.5} if kind == "events" else {}
    )
    whole, in_blocks = decided(scores, kind, **rule), decided(scores, kind, cuts, **rule)
    assert frames_of(in_blocks) == frames_of(whole) != []
    assert [each.confidence for each in in_blocks] == pytest.approx([each.confidence for each in whole], abs=1e-5)
    if kind == "segments":
        assert all(first.offset <= second.onset for first, second in zip(whole, whole[1:], strict=False))
        assert {each.label for each in whole} == {"b", "c"}


def test_short_events_go_before_gaps_close_and_exact_lengths_stay():
    scores = [1] * 5 + [0] * 5 + [1] * 5 + [0] * 2 + [1] * 4 + [0] * 2 + [1] * 5
    assert frames_of(decided(scores, min_length=0.1, min_gap=0.1)) == [(0, 15, "a"), (23, 28, "a")]


def test_votes():
    scores = [[0.4, 0.6], [0.4, 0.6], [1, 0]]
    assert [decided(scores, "clips", vote=vote)[0].label for vote in ("majority", "sum")] == ["b", "a"]
    assert decided([[0, 1], [1, 0]], "clips")[0].label == "a"


def test_a_threshold_moves_the_border_between_background_and_segment():
    scores = [[0.6, 0.4], [0.3, 0.7]]
    assert frames_of(decided(scores, "segments")) == [(1, 2, "b")]
    assert frames_of(decided(scores, "segments", threshold=0.35)) == [(0, 2, "b")]
