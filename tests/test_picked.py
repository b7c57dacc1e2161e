"""Examples, verdicts and corrections as labels."""

from contextlib import chdir

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import (
    catalogue,
    clip_data,
    example_survey,
    make,
    metric,
    quick,
    read_rows,
    write_audio,
    write_config,
    write_rows,
    write_verdicts,
)  # fmt: skip
from graphs import tiny_system
from soundfold.core.answers import Answers, round_of
from soundfold.core.clock import Clock
from soundfold.core.errors import Findings, InputError
from soundfold.core.recordings import Answer
from soundfold.io.verdicts import read_answers
from soundfold.models.targets import UNKNOWN, frame_targets
from soundfold.models.weak_labels import with_brief_stretches_timed
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.project import Project

FIRST, SECOND = "A/20260412_050000.wav", "A/20260413_050000.wav"


@pytest.fixture
def truth(tmp_path):
    """The first day is labelled in full, without its whistles."""
    truth = example_survey(tmp_path)
    for name in (name for name in truth if "0412" in name):
        write_rows(
            (tmp_path / "survey" / name).with_suffix(".txt"), [each for each in truth[name] if each[2] != "whistle"]
        )
    (tmp_path / "heard").mkdir()
    return truth


def loaded(folder, **data):
    return catalogue(folder / "survey", verdicts=str(folder / "heard"), **data)


def picked(found):
    return [each for each in found.recordings if each.round is not None]


def configure(folder, system="tiny", **data):
    settings = quick(gmm={}) if system != "tiny" else {"tiny": tiny_system(folder)}
    task = {"kind": "events", "data": {"root": "survey", "verdicts": "heard", **data}, "systems": [system]}
    write_config(folder, t=task | {"settings": settings})


def test_a_verdict_is_a_label_for_just_its_class_and_its_stretch(tmp_path, truth):
    rows = [(SECOND, 10, 11, "hum", "no"), (SECOND, 2, 3, "Beep", "yes"), (SECOND, 15, 16, "hum", "unsure")]
    write_verdicts(tmp_path / "heard/verdicts.tsv", rows)
    found, known = loaded(tmp_path), set()
    for each in with_brief_stretches_timed(picked(found), found.recordings):
        targets = frame_targets(each, found.classes, found.kind, Clock(10, 5), int(2 * each.audio.seconds))
        rows, columns = (targets != UNKNOWN).nonzero()
        known |= {
            (each.audio.start + row / 2, found.classes[column], targets[row, column])
            for row, column in zip(rows, columns, strict=True)
        }
    assert known == {(10, "hum", 0), (10.5, "hum", 0), (2, "beep", 1), (2.5, "beep", 1)}


def test_hand_picked_stretches_change_no_score_s_data_and_train_no_fold_of_their_site(tmp_path, truth):
    before = loaded(tmp_path).recordings
    write_verdicts(tmp_path / "heard/verdicts.tsv", [(SECOND, 2, 3, "beep", "yes"), (FIRST, 11, 12, "hum", "yes")])
    write_rows(tmp_path / "done/B/20260413_050000.txt", [(1, 4, "[reviewed]"), (2, 3, "hum")])
    found = loaded(tmp_path, corrections=str(tmp_path / "done"), examples=str(tmp_path / "examples"))
    assert [each for each in found.recordings if each.is_tested] == before
    assert any("disagree with the labels" in each and "11-12 s" in each for each in found.notices)

    configure(tmp_path, corrections="done", examples="examples")
    with chdir(tmp_path):
        plan = Project(load_config([])).plan("t")
    for split in plan.splits.values():
        (site,) = {plan.rows.recordings[row].name[0] for row in split.test}
        assert {each.name[0] for each in split.trained if each.round} == {"A", "B"} - {site}
        assert sum(each.round == 0 for each in split.trained) == 6


