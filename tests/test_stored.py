"""What people stored with a released version must open in every later one. Nothing in `stored` is ever regenerated."""

import json
import shutil
from contextlib import chdir

import numpy as np
import pytest

import soundfold
from builders import CHECKOUT, example_survey, make, read_rows, sound, stored_project_audio, write_audio
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.project import Project
from soundfold.survey.batch import predict_files
from soundfold.survey.pool import answers_in, read_pool

STORED = CHECKOUT / "tests/stored/0.1.0"


@pytest.mark.parametrize("system", ["mlp", "gmm", "cnn", "thesis_40_100_13"])
def test_a_stored_bundle_detects_what_it_did(system):
    expected = json.loads((STORED / "detections.json").read_text())[system]
    found = soundfold.load(STORED / system).predict(sound(4, [(0.5, 1.5, "beep"), (2.2, 3.4, "hum")], seed=99))
    assert [each.label for each in found] == [each[2] for each in expected] == ["beep", "hum"]
    numbers = [[[onset, offset, confidence] for onset, offset, _, confidence in side] for side in (found, expected)]
    np.testing.assert_allclose(*numbers, atol=1e-3)


def test_a_stored_config_gives_the_systems_that_it_did():
    (task,) = load_config([STORED / "config.yaml"]).tasks.values()
    assert len(task.systems) == 4
    for name, system in task.systems.items():
        stored = soundfold.load(STORED / name).manifest.system
        idle = {"passes": 0, "step_range": 0}  # their defaults have changed, and have no effect beside `steps`
        assert dict(system.model) | idle == dict(stored.model) | idle
        assert system.decision == stored.decision


@pytest.fixture
def project(tmp_path):
    """Its folds were remembered before two of the files came, and one recording came back from review."""
    stored_project_audio(shutil.copytree(STORED / "project", tmp_path, dirs_exist_ok=True))
    return tmp_path


def test_a_stored_project_keeps_its_folds_and_corrections(project):
    folds = (project / "results/t/folds.tsv").read_text()
    assert "new/" in folds
    folds = "".join(line for line in folds.splitlines(keepends=True) if "new/" not in line)  # it only trains
    with chdir(project):
        (corrected,) = (each for each in Project(load_config([])).catalogue("t").recordings if each.round)
    assert (corrected.name, [event.label for event in corrected.events]) == ("new/x.wav", ["hum"])
    assert make(project, "t", "folds.tsv").read_text() == folds
    shutil.rmtree(project / "results")
    assert make(project, "t", "folds.tsv").read_text() != folds


def test_a_stored_predict_folder_keeps_its_rows_and_corrections(project):
    found, suffix = project / "found", ".Table.1.selections.txt"
    (found / f"x{suffix}").write_text(corrected := (found / f"x{suffix}").read_text().replace("hum", "drone"))
    rows, guesses = read_rows(found / "detections.tsv"), (found / f"y{suffix}").read_text()
    write_audio(project / "other/z.wav")
    predict_files(STORED / "mlp", [project / "other"], found, form="raven")
    assert read_rows(found / "detections.tsv") == [row | {"site": "", "start": ""} for row in rows]
    predict_files(STORED / "mlp", [project / "new"], found, form="raven")
    assert [row["file"] for row in read_rows(found / "summary.tsv")] == ["x.wav", "y.wav", "other/z.wav"]
    assert (found / f"x{suffix}").read_text() == corrected
    assert (found / f"y{suffix}").read_text() != guesses


def test_a_bundle_and_a_predict_folder_of_format_2(tmp_path):
    """The recordings have moved since."""
    stored_project_audio(shutil.copytree(STORED.with_name("format-2"), tmp_path, dirs_exist_ok=True))
    found, rows = tmp_path / "found", read_rows(tmp_path / "found/detections.tsv")
    (found / "x.txt").write_text("1\t2\tdrone\n")
    for out in (found, tmp_path / "afresh"):
        predict_files(tmp_path / "mlp", [tmp_path / "new"], out, form="audacity")
        for now, before in zip(read_rows(out / "detections.tsv"), rows, strict=True):
            assert float(now.pop("confidence")) == pytest.approx(float(before["confidence"]), abs=1e-3)
            assert (now.pop("site"), now.pop("start")) == ("new", "")
            assert now.items() < before.items()
    assert (found / "x.txt").read_text() == "1\t2\tdrone\n"


def test_a_bundle_of_tags_and_a_predict_folder_of_format_3(tmp_path):
    """Its recordings are gone, and its stored candidates still answer to another threshold."""
    shutil.copytree(STORED.with_name("format-3"), tmp_path, dirs_exist_ok=True)
    before = read_rows(tmp_path / "found/detections.tsv")
    audio = write_audio(tmp_path / "again/x.wav", 7, [(1, 1.6, "beep"), (4, 4.6, "hum")], seed=99)
    found = soundfold.load(tmp_path / "gmm").predict(audio)
    assert [each[:3] for each in found] == [(0, 3, "beep"), (3, 7, "hum")]
    assert [each.confidence for each in found] == pytest.approx([float(row["confidence"]) for row in before], abs=1e-3)
    other = write_audio(tmp_path / "other/y.wav")
    for threshold, rows in ((1, []), (None, before)):
        soundfold.predict(tmp_path / "gmm", other, tmp_path / "found", threshold=threshold)
        assert read_rows(tmp_path / "found/detections.tsv") == rows


def test_a_search_verdicts_a_bundle_and_a_predict_folder_of_format_4(tmp_path):
    """The recordings have moved since."""
    shutil.copytree(STORED.with_name("format-4"), tmp_path, dirs_exist_ok=True)
    example_survey(tmp_path, sites="AB", days=(12,))
    found, hits = tmp_path / "found", read_pool(tmp_path / "hits")
    assert hits.about.searched and sum(len(each.found) for each in hits.sources.values()) == 6
    assert len(answers_in([tmp_path / "hits"])) == 8
    precision, before = (found / "precision.tsv").read_text(), read_rows(found / "detections.tsv")
    soundfold.predict(tmp_path / "tiny", tmp_path / "survey", found)
    assert (found / "precision.tsv").read_text() == precision
    for now, then in zip(read_rows(found / "detections.tsv"), before, strict=True):
        assert float(now.pop("confidence")) == pytest.approx(float(then.pop("confidence")), abs=1e-3)
        assert now == then


def test_a_stored_ensemble_with_its_encoder_detects_what_it_did():
    model = soundfold.load(STORED.with_name("format-2") / "auto")
    found = model.predict(sound(4, [(0.5, 1.5, "beep"), (2.2, 3.4, "hum")], seed=99))
    assert (list(model.models), [each.label for each in found]) == (["cnn", "tiny"], ["beep", "hum"])
    numbers = [[each.onset, each.offset, each.confidence] for each in found]
    np.testing.assert_allclose(numbers, [[0.48, 1.52, 0.9246], [2.12, 3.48, 0.9232]], atol=1e-3)
