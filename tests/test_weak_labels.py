"""Files with tags and no times, in a task of events."""

import numpy as np
import pytest

import soundfold
from builders import catalogue, make, metric, quick, read_rows, sound, write_audio, write_config, write_rows
from graphs import tiny_system
from soundfold.models.validation import split_validation

SYSTEMS = ["cnn", "tiny", "mlp", "gmm"]


def data(root, timed, *, count=32, seconds=12):
    """Each tone is a twentieth of its file. The last 12 files are tested, and those in `timed` have times."""
    files, events, rng = [("file", "label", "fold")], [("file", "onset", "offset", "label")], np.random.default_rng(0)
    for index in range(count):
        tags = [[], ["beep"], ["hum"], ["beep", "hum"]][index % 4]
        own = [(start := round(rng.uniform(0.2, seconds - 1), 2), start + 0.6, tag) for tag in tags]
        write_audio(root / f"{index}.wav", seconds, own, seed=index)
        files.append(
            (f"{index}.wav", "" if index in timed else ";".join(tags), "test" if index >= count - 12 else "train")
        )
        events += [(f"{index}.wav", *event) for event in own if index in timed]
    write_rows(root / "files.tsv", files)
    if timed:
        write_rows(root / "events.tsv", events)
    return root


def study(folder, timed, systems):
    settings = quick(tiny=tiny_system(folder), auto={"members": ["cnn", "tiny"]})
    task = {"kind": "events", "data": {"root": str(data(folder / "data", timed))}, "settings": settings}
    write_config(folder, t=task | {"systems": systems, "scoring": {"collar": 0.3}})
    return folder


@pytest.fixture(scope="module")
def trained_on_tags(tmp_path_factory):
    return study(tmp_path_factory.mktemp("weak"), range(20, 32), ["auto", *SYSTEMS])


@pytest.mark.parametrize("system", ["auto", *SYSTEMS])
def test_every_system_finds_times_from_tags_alone(trained_on_tags, system):
    table = make(trained_on_tags, "t", "metrics.tsv")
    assert metric(table, system, "event_f1") > 0.8
    assert metric(table, system, "segment_f1") > 0.75
    assert metric(table, system, "presence_f1") > 0.8


def test_without_any_times_the_scores_are_those_of_tags_and_predict_gives_times(tmp_path):
    study(tmp_path, (), ["tiny"])
    metrics = [row["metric"] for row in read_rows(make(tmp_path, "t", "metrics.tsv"))]
    assert metrics == ["f1", "precision", "recall", "average_precision", "roc_auc", "calibration_error"]
    assert "timing of detections is unchecked" in make(tmp_path, "t", "report.html").read_text()
    (found,) = soundfold.load(make(tmp_path, "t", "models/tiny")).predict(sound(30, [(17, 17.6, "hum")], seed=99))
    assert found[:3] == (pytest.approx(17, abs=0.3), pytest.approx(17.6, abs=0.3), "hum")


def test_tagged_files_count_for_presence_and_never_for_times(tmp_path):
    study(tmp_path, [*range(4), *range(28, 32)], ["tiny"])
    table = read_rows(make(tmp_path, "t", "metrics_by_class.tsv"))
    counts = {row["metric"]: row["value"] for row in table if row["class"] == "hum"}
    assert (counts["event_references"], counts["event_detections"], counts["presence_references"]) == ("2", "2", "6")
    rows = {row["metric"]: row for row in read_rows(make(tmp_path, "t", "metrics.tsv"))}
    assert rows["presence_f1"]["ci_low"] and not rows["event_f1"]["ci_low"]  # too few groups have times
    assert "unchecked" not in make(tmp_path, "t", "report.html").read_text()


def test_a_column_that_describes_the_timed_files_too_holds_no_tags(tmp_path):
    root = data(tmp_path, range(8), count=8, seconds=2)
    write_rows(root / "files.tsv", [("file", "label"), *((f"{index}.wav", "forest") for index in range(8))])
    found = catalogue(root)
    assert found.classes == ("beep", "hum")
    assert any("not taken for tags" in notice for notice in found.notices)


def test_a_blank_label_beside_annotation_files_is_unheard(tmp_path):
    root = data(tmp_path, (), count=8, seconds=2)
    write_rows(root / "files.tsv", [("file", "label"), *((f"{n}.wav", "hum" if n in (2, 6) else "") for n in range(8))])
    write_rows(root / "1.txt", [(0.5, 1, "beep")])
    assert [(each.name, each.weak) for each in catalogue(root).recordings] == [
        ("1.wav", False), ("2.wav", True), ("6.wav", True)
    ]  # fmt: skip


def test_a_tagged_file_is_never_cut_for_folds_or_validation(tmp_path):
    root = data(tmp_path, (), count=3, seconds=20)
    write_rows(root / "files.tsv", [("file", "label"), ("1.wav", "beep"), ("2.wav", "hum")])
    recordings = catalogue(root).recordings
    assert [each.block for each in recordings] == [None, None]
    assert split_validation(recordings, 0.1, 0) == (recordings, [])