def test_a_class_that_review_brings_in_is_not_scored_against_files_that_ignored_it(tmp_path, truth):
    write_verdicts(
        tmp_path / "heard/verdicts.tsv", [(SECOND, 15.5, 16.5, "whistle", "yes"), (FIRST, 1, 2, "whistle", "no")]
    )
    found = loaded(tmp_path)
    assert found.classes == ("beep", "hum", "whistle")
    assert {each.classes for each in found.recordings if each.is_tested} == {("beep", "hum")}


def test_people_add_up_and_their_disagreements_are_named(tmp_path, truth):
    agreed = (SECOND, 2, 3, "beep", "yes")
    write_verdicts(
        tmp_path / "heard/verdicts-one.tsv", [agreed, (SECOND, 6, 7, "hum", "yes"), (SECOND, 9, 10, "hum", "?")]
    )
    write_verdicts(
        tmp_path / "survey/verdicts-two.tsv", [agreed, (SECOND, 6, 7, "hum", "no"), (SECOND, 9, 10, "hum", "N")]
    )
    found = loaded(tmp_path)
    assert [(each.audio.start + each.reviewed[0][0], len(each.events)) for each in picked(found)] == [(2, 1), (9, 0)]
    (note,) = (each for each in found.notices if "both a yes and a no" in each)
    assert all(word in note for word in (SECOND, "6-7 s", "verdicts-one.tsv, line 3", "verdicts-two.tsv, line 3"))


@given(
    st.lists(st.tuples(st.integers(0, 8), st.integers(1, 4), st.sampled_from(["yes", "no", "unsure"])), max_size=8),
    st.randoms(),
)
def test_what_is_settled_can_all_be_true_and_is_the_same_in_any_order(rows, rng):
    given = [Answer("a", onset, onset + length, "x", verdict) for onset, length, verdict in rows]
    settled = list(Answers(given))
    assert settled == list(Answers(rng.sample(given, len(given)) * 2))
    denied = {second for each in settled if each.verdict == "no" for second in range(each.onset, each.offset)}
    assert all(set(range(each.onset, each.offset)) - denied for each in settled if each.verdict == "yes")


def test_each_time_of_a_verdict_has_the_unit_of_its_own_heading(tmp_path):
    table = tmp_path / "verdicts.csv"
    table.write_text("file,onset (s),offset (ms),label,verdict\na.wav,1,2500,wren,yes\n")
    assert [each.span for each in read_answers([table], Findings())] == [(1, 2.5)]


def test_a_later_save_takes_the_place_of_the_earlier_and_names_tell_the_round(tmp_path):
    names = [
        "verdicts.round2.abc123.save9.tsv",
        "verdicts.round2.Kim.abc123.save10.tsv",
        "verdicts.round2.xyz789.save1.tsv",
    ]
    tables = [write_verdicts(tmp_path / name, [("a.wav", index, 9, "x", "yes")]) for index, name in enumerate(names)]
    assert [(each.onset, each.round) for each in read_answers(tables, Findings())] == [(1, 2), (2, 2)]
    others = (
        "verdicts3.tsv",
        "round_3/verdicts.tsv",
        "verdicts-round3.csv",
        "verdicts_20260412.tsv",
        "background2.txt",
    )
    assert list(map(round_of, others)) == [3, 3, 3, 1, 1]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ((SECOND, 1, 2, "hum", "perhaps so"), "line 2: the verdict 'perhaps so'"),
        ((SECOND, 2, 1, "hum", "yes"), "line 2: 2-1 s is no stretch"),
        ((SECOND, 50, 51, "hum", "yes"), "past the end"),
        (("20260413_050000.wav", 1, 2, "hum", "yes"), "could be"),
        (("D/x.wav", 1, 2, "hum", "yes"), "no audio file 'D/x.wav'"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, truth, row, cause):
    write_verdicts(tmp_path / "heard/verdicts.tsv", [row])
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path)


