import numpy as np
import pytest

import soundfold
from builders import event_data, make, quick, read_rows, write_audio, write_config, write_rows
from soundfold.config.decision import Decision, Tuning
from soundfold.config.task import Scoring
from soundfold.core.clock import Clock
from soundfold.core.kinds import EVENTS, SEGMENTS
from soundfold.core.recordings import Audio, Event, whole
from soundfold.inference.decisions import decide
from soundfold.inference.tuning import Scored, tune_events, tune_segments
from soundfold.models.scores import ScoreLayout

SCALE = ScoreLayout(("a",), EVENTS, False, Clock(50, 1))


def scored(true_heights, false_heights, label="a"):
    """An hour in which events and false alarms, each 1 s long, have the given scores."""
    scores, events = np.full((180_000, 1), 0.01, np.float32), []
    for index, height in enumerate([*true_heights, *false_heights]):
        scores[500 * index + 100 :][:50] = height
        events += [Event(10 * index + 2, 10 * index + 3, label)] * (index < len(true_heights))
    return Scored(whole("x", Audio("x", "ab", 3600, 50), events), SCALE._replace(classes=(label,)), scores)


def tuned(*validation, rule=None, **tuning):
    scale = SCALE._replace(classes=tuple(each.layout.classes[0] for each in validation))
    recordings = [each.recording for each in validation]
    return tune_events(recordings, validation, scale, rule or Decision(), Tuning(**tuning), Scoring())


def outcome(rule, data):
    onsets = [round(each.onset) for each in decide([data.scores], SCALE, [rule])]
    hits = sum(event.onset in onsets for event in data.recording.events)
    return hits, len(onsets) - hits


def found(validation, **how):
    return outcome(tuned(validation, **how)[0]["a"], validation)


def test_the_threshold_moves_to_where_events_and_false_alarms_part():
    assert found(scored([0.95] * 20, [0.65] * 20)) == (20, 0)
    assert found(scored([0.3] * 20, [0.05] * 20)) == (20, 0)


def test_one_lucky_event_moves_nothing():
    assert found(scored([0.92] * 9 + [0.12], [])) == (9, 0)


def test_a_class_with_few_events_follows_the_others_and_one_with_many_goes_its_own_way():
    others = [scored([0.95] * 20, [0.75] * 20, label) for label in "bcde"]
    rules, _ = tuned(scored([0.95, 0.35], []), *others)
    assert outcome(rules["a"], scored([0.95] * 20, [0.75] * 20)) == (20, 0)
    faint = scored([0.35] * 40, [0.05] * 40)
    assert outcome(tuned(faint, *others)[0]["a"], faint) == (40, 0)


def test_what_the_user_fixed_stays():
    validation = scored([0.95] * 20, [0.65] * 20)
    assert found(validation, rule=Decision(threshold=0.5), fixed=("threshold",)) == (20, 20)
    assert tuned(validation, rule=Decision(peak=0.123), fixed=("peak",))[0]["a"].peak == 0.123


@pytest.mark.parametrize(
    ("target", "expected"),
    [({"precision": 0.9}, (60, 1)), ({"precision": 0.5}, (120, 66)), ({"false_alarms_per_hour": 35}, (110, 21))],
)
def test_a_target_gets_the_best_recall_at_which_it_is_shown_to_hold(target, expected):
    validation = scored([0.82] * 60 + [0.55] * 50 + [0.25] * 10, [0.92] + [0.65] * 20 + [0.35] * 45)
    rules, unproven = tuned(validation, **target)
    assert (outcome(rules["a"], validation), unproven) == (expected, [])


