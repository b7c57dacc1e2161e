import shutil

import numpy as np
import pytest

from builders import (
    CHECKOUT,
    clip_data,
    event_data,
    make,
    metric,
    quick,
    read_rows,
    soundfold,
    write_config,
    write_rows,
)
from soundfold.core.errors import InputError


def configure(folder, systems, kind="events", **settings):
    task = {"kind": kind, "data": {"root": "data"}, "systems": systems, "settings": quick(**settings)}
    write_config(folder, t=task | ({"folds": {"count": 2}} if kind == "clips" else {}))


def own(function, file="mine.py"):
    return {"model": {"type": "own", "file": file, "function": function, "batch_size": 32, "epochs": 3}}


def test_own_models_join_in_and_rerun_alone_when_edited(tmp_path):
    event_data(tmp_path / "data")
    for name in ("mine.py", "other.py"):
        shutil.copy(CHECKOUT / "examples/own_models.py", tmp_path / name)
    configure(tmp_path, ["gmm", "forest", "network"], forest=own("forest"), network=own("network", "other.py"))
    table = make(tmp_path, "t", "metrics.tsv")
    assert [metric(table, system, "event_f1") for system in ("forest", "network")] == [1, 1]
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text().replace("(30,", "(5,"))
    make(tmp_path, "t", "metrics.tsv", ran=(ran := []))
    assert [title for title in ran if "forest" not in title] == ["evaluate"] != ran


def test_an_own_network_trains_on_tensorflow_where_keras_is_set_to_another_backend(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    event_data(tmp_path / "data")
    configure(tmp_path, ["network"], network=own("network", str(CHECKOUT / "examples/own_models.py")))
    soundfold(tmp_path, "run", "results/t/metrics.tsv")
    assert metric(tmp_path / "results/t/metrics.tsv", "network", "event_f1") == 1


def test_an_own_model_is_known_by_the_code_of_the_modules_that_it_imports(tmp_path):
    event_data(tmp_path / "data")
    (package := tmp_path / "models/my_parts").mkdir(parents=True)
    (package / "__init__.py").write_text("from .depth import DEPTH\n")
    (package / "depth.py").write_text("DEPTH = 2\n")
    (tmp_path / "models/mine.py").write_text(
        "def build(shape, outputs, seed):\n    from my_parts import DEPTH\n"
        "    from sklearn.tree import DecisionTreeClassifier\n    return DecisionTreeClassifier(max_depth=DEPTH)\n"
    )
    configure(tmp_path, ["mine"], mine=own("build", "models/mine.py"))
    make(tmp_path, "t", "metrics.tsv")
    for text, retrained in (('"""Why."""\nDEPTH = 2  # enough\n', False), ("DEPTH = 3\n", True)):
        (package / "depth.py").write_text(text)
        make(tmp_path, "t", "metrics.tsv", ran=(ran := []))
        assert ("train mine, fold test" in ran) == retrained


def test_an_estimator_classifies_clips(tmp_path):
    clip_data(tmp_path / "data")
    configure(tmp_path, ["forest"], "clips", forest=own("forest", str(CHECKOUT / "examples/own_models.py")))
    assert metric(make(tmp_path, "t", "metrics.tsv"), "forest", "accuracy") == 1
    manifest = (make(tmp_path, "t", "folds/1/forest/model") / "model.json").read_text()
    assert '"file": "own_models.py"' in manifest


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("type('Homemade', (DummyClassifier,), {})()", "Homemade cannot be stored as ONNX"),
        ("42", "returned a int"),
        (
            "keras.Sequential([keras.Input(shape), keras.layers.Flatten(), keras.layers.Dense(outputs, 'sigmoid')])",
            "must give logits",
        ),
    ],
)
def test_an_unfit_model_is_refused_by_name(tmp_path, returned, message):
    event_data(tmp_path / "data")
    imports = "import keras\nfrom sklearn.dummy import DummyClassifier\n"
    (tmp_path / "mine.py").write_text(f"{imports}def build(shape, outputs, seed):\n    return {returned}\n")
    configure(tmp_path, ["mine"], mine=own("build"))
    with pytest.raises(InputError, match=f"mine.py: .*{message}"):
        make(tmp_path, "t", "metrics.tsv")


def test_score_tables_are_scored_on_the_same_folds(tmp_path):
    event_data(tmp_path / "data")
    for row in read_rows(tmp_path / "data/events.tsv"):
        rows = [("onset", "offset", "hum", "beep")]
        for onset in np.arange(0, 3, 0.25):
            active = float(row["onset"]) <= onset < float(row["offset"])
            rows.append(
                (onset, onset + 0.25, *(0.9 if active and row["label"] == label else 0.1 for label in rows[0][2:]))
            )
        write_rows(tmp_path / "tables" / row["file"].replace(".wav", ".tsv"), rows)
    configure(tmp_path, ["theirs"], theirs={"model": {"type": "scores", "folder": "tables"}})
    table = make(tmp_path, "t", "metrics.tsv")
    assert [metric(table, "theirs", name) for name in ("event_f1", "psds1", "average_precision")] == [1, 1, 1]
    (tmp_path / "tables/04.tsv").unlink()
    with pytest.raises(InputError, match=r"no score table 04\.tsv"):
        make(tmp_path, "t", "metrics.tsv")
