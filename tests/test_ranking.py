import copy

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from sed_scores_eval import intersection_based
from sed_scores_eval.base_modules import statistics
from sed_scores_eval.base_modules.scores import create_score_dataframe
from sklearn.metrics import average_precision_score

from soundfold.metrics import psds as module
from soundfold.metrics.measures import precision_recall
from soundfold.metrics.psds import SCENARIOS, Sweep, Track, psds

CLASSES = ["a", "b", "c"]


@pytest.mark.parametrize("seed", range(8))
def test_psds_equals_sed_scores_eval(seed, monkeypatch):
    monkeypatch.setattr(module, "FRAMES_AT_ONCE", 700)
    # The oracle needs an array that it may write to, which pandas 3 no longer hands out.
    curves = statistics.onset_offset_curves
    monkeypatch.setattr(statistics, "onset_offset_curves", lambda *arrays: curves(*map(copy.copy, arrays)))
    rng, files = np.random.default_rng(seed), {}
    for file in range(12):
        edges = np.arange(rng.integers(200, 400)) * 0.25
        scores, events = rng.normal(0, 1, (len(edges) - 1, 3)), []
        for label in range(3 if file else 0):  # the first file has no events
            for onset, offset in np.sort(rng.uniform(0, edges[-1], 6)).reshape(-1, 2).round(3):
                events.append((onset, offset, label))
                scores[int(onset * 4) : int(offset * 4), label] += rng.uniform(0.5, 3)
        scores = 1 / (1 + np.exp(-uniform_filter1d(scores, 9, axis=0)))
        files[f"file{file}"] = (scores.round(2) if seed % 2 else scores, edges, events)

    sweeps = [Sweep([Track(scores[:, label], *rest) for scores, *rest in files.values()], label) for label in range(3)]
    for scenario in SCENARIOS.values():
        expected = intersection_based.psds(
            {name: create_score_dataframe(scores, edges, CLASSES) for name, (scores, edges, _) in files.items()},
            {name: [(onset, offset, CLASSES[label]) for onset, offset, label in own[2]] for name, own in files.items()},
            {name: own[1][-1] for name, own in files.items()},
            dtc_threshold=scenario.detection_share,
            gtc_threshold=scenario.event_share,
            cttc_threshold=scenario.cross_share or None,
            alpha_ct=scenario.cross_cost,
            alpha_st=scenario.spread_cost,
            max_efpr=100,
        )[0]
        assert 0.05 < expected < 0.9999
        assert psds([sweep.curve(scenario) for sweep in sweeps], scenario) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_equals_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(500) < 0.2
    values = (truth + rng.normal(0, 1, 500)).round(1)
    recall, precision = precision_recall(truth, values)
    assert precision @ np.diff(recall, prepend=0) == pytest.approx(average_precision_score(truth, values))
