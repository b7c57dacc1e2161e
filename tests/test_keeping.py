"""A person's work is never overwritten or deleted, and what is old or damaged does not pass for good."""

import json
import os
import shutil

import numpy as np
import pytest

from builders import (
    CHECKOUT,
    catalogue,
    event_data,
    jobs_in,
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
from soundfold.core.recordings import Event
from soundfold.features.mel import LogMel
from soundfold.inference.lowest_rate import lowest_rate
from soundfold.survey.batch import predict_files

MODEL = "results/t/models/gmm"
CORRECTION = "1\t2\tmy correction\n"


def configure(folder, *, threshold=20, **changes):
    task = {"kind": "events", "data": {"root": "data"}, "systems": ["gmm"], "report": {"mistakes": 0}}
    write_config(folder, t=task | {"settings": quick(gmm={"decision": {"threshold": threshold}})} | changes)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    event_data(folder / "data")
    configure(folder)
    snakemake(folder)
    return folder


@pytest.fixture
def project(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "project"))
    return tmp_path / "project"


def site(folder, tone="hum"):
    for name in ("0.wav", "1.wav"):
        write_audio(folder / name, 3, [(1, 2, tone)])
    return folder


def predict(project, audio, out="found", model=MODEL):
    predict_files(project / model, [audio], project / out, form="audacity")
    return [(row["file"], row["label"]) for row in read_rows(project / out / "detections.tsv")]


def correct(path):
    path.write_text(path.read_text() + CORRECTION)


@pytest.mark.parametrize("change", ["chmod", "moved", "copied", "another model"])
def test_a_corrected_label_file_stays_and_the_others_are_renewed(project, change):
    audio, model = site(project / "A"), MODEL
    rows = predict(project, audio)
    correct(project / "found/0.txt")
    if change == "chmod":
        (audio / "0.wav").chmod(0o444)
    elif change == "another model":
        configure(project, threshold=1e9)
        snakemake(project, MODEL)
        model, rows = shutil.copytree(MODEL, "silent"), []
    else:
        audio = (shutil.move if change == "moved" else shutil.copytree)(audio, project / "elsewhere")
    assert predict(project, audio, model=model) == rows
    assert (project / "found/0.txt").read_text().endswith(CORRECTION)
    assert ("hum" in (project / "found/1.txt").read_text()) == bool(rows)
    assert len(read_rows(project / "found/summary.tsv")) == 2


def test_sites_with_the_same_file_names_add_up(project):
    predict(project, site(project / "sites/A"))
    correct(project / "found/0.txt")
    both = [("0.wav", "hum"), ("1.wav", "hum"), ("B/0.wav", "beep"), ("B/1.wav", "beep")]
    assert predict(project, site(project / "sites/B", "beep")) == both
    assert predict(project, project / "sites") == predict(project, project / "sites/B/1.wav") == both
    assert [row[0] for row in predict(project, site(project / "later/B"))[4:]] == ["later/B/0.wav", "later/B/1.wav"]
    assert (project / "found/0.txt").read_text().endswith(CORRECTION)
    assert "beep" in (project / "found/B/0.txt").read_text()


def test_rows_of_another_model_say_so(project):
    predict(project, site(project / "A"))
    assert "model" not in read_rows(project / "found/summary.tsv")[0]
    predict(project, site(project / "B"), model=CHECKOUT / "tests/stored/0.1.0/mlp")
    assert [row["model"][:3] for row in read_rows(project / "found/summary.tsv")] == ["gmm", "gmm", "mlp", "mlp"]


def test_an_edited_table_and_a_strangers_file_are_kept(project):
    predict(project, site(project / "A"))
    correct(project / "found/detections.tsv")
    write_rows(project / "found/2.txt", [(0, 1, "mine")])
    write_audio(project / "A/2.wav")
    assert len(predict(project, project / "A")) == 2
    assert (project / "found/kept/detections.tsv").read_text().endswith(CORRECTION)
    assert "mine" in (project / "found/2.txt").read_text()
    with pytest.raises(InputError, match="a project's results"):
        predict(project, project / "A", out="results")


