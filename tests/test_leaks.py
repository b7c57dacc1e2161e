"""No score is flattered under default settings, and a task that cannot mean anything is refused."""

import numpy as np
import pytest
import soundfile
import soxr

from builders import (
    catalogue,
    clip_data,
    event_data,
    make,
    metric,
    quick,
    read_rows,
    snakemake,
    sound,
    soundfold,
    write_audio,
    write_config,
    write_rows,
)
from soundfold.core.errors import InputError
from soundfold.data.catalogue import load_catalogue
from soundfold.pipeline.experiments import parse_task


def files(root, names, label=None):
    for name in names:
        path = write_audio(root / name, 1, seed=list(name.encode()))
        if label:
            write_rows(path.with_suffix(".txt"), [(0.2, 0.5, label(name))])
    return root


def groups_of(found):
    groups = {}
    for recording in found.recordings:
        groups.setdefault(recording.group, set()).add(recording.fold)
    assert all(len(folds) == 1 for folds in groups.values())
    return sorted(groups)


def folds_of(found):
    return {recording.name: recording.fold for recording in found.recordings}


@pytest.mark.parametrize("form", ["{}_{:03}", "{}-{}", "{} ({})", "{}_part{}", "{}.{}", "{0}_{1}.5_1{1}"])
def test_clips_of_one_recording_are_one_group(tmp_path, form):
    sources = [f"{label}/{label}{take}" for label in ("owl", "wren") for take in "ABC"]
    found = catalogue(files(tmp_path, [form.format(each, n) + ".wav" for each in sources for n in range(3)]), "clips")
    assert groups_of(found) == [source.split("/")[1] for source in sources]
    assert not found.caveats


@pytest.mark.parametrize("form", ["{site}/{n}.wav", "audio/{site}/day{n}/x.wav", "{site}_2026041{n}_053000.wav"])
@pytest.mark.parametrize("sites", [["marsh", "oak"], ["marsh", "oak", "ridge"]])
def test_sites_are_groups(tmp_path, form, sites):
    names = [form.format(site=site, n=n) for site in sites for n in range(3)]
    found = catalogue(files(tmp_path, names, lambda name: "owl"))
    assert [group.split("/")[-1] for group in groups_of(found)] == sites
    assert len(groups_of(catalogue(tmp_path, group_by="file"))) == len(names)


def test_a_class_folder_is_no_site_but_the_folders_in_it_are(tmp_path):
    names = [f"{label}/{site}/{n}.wav" for label in ("owl", "wren") for site in "ABC" for n in "xy"]
    assert groups_of(catalogue(files(tmp_path / "sites", names), "clips")) == ["A", "B", "C"]
    names = [f"{label}/{n}.wav" for label in "abcd" for n in "xy"]
    merged = {"a": "low", "b": "low", "c": "high", "d": "high"}
    assert len(groups_of(catalogue(files(tmp_path / "merged", names), "clips", label_map=merged))) == 8


def test_too_few_groups_for_a_class_are_named_on_the_console_and_at_the_top_of_the_report(tmp_path):
    names = [f"{site}/{n}.wav" for site in "ABC" for n in range(3)]
    files(tmp_path / "data", names, lambda name: "wren" if name[0] == "A" else "owl")
    write_config(tmp_path, t={"kind": "events", "data": {"root": "data"}, "systems": ["gmm"], "settings": quick()})
    words = "Each file is its own group, as grouping by folder would leave all of wren in one group"
    assert words in soundfold(tmp_path, "check")
    assert words in make(tmp_path, "t", "report.html").read_text().partition("The data is")[0]
    assert not catalogue(tmp_path / "data", group_by="file").caveats


def test_given_folds_that_part_a_recording_are_used_but_named(tmp_path):
    names = [
        f"{fold}/{label}/{label}{take}_{fold.count('r')}.wav"
        for fold in ("train", "test")
        for label in "ab"
        for take in "XY"
    ]
    found = catalogue(files(tmp_path, names), "clips")
    assert found.folds == ["test"]
    assert "the given folds part files" in found.caveats[0]


def test_a_round_of_review_does_not_regroup(tmp_path):
    files(tmp_path / "data", [f"{name}.wav" for name in "abcd"], lambda name: "owl")
    files(tmp_path / "data", ["more/e.wav", "more/f.wav"])
    for name in "ef":
        write_rows(tmp_path / f"done/more/{name}.txt", [(0, 1, "[reviewed]"), (0.2, 0.4, "owl")])
    assert len(groups_of(catalogue(tmp_path / "data", corrections=str(tmp_path / "done")))) == 6


