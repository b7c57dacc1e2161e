import base64
import io
import re
import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile

import soundfold as library
from builders import (
    CHECKOUT,
    answer_all,
    browser_page,
    example_survey,
    is_true,
    make,
    needs_browser,
    read_rows,
    soundfold,
    write_audio,
    write_config,
    write_verdicts,
)  # fmt: skip
from graphs import tiny_system
from soundfold.config.survey import Picking
from soundfold.core.answers import Answers
from soundfold.core.errors import InputError
from soundfold.core.recordings import Answer, Audio
from soundfold.evaluation.report.excerpts import excerpt
from soundfold.survey.choosing import choose
from soundfold.survey.outcome import Detector
from soundfold.survey.places import Place
from soundfold.survey.pool import About, Pool, Source
from soundfold.survey.precision import field_precision
from test_search import search

MODEL = CHECKOUT / "tests/stored/0.1.0/cnn"
ODD_CLASS, ODD_SITE = '=<img src=x onerror="alert(1)">', "<script>é &'"


@pytest.fixture
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return example_survey(tmp_path)


def candidates(folder, **picking):
    library.review(folder, **picking)
    return read_rows(folder / "candidates.tsv")


def pool_of(found, path="", seconds=1e6):
    return Pool({"a": Source(str(path), seconds, Place("", None, False), found)}, About(Detector("", ["x", "y"], 4000)))


def chosen(pool, answers=(), **picking):
    return choose(pool, Picking(**picking), Answers(answers), lambda *_: (), for_page=True)


@needs_browser
def test_twenty_answers_by_keyboard_survive_a_reload_and_train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = example_survey(tmp_path, sites=["A", "B", ODD_SITE])
    (tmp_path / "examples/hum").rename(tmp_path / "examples" / ODD_CLASS)
    truth = {
        name: [(a, b, f"'{ODD_CLASS}" if label == "hum" else label) for a, b, label in own]
        for name, own in truth.items()
    }
    search(tmp_path, top=30)
    rows = candidates(tmp_path / "hits", count=22)
    keys = ["y" if is_true(row, truth) else "n" for row in rows[:20]]
    with browser_page() as page:
        page.goto((tmp_path / "hits/review.html").as_uri())
        page.fill("#listener", "Kim/../x")
        for key in ["Enter", "u", "z", *keys[:12]]:
            page.keyboard.press(key)
        page.wait_for_function("() => document.querySelector('section:not([hidden]) audio').currentTime > 0")
        page.reload()
        assert page.inner_text("#status").startswith("12 of 22 answered")
        for key in [*keys[12:], "u", "o", *"odd", "Enter"]:
            page.keyboard.press(key)
        for key in "sz1s":  # the first save is taken back in part
            if key == "s":
                with page.expect_download() as saving:
                    page.keyboard.press(key)
                saving.value.save_as(tmp_path / "heard" / saving.value.suggested_filename)
            else:
                page.keyboard.press(key)
        text = page.text_content("body")
        assert ODD_CLASS in text and ODD_SITE in text
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    first, last = sorted((tmp_path / "heard").iterdir())
    assert re.fullmatch(r"verdicts\.round1\.Kim-x\.\w{6}\.save2\.tsv", last.name)
    assert read_rows(first)[-1] == rows[21] | {"label": "odd", "verdict": "yes"}
    words = [*({"y": "yes", "n": "no"}[key] for key in keys), "unsure", "no"]
    other = rows[21] | {"label": f"'{ODD_CLASS}", "verdict": "yes"}
    assert read_rows(last) == [*(row | {"verdict": word} for row, word in zip(rows, words, strict=True)), other]

    data = {"root": "survey", "examples": "examples", "verdicts": "heard"}
    write_config(
        tmp_path, t={"kind": "events", "data": data, "systems": ["tiny"], "settings": {"tiny": tiny_system(tmp_path)}}
    )
    model = library.load(make(tmp_path, "t", "models/tiny"))
    assert model.classes == (ODD_CLASS, "beep")
    assert [each.label for each in model.predict(write_audio(tmp_path / "x.wav", 8, [(3, 4, "hum")]))] == [ODD_CLASS]
    assert "as round 2" in soundfold(tmp_path, "review", "t")


