"""Confidence, what another threshold would give, and each class's verdict."""

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from builders import event_data, make, metric, quick, read_rows, soundfold, write_audio, write_config, write_rows
from graphs import tiny_system
from soundfold.config.decision import Decision
from soundfold.config.task import Scoring
from soundfold.core.clock import Clock
from soundfold.core.kinds import EVENTS
from soundfold.core.recordings import Audio, Event, whole
from soundfold.evaluation.verdicts import in_ten, verdicts
from soundfold.inference.calibration import calibrated
from soundfold.inference.decisions import decide, decide_with_weaker
from soundfold.inference.tuning import Scored
from soundfold.metrics.bootstrap import share_interval
from soundfold.metrics.judging import calibration_error, judge
from soundfold.metrics.measures import event_measures
from soundfold.models.scores import ScoreLayout

LAYOUT = ScoreLayout(("a", "b"), EVENTS, False, Clock(10, 1))
RULE = Decision(threshold=0.3, peak=0.5)
BY_OVERLAP = Scoring(headline="segment")


def recording(events, seconds=100.0, name="x"):
    return whole(name, Audio("", name, seconds, 8000), events)


def scored(seed, peaks=400):
    """`a` is right far less often than its scores say, and `b` more often."""
    rng, scores, events = np.random.default_rng(seed), np.zeros((20 * peaks, 2), np.float32), []
    for column, (label, offset) in enumerate([("a", -1.5), ("b", 1)]):
        logits = rng.normal(0.5, 1.5, peaks)
        scores[5::20, column] = scipy.special.expit(logits)
        real = np.flatnonzero(rng.random(peaks) < scipy.special.expit(0.8 * logits + offset))
        events += [Event(2 * at + 0.5, 2 * at + 0.6, label) for at in real]
    return Scored(recording(events, 2 * peaks), LAYOUT, scores)


def test_confidence_is_the_chance_of_being_right_for_each_class_alike():
    known, new = scored(0), scored(1, 3000)
    rules = calibrated(dict.fromkeys("ab", RULE), [known.recording], [known], LAYOUT, Scoring(), tuned=False)
    for own, holds in (([RULE] * 2, False), (list(rules.values()), True)):
        judged = judge(EVENTS, [new.recording], [decide([new.scores], LAYOUT, own)], [[]], "ab", Scoring())
        for mine in (judged.estimate.label == 0, judged.estimate.label == 1):
            assert (calibration_error(judged.confidence[mine], judged.right[mine]) < 0.06) == holds


@given(st.integers(0, 10_000))
def test_weaker_candidates_lie_apart_and_below_and_change_no_detection(seed):
    scores = scipy.ndimage.uniform_filter1d(np.random.default_rng(seed).random((300, 2)) ** 3, 3, axis=0)
    rules = [RULE.model_copy(update={"min_length": 0.2, "min_gap": 0.1, "calibration": (1.0, 1.0)})] * 2
    kept, weaker = decide_with_weaker(np.array_split(scores, 7), LAYOUT, rules)
    assert kept == decide([scores], LAYOUT, rules)
    assert max((each.confidence for each in weaker), default=0) <= min((each.confidence for each in kept), default=1)
    for label in "ab":
        own = sorted(each for each in kept + weaker if each.label == label)
        assert all(first.offset <= second.onset for first, second in zip(own, own[1:], strict=False))


@given(st.integers(0, 10_000))
def test_judging_agrees_with_the_metrics_and_with_plain_overlap(seed):
    rng = np.random.default_rng(seed)
    true = [Event(at, at + rng.integers(1, 4) / 4, "ab"[rng.integers(2)]) for at in rng.integers(80, size=20) / 4]
    found = [(at / 2, at / 2 + 0.5, "ab"[rng.integers(2)], rng.random()) for at in rng.choice(40, 20, replace=False)]
    strictly, loosely = (
        judge(EVENTS, [recording(true)], [found[:12]], [found[12:]], "ab", own) for own in (Scoring(), BY_OVERLAP)
    )
    assert strictly.found.sum() == event_measures([true], [found[:12]], "ab", Scoring())[0].counts.hits.sum()
    overlaps = np.array([[a[2] == b[2] and a[0] < b[1] and b[0] < a[1] for b in found] for a in true])
    assert (loosely.right == overlaps.any(axis=0)).all() and (loosely.found == overlaps[:, :12].any(axis=1)).all()


