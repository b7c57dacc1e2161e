import shutil
from contextlib import chdir

import pytest

from builders import event_data, make, quick, snakemake, soundfold, write_audio, write_config, write_rows
from soundfold.core.errors import InputError
from soundfold.data.catalogue import load_catalogue
from soundfold.io.annotations import read_annotation
from soundfold.pipeline.experiments import load_config
from soundfold.survey.outputs import SUFFIXES, Detector, write_labels


def configure(folder, **data):
    task = {"preset": "task3", "data": {"root": "data", **data}, "systems": ["gmm"], "settings": quick()}
    write_config(folder, t=task | ({"predict": {"root": "new"}} if (folder / "new").exists() else {}))


def recordings(folder):
    return {each.name: each for each in loaded(folder).recordings if each.round is None}


def picked(folder, name):
    """The spans and events that review has added to a file, in its own time."""
    own = [(each.audio.start or 0, each) for each in loaded(folder).recordings if each.round and each.name == name]
    assert all(each.fold == "train" for _, each in own)
    spans = [(start + onset, start + offset) for start, each in own for onset, offset in each.reviewed]
    return spans, [
        (start + onset, start + offset, label) for start, each in own for onset, offset, label in each.events
    ]


def loaded(folder):
    with chdir(folder):
        return load_catalogue(load_config([]).tasks["t"])


def confirm(path):
    path.write_text(path.read_text().replace("[reviewed]", "[confirmed]", 1))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """One file, in fold 1, goes on past what was reviewed."""
    folder = tmp_path_factory.mktemp("review")
    data = event_data(folder / "data", folds=("1", "2"), count=8)
    write_audio(data / "00.wav", 20, [(0.5, 1.5, "beep"), (8, 9, "beep"), (15, 16, "hum")])
    write_rows(data / "reviewed.tsv", [("file", "onset", "offset"), ("00.wav", 0, 3)])
    configure(folder)
    make(folder, "t", "models/gmm")
    return folder


@pytest.mark.parametrize("form", SUFFIXES)
def test_a_round_trip_retrains_only_the_affected_models(trained, tmp_path, form):
    folder = shutil.copytree(trained, tmp_path / "project")
    assert "2 span(s) in 1 file(s)" in soundfold(folder, "review", "t", "--out", "todo", "--format", form)
    marks = sorted(mark[2:5] for mark in read_annotation(folder / f"todo/00{SUFFIXES[form]}").marks)
    assert [(round(onset), round(offset), label) for onset, offset, label in marks] == [
        (7, 10, "[reviewed]"), (8, 9, "beep"), (14, 17, "[reviewed]"), (15, 16, "hum"),
    ]  # fmt: skip
    assert "Nothing to review" in soundfold(folder, "review", "t", "--out", "todo", "--format", form)

    # The reviewer corrects the first event's times, and skips the second span.
    corrected = [(*marks[0], 1), (8.0, 9.0, "beep", 1), (*marks[3], 1)]
    write_labels(folder / f"done/00{SUFFIXES[form]}", form, corrected, seconds=20, detector=Detector("", (), 4000))
    configure(folder, corrections="done")
    assert recordings(folder)["00.wav"].reviewed == ((0, 3),)
    assert picked(folder, "00.wav") == ([pytest.approx(marks[0][:2])], [(8, 9, "beep")])
    make(folder, "t", "metrics.tsv", ran=(ran := []))
    assert [title for title in ran if title.startswith("train")] == ["train gmm, fold 2"]


