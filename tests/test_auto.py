"""Heads on encoders, ensembles, and training on unlabelled audio."""

import json
import shutil
import sys
from contextlib import chdir

import numpy as np
import pytest
import scipy
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import soundfold
from builders import (
    QUICK,
    RATE,
    clip_data,
    event_data,
    finished,
    jobs_in,
    make,
    metric,
    read_rows,
    snakemake,
    sound,
    write_audio,
    write_config,
    write_rows,
)
from graphs import tiny_system
from soundfold.core.clock import Clock
from soundfold.core.errors import InputError
from soundfold.core.kinds import EVENTS
from soundfold.models.mix import mixed
from soundfold.models.scores import ScoreLayout
from soundfold.pipeline.experiments import load_config, parse_task
from soundfold.pipeline.project import Project


def configure(folder, kind="events", *, systems=("auto",), members=("cnn", "tiny"), data=None, cnn=None, **more):
    settings = {
        "cnn": {"model": QUICK["cnn"]["model"] | (cnn or {})},
        "tiny": tiny_system(folder, licence="CC BY 4.0"),
        "deaf": tiny_system(folder, deaf=True),
        "auto": {"members": list(members)},
    }
    task = {"kind": kind, "data": {"root": "data", **(data or {})}, "systems": list(systems), "settings": settings}
    write_config(folder, t=task | more)


def plan_of(folder):
    with chdir(folder):
        return Project(load_config([])).plan("t")