def test_a_shares_interval_holds_for_few_groups_that_differ():
    rng = np.random.default_rng(0)
    bounds = [share_interval(rng.binomial(50, rng.beta(7, 3, 4)), np.full(4, 50))[1:] for _ in range(400)]
    assert np.mean([low <= 0.7 <= high for low, high in bounds]) > 0.92


@pytest.mark.parametrize(
    ("references", "hits", "false_alarms", "shift", "gain", "word", "advice"),
    [
        (40, 31, 4, 0, np.nan, "usable", "Use it"),
        (10, 10, 0, 0, np.nan, "needs checking", "too few"),
        (40, 38, 30, 0, np.nan, "needs checking", "Try a threshold of 0.7"),
        (40, 40, 0, 0.7, np.nan, "not yet", "misses their onsets"),
        (40, 20, 5, 0, 0.1, "needs checking", "still gaining"),
        (40, 5, 5, 0, 0.0, "not yet", "gain little"),
    ],
)
def test_the_verdict_and_its_next_step(references, hits, false_alarms, shift, gain, word, advice):
    tested = [recording([Event(2 * at, 2 * at + 1, "a") for at in range(references)], 360)]
    found = [(2 * at + shift, 2 * at + 1, "a", 0.9) for at in range(hits)]
    found += [(100 + 2 * at, 101 + 2 * at, "a", 0.47) for at in range(false_alarms)]
    both = [judge(EVENTS, tested, [found], [[]], "a", own) for own in (Scoring(), BY_OVERLAP)]
    (own,) = verdicts(*both, "a", np.zeros(1, int), np.array([0.1]), {"a": gain})
    assert (own.verdict, own.references, own.false_alarms_per_hour) == (word, references, pytest.approx(10 * own.wrong))
    assert advice in own.next_step


def test_a_share_in_words_hides_no_mistake():
    assert [in_ten(part, 100) for part in (0, 1, 22, 99, 100)] == [
        "no",
        "under 1 in 10",
        "2 in 10",
        "over 9 in 10",
        "all",
    ]


def test_a_calm_run_ends_with_the_verdict_and_repeats_no_notice(tmp_path):
    event_data(tmp_path / "data", folds=("1", "2"))
    write_audio(tmp_path / "data/stray.wav")
    task = {
        "kind": "events",
        "data": {"root": "data"},
        "systems": ["tiny"],
        "settings": {"tiny": tiny_system(tmp_path)},
    }
    write_config(tmp_path, t=task)
    first, second = soundfold(tmp_path, "run"), soundfold(tmp_path, "run")
    assert len(first.splitlines()) < 20 and " left\n" in first and first.count("stray.wav") == 1
    assert "stray.wav" not in second and "as before" in second
    for said in (first, second):
        assert "found 6 of 6" in said
        assert said.strip().endswith("Next: soundfold predict results/t/models/tiny YOUR_AUDIO --out found")
    assert all(row["gain_from_labels"] for row in read_rows(tmp_path / "results/t/class_verdicts.tsv"))
    curve = [float(row["recall"]) for row in read_rows(tmp_path / "results/t/thresholds.tsv") if row["class"] == "hum"]
    assert curve == sorted(curve, reverse=True) and curve[0] == 1
    assert "Job " in soundfold(tmp_path, "run", "results/t/features.tsv", "--snakemake-log")
    assert soundfold(tmp_path, "--version").startswith("soundfold 0.")


def test_few_long_recordings_get_intervals_from_blocks_of_time(tmp_path):
    for index in range(3):
        events = [(at, at + 1, "hum") for at in range(2, 78, 5)]
        path = write_audio(tmp_path / f"data/{index}.wav", 80, events[index + 1 :])
        write_rows(path.with_suffix(".txt"), events)
    write_config(tmp_path, t={"kind": "events", "data": {"root": "data"}, "systems": ["gmm"], "settings": quick()})
    table = make(tmp_path, "t", "metrics.tsv")
    (row,) = (row for row in read_rows(table) if row["metric"] == "event_recall")
    assert 0.5 < float(row["ci_low"]) < metric(table, "gmm", "event_recall") < float(row["ci_high"])
    assert "12 blocks of time" in make(tmp_path, "t", "report.html").read_text()
