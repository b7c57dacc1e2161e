import numpy as np
import pytest
import soundfile

from builders import catalogue, make, quick, read_rows, sound, write_audio, write_config
from soundfold.core.errors import InputError
from soundfold.data.catalogue import load_catalogue
from soundfold.data.sources.mixtures.recipes import HEADROOM, render
from soundfold.pipeline.experiments import parse_task


def project(folder, **mixing):
    for index in range(4):
        write_audio(folder / f"beds/{index}.wav", 5 if index else 1, subtype="FLOAT")
        for label in ("beep", "hum"):
            (folder / "events" / label).mkdir(parents=True, exist_ok=True)
            padded = np.pad(sound(0.5, [(0, 1, label)], seed=index), 2000)
            soundfile.write(folder / f"events/{label}/{index}.wav", padded, 8000)
    mixtures = {"events": "events", "backgrounds": "beds", "files": 10, "seconds": 3, "sample_rate": 8000} | mixing
    write_config(folder, t={"preset": "task2", "data": {"mixtures": mixtures}, "systems": ["gmm"], "settings": quick()})
    return folder


def test_rendered_mixtures_follow_their_recipes(tmp_path):
    exported = make(project(tmp_path, presence=0.3), "t", "data")
    recipes = read_rows(make(tmp_path, "t", "recipes.tsv"))
    with_events = [row for row in recipes if row["label"]]
    assert (len(recipes), len(with_events)) == (40, 12)
    for row in with_events:
        start, onset, offset = (round(float(row[key]) * 8000) for key in ("background_start", "onset", "offset"))
        assert offset - onset == pytest.approx(4000, abs=160)  # without the silence around the event
        bed = HEADROOM * np.resize(soundfile.read(row["background"])[0][start:], 24000)
        event = soundfile.read(exported / row["file"])[0] - bed
        ratio = 10 * np.log10(np.mean(event[onset:offset] ** 2) / np.mean(bed[onset:offset] ** 2))
        assert ratio == pytest.approx(float(row["ebr_db"]), abs=0.01)
        assert np.abs(np.delete(event, slice(onset, offset))).max() < 1e-6
    assert sum(len(each.events) for each in catalogue(exported).recordings) == 12


def test_no_source_is_in_two_folds(tmp_path):
    recipes = read_rows(
        make(project(tmp_path, folds=4, per_class=False, presence=1, events_per_file=[2, 4]), "t", "recipes.tsv")
    )
    uses = {(row[key], row["fold"]) for row in recipes for key in ("event", "background")}
    assert len(uses) == len(dict(uses)) == 12
    assert 80 <= len(recipes) <= 160
    with pytest.raises(InputError, match="4 different backgrounds, but each of 5 folds"):
        make(project(tmp_path, folds=5), "t", "recipes.tsv")


@pytest.mark.parametrize("name", ["task1", "task2", "task3", "singing", "singer"])
def test_demo_audio_is_seeded_varied_and_unclipped(name):
    demo = load_catalogue(parse_task(name, {}))
    first, last = (render(each.audio) for each in (demo.recordings[1], demo.recordings[-1]))
    assert demo.dataset == "demo"
    np.testing.assert_array_equal(first, render(demo.recordings[1].audio))
    assert 1e-3 < np.abs(first).max() < 1
    assert abs(np.corrcoef(first, last)[0, 1]) < 0.2