@pytest.mark.parametrize("copied", ["the folder", "the files"])
def test_our_guesses_are_no_labels_until_somebody_changes_them(project, copied):
    (project / "data/files.tsv").unlink()
    (project / "data/events.tsv").unlink()
    for index in range(3):
        write_rows(project / f"data/{index:02}.txt", [(0.5, 1.5, "hum")] * (index > 0))
    predict(project, project / "data")
    for index in range(3):
        (project / f"found/{index:02}.txt").unlink()
    left_out = ["_store"] if copied == "the folder" else ["_store", "*.tsv"]
    shutil.copytree(project / "found", project / "data/guesses", ignore=shutil.ignore_patterns(*left_out))
    output = soundfold(project, "check")
    assert "3 files" in output
    assert "passed over" in output.lower()
    correct(project / "data/guesses/05.txt")
    shutil.move(project / "data/guesses/05.txt", project / "data")
    assert "4 files" in soundfold(project, "check")


def test_edited_and_damaged_results_are_made_again_and_a_persons_files_stay(project):
    results = project / "results/t"
    table = (results / "metrics.tsv").read_text()
    (results / "metrics.tsv").write_text(edited := table.replace("event_f1\t", "event_f1\t0,123"))
    os.truncate(project / MODEL / "weights_0.h5", 3000)
    (results / "figures/table.md").unlink()
    mine = [results / "figures/mine.svg", project / MODEL / "NOTES.txt", results / "mine.txt"]
    for path in mine:
        path.write_text("mine")
    output = snakemake(project)
    assert jobs_in(output) == []
    assert "results/t/kept/metrics.tsv" in output
    assert [(results / name).read_text() for name in ("metrics.tsv", "kept/metrics.tsv")] == [table, edited]
    assert (results / "figures/table.md").exists()
    assert load(project / MODEL).classes == ("beep", "hum")
    configure(project, threshold=30)
    snakemake(project)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert "Nothing to be done" in snakemake(project)


def test_a_failure_to_publish_loses_nothing(project):
    (project / MODEL / "NOTES.txt").write_text("mine")
    (project / MODEL / "model.json").write_text("edited")
    (project / "results/t/kept").write_text("in the way")
    snakemake(project, MODEL, ok=False)
    assert [(project / MODEL / name).read_text() for name in ("NOTES.txt", "model.json")] == ["mine", "edited"]
    (project / "results/t/kept").unlink()
    snakemake(project, MODEL)
    assert (project / "results/t/kept/models/gmm/model.json").read_text() == "edited"


@pytest.mark.parametrize("stages", [("train", "report"), ("evaluate", "report"), ("predict", "features", "report")])
def test_a_purged_store_is_filled_again(project, stages):
    """A cluster's purge takes files and leaves their folders."""
    for stage in stages:
        for path in snapshot(project / "results/_store" / stage):
            path.unlink()
    (project / "results/t/report.html").unlink()
    snakemake(project, "results/t/report.html")
    assert "Event F" in (project / "results/t/report.html").read_text()


def test_results_of_an_earlier_config_are_named_even_when_there_is_nothing_to_do(project):
    assert "stale" not in snakemake(project)
    configure(project, threshold=30)
    for _ in range(2):
        stale = [
            line.split()[1] for line in snakemake(project, "results/t/metrics.tsv").splitlines() if "stale:" in line
        ]
        assert stale == ["results/t/class_verdicts.tsv", "results/t/figures", MODEL, "results/t/report.html"]
    (project / "config.yaml").write_text((project / "config.yaml").read_text().replace("  t:", "  u:"))
    assert "stale: results/t/metrics.tsv" in snakemake(project, "results/u/metrics.tsv")


def test_a_run_that_stops_early_prints_no_old_scores(project):
    configure(project, threshold=1e9)
    output = snakemake(project, "results/t/metrics.tsv", "--until", "decide")
    assert "event_f1" not in output
    assert "stale: results/t/metrics.tsv" in output


@pytest.mark.parametrize("ended", [True, False])
def test_prune_keeps_the_work_of_a_run_with_other_settings(project, ended):
    """Whether its results are on disk, or it was cut short."""
    other = ["results/t/metrics.tsv", "--config", "tasks={t: {settings: {gmm: {features: {hop_ms: 10}}}}}"]
    snakemake(project, *other, *([] if ended else ["--until", "train"]))
    (project / "results/_store/train/left over.h5").write_bytes(b"")
    before = snapshot(project / "results/_store", "**/*.h5")
    (project / "results").rename(project / "scratch")
    (project / "results").symlink_to("scratch")
    configure(project)
    (project / "config.yaml").write_text(
        (project / "config.yaml").read_text() + "feature_store: scratch/_store/features"
    )
    soundfold(project, "prune")
    assert [path.name for path in before if not path.exists()] == ["left over.h5"]