def test_no_place_is_asked_twice_and_no_page_is_lost(tmp_path, truth):
    search(tmp_path, top=40)
    heard = []
    for number in (1, 2, 3):
        assert f"as round {number}" in library.review(tmp_path / "hits", count=12)
        heard += answer_all(tmp_path / "hits", f"verdicts{number}.tsv", truth)
    spans = sorted((row["file"], float(row["onset"]), float(row["offset"])) for row in heard)
    assert len(spans) == 36 and all(a[0] != b[0] or a[2] <= b[1] + 0.01 for a, b in zip(spans, spans[1:], strict=False))
    assert len(list((tmp_path / "hits").glob("review*.html"))) == 3


def test_choosing_by_class_site_and_date(tmp_path, truth):
    library.predict(MODEL, "survey", found := tmp_path / "found")
    rows = candidates(found, classes=["beep"], choose="best", count=4, sites=["A", "C"], dates=["20260401..2026-04-12"])
    assert Counter((row["file"], row["label"]) for row in rows) == {
        (f"{site}/20260412_050000.wav", "beep"): 2 for site in "AC"
    }
    assert sorted(row["file"][0] for row in candidates(found, classes=["beep"], by=["site"], count=3)) == [
        "A",
        "B",
        "C",
    ]
    for picking, cause in (
        ({"sites": ["D"]}, "unknown site"),
        ({"dates": ["12.4."]}, "such as"),
        ({"count": 10**4}, "at most"),
    ):
        with pytest.raises(InputError, match=cause):
            library.review(found, **picking)
    assert "span(s)" in soundfold(tmp_path, "review", "found", "--format", "audacity", "--out", "todo", "--site", "B")


def test_the_best_and_the_least_certain():
    pool = pool_of([(10 * index, 10 * index + 1, "x", index / 10) for index in range(1, 10)])
    assert [each.found[3] for each in chosen(pool, choose="best", count=2)] == [0.9, 0.8]
    assert {each.found[3] for each in chosen(pool, choose="uncertain", count=3)} == {0.4, 0.5, 0.6}


def test_a_short_detection_is_asked_about_as_widely_as_the_model_hears_but_not_into_the_last_round():
    pool = pool_of([(0.5, 1, "x", 0.9), (10, 10.5, "x", 0.8), (11, 11.5, "x", 0.7), (20, 20.5, "x", 0.6)])
    pool = pool._replace(about=About(pool.about.detector._replace(blur=3)))
    picks = chosen(pool, [Answer("a", 16.5, 19.5, "x", "no")], choose="best")
    assert [each.found[:2] for each in picks] == [(0, 2.25), (8.75, 11.75), (19.5, 21.75)]


def test_copies_of_one_sound_go_last(tmp_path):
    events = [
        (2 * index, 2 * index + 1, "beep" if index < 50 else label)
        for index, label in enumerate([*[""] * 50, "hum", "whistle"])
    ]
    found = [(onset, offset, "x", 1 - onset / 1000) for onset, offset, _ in events]
    pool = pool_of(found, write_audio(tmp_path / "a.wav", 104, events))
    assert {each.found[0] for each in chosen(pool, choose="best", count=6)} >= {0, 100, 102}


def test_verdicts_are_marked_in_the_outputs_and_settle_visits(tmp_path, truth):
    before = library.predict(MODEL, "survey", found := tmp_path / "found").detections
    rows = candidates(found, choose="visits", classes=["beep"])
    best = before[before["label"] == "beep"].sort_values("confidence").groupby("file")["onset"].last()
    assert {row["file"]: float(row["onset"]) for row in rows} == best.to_dict()
    rows = sorted(rows, key=lambda row: row["file"])
    write_verdicts(
        found / "verdicts.tsv",
        [(*list(row.values())[:4], word) for row, word in zip(rows, ["yes", "no", "unsure"], strict=False)],
    )
    detections, _, activity = library.predict(MODEL, "survey", found)
    assert detections.drop(columns="verdict").equals(before)
    assert Counter(detections["verdict"]) == {"yes": 1, "no": 1, "unsure": 1, "": len(before) - 3}
    assert (activity["verified"].sum(), activity["rejected"].sum()) == (1, 1)
    assert (found / "history_verified/beep.csv").read_text().split() == ["site,y.1,y.2", "A,1,0", "B,NA,NA", "C,NA,NA"]
    assert {row["file"] for row in candidates(found, choose="visits", classes=["beep"])} == truth.keys() - {
        rows[0]["file"]
    }


