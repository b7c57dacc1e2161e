import shutil

import pytest

from builders import event_data, make, quick, soundfold, write_audio, write_config, write_rows
from soundfold.config.loading import load_config
from soundfold.data.loading import load_catalogue
from soundfold.detection.outputs import SUFFIXES, write_labels
from soundfold.errors import InputError
from soundfold.formats.annotations import read_annotation


def configure(folder, **data):
    task = {"preset": "task3", "data": {"root": "data", **data}, "systems": ["gmm"], "settings": quick()}
    write_config(folder, t=task | ({"predict": {"root": "new"}} if (folder / "new").exists() else {}))


def recordings(folder):
    return {each.name: each for each in load_catalogue(load_config([folder / "config.yaml"]).tasks["t"]).recordings}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """One file, in fold 1, goes on past what was reviewed."""
    folder = tmp_path_factory.mktemp("review")
    data = event_data(folder / "data", folds=("1", "2"), count=8)
    write_audio(data / "00.wav", 20, [(0.5, 1.5, "beep"), (8, 9, "beep"), (15, 16, "hum")])
    write_rows(data / "reviewed.tsv", [("file", "onset", "offset"), ("00.wav", 0, 3)])
    configure(folder)
    shutil.copytree(make(folder, "t", "models/gmm"), folder / "results/t/models/gmm")
    return folder


@pytest.mark.parametrize("form", SUFFIXES)
def test_a_round_trip_retrains_only_the_affected_models(trained, tmp_path, form):
    folder = shutil.copytree(trained, tmp_path / "project")
    assert "2 span(s) in 1 file(s)" in soundfold(folder, "review", "t", "--out", "todo", "--format", form)
    marks = sorted(mark[2:] for mark in read_annotation(folder / f"todo/00{SUFFIXES[form]}").marks)
    assert [(round(onset), round(offset), label) for onset, offset, label in marks] == [
        (7, 10, "[reviewed]"), (8, 9, "beep"), (14, 17, "[reviewed]"), (15, 16, "hum"),
    ]  # fmt: skip
    assert "Nothing to review" in soundfold(folder, "review", "t", "--out", "todo", "--format", form)

    # The reviewer corrects the first event's times, and skips the second span.
    corrected = [(*marks[0], 1), (8.0, 9.0, "beep", 1), (*marks[3], 1)]
    write_labels(folder / f"done/00{SUFFIXES[form]}", form, corrected, seconds=20, top_hz=4000)
    configure(folder, corrections="done")
    assert recordings(folder)["00.wav"].reviewed == ((0, 3), marks[0][:2])
    assert recordings(folder)["00.wav"].events == ((0.5, 1.5, "beep"), (8, 9, "beep"))
    make(folder, "t", "metrics.tsv", ran=(ran := []))
    assert [title for title in ran if title.startswith("train")] == ["train gmm, fold 2"]


def test_new_recordings_come_back_as_training_data(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "project")
    write_audio(folder / "new/night.wav", 30, [(4 * index, 4 * index + 1, "hum") for index in range(1, 7)])
    configure(folder)
    assert "2 span(s)" in soundfold(folder, "review", "t", "--out", "todo", "--count", 2, "--choose", "spread")
    shutil.copytree(folder / "todo", folder / "done")
    configure(folder, corrections="done")
    night = recordings(folder)["new/night.wav"]
    assert (night.fold, len(night.events), len(night.reviewed)) == ("train", 2, 2)

    write_rows(folder / "done/01.txt", [(0, 1, "hum")])
    with pytest.raises(InputError, match=r"01\.txt: has no span labelled"):
        recordings(folder)
