"""The workflow as a whole."""

import sys

import h5py
import numpy as np
import pytest

import soundfold
from builders import (
    clip_data,
    event_data,
    finished,
    jobs_in,
    make,
    metric,
    quick,
    read_rows,
    snakemake,
    snakemake_command,
    snapshot,
    verbs_in,
    write_audio,
    write_config,
)
from soundfold.features.store import FeatureStore


def test_a_dry_run_of_the_demo_lists_every_job_and_stays_light(tmp_path):
    command = snakemake_command("-n", cores=8)
    output = finished([command[0], "-X", "importtime", *command[1:]], tmp_path)
    assert verbs_in(output) == {"render", "features", "normalizer", "train", "predict", "tune", "decide", "evaluate"}
    for task in ("task1", "task2", "task3", "singing", "singer"):
        assert f"write results/{task}/metrics.tsv" in output
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines() if line.startswith("import time")}
    assert "soundfold.pipeline.schedule" in imported
    assert not imported & {"tensorflow", "keras", "sklearn", "librosa", "matplotlib", "scipy.special"}
    assert not list(tmp_path.rglob("*.wav"))


def test_one_core_and_eight_give_the_same_and_tensorflow_is_quiet(tmp_path):
    data = event_data(tmp_path / "data")
    untouched, tables = snapshot(data), []
    write_config(tmp_path / "settings", t={"preset": "task3", "data": {"root": "../data"}, "settings": quick()})
    for cores in (1, 8):
        (folder := tmp_path / str(cores)).mkdir()
        output = snakemake(folder, "results/t/metrics.tsv", "--configfile", "../settings/config.yaml", cores=cores)
        tables.append([path.read_text() for path in sorted((folder / "results/t").rglob("*.tsv"))])
        assert not any(word in output.lower() for word in ("tensorflow", "cuda", "xla", "onednn", "synthetic"))
        assert "segment_error_rate" in output
    assert tables[0] == tables[1]
    assert snapshot(data) == untouched
    for system in ("mlp", "gmm", "cnn"):
        assert metric(folder / "results/t/metrics.tsv", system, "segment_f1") > 0.8


def test_problems_are_listed_at_once_before_any_job(tmp_path):
    data = event_data(tmp_path / "data")
    (data / "03.wav").write_bytes(b"")
    with open(data / "events.tsv", "a") as file:
        file.write("00.wav\t2\t1\tbeep\n")
    write_config(tmp_path, t={"preset": "task2", "data": {"root": "data"}})
    output = snakemake(tmp_path, "results/t/metrics.tsv", ok=False)
    assert "03.wav" in output
    assert "events.tsv, line 14" in output
    assert jobs_in(output) == []
    assert "Did you mean 't'" in snakemake(tmp_path, "results/tt/metrics.tsv", ok=False)


@pytest.mark.parametrize("system", ["gmm", "mlp", "cnn"])
def test_test_labels_change_no_normalizer_weight_or_threshold(tmp_path, system):
    bundles = []
    for name, onset in (("as labelled", "1.5"), ("relabelled", "2.49")):
        data = event_data(tmp_path / name / "data")
        (data / "events.tsv").write_text((data / "events.tsv").read_text().replace("04.wav\t1.5", f"04.wav\t{onset}"))
        write_config(
            data.parent, t={"kind": "events", "data": {"root": "data"}, "systems": [system], "settings": quick()}
        )
        bundles.append(make(data.parent, "t", f"folds/test/{system}/model"))
    assert (tmp_path / "as labelled/data/events.tsv").read_text() != (data / "events.tsv").read_text()
    first, second = map(soundfold.load, bundles)
    assert first.manifest.system.tune
    assert first.manifest == second.manifest
    with h5py.File(bundles[0] / "weights_0.h5") as one, h5py.File(bundles[1] / "weights_0.h5") as other:
        for name in ("mean", "std", *(f"weights/{key}" for key in one["weights"] if key != "onnx")):
            np.testing.assert_array_equal(one[name], other[name])
    np.testing.assert_array_equal(first.scores(data / "04.wav"), second.scores(data / "04.wav"))

    # The bundle gives the workflow's own predictions.
    rows = [row for row in read_rows(make(data.parent, "t", f"predictions/{system}.tsv")) if row["label"]]
    found = [(name, *each) for name in ("04.wav", "05.wav", "10.wav", "11.wav") for each in second.predict(data / name)]
    assert [(row["file"], row["label"]) for row in rows] == [(each[0], each[3]) for each in found] != []
    times = [[float(row[key]) for key in ("onset", "offset", "confidence")] for row in rows]
    np.testing.assert_allclose(times, [(*each[1:3], each[4]) for each in found], atol=1e-6)


