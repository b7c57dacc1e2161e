import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

import soundfold
from builders import catalogue, event_data, make, metric, quick, read_rows, sound, write_audio, write_config, write_rows
from soundfold.core.clock import Clock
from soundfold.core.kinds import CLIPS, EVENTS, SEGMENTS
from soundfold.core.recordings import Audio, Event, reviewed_events, whole
from soundfold.core.spans import intersection, length
from soundfold.features.mel import LogMel
from soundfold.features.store import FeatureStore
from soundfold.models.gmm import Gmm
from soundfold.models.learner import Fitted
from soundfold.models.mlp import Mlp
from soundfold.models.networks.dropout import PooledDropout
from soundfold.models.normalizer import Normalizer
from soundfold.models.targets import UNKNOWN, frame_targets
from soundfold.models.training_set import Loader, TrainingSet
from soundfold.models.validation import split_validation

CLOCK = Clock(44100, 882)


def identity(size):
    return Normalizer(np.zeros(size, np.float32), np.ones(size, np.float32))


def blobs(size, count=600, seed=0):
    rng = np.random.default_rng(seed)
    targets = (rng.random((count, 1)) < 0.5).astype(np.int8)
    frames = (rng.normal(0, 1, (count, size)) + targets).astype(np.float32)
    return TrainingSet(frames, targets, np.array([[0, count]]), np.zeros(1, int), identity(size))


def scores_of(learner, weights, frames):
    scorer = learner.scorer(Fitted(("a",), EVENTS, identity(frames.shape[1]), weights))
    return np.concatenate(list(scorer.score([frames])))[:, 0]


def recording(name, events, group="", seconds=100.0):
    return whole(
        name, Audio(name, name.encode().hex(), seconds, 44100), [Event(*event) for event in events], group=group
    )


@pytest.mark.parametrize(("outputs", "count"), [(15, 13365), (1, 12651), (6, 12906)])
def test_the_networks_have_the_published_sizes(outputs, count):
    assert Mlp().build(40, outputs).count_params() == count


@pytest.mark.parametrize(("outputs", "count"), [(1, 15 * 13 + 1), (4, 18 * 13 + 4)])
def test_the_thesis_networks_have_their_sizes(outputs, count):
    assert Mlp(context=1, hidden=(13,), dropout=0).build(13, outputs).count_params() == count


@pytest.mark.parametrize(("size", "count"), [(60, 1936), (59, 1904)])
def test_the_mixtures_have_the_published_sizes(size, count):
    arrays = Gmm(iterations=1).fit(blobs(size), None, EVENTS).arrays
    assert sum(array.size for array in arrays.values()) == 2 * count


@pytest.mark.parametrize("silent", [False, True])
@pytest.mark.parametrize("covariance", ["diag", "spherical", "full"])
def test_mixture_scores_equal_scikit_learns(covariance, silent, monkeypatch):
    monkeypatch.setattr("soundfold.models.gmm.FEWEST_FLOAT32_FRAMES", 0)
    data = blobs(3)
    data.frames[: 200 * silent] = -9
    learner = Gmm(components=2, covariance=covariance, iterations=20, tolerance=0)
    weights = learner.fit(data, None, EVENTS)
    expected = [
        GaussianMixture(2, covariance_type=covariance, max_iter=20, tol=0, random_state=0)
        .fit(data.frames[data.targets[:, 0] == state].astype(float))
        .score_samples(data.frames.astype(float))
        for state in (1, 0)
    ]
    np.testing.assert_allclose(scores_of(learner, weights, data.frames), expected[0] - expected[1], atol=0.02)


def test_a_mixture_that_starts_from_a_sample_is_fitted_to_all_frames():
    frames = np.random.default_rng(0).normal([[0]] * 5000 + [[10]] * 5000).astype(np.float32)
    data = TrainingSet(frames, np.ones((len(frames), 1), np.int8), None, None, identity(1))
    means = Gmm(components=2).fit(data, None, CLIPS).arrays["means_0"]
    assert sorted(means[:, 0]) == pytest.approx([frames[frames < 5].mean(), frames[frames > 5].mean()], abs=1e-4)


@pytest.mark.parametrize(("distinct", "components"), [(1, 1), (1, 4), (2, 4), (4, 4)])
def test_a_mixture_of_few_distinct_frames_tells_them_from_others(distinct, components):
    frames = np.repeat(np.arange(distinct, dtype=np.float32), 6).reshape(-1, 2) + 3
    data = TrainingSet(frames, np.ones((len(frames), 1), np.int8), None, None, identity(2))
    learner = Gmm(components=components)
    weights = learner.fit(data, None, CLIPS)
    shares, means = weights.arrays["weights_0"], weights.arrays["means_0"]
    assert sorted(means[shares > 0.01, 0].round(4)) == list(range(3, 3 + distinct))
    assert weights.arrays["covariances_0"].min() == pytest.approx(1e-6)