@pytest.mark.parametrize(("suffix", "subtype"), [("flac", "PCM_16"), ("aiff", "PCM_24"), ("wav", "FLOAT")])
def test_equal_samples_in_other_bytes_stay_in_one_fold(tmp_path, suffix, subtype):
    rows = [("file", "label", "fold")]
    for index in range(8):
        # They all start with silence, so only their whole length tells them apart.
        samples = np.pad(sound(0.2, seed=index) * 32767, (9000, 0)).astype(np.int16)
        (tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        for name, fold in ((f"x{index}.wav", "train"), (f"copy{index}.{suffix}", "test")):
            how = subtype if fold == "test" else "PCM_16"
            soundfile.write(
                tmp_path / "ab"[index % 2] / name, samples / 32768 if how == "FLOAT" else samples, 8000, how
            )
            rows.append((f"{'ab'[index % 2]}/{name}", "ab"[index % 2], fold))
    assert len(groups_of(catalogue(tmp_path, "clips"))) == 8
    write_rows(tmp_path / "files.tsv", rows)
    with pytest.raises(InputError, match=r"(?s)8 problems.*are the same audio"):
        catalogue(tmp_path, "clips")


@pytest.mark.parametrize("name", ["task2", "task3"])
def test_another_number_of_folds_draws_mixtures_anew(name):
    found = load_catalogue(parse_task(name, {"folds": {"count": 3}}))
    uses = {
        (source.digest, each.fold)
        for each in found.recordings
        for source in (each.audio.recipe["background"], *(own.source for own in each.audio.recipe["placements"]))
    }
    assert found.folds == ["1", "2", "3"]
    assert len(uses) == len(dict(uses))
    with pytest.raises(InputError, match="would leak"):
        parse_task(name, {"folds": {"leave_one_group_out": True}})
    with pytest.raises(InputError, match="would leak"):
        parse_task("task2", {"folds": {"count": 3}}, dataset="tut")


@pytest.mark.parametrize("settings", [{"kind": "clips"}, {"preset": "task1"}], ids=str)
def test_the_sample_rate_gives_no_class_away(tmp_path, settings):
    rng = np.random.default_rng(0)
    for label, rate in (("sick", 8000), ("well", 22050)):
        (tmp_path / "data" / label).mkdir(parents=True)
        for index in range(20):
            noise = soxr.resample(rng.normal(0, 0.1, 24000), 48000, rate)
            soundfile.write(tmp_path / f"data/{label}/{index}.wav", noise, rate)
    task = settings | {"data": {"root": "data"}, "systems": ["gmm", "wide"], "folds": {"count": 2}}
    systems = {"gmm": {"model": {"components": 1}}}
    systems["wide"] = {"base": "gmm", "features": {"sample_rate": 22050, "high_hz": 11000}}
    write_config(tmp_path, t=task | {"settings": systems})
    table = make(tmp_path, "t", "metrics.tsv")
    assert metric(table, "gmm", "accuracy") < 0.75 < 0.95 < metric(table, "wide", "accuracy")
    assert "up to 3,600 Hz" in catalogue(tmp_path / "data", "clips").notices[0]


def test_one_stray_file_does_not_narrow_the_band(tmp_path):
    write_audio(clip_data(tmp_path, each=12) / "hum/stray.wav", 1, rate=4000)
    assert "up to 3,600 Hz" in catalogue(tmp_path, "clips").notices[0]


def test_a_task_with_nothing_to_tell_apart_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Every clip is 'owl'.*Add clips"):
        catalogue(files(tmp_path / "clips", [f"owl/{n}.wav" for n in range(4)]), "clips")
    root = files(tmp_path / "timed", [f"{n}.wav" for n in range(4)])
    for n in range(4):
        write_rows(root / f"{n}.txt", [(0.01, 0.98, "hum")])
    for kind in ("events", "segments"):
        with pytest.raises(InputError, match=r"'hum' is labelled in all the reviewed time.*Add recordings"):
            catalogue(root, kind)
    write_rows(root / "0.txt", [(0, 1, "beep")])
    with pytest.raises(InputError, match="there is no background"):
        catalogue(root)
    assert len(catalogue(root, "segments").classes) == 3
    write_rows(root / "1.txt", [])
    assert catalogue(root).classes == ("beep", "hum")


def test_a_collar_far_wider_than_the_events_is_named(tmp_path):
    for name in "abc":
        write_rows(write_audio(tmp_path / f"{name}.wav").with_suffix(".txt"), [(1, 1.005, "pip")])
    assert "flatters events of about 0.005 s" in catalogue(tmp_path, group_by="file").caveats[0]


def test_looking_fixes_no_folds_and_a_run_does_until_they_are_reset(tmp_path):
    def fresh():
        return folds_of(catalogue(tmp_path / "data", "clips"))

    def planned():
        snakemake(tmp_path, "results/t/folds.tsv")
        return {row["file"]: row["fold"] for row in read_rows(tmp_path / "results/t/folds.tsv")}

    clip_data(tmp_path / "data", each=3)
    write_config(tmp_path, t={"kind": "clips", "data": {"root": "data"}, "systems": ["gmm"]})
    soundfold(tmp_path, "check")
    snakemake(tmp_path, "-n")
    clip_data(tmp_path / "data", each=7)
    first = planned()
    assert first == fresh()

    clip_data(tmp_path / "data", each=12)
    assert first.items() <= (remembered := planned()).items()
    assert remembered != fresh()
    assert "would be in another fold" in snakemake(tmp_path, "results/t/folds.tsv")
    assert (
        folds_of(catalogue(tmp_path / "data", "clips", {"file": str(tmp_path / "results/t/folds.tsv")})) == remembered
    )
    soundfold(tmp_path, "reset-folds")
    assert planned() == fresh()


def test_folds_from_a_file_are_checked_like_given_ones(tmp_path):
    root = event_data(tmp_path / "data")
    table = write_rows(tmp_path / "folds.tsv", [("file", "fold", "group"), ("00.wav", 1, "a"), ("01.wav", 2, "a")])
    with pytest.raises(InputError, match="Leak: group 'a'"):
        catalogue(root, folds={"file": str(table)})
    write_rows(table, [("file", "fold"), ("00.wav", 1), ("01.wav", 2)])
    found = catalogue(root, folds={"file": str(table)})
    assert list(folds_of(found).values()) == ["1", "2", *["train"] * 10]
    assert "10 file(s) are not in folds.tsv" in found.notices[0]