@pytest.mark.parametrize(
    ("kind", "name"), [("clips", "accuracy"), ("events", "event_f1"), ("segments", "frame_accuracy")]
)
def test_a_head_learns_every_kind_without_tensorflow(tmp_path, kind, name):
    (clip_data if kind == "clips" else event_data)(tmp_path / "data")
    configure(tmp_path, kind, systems=["tiny"])
    script = "import builders, sys; builders.make(builders.Path(), 't', 'models/tiny'); print(*sys.modules)"
    modules = finished([sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path!r}; {script}"], tmp_path).split()
    assert ("sklearn" in modules, "tensorflow" in modules) == (True, False)
    assert metric(make(tmp_path, "t", "metrics.tsv"), "tiny", name) > 0.9
    (found,) = soundfold.load(make(tmp_path, "t", "models/tiny")).predict(sound(1.9, [(0.3, 1.7, "hum")], seed=99))
    assert found.label == "hum"
    assert found[:2] == pytest.approx((0, 2) if kind == "clips" else (0.3, 1.7), abs=0.21)


@given(
    frames=st.integers(1, 200),
    ratio=st.integers(2, 30),
    cuts=st.lists(st.lists(st.integers(0, 200), max_size=4), min_size=2, max_size=2),
)
def test_a_mix_is_the_weighted_mean_of_logits_on_the_finer_clock(frames, ratio, cuts):
    rng = np.random.default_rng(frames)
    logits = {"coarse": rng.normal(0, 2, (-(-frames // ratio), 2)), "fine": rng.normal(0, 2, (frames, 2))}
    hops = {"coarse": 10 * ratio, "fine": 10}
    layouts = {name: ScoreLayout(("a", "b"), EVENTS, False, Clock(1000, hop)) for name, hop in hops.items()}
    blocks = {
        name: np.split(scipy.special.expit(own), sorted(at))
        for (name, own), at in zip(logits.items(), cuts, strict=True)
    }
    expected = 0.25 * logits["coarse"].repeat(ratio, axis=0)[:frames] + 0.75 * logits["fine"]
    found = np.concatenate(list(mixed(blocks, layouts, {"coarse": 0.25, "fine": 0.75})))
    np.testing.assert_allclose(found, scipy.special.expit(expected), atol=1e-5)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    event_data(folder / "data", count=24)
    configure(folder, systems=["auto", "tiny"])
    return folder, snakemake(folder)


def test_members_are_shared_with_the_systems_of_their_names_and_nothing_reruns(project):
    folder, output = project
    assert [title for title in jobs_in(output) if title.startswith("train")] == [
        f"train {name}, {split}" for name in ("cnn", "tiny") for split in ("all data", "fold test")
    ] + ["train tiny, half of fold test"]
    assert sorted(path.name for path in (folder / "results/t/models").iterdir()) == ["auto", "tiny"]
    assert "Nothing to be done" in snakemake(folder)


def test_the_report_says_what_was_chosen_and_under_which_licence(project):
    results = project[0] / "results/t"
    assert all(metric(results / "metrics.tsv", name, "event_f1") > 0.9 for name in ("auto", "cnn", "tiny"))
    chosen = (results / "report.html").read_text().partition("What auto chose")[2]
    assert all(words in chosen for words in ("<th>cnn</th><th>tiny</th>", "Final model", "licence CC BY 4.0"))


def test_a_folds_bundle_finds_what_cross_validation_did_with_no_other_file(project, tmp_path):
    folder = shutil.copytree(project[0], tmp_path / "copy")
    bundle = shutil.copytree(make(folder, "t", "folds/test/auto/model"), tmp_path / "bundle")
    shutil.rmtree(folder)
    assert str(project[0]) not in (bundle / "model.json").read_text()
    model = soundfold.load(bundle)
    assert (list(model.models), model.manifest.licences) == (
        ["cnn", "tiny"],
        ("tiny.onnx is under the licence CC BY 4.0.",),
    )
    for row in read_rows(project[0] / "results/t/predictions/auto.tsv"):
        (found,) = model.predict(project[0] / "data" / row["file"])
        assert found.label == row["label"]
        assert found[:2] == pytest.approx((float(row["onset"]), float(row["offset"])), abs=1e-3)


def test_test_labels_change_no_weight_or_choice_of_their_fold(project, tmp_path):
    folder, ran = shutil.copytree(project[0], tmp_path / "copy"), []
    before = (make(folder, "t", "folds/test/auto/model") / "model.json").read_text()
    tested = {row["file"] for row in read_rows(folder / "data/files.tsv") if row["fold"] == "test"}
    rows = [list(row.values()) for row in read_rows(folder / "data/events.tsv")]
    changed = [[row[0], 0.1, 0.15, "beep" if row[3] == "hum" else "hum"] if row[0] in tested else row for row in rows]
    write_rows(folder / "data/events.tsv", [("file", "onset", "offset", "label"), *changed])
    assert metric(make(folder, "t", "metrics.tsv", ran=ran), "auto", "event_f1") < 0.5
    assert not [title for title in ran if title.split()[0] in ("train", "weigh", "mix", "tune")]
    assert (make(folder, "t", "folds/test/auto/model") / "model.json").read_text() == before


@pytest.mark.parametrize("kind", ["clips", "events", "segments"])
def test_a_member_that_adds_nothing_is_left_out_of_the_bundle(tmp_path, kind):
    clip_data(tmp_path / "data", each=6) if kind == "clips" else event_data(tmp_path / "data", count=24)
    configure(tmp_path, kind, members=["deaf", "tiny"])
    bundle = make(tmp_path, "t", "models/auto")
    assert list(json.loads((bundle / "model.json").read_text())["members"]) == ["tiny"]
    assert [path.name for path in bundle.glob("*.h5")] == ["weights_0.h5"]
    assert [each.label for each in soundfold.load(bundle).predict(sound(1.9, [(0.2, 1.8, "hum")], seed=99))] == ["hum"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"auto": {"members": ["cnn", "yamnett"]}}, "Did you mean 'yamnet'"),
        ({"auto": {"members": []}}, "list of names"),
        ({"auto": {"members": ["cnn", "auto"]}}, "cannot be a member"),
        ({"auto": {"members": ["thesis"]}}, "cannot be a member"),
        ({"auto": {"model": {"seed": 1}}}, "Set it for a member"),
        ({"cnn": {"model": {"seed": 1}}, "yamnet": {"model": {"seed": 2}}}, "seeds differ"),
    ],
)
def test_an_ensemble_that_cannot_be_weighed_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        parse_task("t", {"kind": "events", "data": {"root": "."}, "systems": ["auto"], "settings": settings})


def test_a_task_that_names_no_encoder_gets_none_and_keeps_its_own_namesake():
    theirs = {"birdnet": {"model": {"type": "scores", "folder": "tables"}}}
    plain = {"kind": "events", "data": {"root": "."}}
    assert list(parse_task("t", plain).systems) == ["cnn"]
    assert parse_task("t", plain | {"systems": ["birdnet"], "settings": theirs}).trained == []


def insects(seed):
    """At the pitch of a beep, with a second one above it."""
    time = np.arange(6 * RATE) / RATE
    return sound(6, [(1, 2, "beep"), (4, 5, "beep")], seed=seed) + 0.1 * np.sin(2 * np.pi * 3300 * time) * (
        time % 3 // 1 == 1
    )


def sites(root):
    for site in "ABC":
        for index in range(4):
            events = [(0.5 + index / 4, 1.5 + index / 4, "beep")]
            write_rows(write_audio(root / f"{site}/{index}.wav", 4, events).with_suffix(".txt"), events)
    return root


@pytest.mark.parametrize(("system", "bundle"), [("tiny", "models/tiny"), ("cnn", "folds/1/cnn/model")])
def test_unlabelled_audio_stops_false_alarms_though_it_is_full_of_the_target(tmp_path, system, bundle):
    root = sites(tmp_path / "data")
    for seed, site in enumerate("ABC"):
        soundfile.write(root / site / "night.wav", insects(seed), RATE)
        write_audio(root / site / "dawn.wav", 6, [(0.5, 1.5, "beep"), (2.5, 3.5, "beep"), (4.5, 5.5, "beep")])
    found = {}
    for unlabelled in ("skip", "background"):
        # A smaller or briefer cnn tells the two apart only with some seeds.
        configure(tmp_path, systems=[system], data={"unlabelled": unlabelled}, cnn={"steps": 500, "width": 8})
        model = soundfold.load(make(tmp_path, "t", bundle))
        found[unlabelled] = len(model.predict(insects(99))), len(model.predict(sound(3, [(1, 2, "beep")], seed=99)))
    assert found["skip"][0] > 0
    assert found["background"] == (0, 1)


def test_no_fold_hears_unlabelled_audio_of_the_group_that_it_holds_out(tmp_path):
    root = sites(tmp_path / "data")
    for name in ("A/night.wav", "B/night.wav", "C/night.wav", "../new/night.wav"):
        write_audio(root / name)
    shutil.copy(root / "A/0.wav", root / "B/copy.wav")
    configure(tmp_path, systems=["tiny"], predict={"root": "new"})
    plan = plan_of(tmp_path)

    def heard(split):
        (model,) = plan.models(split, "tiny").values()
        unlabelled = model.jobs[0].first.unlabelled
        return {"/".join(unlabelled.rows.recordings[row].audio.path.split("/")[-2:]) for row in unlabelled.indices}

    with chdir(tmp_path):
        for split in plan.splits.values():
            (site,) = {plan.rows.recordings[row].group for row in split.test}
            assert heard(split) == {f"{other}/night.wav" for other in "ABC" if other != site}
        assert heard(plan.all_data) == {f"{place}/night.wav" for place in ("A", "B", "C", "new")}


def test_one_more_unlabelled_file_retrains_nothing_and_a_broken_one_stops_nothing(tmp_path):
    root, ran = sites(tmp_path / "data"), []
    write_audio(root / "A/night.wav")
    (root / "B/broken.wav").write_bytes(b"RIFF")
    configure(tmp_path, systems=["tiny"])
    make(tmp_path, "t", "metrics.tsv")
    write_audio(root / "B/night.wav")
    make(tmp_path, "t", "metrics.tsv", ran=ran)
    assert ran == []
