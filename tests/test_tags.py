"""Tags: reading them as people list them, their folds and metrics, and results for each window."""

import logging
from collections import Counter
from contextlib import chdir

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

import soundfold
from builders import (
    PITCHES,
    catalogue,
    clip_data,
    make,
    metric,
    quick,
    read_rows,
    sound,
    write_audio,
    write_config,
    write_rows,
)
from graphs import tiny_system
from soundfold.cli.init import write_config as init
from soundfold.config.task import Data, Folds, Scoring
from soundfold.core.clock import Clock
from soundfold.core.errors import Findings, InputError
from soundfold.core.kinds import TAGS
from soundfold.core.recordings import Audio, Event, as_tagged, whole
from soundfold.data.folds import FoldMemory, assign_folds
from soundfold.evaluation.lists import score_lists
from soundfold.inference.windows import by_window
from soundfold.metrics.bootstrap import interval
from soundfold.metrics.measures import values
from soundfold.metrics.ranks import Ranked, areas
from soundfold.pipeline.experiments import load_config
from soundfold.survey.batch import predict_files

TAGGED = {"a.wav": ["owl", "wren"], "b.wav": ["wren"], "c.wav": ["owl"], "d.wav": []}
TABLES = {
    "semicolons": "file\tlabel\na.wav\twren; Owl\nb.wav\twren\nc.wav\towl;owl;\nd.wav\t",
    "commas": 'fname,labels\na,"wren,owl"\nb,wren\nc,owl\nd,',
    "spaced commas": 'filename,event_labels\na.wav,"wren, owl"\nb.wav,wren\nc.wav,owl\nd.wav,none',
    "bars": "file,tags\na.wav,wren|owl\nb.wav,wren\nc.wav,owl\nd.wav,nocall",
    "python": "file\tlabels\na.wav\t['wren', 'owl']\nb.wav\t['wren']\nc.wav\t[\"owl\"]\nd.wav\t[]",
    "rows": "file,species,by\na.wav,wren,x\nb.wav,wren,x\na.wav,owl,y\nc.wav,owl,x\nd.wav,,x",
    "columns": "file;owl;wren;notes\na.wav;1;1;loud\nb.wav;0;1;\nc.wav;TRUE;;\nd.wav;0;0;",
    "secondary": "filename,primary_label,secondary_labels\na.wav,wren,['owl']\nb.wav,wren,[]\nc.wav,owl,[]\nd.wav,,[]",
    "no header": "a.wav\twren;owl\nb.wav\twren\nc.wav\towl\nd.wav\t",
}


def folder(root, table="", names=TAGGED, table_name="files.csv"):
    for name in names:
        write_audio(root / name, 0.2)
    if table:
        (root / table_name).write_text(table)
    return root


def tags_of(found):
    return {each.name: [event.label for event in each.events] for each in found.recordings}


def kind_from_init(root):
    (study := root.with_name("study")).mkdir()
    with chdir(study):
        init(root, preset=None, name="t", data={})
        return load_config([]).tasks["t"].kind.name


@pytest.mark.parametrize("form", TABLES)
def test_every_way_to_list_tags_gives_the_same(tmp_path, form):
    root = folder(tmp_path / "data", TABLES[form], table_name="meta.csv")
    assert kind_from_init(root) == "tags"
    found = catalogue(root, "tags")
    assert {name: sorted(map(str.lower, own)) for name, own in tags_of(found).items()} == TAGGED
    assert len(found.classes) == 2


def test_a_comma_within_a_name_makes_no_tags(tmp_path):
    table = "file\tlabel\n" + "".join(
        f"{name}\t{('Wren', 'Owl')[row % 2]}, Eurasian\n" for row, name in enumerate(TAGGED)
    )
    root = folder(tmp_path / "data", table)
    assert kind_from_init(root) == "clips"
    assert catalogue(root, "tags").classes == ("Owl, Eurasian", "Wren, Eurasian")


def test_folders_list_deny_and_lack_tags(tmp_path):
    names = [f"{own}/1.wav" for own in ("wren", "-wren", "noise", "wren,owl", "owl/2023")]
    root = folder(tmp_path / "data", names=[*names, "loose.wav"])
    assert kind_from_init(root) == "tags"
    found = catalogue(root, "tags")
    assert tags_of(found) == dict(zip(names, [["wren"], [], [], ["owl", "wren"], ["owl"]], strict=True))
    assert [each.name for each in found.recordings if not each.reviewed_for("owl")] == ["-wren/1.wav"]
    assert not {"-wren", "noise", "wren,owl"} & {each.group for each in found.recordings}
    assert "noise" in catalogue(root, "tags", label_map={"noise": "noise"}).classes