def test_null_on_the_command_line_ignores_a_label(project):
    snakemake(project, "results/t/class_distribution.tsv", "--config", "tasks={t: {data: {label_map: {hum: null}}}}")
    assert {row["class"] for row in read_rows(project / "results/t/class_distribution.tsv")} == {"beep"}


def edit_manifest(change):
    def edit(folder):
        content = json.loads((folder / "model.json").read_text())
        change(content)
        (folder / "model.json").write_text(json.dumps(content))

    return edit


def flip_a_byte(folder):
    content = bytearray((folder / "weights_0.h5").read_bytes())
    content[-100] ^= 1
    (folder / "weights_0.h5").write_bytes(content)


ANY_FORMAT = {
    "classes swapped": edit_manifest(lambda content: content["classes"].reverse()),
    "class renamed": edit_manifest(lambda content: content.update(classes=["beep", "drone"])),
    "no parts": edit_manifest(lambda content: content.update(parts=0)),
    "other kind": edit_manifest(lambda content: content.update(kind="clips")),
    "other features": edit_manifest(lambda content: content["system"]["features"].update(coefficients=13)),
    "manifest cut": lambda folder: os.truncate(folder / "model.json", 200),
    "weights cut": lambda folder: os.truncate(folder / "weights_0.h5", 3000),
    "weights gone": lambda folder: (folder / "weights_0.h5").unlink(),
}
WITH_CHECKSUMS = {
    "threshold": edit_manifest(lambda content: content["decisions"]["hum"].update(threshold=1e9)),
    "checksums gone": edit_manifest(lambda content: content.pop("sha256")),
    "one bit": flip_a_byte,
}


@pytest.mark.parametrize(
    ("old", "change"),
    [*((True, name) for name in ANY_FORMAT), *((False, name) for name in ANY_FORMAT | WITH_CHECKSUMS)],
)
def test_an_edited_or_damaged_bundle_gets_one_clear_message(finished, tmp_path, old, change):
    folder = shutil.copytree(CHECKOUT / "tests/stored/0.1.0/gmm" if old else finished / MODEL, tmp_path / "model")
    edit_manifest(lambda content: None)(folder)
    load(folder)
    (ANY_FORMAT | WITH_CHECKSUMS)[change](folder)
    with pytest.raises(InputError, match="was edited or damaged"):
        load(folder)


def test_a_bundle_from_a_later_release_is_refused(project):
    edit_manifest(lambda content: content.update(format=99))(project / MODEL)
    with pytest.raises(InputError, match="format 99"):
        load(project / MODEL)


def test_audio_that_lacks_the_models_band_is_listed_and_gets_no_detections(project):
    write_audio(project / "low/narrow.wav", 3, [(1, 2, "hum")], rate=4000)
    write_audio(project / "low/enough.wav", 3, [(1, 2, "beep")], rate=7350)
    assert predict(project, project / "low") == [("enough.wav", "beep")]
    assert "holds no sound above 2,000 Hz" in read_rows(project / "found/summary.tsv")[1]["problem"]
    assert not (project / "found/narrow.txt").exists()
    with pytest.raises(InputError, match="needs the band"):
        load(project / MODEL).predict(sound(rate=4000), 4000)


def test_a_model_that_needs_only_a_low_band_takes_audio_at_a_low_rate(tmp_path):
    def tone_finder(hertz):
        def detect(samples):
            wave = np.exp(2j * np.pi * hertz * np.arange(len(samples)) / 8000)
            return [Event(0.0, 1.0, "hum")] if abs(samples @ wave) > 400 else []

        return detect

    for tone, hertz, (above, below) in (("hum", 500, (1000, 1400)), ("beep", 2500, (5000, 7300))):
        recordings = catalogue(event_data(tmp_path / tone, labels=(tone,))).recordings
        assert above < lowest_rate(tone_finder(hertz), [LogMel(sample_rate=8000)], ["hum"], recordings) < below
