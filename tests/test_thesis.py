import pytest

from builders import make, metric, read_rows, write_audio, write_config
from soundfold.io.annotations import read_annotation
from soundfold.io.annotations.textgrid import write_textgrid

LINES = [(1.0, 3.0), (5.0, 6.0)]


def song(path, tone, *, labelled=True):
    write_audio(path, 8, [(*line, tone) for line in LINES])
    if labelled:
        write_textgrid(path.with_suffix(".TextGrid"), [(*line, "la la") for line in LINES], seconds=8)


def project(folder, preset, systems):
    for singer in ("beep", "hum"):
        for index in range(2):
            song(folder / f"songs/{singer}/{index}.wav", singer)
    song(folder / "other/hum/labelled.wav", "hum")
    song(folder / "other/hum/0.wav", "hum")  # the same audio as a training song
    song(folder / "other/whistle/stranger.wav", "whistle")
    song(folder / "other/hum/$x^2$ unlabelled.wav", "hum", labelled=False)
    settings = {"thesis": {"features": {"sample_rate": 8000}, "model": {"learning_rate": 0.01}}}
    alien = {"root": "other", "start": 0.5, "end": 7, "high_hz": 3000}
    task = {"preset": preset, "data": {"root": "songs", "group_by": "file"}, "folds": {"count": 2}, "alien": alien}
    write_config(folder, t=task | {"systems": systems, "settings": settings})
    return folder


def test_a_grid_shares_features_and_training_jobs_and_shows_both_protocols(tmp_path):
    systems = ["thesis_40_100_3", "thesis_40_100_13", "thesis_80_200_13"]
    rows = read_rows(make(project(tmp_path, "singing", systems), "t", "thesis_table.tsv", ran=(ran := [])))
    assert [sum(word in title for title in ran) for word in ("features", "train")] == [1, 3]
    assert len(list(tmp_path.glob("results/_store/features/*"))) == 2
    assert [(row["step_ms"], row["length_ms"], row["hidden"]) for row in rows] == [
        tuple(name.split("_")[1:]) for name in systems
    ]
    assert min(float(row[key]) for row in rows for key in ("held_out_accuracy", "leaky_random_frames_accuracy")) > 0.85

    table = make(tmp_path, "t", "metrics.tsv")
    for name in ("accuracy", "loss"):
        assert metric(table, systems[0], f"frame_{name}") == pytest.approx(float(rows[0][f"held_out_{name}"]), abs=1e-5)
    baseline = [
        metric(table, "largest_class", f"frame_{name}") for name in ("accuracy", "balanced_accuracy", "f1", "loss")
    ]
    assert baseline == pytest.approx([5 / 8, 0.5, 0, 0.66156], abs=1e-4)


def test_alien_data_gets_textgrids_figures_and_scores(tmp_path):
    folder = make(project(tmp_path, "singer", ["thesis_40_100_13"]), "t", "alien/thesis_40_100_13")
    marks = read_annotation(folder / "hum/$x^2$ unlabelled.TextGrid").marks
    assert [mark[2:4] for mark in marks if mark.label == "hum"] == [pytest.approx(line, abs=0.1) for line in LINES]
    assert "instrumental" not in {mark.label for mark in marks}
    assert len(list(folder.rglob("*.png"))) == len(list(folder.rglob("*.pdf"))) == 4
    by_file = {
        row["group"]: float(row["value"])
        for row in read_rows(folder / "metrics_by_group.tsv")
        if row["metric"] == "frame_accuracy"
    }
    assert by_file == pytest.approx({"hum/labelled.wav": 1, "whistle/stranger.wav": 5 / 8}, abs=0.05)