def test_early_stopping_keeps_the_best_weights():
    training, validation = blobs(4), blobs(4, seed=1)
    learner = Mlp(context=1, stop_after_epoch=5, patience=3, learning_rate=0.05)
    weights = learner.fit(training, validation, EVENTS)
    accuracies = [epoch["validation_accuracy"] for epoch in weights.facts["history"]]
    best = 6 + int(np.argmax(accuracies[6:]))
    assert (weights.facts["kept_epoch"], len(accuracies)) == (best + 1, best + 5)
    assert np.mean((scores_of(learner, weights, validation.frames) > 0.5) == validation.targets[:, 0]) == pytest.approx(
        accuracies[best]
    )


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = np.array(PooledDropout(0.2, 50, np.random.default_rng(0))(np.ones((4000, 50), np.float32), training=True))
    assert ((dropped == 0).mean(), dropped.mean()) == pytest.approx((0.2, 1), abs=0.01)


def test_targets_leave_out_what_was_not_reviewed_and_part_repeats():
    events = [(0.02, 0.1, "a"), (0.101, 0.15, "a"), (0, 0.2, "b")]
    own = recording("x", events, seconds=0.2)._replace(reviewed=((0, 0.18),), classes=("a",))
    targets = frame_targets(own, ["a", "b"], EVENTS, CLOCK, 11)
    assert targets[:, 0].tolist() == [0, 1, 1, 1, 0, 1, 1, 1, 0, UNKNOWN, UNKNOWN]
    assert set(targets[:, 1]) == {UNKNOWN}


def test_a_frame_of_a_segment_takes_the_label_at_its_centre():
    clock = Clock(1000, 40, origin=30)  # windows of 100 ms, so centres at 50, 90, 130 and 170 ms
    targets = frame_targets(recording("x", [(0.06, 0.14, "sung")]), ["rest", "sung"], SEGMENTS, clock, 4)
    assert targets[:, 1].tolist() == [0, 1, 1, 0]


def test_validation_takes_whole_groups_where_they_are_small_enough():
    recordings = [recording(f"{index}", [(10, 20, "common")], f"group{index // 2}") for index in range(40)]
    training, validation = split_validation(recordings, 0.1, seed=0)
    held_out = {each.group for each in validation}
    assert (len(held_out), len(validation), len(training)) == (2, 4, 36)
    assert not held_out & {each.group for each in training}