@pytest.mark.parametrize("target", [{"precision": 0.95}, {"false_alarms_per_hour": 0.5}], ids=str)
@pytest.mark.parametrize("seed", range(8))
def test_a_target_that_cannot_be_shown_only_takes_detections_away(seed, target):
    """Even where a few validation events, all found, would seem to allow any threshold."""
    rng = np.random.default_rng(seed)
    validation = scored(rng.beta(3, 2, seed), rng.beta(2, 3, seed // 2))
    new = scored(rng.beta(3, 2, 150), rng.beta(2, 3, 200))
    (strict, unproven), ordinary = tuned(validation, **target), tuned(validation)[0]
    kept, all_found = (set(decide([new.scores], SCALE, [rules["a"]])) for rules in (strict, ordinary))
    assert kept <= all_found
    assert unproven == ["a"]


def test_noisy_segments_get_smoothed():
    truth = np.arange(3000) // 250 % 2
    sung = np.clip(0.4 + 0.2 * truth + np.random.default_rng(0).normal(0, 0.25, 3000), 0, 1).astype(np.float32)
    recording = whole("x", Audio("x", "ab", 60, 50), [Event(start, start + 5, "sung") for start in range(5, 60, 10)])
    scale, scores = SCALE._replace(classes=("rest", "sung"), kind=SEGMENTS), np.stack([1 - sung, sung], axis=1)
    rule = tune_segments([recording], [Scored(recording, scale, scores)], Decision(), Tuning())
    assert len(decide([scores], scale, [rule] * 2)) < 20 < len(decide([scores], scale, [Decision()] * 2))


def test_the_report_and_the_bundle_say_that_a_target_was_missed(tmp_path):
    data = event_data(tmp_path / "data", folds=("1", "2"))
    for name in ("00.wav", "02.wav"):  # a second beep that nobody labelled
        onset = 0.5 + int(name[:2]) / 4
        write_audio(data / name, 6, [(onset, onset + 1, "beep"), (4, 5, "beep")])
    settings = quick(gmm={"tune": {"precision": 0.95}})
    write_config(tmp_path, t={"kind": "events", "data": {"root": "data"}, "systems": ["gmm"], "settings": settings})
    assert "gmm missed the target of a precision of 0.95 on held-out data for beep" in (
        make(tmp_path, "t", "report.html").read_text()
    )
    assert soundfold.load(make(tmp_path, "t", "models/gmm")).manifest.target_unproven == ("beep", "hum")


@pytest.mark.parametrize("big", range(3))
def test_the_final_model_learns_from_every_site(tmp_path, big):
    for site in range(3):
        for index in range(9 if site == big else 1):
            tone = "beep" if site == big else "hum"
            path = write_audio(tmp_path / f"data/pond{site}/{index}.wav", 4, [(1, 2, tone)])
            write_rows(path.with_suffix(".txt"), [(1, 2, "frog")])
    write_config(tmp_path, t={"kind": "events", "data": {"root": "data"}, "systems": ["gmm"], "settings": quick()})
    assert {row["group"] for row in read_rows(make(tmp_path, "t", "folds.tsv"))} == {"pond0", "pond1", "pond2"}
    model = soundfold.load(make(tmp_path, "t", "models/gmm"))
    for path in (tmp_path / "data").rglob("*.wav"):
        assert [each[:2] for each in model.predict(path)] == [pytest.approx((1, 2), abs=0.3)]
    (part,) = model.manifest.trained_on["parts"]
    assert part == {"files": 11, "groups": 3, "hours": pytest.approx(44 / 3600, abs=1e-6), "validation_hours": 0}


def test_a_final_network_trains_as_long_as_early_stopping_let_the_folds(tmp_path):
    event_data(tmp_path / "data", folds=("1", "2", "3"), count=24)
    settings = quick(mlp={"model": {"epochs": 50, "stop_after_epoch": 2, "patience": 1}})
    write_config(tmp_path, t={"preset": "task3", "data": {"root": "data"}, "systems": ["mlp"], "settings": settings})
    names = ["models/mlp", *(f"folds/{fold}/mlp/model" for fold in "123")]
    final, *folds = (soundfold.load(make(tmp_path, "t", name)).manifest.trained_on["parts"][0] for name in names)
    assert final["epochs"] == sorted(fold["epochs"] for fold in folds)[1] < 50
    assert final["validation_hours"] == 0 < min(fold["validation_hours"] for fold in folds)