def test_an_open_cell_is_neither_yes_nor_no(tmp_path):
    root = folder(tmp_path, "file,owl,wren\na.wav,1,NA\nb.wav,0,1\nc.wav,0,0\nd.wav,?,?")
    a, b, _, d = catalogue(root, "tags").recordings
    assert (a.classes, b.classes, d.reviewed) == (("owl",), None, ())


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,label\na.wav,x;y\nb.wav,x\nc.wav,x\nd.wav,x", "Every file is tagged 'x'"),
        ("file,label\na.wav,x;-x\nb.wav,x\nc.wav,y\nd.wav,", "line 2: both gives and denies x"),
        ("file,x,y,z\na.wav,1,0,1\nb.wav,0,1,l\nc.wav,0,0,0\nd.wav,1,1,0", "line 3: expected 0 or 1 under 'z'"),
        ("file,label,t0\na.wav,x,0.5\na.wav,y,1.5\nb.wav,x,1", "data.onset_column"),
        ("file,label,fold\na.wav,x,1\na.wav,y,2\nb.wav,x,1", "also listed, differently"),
    ],
)
def test_refusals(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        catalogue(folder(tmp_path, table), "tags")


def test_folds_are_even_in_every_tag_and_remembered(tmp_path):
    rng, chances = np.random.default_rng(0), np.geomspace(0.6, 0.01, 20)
    recordings = [
        as_tagged(whole(str(n), Audio("", str(n), 1, 8000), [Event(0, 1, f"t{tag}") for tag in np.flatnonzero(own)]))
        for n, own in enumerate(rng.random((600, 20)) < chances)
    ]

    def folds(own):
        sounds = {each.audio.digest: each.name for each in own}
        return assign_folds(own, TAGS, Folds(), sounds, FoldMemory(tmp_path, writes=True), Findings())

    first, grown = folds(recordings[:550]), folds(recordings)
    assert grown[:550] == first
    counts = Counter((event.label, each.fold) for each in first for event in each.events)
    for tag in range(20):
        own = [counts[f"t{tag}", fold] for fold in "12345"]
        assert max(own) - min(own) <= max(2, 0.2 * np.mean(own))


@given(st.integers(0, 1000), st.integers(2, 40))
def test_areas_equal_scikit_learns_with_ties(seed, size):
    rng = np.random.default_rng(seed)
    truth, scores = np.append([True, False], rng.random(size) < 0.3), rng.integers(6, size=size + 2) / 5
    found = areas([Ranked(truth, scores, np.arange(size + 2) % 3)], 3)
    assert found["average_precision"].by_class[0] == pytest.approx(average_precision_score(truth, scores))
    assert found["roc_auc"].by_class[0] == pytest.approx(roc_auc_score(truth, scores))


def test_the_interval_of_average_precision_covers_the_truth():
    def drawn(seed, size):
        rng = np.random.default_rng(seed)
        truth = rng.random((3, size)) < 0.15
        return [Ranked(own, rng.normal(1.5 * own), np.arange(size) % 50) for own in truth]

    true = areas(drawn(0, 30_000), 50)["average_precision"].by_class.mean()
    bounds = [interval(areas(drawn(seed, 200), 50)["average_precision"].draws, 50) for seed in range(40)]
    assert sum(low <= true <= high for low, high in bounds) >= 34
    assert max(high - low for low, high in bounds) < 0.35


@given(st.integers(1, 90), st.integers(1, 20), st.integers(1, 12))
def test_windows_cover_the_frames_however_they_are_cut(frames, block, size):
    rows = np.arange(frames)[:, None]
    found = list(by_window(np.split(rows, range(block, frames, block)), Clock(10, 1), size / 10, np.add))
    parts = np.split(rows, range(size, frames - size + 1, size))
    assert [own[0] for _, own in found] == [part.sum() for part in parts]
    assert [round(10 * span[0]) for span, _ in found] == [part[0, 0] for part in parts]


def tag_data(root, count=36):
    """Files of 3 s with tones of 0.6 s. Every combination of them occurs."""
    rows = [("file", "label", "fold")]
    for index in range(count):
        tags = [label for bit, label in enumerate(PITCHES) if index >> bit & 1]
        events = [(start := (index * 0.37 + 0.8 * place) % 2.3, start + 0.6, tag) for place, tag in enumerate(tags)]
        write_audio(root / f"{index}.wav", events=events, seed=index)
        rows.append((f"{index}.wav", ";".join(tags), "test" if index >= 24 else "train"))
    return write_rows(root / "files.tsv", rows).parent


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    study = tmp_path_factory.mktemp("tags")
    settings = quick(
        tiny=tiny_system(study), auto={"members": ["cnn", "tiny"]}, apart={"base": "gmm", "per_class": True}
    )
    task = {"kind": "tags", "data": {"root": str(tag_data(study / "data"))}, "settings": settings}
    write_config(study, t=task | {"systems": ["auto", "mlp", "gmm", "apart"]})
    return study


@pytest.mark.parametrize("system", ["auto", "cnn", "tiny", "mlp", "gmm", "apart"])
def test_every_system_learns_tags(project, system):
    table = make(project, "t", "metrics.tsv")
    rows = {row["metric"]: row for row in read_rows(table) if row["system"] == system}
    assert list(rows) == ["f1", "precision", "recall", "average_precision", "roc_auc", "calibration_error"]
    assert float(rows.pop("calibration_error")["value"]) < 0.25
    assert all(0.8 < float(row["value"]) <= float(row["ci_high"]) for row in rows.values())


def test_score_and_scikit_learn_agree_with_the_workflow(project, tmp_path):
    predictions, truth = make(project, "t", "predictions/mlp.tsv"), read_rows(project / "data/files.tsv")[24:]
    found = {(row["file"], row["label"]) for row in read_rows(predictions)}
    sides = (
        [[tag in row["label"] for tag in PITCHES] for row in truth],
        [[(row["file"], tag) in found for tag in PITCHES] for row in truth],
    )
    reference = write_rows(tmp_path / "truth.tsv", [("file", "label"), *((row["file"], row["label"]) for row in truth)])
    scored = values(score_lists(reference, predictions, Scoring())[0])["f1"][0]
    assert scored == pytest.approx(f1_score(*sides, average="micro"))
    assert scored == pytest.approx(metric(make(project, "t", "metrics.tsv"), "mlp", "f1"), abs=1e-5)


def test_score_takes_tags_in_any_two_forms(tmp_path):
    (tmp_path / "truth.csv").write_text(TABLES["columns"])
    (tmp_path / "found.csv").write_text("file,label\na.wav,wren\nb.wav,wren\nd.wav,owl")
    measures, _ = score_lists(tmp_path / "truth.csv", tmp_path / "found.csv", Scoring(), Data())
    assert [values(measures)[name][0] for name in ("precision", "recall")] == pytest.approx([2 / 3, 2 / 4])


def test_a_long_recording_gets_tags_for_each_window(project):
    model = soundfold.load(make(project, "t", "models/auto"))
    found = model.predict(sound(20, [(4, 4.6, "beep"), (4.2, 5, "hum"), (19, 19.6, "hum")], seed=99))
    assert [each[:3] for each in found] == [(3, 6, "beep"), (3, 6, "hum"), (15, 20, "hum")]


def test_the_report_of_tags(project):
    page = make(project, "t", "report.html").read_text()
    assert "ROC area" in page and "Event F" not in page


@pytest.mark.parametrize("background", [False, True])
def test_a_model_of_clips_names_each_window_and_says_if_it_cannot_name_nothing(tmp_path, caplog, background):
    root = clip_data(tmp_path / "data")
    for index in range(4 * background):
        write_audio(root / f"noise/{index}.wav", 1)
    write_config(tmp_path, t={"kind": "clips", "data": {"root": "data"}, "systems": ["gmm"], "settings": quick()})
    long = write_audio(tmp_path / "new/long.wav", 3.4, [(0, 1, "hum"), (1, 3.4, "beep")])
    with caplog.at_level(logging.INFO, "soundfold"):
        predict_files(make(tmp_path, "t", "models/gmm"), [long], tmp_path / "out")
    rows = [(row["onset"], row["offset"], row["label"]) for row in read_rows(tmp_path / "out/detections.tsv")]
    assert rows == [("0", "1", "hum"), ("1", "2", "beep"), ("2", "3.4", "beep")]
    assert ("no background class" in caplog.text) != background
    truth = write_rows(tmp_path / "truth.tsv", [("file", "label"), ("long.wav", "beep")])
    assert values(score_lists(truth, tmp_path / "out", Scoring())[0])["accuracy"][0] == 1


def test_a_correction_adds_tags_to_a_part_and_replaces_those_of_the_whole(tmp_path):
    root = folder(tmp_path / "data", TABLES["bars"])
    for name in TAGGED:
        write_audio(root / name, 4)
    write_rows(tmp_path / "checked/a.txt", [(0, 4, "[reviewed]"), (0, 4, "owl")])
    write_rows(tmp_path / "checked/b.txt", [(0, 2, "[reviewed]"), (0, 2, "owl")])
    found = tags_of(catalogue(root, "tags", corrections=str(tmp_path / "checked")))
    assert (found["a.wav"], found["b.wav"]) == (["owl"], ["owl", "wren"])