@given(st.lists(st.integers(1, 20), min_size=1, max_size=6), st.integers(0, 100))
def test_validation_stays_near_its_share_however_large_a_group_is(sizes, seed):
    events = [(start, start + 1, "ab"[start // 5 % 2]) for start in range(2, 100, 5)]
    recordings = [
        recording(f"{site}_{index}", events, f"site{site}") for site, size in enumerate(sizes) for index in range(size)
    ]
    training, validation = split_validation(recordings, 0.1, seed)
    kept, held = (sum(length(each.reviewed) for each in side) / sum(sizes) for side in (training, validation))
    assert 5 <= held <= 15.01
    assert kept >= 80
    assert {event.label for each in validation for event in reviewed_events(each.events, each)} == {"a", "b"}
    trained = {each.name: each.reviewed for each in training}
    assert not any(intersection(each.reviewed, trained.get(each.name, ())) for each in validation)


def test_validation_leaves_a_rare_class_most_of_its_time():
    recordings = [recording(f"{index}", [(10, 20, "common")]) for index in range(20)]
    training, _ = split_validation([*recordings, recording("only", [(10, 12, "rare")])], 0.1, seed=0)
    assert reviewed_events(training[-1].events, training[-1]) == [(10, 12, "rare")]


def test_training_data_past_its_budget_is_sampled_and_keeps_the_rare_class(tmp_path):

    for name in "abc":
        write_audio(tmp_path / f"data/{name}.wav", 300)
        write_rows(tmp_path / f"data/{name}.txt", [(200, 201, "rare")] * (name == "b"))
    recordings, store = catalogue(tmp_path / "data").recordings, FeatureStore(tmp_path, LogMel(sample_rate=8000))
    store.write_filters()
    for each in recordings:
        store.compute(each.audio)
    loader = Loader(store, identity(40), ["rare"], EVENTS)
    everything, sample, again = (loader.load(recordings, margin=2, megabytes=size, seed=0) for size in (100, 1, 1))
    assert len(everything.labelled) == 3 * 15001
    assert sample.frames.nbytes < 1.2 * 2**20
    np.testing.assert_array_equal(sample.frames, again.frames)
    np.testing.assert_array_equal(
        sample.frames[sample.targets[:, 0] == 1], everything.frames[everything.targets[:, 0] == 1]
    )


def test_unreviewed_spans_are_neither_trained_on_nor_scored(tmp_path):
    tables = []
    for name, unlabelled in (("clean", []), ("with unlabelled events", [(6, 8, "beep")])):
        root = tmp_path / name / "data"
        for index in range(3):
            write_audio(root / f"{index}.wav", 9, [(1, 2, "beep"), *unlabelled], seed=index)
        write_rows(
            root / "events.tsv", [("file", "onset", "offset", "label"), *((f"{n}.wav", 1, 2, "beep") for n in range(3))]
        )
        write_rows(root / "reviewed.tsv", [("file", "onset", "offset"), *((f"{n}.wav", 0, 4) for n in range(3))])
        write_config(
            root.parent, t={"preset": "task3", "data": {"root": "data"}, "systems": ["gmm"], "settings": quick()}
        )
        tables.append(make(root.parent, "t", "metrics.tsv").read_text())
        assert len(read_rows(make(root.parent, "t", "predictions/gmm.tsv"))) == 3 * (1 + len(unlabelled))
    assert tables[0] == tables[1]
    assert "false_alarms_per_hour\t0\t" in tables[0]


def test_the_cnn_follows_short_events_splits_repeats_and_streams(tmp_path):
    repeats = [(0.2 + 0.09 * index, 0.289 + 0.09 * index, "beep") for index in range(8)]
    for index in range(4):
        shifted = [(onset + index / 7, offset + index / 7, label) for onset, offset, label in repeats]
        write_audio(
            tmp_path / f"data/{index}.wav", 2, [(onset, offset - 0.025, label) for onset, offset, label in shifted]
        )
        write_rows(tmp_path / f"data/{index}.txt", shifted)
    settings = {"cnn": {"model": {"steps": 200, "width": 4, "batch_size": 8, "crop_frames": 64}}}
    write_config(
        tmp_path,
        t={
            "kind": "events",
            "data": {"root": "data"},
            "folds": {"count": 2},
            "scoring": {"collar": 0.03},
            "settings": settings,
        },
    )
    model = soundfold.load(make(tmp_path, "t", "folds/1/cnn/model"))
    assert (model.extractors[0].sample_rate, model.extractors[0].hop_ms) == (8000, 10)
    found = model.predict(sound(2, [(onset, offset - 0.025, label) for onset, offset, label in repeats], seed=9))
    assert [each.onset for each in found] == pytest.approx([event[0] for event in repeats], abs=0.03)

    frames = np.random.default_rng(0).normal(-5, 1, (1001, model.extractors[0].size)).astype(np.float32)
    score = model.models["cnn"].scorer.score
    in_blocks = np.concatenate(list(score(np.split(frames, [3, 250, 251, 777]))))
    np.testing.assert_allclose(in_blocks, np.concatenate(list(score([frames]))), atol=1e-5)


@pytest.mark.filterwarnings("ignore:Empty filters")  # the band is narrow on purpose
def test_repeats_are_averaged_and_systems_compared(tmp_path):
    event_data(tmp_path / "data", folds=("1", "2"))
    settings = quick(
        gmm={"repeats": 2, "features": {"high_hz": 300}, "decision": {"threshold": 0}},
        blind={"base": "gmm", "repeats": 1, "decision": {"threshold": 1e9}},
    )
    write_config(
        tmp_path, t={"preset": "task3", "data": {"root": "data"}, "systems": ["gmm", "blind"], "settings": settings}
    )
    table = make(tmp_path, "t", "metrics.tsv")
    assert {row["system"] for row in read_rows(table)} == {"gmm", "blind"}
    seeds = [
        float(row["value"])
        for row in read_rows(table.with_name("metrics_by_repeat.tsv"))
        if row["metric"] == "average_precision"
    ]
    assert len(set(seeds)) == 2
    assert metric(table, "gmm", "average_precision") == pytest.approx(np.mean(seeds), abs=1e-6)
    (row,) = (row for row in read_rows(table.with_name("comparison.tsv")) if row["metric"] == "segment_f1")
    assert (row["system"], row["versus"], float(row["difference"])) == (
        "blind",
        "gmm",
        -metric(table, "gmm", "segment_f1"),
    )
    assert float(row["ci_high"]) < 0