def test_clips_from_a_folder_per_class(tmp_path):
    clip_data(tmp_path / "data")
    task = {"preset": "task1", "data": {"root": "data"}, "folds": {"count": 2}, "settings": quick()}
    write_config(tmp_path, t=task)
    table = make(tmp_path, "t", "metrics.tsv")
    assert [metric(table, system, "accuracy") > 0.9 for system in ("mlp", "gmm", "cnn")] == [True] * 3
    confusion = [row for row in read_rows(table.with_name("confusion.tsv")) if row["system"] == "gmm"]
    assert [(row["reference"], row["predicted"], row["count"]) for row in confusion] == [
        (label, label, "4") for label in ("beep", "hum", "whistle")
    ]
    assert {row["fold"] for row in read_rows(table.with_name("metrics_by_fold.tsv"))} == {"1", "2"}

    # A bundle needs neither TensorFlow nor pickles.
    bundle = make(tmp_path, "t", "models/cnn")
    audio = write_audio(tmp_path / "new.wav", 0.01, [(0, 1, "hum")])
    program = (
        "import pickle, sys, soundfold; pickle.load = pickle.loads = None;"
        f"print(len(soundfold.load({str(bundle)!r}).predict({str(audio)!r})), 'tensorflow' in sys.modules)"
    )
    assert finished([sys.executable, "-c", program], tmp_path).strip() == "1 False"
    manifest = soundfold.load(bundle).manifest
    assert manifest.cross_validation["accuracy"]["value"] == metric(table, "cnn", "accuracy")
    assert manifest.versions["numpy"] == np.__version__


def test_a_file_that_changes_after_planning_leaves_no_features(tmp_path):
    from builders import catalogue
    from soundfold.core.errors import InputError
    from soundfold.features.mel import LogMel

    recording = catalogue(event_data(tmp_path / "data")).recordings[0]
    (store := FeatureStore(tmp_path / "store", LogMel())).write_filters()
    write_audio(tmp_path / "data" / recording.name, seed=77)
    with pytest.raises(InputError, match="changed after the run was planned"):
        store.compute(recording.audio)
    assert [path.name for path in snapshot(tmp_path / "store")] == ["filters.h5"]


def test_a_file_is_decoded_once_for_all_its_features(tmp_path, monkeypatch):

    from soundfold.features import store

    decoded, read_blocks = [], store.read_blocks
    monkeypatch.setattr(store, "read_blocks", lambda path, **how: decoded.append(path) or read_blocks(path, **how))
    event_data(tmp_path / "data")
    task = {"preset": "task3", "data": {"root": str(tmp_path / "data")}, "settings": quick()}
    write_config(tmp_path / "together", t=task)
    together = read_rows(make(tmp_path / "together", "t", "features.tsv"))
    assert (len(together), len(decoded)) == (36, 12)

    write_config(tmp_path / "alone", t=task | {"systems": ["cnn"]})
    for row in read_rows(make(tmp_path / "alone", "t", "features.tsv")):
        with (
            h5py.File(tmp_path / "alone" / row["hdf5"]) as one,
            h5py.File(tmp_path / "together" / row["hdf5"]) as other,
        ):
            np.testing.assert_array_equal(one["features"], other["features"])
