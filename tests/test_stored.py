"""What people stored with a released version must open in every later one. Nothing in `stored` is ever regenerated."""

import json

import numpy as np
import pytest

import soundfold
from builders import CHECKOUT, sound
from soundfold.config.loading import load_config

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
        assert (system.model, system.decision) == (stored.model, stored.decision)
