import itertools
import shutil
from collections import Counter

import numpy as np
import pytest

import soundfold as library
from builders import (
    answer_all,
    example_survey,
    is_true,
    make,
    read_rows,
    snakemake,
    snapshot,
    soundfold,
    write_audio,
    write_config,
    write_rows,
    write_verdicts,
)  # fmt: skip
from graphs import described, onnx_encoder, tiny_system
from soundfold.config.survey import Survey
from soundfold.config.task import Data
from soundfold.core.errors import Findings, InputError
from soundfold.features.encoders import Encoder
from soundfold.features.encoders.windowed import Described
from soundfold.features.store import FeatureStore
from soundfold.io.identity import identify
from soundfold.survey.clips import export_clips
from soundfold.survey.search import search_files


@pytest.fixture
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return example_survey(tmp_path)


def search(folder, examples="examples", out="hits", top=6, **options):
    encoder = Described(**described(onnx_encoder(folder / "tiny.onnx")))
    totals = search_files(
        folder / examples,
        [folder / "survey"],
        folder / out,
        encoder=encoder,
        top=top,
        data=Data(),
        settings=Survey(),
        **options,
    )
    return read_rows(folder / out / "detections.tsv"), totals


def forbid_embedding(monkeypatch):
    monkeypatch.setattr(Encoder, "embeddings", lambda *_: pytest.fail("embedded again"))


def test_the_best_hits_are_true_calls_and_never_overlap(tmp_path, truth):
    data = snapshot(tmp_path, "[se]*/**/*")
    rows, _ = search(tmp_path, top=20)
    for label, calls in (("beep", 12), ("hum", 6)):
        own = [row for row in rows if row["label"] == label]
        assert len(own) == 20
        assert [is_true(row, truth) for row in own[:calls]] == [True] * calls
        assert (sure := [float(row["confidence"]) for row in own]) == sorted(sure, reverse=True)
        spans = sorted((row["file"], float(row["onset"]), float(row["offset"])) for row in own)
        assert all(a[0] != b[0] or a[2] <= b[1] + 1e-4 for a, b in itertools.pairwise(spans))
        assert max(offset - onset for _, onset, offset in spans) <= 3
    assert (rows[0]["site"], rows[0]["start"][:7]) == (rows[0]["file"][0], "2026-04")
    assert snapshot(tmp_path, "[se]*/**/*") == data


def test_no_later_search_or_training_embeds_anything_again(tmp_path, truth, monkeypatch):
    rows, _ = search(tmp_path, top=20)
    library.review(tmp_path / "hits", count=30)
    answer_all(tmp_path / "hits", "verdicts.tsv", truth)
    forbid_embedding(monkeypatch)
    assert search(tmp_path, out="other", top=20)[0] == rows
    data = {"root": "survey", "examples": "examples", "verdicts": "hits"}
    task = {"kind": "events", "data": data, "systems": ["tiny"], "predict": {"root": "survey"}}
    write_config(tmp_path, t=task | {"settings": {"tiny": tiny_system(tmp_path)}})
    make(tmp_path, "t", "metrics.tsv")
    monkeypatch.undo()
    make(tmp_path, "t", "models/tiny")  # which tries lower sample rates
    forbid_embedding(monkeypatch)
    found = read_rows(make(tmp_path, "t", "detections/tiny") / "detections.tsv")
    assert Counter((row["label"], is_true(row, truth)) for row in found) == {("beep", True): 12, ("hum", True): 6}
    assert "yes" in {row["verdict"] for row in found}


def test_an_excerpt_has_the_same_embeddings_whether_or_not_those_of_its_file_are_at_hand(tmp_path):
    path = str(write_audio(tmp_path / "a.wav", 9, [(3, 4, "hum")]))
    audio, encoder = (
        identify([path], None, Findings())[path],
        Described(**described(onnx_encoder(tmp_path / "tiny.onnx"))),
    )
    stores = [FeatureStore(tmp_path / name, encoder.with_file(encoder.file)) for name in "ab"]
    for store in stores:
        store.write_filters()
    stores[0].compute(audio)
    for part in (audio.excerpt(0, 2), audio.excerpt(3, 3), audio.excerpt(7, 2)):
        frames = [store.compute(part) or np.concatenate(list(store.blocks(part))) for store in stores]
        assert len(frames[0]) == 10 * part.seconds
        np.testing.assert_array_equal(*frames)


