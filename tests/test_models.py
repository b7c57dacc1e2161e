import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

import soundfold
from builders import catalogue, event_data, make, metric, quick, read_rows, sound, write_audio, write_config, write_rows
from soundfold.config.features import LogMel
from soundfold.config.system import Gmm, Mlp
from soundfold.data.catalogue import Audio, Event, whole
from soundfold.data.reviewed import reviewed_events
from soundfold.data.spans import intersection, length
from soundfold.features.clock import Clock
from soundfold.layout import feature_file
from soundfold.models import gmm, mlp
from soundfold.models.diagonal_em import fit_diagonal
from soundfold.models.fitted import Fitted
from soundfold.models.gaussians import slopes_of
from soundfold.models.kmeans import cluster
from soundfold.models.normalizer import Normalizer
from soundfold.models.scoring import scorer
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
    return TrainingSet(frames, targets, np.array([[0, count]]), identity(size))


def scores_of(weights, frames):
    return np.concatenate(list(scorer(Fitted(("a",), "events", identity(frames.shape[1]), weights))([frames])))[:, 0]


def recording(name, events, group="", seconds=100.0):
    return whole(
        name, Audio(name, name.encode().hex(), seconds, 44100), [Event(*event) for event in events], group=group
    )


@pytest.mark.parametrize(("outputs", "count"), [(15, 13365), (1, 12651), (6, 12906)])
def test_the_networks_have_the_published_sizes(outputs, count):
    assert mlp.build(Mlp(), 40, outputs).count_params() == count


@pytest.mark.parametrize(("outputs", "count"), [(1, 15 * 13 + 1), (4, 18 * 13 + 4)])
def test_the_thesis_networks_have_their_sizes(outputs, count):
    assert mlp.build(Mlp(context=1, hidden=(13,), dropout=0), 13, outputs).count_params() == count


@pytest.mark.parametrize(("size", "count"), [(60, 1936), (59, 1904)])
def test_the_mixtures_have_the_published_sizes(size, count):
    arrays = gmm.fit(blobs(size), None, Gmm(iterations=1), "events").arrays
    assert sum(array.size for array in arrays.values()) == 2 * count


@pytest.fixture
def k_means_to_the_end(monkeypatch):
    monkeypatch.setattr("soundfold.models.kmeans.FEWEST_MOVES", 0)
    monkeypatch.setattr("soundfold.models.kmeans.MOST_ROUNDS", 300)


