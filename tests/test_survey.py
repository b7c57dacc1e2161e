"""What `predict` makes of a survey: thresholds after the fact, time and place, activity, and files for other tools."""

import datetime
import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import soundfile

import soundfold as library
from builders import (
    CHECKOUT,
    SHARED,
    catalogue,
    event_data,
    make,
    needs_shared,
    quick,
    read_rows,
    snapshot,
    soundfold,
    write_audio,
    write_config,
)
from soundfold.config.survey import Cutoffs, Survey
from soundfold.core.errors import InputError
from soundfold.inference.cutoffs import chosen
from soundfold.io.annotations import read_annotation
from soundfold.io.recorders import Stamp, read_stamp
from soundfold.survey.clips import export_clips
from soundfold.survey.places import Placer

FILES = {
    "MARSH/20260412_053000.WAV": [(1, 2, "beep"), (2.6, 3.6, "beep"), (6, 7, "hum")],
    "MARSH/Data/20260413_235956.WAV": [(1, 2, "hum"), (6, 7, "hum")],
    "=OAK/20260412_053000.WAV": [],
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    event_data(folder / "data", folds=("1", "2"))
    for name, events in FILES.items():
        write_audio(folder / "new" / name, 8, events, format="WAV")
    task = {"kind": "events", "data": {"root": "data", "unlabelled": "skip"}, "systems": ["gmm"], "settings": quick()}
    write_config(folder, t=task | {"predict": {"root": "new", "format": "raven", "time_zone": "UTC+2"}})
    shutil.copytree(make(folder, "t", "models/gmm"), folder / "model")
    return folder


def predicted(project, out, **settings):
    return library.predict(project / "model", project / "new", out, **settings)


def test_activity_and_histories_have_true_zeros_and_gaps(project, tmp_path):
    detections, summary, activity = predicted(project, tmp_path, time_zone="UTC+2")
    assert summary["start"].tolist()[1] == "2026-04-12T05:30:00+02:00"
    rows = activity[activity["class"] == "hum"]
    assert [(*row[:3], row[4], round(3600 * row[5])) for row in rows.to_numpy().tolist()] == [
        ("=OAK", "2026-04-12", 5, 0, 8),
        ("MARSH", "2026-04-12", 5, 1, 8),
        ("MARSH", "2026-04-13", 23, 1, 4),
        ("MARSH", "2026-04-14", 0, 1, 4),
    ]
    times = pd.to_datetime(detections["start"])
    direct = detections.groupby(["site", times.dt.strftime("%F"), times.dt.hour, "label"]).size()
    assert direct.to_dict() == {tuple(row[:4]): row[4] for row in activity.to_numpy().tolist() if row[4]}
    assert (tmp_path / "history/beep.csv").read_text() == "site,y.1,y.2,y.3\n'=OAK,0,NA,NA\nMARSH,1,0,0\n"
    predicted(project, tmp_path, occasion_days=2)
    assert (tmp_path / "history/hum.csv").read_text() == "site,y.1,y.2\n'=OAK,0,NA\nMARSH,1,1\n"


def test_the_target_writes_what_the_command_does(project, tmp_path):
    predicted(project, tmp_path, time_zone="UTC+2", format="raven")
    made = make(project, "t", "detections/gmm")
    names = [path.relative_to(made) for path in made.rglob("[!.]*.*")]
    assert {"survey.html", "activity.tsv", "history/hum.csv", "survey.selections.txt"} <= set(map(str, names))
    assert all((made / name).read_bytes() == (tmp_path / name).read_bytes() for name in names)


def test_another_threshold_analyses_nothing_and_gives_what_a_fresh_run_does(project, tmp_path):
    usual = predicted(project, tmp_path / "old", format="audacity").detections
    analysed, between = snapshot(tmp_path / "old/_store", "*[0-9a-f].json"), float(usual["confidence"].median())
    for number, settings in enumerate([{"threshold": between}, {"thresholds": {"hum": 1}}, {"threshold": 0}, {}]):
        again, fresh = (
            predicted(project, tmp_path / out, format="audacity", **settings) for out in ("old", str(number))
        )
        pd.testing.assert_frame_equal(again.detections, fresh.detections)
        assert len({(tmp_path / out / "MARSH/20260412_053000.txt").read_text() for out in ("old", str(number))}) == 1
        if number < 2:
            kept = usual[usual["label"] == "beep"] if number else usual[usual["confidence"] >= between]
            assert again.detections.to_numpy().tolist() == kept.to_numpy().tolist() != usual.to_numpy().tolist()
    assert analysed == snapshot(tmp_path / "old/_store", "*[0-9a-f].json") != {}


def test_cutoffs_reach_weaker_candidates_and_join_bouts():
    kept, weaker = [(0, 1, "a", 0.9), (1.5, 2, "b", 0.6), (4, 5, "a", 0.7)], [(1.5, 2, "a", 0.2)]
    assert chosen(kept, weaker, Cutoffs()) == kept
    assert chosen(kept, weaker, Cutoffs(threshold=0.8, thresholds={"a": 0.2})) == [kept[0], weaker[0], kept[2]]
    assert chosen(kept, weaker, Cutoffs(threshold=0, bouts=0.5)) == [(0, 2, "a", 0.9), *kept[1:]]


def test_the_options_of_the_command(project, tmp_path):
    command = ("predict", "model", "new", "--out", tmp_path)
    assert "Did you mean 'hum'" in soundfold(project, *command, "--threshold", "humm=0.5", ok=False)
    assert "Europe/Paris" in soundfold(project, *command, "--time-zone", "Paris", ok=False)
    said = soundfold(project, *command, "--threshold", "0.5", "--threshold", "hum=1", "--bouts", "1", "--no-audio")
    assert "state no time zone" in said
    assert [row["label"] for row in read_rows(tmp_path / "detections.tsv")] == ["beep"]
    assert "data:audio" not in (tmp_path / "survey.html").read_text()


@pytest.mark.parametrize(
    ("name", "settings", "site", "start"),
    [
        ("SM4_A_20260412_053000.wav", {}, "SM4_A", "2026-04-12T05:30:00"),
        ("2026/pond/20260412/053000.wav", {}, "pond", "2026-04-12T05:30:00"),
        ("20260412T053000+1000_REC.flac", {}, "card", "2026-04-12T05:30:00+10:00"),
        ("a/2026-04-12 05-30-00.wav", {"time_zone": "Europe/Paris"}, "a", "2026-04-12T05:30:00+02:00"),
        ("a/20260412_233000.wav", {"time_zone": "UTC+2", "clock_zone": "UTC"}, "a", "2026-04-13T01:30:00+02:00"),
        ("a/20261025_023000.wav", {"time_zone": "Europe/Paris"}, "a", None),
        ("5122.260412053000.wav", {}, "5122", "2026-04-12T05:30:00"),
        ("x7_120426-0530.wav", {"time_format": "%d%m%y-%H%M", "site_pattern": r"x(\d)"}, "7", "2026-04-12T05:30:00"),
        ("a/20261399_053000.wav", {}, "a", None),
    ],
)
def test_site_and_start(name, settings, site, start):
    place = Placer([name], Survey(**settings)).place(name, f"/card/{name}", Stamp())
    assert (place.site, place.start and place.start.isoformat()) == (site, start)


def test_audiomoths_comment_counts_before_the_name(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "20240903_193130.WAV", "w", 8000, 1, "FLOAT", format="WAV") as file:
        file.comment = (
            "Recorded at 19:31:30 03/09/2024 (UTC-3:30) by AudioMoth 24E1 at low gain. Amplitude threshold was 4%"
        )
        file.write([0.0] * 80)
    place = Placer([path.name], Survey(time_zone="UTC")).place(path.name, str(path), read_stamp(str(path)))
    assert (place.site, place.clock_time(30)) == ("24E1", datetime.datetime(2024, 9, 3, 23, 2, tzinfo=datetime.UTC))


@needs_shared
def test_real_recorders_and_a_triggered_file(project, tmp_path):
    _, summary, activity = library.predict(project / "model", SHARED / "recorders", tmp_path)
    assert summary["start"].tolist() == ["2024-09-03T19:31:30+01:00", "2025-05-03T03:13:00+00:00"]
    assert dict(zip(activity["site"], activity["date"], strict=True)) == {
        "242A2604603691DD": "2025-05-03",
        "24E144055E080032": "",
    }


def test_ravens_tables_name_their_audio_and_read_back(project, tmp_path):
    detections = predicted(project, tmp_path, format="raven").detections
    marks = read_annotation(tmp_path / "survey.selections.txt").marks
    assert [(mark.file, round(mark.onset, 6)) for mark in marks] == [
        (str(project / "new" / row.file), row.onset) for row in detections.itertuples()
    ]
    assert float(read_rows(tmp_path / "survey.selections.txt")[-1]["Begin Time (s)"]) > 8
    own = tmp_path / "MARSH/20260412_053000.Table.1.selections.txt"
    own.write_text(f"{own.read_text()}9\tSpectrogram 1\t1\t7.5\t7.9\t0\t1\thum\n")
    assert read_annotation(own).marks[-1][2:5] == (7.5, 7.9, "hum")


def test_clips_are_the_best_of_each_class_and_never_labels(project, tmp_path):
    detections = predicted(project, tmp_path / "found").detections
    out = event_data(tmp_path / "data") / "clips"
    assert export_clips(tmp_path / "found", out, count=2, choose="best", margin=0.5) == 4
    rows = [row for row in read_rows(out / "clips.tsv") if row["label"] == "hum"]
    best = detections[detections["label"] == "hum"]["confidence"].nlargest(2).tolist()
    assert [float(row["confidence"]) for row in rows] == best
    seconds = float(rows[0]["offset"]) - float(rows[0]["onset"]) + 1
    assert soundfile.info(out / rows[0]["clip"]).duration == pytest.approx(seconds, abs=0.01)
    assert any("own output" in notice for notice in catalogue(tmp_path / "data").notices)
    with pytest.raises(InputError, match="holds other files"):
        export_clips(tmp_path / "found", out, count=2, choose="sample", margin=0)


def test_the_page_names_strange_and_unreadable_files_as_text(project, tmp_path):
    shutil.copytree(project / "new", new := tmp_path / "new")
    (new / "<b>empty.wav").write_bytes(b"")
    shutil.copy(new / "MARSH/20260412_053000.WAV", new / "caf\udce9.wav")
    soundfile.write(new / "MARSH/square.wav", [0.9, 0.9, 0.9, -0.9, -0.9, -0.9] * 4000, 8000)
    library.predict(project / "model", new, tmp_path / "out", format="raven")
    page = (tmp_path / "out/survey.html").read_text()
    strange, unreadable = page.partition("unlike the training audio")[2].split("could not be read")
    assert "square.wav" in strange and "2026" not in strange
    assert "&lt;b&gt;empty.wav" in unreadable and str(tmp_path) not in page


def test_predict_needs_only_the_light_installs_libraries_and_nothing_that_windows_lacks(project, tmp_path):
    absent = "tensorflow snakemake pandas sklearn matplotlib PIL librosa av chardet onnx fcntl resource pwd termios"
    script = f"""
import builtins, sys
plain = builtins.__import__
def guarded(name, scope=None, *rest, **more):
    if name.split(".")[0] in {absent.split()} and (scope or {{}}).get("__name__", "").startswith("soundfold"):
        raise ModuleNotFoundError(name=name)
    return plain(name, scope, *rest, **more)
builtins.__import__ = guarded
from soundfold.cli.main import main
main()
"""
    for number, model in enumerate([project / "model", CHECKOUT / "tests/stored/format-2/auto"]):
        command = ["predict", model, project / "new", "--out", tmp_path / str(number), "--format", "raven"]
        run = subprocess.run([sys.executable, "-c", script, *command], capture_output=True, text=True, cwd=tmp_path)
        assert run.returncode == 0, run.stderr
    run = subprocess.run([sys.executable, "-c", script, "run"], capture_output=True, text=True, cwd=tmp_path)
    assert "snakemake, which the light install lacks" in run.stderr
    assert json.loads((tmp_path / "0/_store/index.json").read_text())["rows"].keys() == FILES.keys()