@pytest.mark.parametrize("examples", ["survey", "survey/A/20260412_050000.txt", "marks"])
def test_marked_events_are_examples_and_no_hits(tmp_path, truth, examples):
    name = "A/20260412_050000.wav"
    place = tmp_path / ("marks" if examples == "marks" else "survey") / name
    write_rows(place.with_suffix(".txt"), [each for each in truth[name] if each[2] == "hum"])
    rows, _ = search(tmp_path, examples, top=5)
    assert all(is_true(row, truth) and row["label"] == "hum" for row in rows)
    assert {row["file"] for row in rows} == truth.keys() - {name}


@pytest.mark.parametrize(("examples", "label"), [("examples/hum", "hum"), ("examples/hum/0.wav", "0")])
def test_one_folder_of_clips_or_one_clip_is_one_class(tmp_path, truth, examples, label):
    rows, _ = search(tmp_path, examples)
    assert {row["label"] for row in rows} == {label}
    assert all(is_true(row | {"label": "hum"}, truth) for row in rows)


def test_a_triggered_recording_is_named_and_gets_no_clock_time_in_clips_or_review(tmp_path, truth, caplog):
    for path in list(tmp_path.glob("survey/*/*.*")):
        path.rename(path.with_stem(f"{path.stem}T"))
    with caplog.at_level("INFO", "soundfold"):
        search(tmp_path)
    assert "triggered or slowed" in caplog.text
    export_clips(tmp_path / "hits", tmp_path / "clips", count=1, choose="best", margin=0)
    assert [row["start"] for row in read_rows(tmp_path / "clips/clips.tsv")] == ["", ""]
    assert library.review(tmp_path / "hits", dates=["2026-01-01..2026-12-31"]).startswith("Nothing to review")


def test_verdicts_improve_the_next_search(tmp_path, truth):
    """The examples of a hum have a whistle in them too."""
    for index in range(3):
        write_audio(tmp_path / f"mixed/hum/{index}.wav", 0.8, [(0, 0.3, "hum"), (0, 0.8, "whistle")])
    assert not any(is_true(row, truth) for row in search(tmp_path, "mixed", top=4)[0])
    heard = [
        (name, *each[:2], "hum", "yes" if each[2] == "hum" else "no")
        for name in list(truth)[:4]
        for each in truth[name]
    ]
    write_verdicts(tmp_path / "hits/verdicts.tsv", heard)
    rows, _ = search(tmp_path, "mixed")
    assert all(is_true(row, truth) for row in rows)
    assert Counter(row["verdict"] for row in rows) == {"yes": 4, "": 2}


def test_a_broken_file_and_an_edited_table_lose_nothing(tmp_path, truth):
    rows, _ = search(tmp_path)
    (tmp_path / "hits/detections.tsv").write_text("mine")
    (tmp_path / "survey/A/broken.wav").write_bytes(b"RIFF")
    again, totals = search(tmp_path, cores=2)
    assert (again, totals.files, len(totals.problems)) == (rows, 6, 1)
    assert (tmp_path / "hits/kept/detections.tsv").read_text() == "mine"
    for examples, out, cause in (("nothing", "a", "no such file"), ("examples", "examples", "other files")):
        with pytest.raises(InputError, match=cause):
            search(tmp_path, examples, out)
    assert not (tmp_path / "a").exists()


def test_from_examples_to_a_model_by_the_commands_and_as_a_target(tmp_path, truth, monkeypatch):
    onnx_encoder(tmp_path / "encoders/perch.onnx", 160_000, rate=32000, values=1536)
    monkeypatch.setenv("SOUNDFOLD_ENCODERS", str(tmp_path / "encoders"))
    assert "soundfold search" in soundfold(tmp_path, "init", "examples/hum", ok=False)
    said = soundfold(
        tmp_path, "search", "examples", "survey", "--out", "hits", "--encoder", "perch", "--format", "page"
    )
    assert "review.html" in said
    assert library.search("examples", "survey", "hits", top=3)["label"].tolist() == ["beep"] * 3 + ["hum"] * 3
    assert "systems: [perch]" in soundfold(tmp_path, "init", "survey", "--examples", "examples", "--verdicts", "hits")
    expected = library.search("examples", "survey", "hits")
    shutil.rmtree(tmp_path / "hits/_store")
    snakemake(tmp_path, "results/survey/search/perch", "all")
    assert read_rows(tmp_path / "results/survey/search/perch/detections.tsv") == read_rows(
        tmp_path / "hits/detections.tsv"
    )
    assert len(expected) and not (tmp_path / "results/survey/metrics.tsv").exists()
    assert "as round 1" in soundfold(tmp_path, "review", "results/survey/search/perch", "--count", 4, "--out", "todo")
    assert library.load(tmp_path / "results/survey/models/perch").classes == ("beep", "hum")