def test_an_even_sample_gives_the_precision_on_the_page(tmp_path, truth):
    library.predict(MODEL, "survey", found := tmp_path / "found")
    candidates(found, choose="best", count=2)
    answer_all(found, "verdicts1.tsv", truth)
    library.predict(MODEL, "survey", found)
    assert not (found / "precision.tsv").exists()
    candidates(found, choose="spread", count=8)
    answer_all(found, "verdicts2.tsv", truth)
    detections = library.predict(MODEL, "survey", found).detections
    everything = read_rows(found / "precision.tsv")[-1]
    assert (everything["class"], everything["sampled"], int(everything["detections"])) == (
        "(all)",
        "8",
        len(detections),
    )
    assert "Precision in the field" in (found / "survey.html").read_text()


def test_its_interval_holds_the_truth_also_after_the_best_were_heard():
    rng, covered, errors = np.random.default_rng(0), [], []
    for _ in range(60):
        found = [(2 * index, 2 * index + 1, "y" if index % 8 else "x", rng.random()) for index in range(240)]
        right = {each: rng.random() < each[3] ** (1 if each[2] == "x" else 3) for each in found}
        answers = []
        for number, picking in enumerate(({"choose": "best", "count": 30}, {"choose": "spread", "count": 30}), 1):
            picks = chosen(pool_of(found), answers, **picking)
            answers += [
                Answer("a", *each.found[:3], "yes" if right[each.found] else "no", number, each.sample)
                for each in picks
            ]
        *_, row = field_precision(Answers(answers))
        true = np.mean(list(right.values()))
        covered.append(row.precision_low <= true <= row.precision_high)
        errors.append(row.precision - true)
    assert np.mean(covered) >= 0.93 and abs(np.mean(errors)) < 0.025


@pytest.mark.parametrize(
    ("rate", "hz", "heard"), [(384_000, 45_000, 4500), (96_000, 32_000, 8000), (48_000, 9000, 9000)]
)
def test_ultrasound_is_slowed_to_be_heard(tmp_path, rate, hz, heard):
    time = np.arange(3 * rate) / rate
    samples = np.random.default_rng(0).normal(0, 0.002, len(time)) + 0.3 * np.sin(2 * np.pi * hz * time) * (
        abs(time - 1.5) < 0.05
    )
    soundfile.write(tmp_path / "a.wav", samples, rate)
    shown = excerpt(Audio(str(tmp_path / "a.wav"), "", 3, rate), (1.4, 1.6), with_clip=True)
    played, played_rate = soundfile.read(io.BytesIO(base64.b64decode(shown.clip.partition(",")[2])))
    assert np.abs(np.fft.rfft(played)).argmax() * played_rate / len(played) == pytest.approx(heard, rel=0.01)
    assert shown.top_hz > hz


def test_the_longest_candidate_takes_less_than_its_share_of_25_mb(tmp_path):
    """Noise is what compresses worst."""
    path = write_audio(tmp_path / "a.wav", 40, rate=48000)
    shown = excerpt(Audio(str(path), "", 40, 48000), (5, 35), with_clip=True)
    assert 200 * (len(shown.clip) + len(shown.picture) + 2000) < 25e6


def test_a_task_is_reviewed_on_the_analysis_that_predict_did(tmp_path, truth):
    shutil.copytree(tmp_path / "survey/A", tmp_path / "new/A")
    data = {"root": "survey", "examples": "examples"}
    task = {"kind": "events", "data": data, "systems": ["tiny"], "predict": {"root": "new"}}
    write_config(tmp_path, t=task | {"settings": {"tiny": tiny_system(tmp_path)}})
    library.predict(make(tmp_path, "t", "models/tiny"), "new", "found")
    assert "0 file(s) to analyse" in soundfold(tmp_path, "review", "t", "--format", "page", "--out", "todo")
    assert {row["file"][:6] for row in read_rows(tmp_path / "todo/candidates.tsv")} == {"new/A/"}
    make(tmp_path, "t", "detections/tiny")
    assert "to analyse" not in soundfold(tmp_path, "review", "t", "--format", "page", "--out", "todo")
