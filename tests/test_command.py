"""The soundfold command, as a new user meets it."""

import shutil
import sys
from contextlib import chdir

import numpy as np
import pytest
import soundfile

from builders import (
    SHARED,
    clip_data,
    copy_checkout,
    event_data,
    finished,
    make,
    metric,
    needs_shared,
    quick,
    read_rows,
    snakemake,
    snapshot,
    sound,
    soundfold,
    write_audio,
    write_config,
    write_rows,
)
from soundfold import load
from soundfold.core.errors import InputError
from soundfold.io.annotations import read_annotation
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.project import Project
from soundfold.survey.outputs import SUFFIXES


def initialised(folder, data, *options):
    folder.mkdir(exist_ok=True)
    output = soundfold(folder, "init", data, *options)
    (task,) = load_config([folder / "config.yaml"]).tasks.values()
    return task, output


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    event_data(folder / "data")
    write_config(
        folder,
        t={
            "kind": "events",
            "data": {"root": "data"},
            "systems": ["gmm"],
            "settings": quick(),
            "predict": {"root": "new", "format": "raven"},
        },
    )
    shutil.copytree(make(folder, "t", "models/gmm"), folder / "model")
    return folder


def new_audio(folder):
    write_audio(folder / "site 1/a.wav", 40, [(32, 33.5, "beep")])  # across the seam of two blocks
    write_audio(folder / "site 2/a.flac", 3, [(1, 2, "hum")], rate=16000)
    write_audio(folder / "quiet.wav")
    (folder / "broken.wav").write_bytes(b"")
    return folder


def test_init_then_check_for_clips(tmp_path):
    data = clip_data(tmp_path / "my #1 clips")
    untouched = snapshot(data)
    task, _ = initialised(tmp_path / "project", data)
    assert (task.name, task.kind.name, task.data.root) == ("my_1_clips", "clips", data)
    output = soundfold(tmp_path / "project", "check")
    assert "12 files" in output
    assert "No problems found" in output
    assert task.members("auto") == ("cnn", "yamnet", "whisper")
    planned = soundfold(tmp_path / "project", "run", "-n")
    assert all(words in planned for words in ("train whisper, all data", "models/auto", "models/cnn"))
    assert "exists already" in soundfold(tmp_path / "project", "init", data, ok=False)
    assert "among your data" in soundfold(data, "init", ".", ok=False)
    assert snapshot(data) == untouched


def test_init_keeps_a_bat_call(tmp_path):
    for index in range(3):
        write_audio(tmp_path / f"bats/{index}.wav", 1, rate=192000)
        write_rows(tmp_path / f"bats/{index}.txt", [(start / 10, start / 10 + 0.005, "pip") for start in range(9)])
    task, _ = initialised(tmp_path / "project", "../bats")
    assert task.scoring.collar < 0.005
    assert "hop_ms" not in (tmp_path / "project/config.yaml").read_text()  # it would come from test labels too
    assert task.systems["yamnet"].features.rate == task.systems["whisper"].features.rate == 192000
    with chdir(tmp_path / "project"):
        models = Project(load_config([])).plan("bats")
        features = models.system(models.splits["1"], "cnn").features
    assert (features.sample_rate, features.hop_ms) == (192000, 0.5)


def test_infrasound_runs_as_init_sets_it_up(tmp_path):
    time = np.arange(100 * 500) / 500
    for index in range(3):
        noise = np.random.default_rng(index).normal(0, 0.02, len(time))
        write_rows(tmp_path / f"deep/{index}.txt", [(10, 30, "rumble"), (60, 80, "rumble")])
        soundfile.write(tmp_path / f"deep/{index}.wav", noise + 0.2 * np.sin(113 * time) * ((time - 10) % 50 < 20), 500)
    initialised(tmp_path / "project", "../deep")
    config = tmp_path / "project/config.yaml"
    config.write_text(config.read_text().replace("[auto, cnn]", "[gmm]"))
    assert metric(make(tmp_path / "project", "deep", "metrics.tsv"), "gmm", "segment_f1") > 0.9
    assert "rumble" in make(tmp_path / "project", "deep", "report.html").read_text()


@needs_shared
@pytest.mark.parametrize(
    ("name", "options", "kind", "words"),
    [
        ("finch", (), "events", "collar: 0.05"),
        ("office-events", (), "clips", "11 class(es)"),
        ("songs", (), "segments", "look like a transcript"),
        ("singers", ("--tier", "words"), "segments", "look like a transcript"),
        ("singers", ("--tier", "words", "--preset", "singer"), "segments", "5 class(es)"),
    ],
)
def test_init_on_real_folders(tmp_path, name, options, kind, words):
    task, output = initialised(tmp_path, SHARED / name, *options)
    assert task.kind.name == kind
    assert words in output