@pytest.mark.parametrize("silent", [False, True])
@pytest.mark.parametrize("covariance", ["diag", "spherical", "full"])
def test_mixture_scores_equal_scikit_learns(covariance, silent, k_means_to_the_end):
    data = blobs(3)
    data.frames[: 200 * silent] = -9
    weights = gmm.fit(data, None, Gmm(components=2, covariance=covariance, iterations=20, tolerance=0), "events")
    expected = [
        GaussianMixture(2, covariance_type=covariance, max_iter=20, tol=0, random_state=0)
        .fit(data.frames[data.targets[:, 0] == state].astype(float))
        .score_samples(data.frames.astype(float))
        for state in (1, 0)
    ]
    np.testing.assert_allclose(scores_of(weights, data.frames), expected[0] - expected[1], atol=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_k_means_finds_scikit_learns_clusters(seed, k_means_to_the_end):
    frames = np.random.default_rng(seed).gamma(2, size=(5000, 6)).astype(np.float32)
    expected = KMeans(7, n_init=1, tol=0, random_state=seed).fit(frames.astype(float)).labels_
    assert np.mean(cluster(frames, 7, np.random.RandomState(seed)) == expected) > 0.999


@pytest.mark.parametrize("starts", [1, 3])
def test_em_stops_where_scikit_learns_does_and_keeps_the_best_start(starts, k_means_to_the_end):
    frames = np.random.default_rng(1).gamma(2, size=(3000, 4)).astype(np.float32)
    expected = GaussianMixture(6, covariance_type="diag", n_init=starts, random_state=0).fit(frames.astype(float))
    mixture = fit_diagonal(frames, 6, Gmm(starts=starts, iterations=100))
    for name, ours in mixture._asdict().items():
        theirs = getattr(expected, f"{name}_")[expected.weights_.argsort()]
        np.testing.assert_allclose(ours[mixture.weights.argsort()], theirs, atol=1e-3)


def test_em_uses_every_frame_when_k_means_takes_a_sample(monkeypatch):
    monkeypatch.setattr("soundfold.models.diagonal_em.MOST_FRAMES_CLUSTERED", 50)
    frames = np.random.default_rng(0).normal(size=(4000, 2)).astype(np.float32)
    frames[3000:] += 20
    mixture = fit_diagonal(frames, 2, Gmm())
    expected = [frames[3000:].mean(axis=0), frames[:3000].mean(axis=0)]
    np.testing.assert_allclose(mixture.means[mixture.weights.argsort()], expected, atol=1e-4)


@pytest.mark.parametrize(("distinct", "components"), [(1, 1), (1, 4), (2, 4), (4, 4)])
def test_a_mixture_of_few_distinct_frames_tells_them_from_others(distinct, components):
    frames = np.repeat(np.arange(distinct, dtype=np.float32), 6).reshape(-1, 2) + 3
    mixture = fit_diagonal(frames, components, Gmm())
    assert sorted(mixture.means[mixture.weights > 0.01, 0].round(4)) == list(range(3, 3 + distinct))
    assert np.isfinite(slopes_of(mixture)).all()


def test_early_stopping_keeps_the_best_weights():
    training, validation = blobs(4), blobs(4, seed=1)
    weights = mlp.fit(
        training, validation, Mlp(context=1, stop_after_epoch=5, patience=3, learning_rate=0.05), "events"
    )
    accuracies = [epoch["validation_accuracy"] for epoch in weights.facts["history"]]
    best = 6 + int(np.argmax(accuracies[6:]))
    assert (weights.facts["kept_epoch"], len(accuracies)) == (best + 1, best + 5)
    assert np.mean((scores_of(weights, validation.frames) > 0.5) == validation.targets[:, 0]) == pytest.approx(
        accuracies[best]
    )


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = np.array(
        mlp.PooledDropout(0.2, 50, np.random.default_rng(0))(np.ones((4000, 50), np.float32), training=True)
    )
    assert ((dropped == 0).mean(), dropped.mean()) == pytest.approx((0.2, 1), abs=0.01)


def test_targets_leave_out_what_was_not_reviewed_and_part_repeats():
    events = [(0.02, 0.1, "a"), (0.101, 0.15, "a"), (0, 0.2, "b")]
    own = recording("x", events, seconds=0.2)._replace(reviewed=((0, 0.18),), classes=("a",))
    targets = frame_targets(own, ["a", "b"], "events", CLOCK, 11)
    assert targets[:, 0].tolist() == [0, 1, 1, 1, 0, 1, 1, 1, 0, UNKNOWN, UNKNOWN]
    assert set(targets[:, 1]) == {UNKNOWN}


def test_a_frame_of_a_segment_takes_the_label_at_its_centre():
    clock = Clock(1000, 40, origin=30)  # windows of 100 ms, so centres at 50, 90, 130 and 170 ms
    targets = frame_targets(recording("x", [(0.06, 0.14, "sung")]), ["rest", "sung"], "segments", clock, 4)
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
    from soundfold.stages.features import compute_features

    for name in "abc":
        write_audio(tmp_path / f"data/{name}.wav", 300)
        write_rows(tmp_path / f"data/{name}.txt", [(200, 201, "rare")] * (name == "b"))
    recordings, features = catalogue(tmp_path / "data").recordings, LogMel(sample_rate=8000)
    for each in recordings:
        compute_features(tmp_path / feature_file("store", each.audio.digest), recording=each, kinds=[features], index=0)
    loader = Loader(str(tmp_path / "store"), identity(40), ["rare"], "events", Clock.of(features))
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
    assert (model.features.sample_rate, model.features.hop_ms) == (8000, 10)
    found = model.predict(sound(2, [(onset, offset - 0.025, label) for onset, offset, label in repeats], seed=9))
    assert [each.onset for each in found] == pytest.approx([event[0] for event in repeats], abs=0.03)

    frames = np.random.default_rng(0).normal(-5, 1, (1001, model.features.size)).astype(np.float32)
    (score,) = model._scorers
    in_blocks = np.concatenate(list(score(np.split(frames, [3, 250, 251, 777]))))
    np.testing.assert_allclose(in_blocks, np.concatenate(list(score([frames]))), atol=1e-5)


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