def test_each_round_is_compared_with_the_last_and_its_models_are_not_trained_again(tmp_path):
    """The labelled files have no whistle to learn from, and the examples of a hum do."""
    truth = example_survey(tmp_path)
    (tmp_path / "heard").mkdir()
    for name in (name for name in truth if "0412" in name):
        write_rows(
            (tmp_path / "survey" / name).with_suffix(".txt"), [each for each in truth[name] if each[2] != "whistle"]
        )
    configure(tmp_path)
    values = [metric(make(tmp_path, "t", "metrics.tsv"), "tiny", "average_precision")]
    for number, label in ((1, "beep"), (2, "hum")):
        rows = [
            (name, *each[:2], label, "yes" if each[2] == label else "no")
            for name in truth
            if "0413" in name
            for each in truth[name]
        ]
        write_verdicts(tmp_path / f"heard/verdicts.round{number}.tsv", rows)
        values.append(metric(make(tmp_path, "t", "metrics.tsv"), "tiny", "average_precision"))
    rows = read_rows(make(tmp_path, "t", "rounds.tsv", ran=(ran := [])))
    assert ran == ["compare rounds"]
    rows = [row for row in rows if row["metric"] == "average_precision"]
    assert [(row["round"], row["count"], float(row["value"])) for row in rows] == list(
        zip("012", ("0", "12", "12"), values, strict=True)
    )
    assert float(rows[2]["difference"]) == pytest.approx(values[2] - values[1], abs=2e-6)
    assert "Did review help?" in make(tmp_path, "t", "report.html").read_text()


@pytest.mark.parametrize(("system", "files"), [("tiny", 6), ("tiny", 1), ("cnn", 2)])
def test_verdicts_alone_are_scored_as_they_were_given(tmp_path, system, files):
    truth = example_survey(tmp_path)
    rows = [
        (name, *each[:2], label, "yes" if each[2] == label else "no")
        for name in list(truth)[:files]
        for each in truth[name]
        for label in ("beep", "hum")
    ]
    write_verdicts(tmp_path / "heard/verdicts.tsv", rows)
    configure(tmp_path, system, examples="examples")
    assert metric(make(tmp_path, "t", "metrics.tsv"), system, "average_precision") > 0.9
    verdicts = {row["class"]: row for row in read_rows(make(tmp_path, "t", "class_verdicts.tsv"))}
    assert (verdicts["beep"]["references"], verdicts["beep"]["false_alarms_per_hour"]) == (str(2 * files), "")
    if system == "tiny":
        found = [row for row in read_rows(make(tmp_path, "t", "predictions/tiny.tsv")) if row["label"]]
        assert found and all(any(a <= float(row["onset"]) < b for a, b, _ in truth[row["file"]]) for row in found)
        assert "held-out verdicts" in make(tmp_path, "t", "report.html").read_text()


def test_examples_need_something_to_be_told_from(tmp_path):
    example_survey(tmp_path)
    with pytest.raises(InputError, match="nothing to tell 'beep', 'hum' from"):
        catalogue(tmp_path / "survey", examples=str(tmp_path / "examples"))
    write_audio(tmp_path / "examples/background/0.wav")
    assert catalogue(tmp_path / "survey", examples=str(tmp_path / "examples")).classes == ("beep", "hum")


def test_clips_take_a_yes_and_cannot_take_a_no(tmp_path):
    write_audio(clip_data(tmp_path / "survey") / "long.wav", 9, [(4, 5, "hum")])
    write_verdicts(
        tmp_path / "heard/verdicts.tsv", [("long.wav", 4, 5, "hum", "yes"), ("long.wav", 4, 5, "beep", "no")]
    )
    found = loaded(tmp_path, kind="clips")
    assert [(each.label, each.audio.start, each.reviewed) for each in picked(found)] == [("hum", 1, ((3, 4),))]
    assert any("1 verdict(s) of no are not used" in each for each in found.notices)