def test_new_recordings_come_back_as_training_data(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "project")
    write_audio(folder / "new/night.wav", 30, [(4 * index, 4 * index + 1, "hum") for index in range(1, 7)])
    configure(folder)
    assert "2 span(s)" in soundfold(folder, "review", "t", "--out", "todo", "--count", 2, "--choose", "spread")
    shutil.copytree(folder / "todo", folder / "done")
    configure(folder, corrections="done")
    assert picked(folder, "new/night.wav") == ([], [])  # nobody has opened it
    assert any("the model's guesses, unchanged" in notice for notice in loaded(folder).notices)
    shutil.rmtree(folder / "results")
    assert picked(folder, "new/night.wav") == ([], [])
    confirm(folder / "done/night.Table.1.selections.txt")
    assert list(map(len, picked(folder, "new/night.wav"))) == [2, 2]

    write_rows(folder / "done/01.txt", [(0, 1, "hum")])
    with pytest.raises(InputError, match=r"01\.txt: has no span labelled"):
        recordings(folder)


def test_rounds_add_up(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "project")
    write_audio(folder / "new/night.wav", 30, [(4 * index, 4 * index + 1, "hum") for index in range(1, 7)])
    (folder / "done").mkdir()
    configure(folder, corrections="done")
    for number, hand_over in enumerate((shutil.move, shutil.copy, shutil.copy), 1):
        make(folder, "t", "models/gmm")
        assert "2 span(s)" in soundfold(folder, "review", "t", "--out", "todo", "--count", 2, "--format", "audacity")
        path = folder / "todo" / ("night.txt" if number == 1 else f"night.round{number}.txt")
        confirm(path)
        hand_over(path, folder / "done" / path.name)
        assert len(picked(folder, "new/night.wav")[1]) == 2 * number


def test_a_new_round_keeps_clear_of_a_corrected_span(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "project")
    write_rows(folder / "done/00.txt", [(9.5, 14.5, "[reviewed]")])
    configure(folder, corrections="done")
    make(folder, "t", "models/gmm")
    soundfold(folder, "review", "t", "--out", "todo", "--format", "audacity")
    marks = read_annotation(folder / "todo/00.round2.txt").marks
    first, second = sorted(mark[2:4] for mark in marks if mark.label == "[reviewed]")
    assert (first[1], second[0]) == (9.5, 14.5)


def test_a_later_round_overrules_an_earlier_one_also_in_a_moved_folder(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "project")
    write_rows(folder / "done/00.txt", [(7, 10, "[reviewed]"), (8, 9, "hum")])
    write_rows(folder / "done/a/00.round2.txt", [(7, 10, "[reviewed]"), (8, 9, "beep")])
    (folder / "done/a/_store").mkdir()
    configure(folder, corrections="done")
    assert picked(folder, "00.wav")[1] == [(8, 9, "beep")]


def test_review_takes_no_model_of_an_earlier_config_and_no_folder_of_predict(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "project")
    snakemake(folder, "results/t/models/gmm")
    soundfold(folder, "predict", "results/t/models/gmm", "data", "--out", "found", "--format", "audacity")
    assert "output of predict" in soundfold(folder, "review", "t", "--out", "found", ok=False)
    configure(folder, label_map={"hum": "drone"})
    assert "First: soundfold run results/t/models/gmm" in soundfold(folder, "review", "t", "--out", "todo", ok=False)


@pytest.mark.parametrize("listed", [True, False])
def test_a_corrected_recording_keeps_the_group_of_its_site(tmp_path, listed):
    rows = [("file", "group", "fold")]
    for site, fold in (("A", "train"), ("B", "train"), ("C", "test")):
        write_rows(write_audio(tmp_path / f"data/{site}/0.wav").with_suffix(".txt"), [(1, 2, "hum")])
        rows.append((f"{site}/0.wav", f"site{site}", fold))
    write_audio(tmp_path / "data/C/1.wav")
    write_rows(tmp_path / "data/files.tsv", rows + [("C/1.wav", "siteC", "test")] * listed)
    write_rows(tmp_path / "done/C/1.txt", [(0, 2, "[reviewed]"), (0.5, 1, "hum")])
    configure(tmp_path, corrections="done")
    (corrected,) = (each for each in loaded(tmp_path).recordings if each.name == "C/1.wav")
    assert (corrected.group, corrected.fold) == ("siteC", "train")  # and so it trains the final model alone
