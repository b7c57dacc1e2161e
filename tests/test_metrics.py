import numpy as np
import pytest
import sed_eval
from dcase_util.containers import MetaDataContainer

from builders import SHARED, needs_shared, soundfold, write_rows
from soundfold.config.task import Scoring
from soundfold.core.recordings import Event
from soundfold.evaluation.lists import score_lists
from soundfold.evaluation.tables import Run, class_table, estimates, rows_of
from soundfold.metrics.bootstrap import interval
from soundfold.metrics.measures import clip_measure, event_measures, values

CLASSES = ["a", "b", "c"]


def ours(references, detections, classes=CLASSES, **scoring):
    measures = event_measures(references, detections, classes, Scoring(**scoring))
    return {name: value[0] for name, value in values(measures).items()}


def reference_metrics(pairs, classes, scoring):
    by_event = sed_eval.sound_event.EventBasedMetrics(classes, evaluate_offset=scoring.offsets, t_collar=scoring.collar)
    by_segment = sed_eval.sound_event.SegmentBasedMetrics(classes, time_resolution=scoring.segment_seconds)
    for pair in pairs:
        for metrics in (by_event, by_segment):
            metrics.evaluate(*map(MetaDataContainer, pair))
    return {"event_": by_event, "segment_": by_segment}


def assert_equal_to_sed_eval(measures, classes, oracles):
    overall = values(measures)
    by_class = {(label, name): value for label, name, value in rows_of(class_table(measures, classes))}
    for prefix, oracle in oracles.items():
        tables = [
            (oracle.results_overall_metrics(), {name: overall[prefix + name][0] for name in ("error_rate", "f1")})
        ]
        for label, expected in oracle.results_class_wise_metrics().items():
            tables.append((expected, {name: by_class[label, prefix + name] for name in ("error_rate", "f1")}))
        for expected, own in tables:
            rate, f1 = expected["error_rate"]["error_rate"], expected["f_measure"]["f_measure"]
            if np.isnan(own["error_rate"]):  # no references, where sed_eval divides by its epsilon
                assert rate == 0 or rate > 1e12
            else:
                assert (own["error_rate"], own["f1"]) == pytest.approx((rate, np.nan_to_num(f1)), abs=1e-9)


def random_events(rng, most, seconds):
    onsets = rng.uniform(0, seconds, rng.integers(most + 1))
    return [Event(onset, onset + rng.uniform(0.05, 3), str(rng.choice(CLASSES))) for onset in onsets]


@pytest.mark.parametrize("seed", range(60))
def test_random_lists_score_as_in_sed_eval(seed):
    rng = np.random.default_rng(seed)
    scoring = Scoring(collar=rng.choice([0.2, 0.5]), offsets=bool(seed % 2), segment_seconds=rng.choice([0.1, 1]))
    sides = [[random_events(rng, 25, seconds) for seconds in (5, 10, 30)] for _ in range(2)]
    as_dicts = [[[{"onset": a, "offset": b, "event_label": c} for a, b, c in own] for own in side] for side in sides]
    oracles = reference_metrics(zip(*as_dicts, strict=True), CLASSES, scoring)
    assert_equal_to_sed_eval(event_measures(*sides, CLASSES, scoring), CLASSES, oracles)


@needs_shared
@pytest.mark.parametrize(
    "scoring", [Scoring(), Scoring(collar=0.2, offsets=True, segment_seconds=0.25)], ids=["dcase", "strict"]
)
@pytest.mark.parametrize(
    "names",
    [
        *((f"binary{number}", f"binary{number}_detected") for number in range(1, 6)),
        ("mini_reference", "mini_detected_a"),
        ("mini_reference", "mini_detected_b"),
        ("street_fold1_reference", "street_fold1_detected"),
    ],
    ids=str,
)
def test_published_pairs_score_as_in_sed_eval(names, scoring):
    paths = [SHARED / f"annotations/scored-pairs/{name}.txt" for name in names]
    measures, classes = score_lists(*paths, scoring)
    lists = [[row for row in sed_eval.io.load_event_list(str(path)) if row.event_label] for path in paths]
    files = {row.filename for rows in lists for row in rows}
    pairs = [[[row for row in rows if row.filename == file] for rows in lists] for file in files]
    assert_equal_to_sed_eval(measures, classes, reference_metrics(pairs, classes, scoring))