def test_predict_lists_unreadable_files_and_does_only_new_ones(project, tmp_path):
    audio, command = new_audio(tmp_path / "audio"), ("predict", project / "model", "audio", "--out", "out")
    assert "broken.wav" in soundfold(tmp_path, *command, ok=False)
    rows = read_rows(tmp_path / "out/detections.tsv")
    assert [(row["file"], row["label"]) for row in rows] == [("site 1/a.wav", "beep"), ("site 2/a.flac", "hum")]
    assert [float(rows[0][key]) for key in ("onset", "offset", "confidence")] == pytest.approx([32, 33.5, 1], abs=0.15)
    summary = {row["file"]: row for row in read_rows(tmp_path / "out/summary.tsv")}
    assert float(summary["site 1/a.wav"]["hours"]) == pytest.approx(40 / 3600, abs=1e-6)
    assert (summary["quiet.wav"]["detections"], summary["broken.wav"]["detections"]) == ("0", "")

    write_audio(audio / "broken.wav")
    assert "1 file(s) to analyse; 3 done before" in soundfold(tmp_path, *command)
    for form, suffix in SUFFIXES.items():
        soundfold(tmp_path, *command, "--format", form)
        (mark,) = read_annotation(labels := tmp_path / f"out/site 1/a{suffix}").marks
        assert mark[2:5] == (float(rows[0]["onset"]), float(rows[0]["offset"]), "beep")
    labels.write_text("corrected")
    soundfold(tmp_path, *command, "--format", form)
    assert labels.read_text() == "corrected"


def test_predict_writes_into_no_data_folder(project, tmp_path):
    new_audio(tmp_path / "audio")
    write_rows(tmp_path / "labels/quiet.txt", [(0, 1, "precious")])
    for out in ("audio", "labels"):
        assert "overwritten" in soundfold(tmp_path, "predict", project / "model", "audio", "--out", out, ok=False)
    assert "not a model bundle" in soundfold(tmp_path, "predict", "audio", "audio", "--out", "out", ok=False)


def test_the_workflow_target_gives_what_the_command_gives(project):
    new_audio(project / "new")
    assert "the other files are done" in snakemake(project, "results/t/detections/gmm", ok=False)
    soundfold(project, "predict", "model", "new", "--out", "out", "--format", "raven", ok=False)
    for name in ("detections.tsv", "summary.tsv", "site 1/a.Table.1.selections.txt"):
        assert (project / "results/t/detections/gmm" / name).read_text() == (project / "out" / name).read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, workers import the script")
def test_a_plain_script_that_predicts_on_two_cores_runs_once(project, tmp_path):
    event_data(tmp_path / "new", count=2)
    call = f"soundfold.predict({str(project / 'model')!r}, 'new', 'found', cores=2)"
    (tmp_path / "script.py").write_text(f"import soundfold\nprint('started')\nprint(len({call}[0]))\n")
    lines = finished([sys.executable, "script.py"], tmp_path).splitlines()
    assert (lines.count("started"), lines[-1]) == (1, "2")


def test_the_workflow_tries_an_unreadable_file_again(project, tmp_path):
    """The disk comes back, and nothing about the file itself has changed."""
    folder = shutil.copytree(project, tmp_path / "project", ignore=shutil.ignore_patterns("new"))
    checkout, decode = copy_checkout(tmp_path / "checkout"), "workflow/soundfold/io/audio.py"
    with open(checkout / decode, "a") as file:
        file.write(
            "\n_rate = sample_rate\ndef sample_rate(path):\n"
            "    if os.path.exists('offline'): raise InputError(f'{path}: the disk is away.')\n    return _rate(path)\n"
        )
    write_audio(folder / "new/a.wav", 3, [(1, 2, "hum")])
    (folder / "offline").touch()
    assert "disk is away" in snakemake(folder, "results/t/detections/gmm", ok=False, checkout=checkout)
    (folder / "offline").unlink()
    snakemake(folder, "results/t/detections/gmm", checkout=checkout)
    assert [row["label"] for row in read_rows(folder / "results/t/detections/gmm/detections.tsv")] == ["hum"]
    assert "Nothing to be done" in snakemake(folder, "results/t/detections/gmm", checkout=checkout)


def test_python_takes_paths_and_arrays(project, tmp_path):
    model, samples = load(project / "model"), sound(3, [(1, 2, "hum")], rate=16000)
    soundfile.write(tmp_path / "a.wav", samples, 16000, "FLOAT")
    (found,) = model.predict(tmp_path / "a.wav")
    assert model.predict(np.stack([samples, samples], axis=1), 16000) == [found]
    assert model.predict((samples * 32767).astype(np.int16), sample_rate=16000)[0][:3] == found[:3]
    assert model.scores(samples, 16000).shape == (151, 2)
    with pytest.raises(InputError, match="shape"):
        model.predict(np.stack([samples, samples]))
    with pytest.raises(InputError, match="full scale"):
        model.predict(samples * 32767, 16000)
    for rate in (0, -1, "8000", 1e9):
        with pytest.raises(InputError, match="sample_rate"):
            model.predict(samples, rate)


def test_predict_analyses_what_is_left_of_a_cut_file_and_says_so(project, tmp_path):
    path = write_audio(tmp_path / "audio/cut.wav", 6, [(1, 2, "hum")])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (tmp_path / "audio/other.w4v").write_bytes(b"RIFF")
    assert "is cut off" in soundfold(tmp_path, "predict", project / "model", "audio", "--out", "out", ok=False)
    cut, other = read_rows(tmp_path / "out/summary.tsv")
    assert (cut["hum"], "ends at 3.00 s" in cut["problem"], "not readable" in other["problem"]) == ("1", True, True)