def test_matching_is_optimal_and_a_boundary_is_inside():
    def starting(*onsets):
        return [[Event(onset, onset + 1, "a") for onset in onsets]]

    assert ours(starting(1.0, 0.4), starting(0.7, 1.4))["event_f1"] == 1
    assert ours(starting(1.1), starting(0.6))["event_f1"] == 1
    assert ours([[Event(0.3, 0.6, "a")]], [[Event(0.31, 0.59, "a")]], segment_seconds=0.1)["segment_f1"] == 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("order", ["random", "rising", "falling"])
def test_dense_lists_match_fully_in_any_order(order, seed):
    """On a line, taking the earliest free detection for each reference in turn gives a largest matching."""
    rng = np.random.default_rng(seed)
    sides = rng.uniform(0, 20, 2000), 20 * rng.beta(2, 2, 2000)
    free, hits = sorted(sides[1], reverse=True), 0
    for onset in sorted(sides[0]):
        while free and free[-1] < onset - 0.5:
            free.pop()
        if free and free[-1] <= onset + 0.5:
            free.pop()
            hits += 1
    ordered = [side if order == "random" else sorted(side, reverse=order == "falling") for side in sides]
    references, detections = ([[Event(onset, onset + 0.005, "a") for onset in side]] for side in ordered)
    assert ours(references, detections)["event_f1"] == pytest.approx(hits / 2000)
    assert ours(references, references)["event_f1"] == 1


def test_a_silent_class_scores_zero_and_an_absent_one_is_left_out():
    scores = ours([[Event(0, 1, "a"), Event(2, 3, "b")]], [[Event(0, 1, "a"), Event(5, 6, "c")]], average="classes")
    assert (scores["event_f1"], scores["event_error_rate"]) == (0.5, 0.5)


def test_a_clip_without_a_prediction_is_wrong():
    assert values([clip_measure(["a", "b"], ["a", None], CLASSES)])["accuracy"] == 0.5


@pytest.mark.parametrize("groups", [8, 30])
def test_intervals_cover_the_truth(groups):
    """Groups differ in accuracy, so an interval over files would be far too narrow."""
    rng, covered, trials = np.random.default_rng(groups), 0, 200
    index = np.repeat(np.arange(groups), 8)
    for _ in range(trials):
        right = rng.random(len(index)) < rng.beta(3.5, 1.5, groups)[index]
        measure = clip_measure(["a"] * len(index), np.where(right, "a", "b").tolist(), CLASSES)
        low, high = interval(estimates(Run([measure]), index, groups)["accuracy"].draws, groups)
        covered += low <= 0.7 <= high
    assert 0.90 <= covered / trials <= 0.98


def test_too_few_groups_give_no_interval():
    assert np.isnan(interval(np.arange(1000.0), 7)).all()


def test_the_score_command(tmp_path):
    write_rows(tmp_path / "reference.txt", [("x.wav", 0.5, 2.1, "a"), ("x.wav", 3, 4, "b"), ("empty.wav",)])
    write_rows(tmp_path / "output.txt", [("audio/x.wav", 1.2, 3.5, "a"), ("audio/x.wav", 5, 5.2, "b")])
    output = soundfold(tmp_path, "score", "reference.txt", "output.txt")
    assert "segment_error_rate\t0.75\nsegment_f1\t0.5\n" in output
    assert "event_f1\t0\n" in output
    assert "a\tevent_f1\t1\n" in soundfold(
        tmp_path, "score", "reference.txt", "output.txt", "--collar", 0.7, "--by-class"
    )

    write_rows(tmp_path / "scenes.txt", [("a.wav", "cafe/restaurant"), ("b.wav", "park")])
    write_rows(tmp_path / "guesses.txt", [("a.wav", "cafe/restaurant")])
    assert "accuracy\t0.5\n" in soundfold(tmp_path, "score", "scenes.txt", "guesses.txt")
    write_rows(tmp_path / "other.txt", [("y.wav", 1, 2, "a")])
    assert "other files" in soundfold(tmp_path, "score", "reference.txt", "other.txt", ok=False)
