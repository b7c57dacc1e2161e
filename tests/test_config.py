import re

import pytest
import yaml

from builders import CHECKOUT
from soundfold.config.base import Settings
from soundfold.core.errors import InputError
from soundfold.pipeline.experiments import load_config

SHIPPED = CHECKOUT / "config.yaml"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "my.yaml").write_text(text, encoding=encoding)
    return load_config([tmp_path / "my.yaml"], fallback=SHIPPED)


def one_task(tmp_path, text):
    return load(tmp_path, f"tasks: {{t: {{data: {{root: r}}, {text}}}}}").tasks["t"]


def test_the_shipped_tasks_have_the_papers_settings():
    tasks = load_config([SHIPPED]).tasks
    mlp, gmm = tasks["task2"].systems["mlp"], tasks["task2"].systems["gmm"]
    assert (mlp.features.hop, mlp.features.window, mlp.features.fft, mlp.features.size) == (882, 1764, 2048, 40)
    assert (mlp.decision.threshold, mlp.decision.median_seconds, mlp.per_class, mlp.tune) == (0.5, 0.54, True, None)
    assert (gmm.features.size, gmm.decision.sum_seconds, gmm.decision.threshold, gmm.tune) == (59, 0.5, 200, None)
    assert tasks["task1"].systems["gmm"].features.size == 60
    assert tasks["task3"].systems["gmm"].decision.threshold == 100
    assert len(tasks["singing"].families["thesis"]) == 12
    thesis = tasks["singer"].systems["thesis_40_100_13"]
    assert (thesis.features.fft, thesis.model.hidden, thesis.model.validation, thesis.tune) == (8192, (13,), 0, None)
    assert all("cnn" in each.systems for each in tasks.values())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_own_tasks_replace_the_demo_and_paths_are_relative_to_their_file(tmp_path, encoding):
    text = "tasks:\r\n  frogs:\r\n    preset: task3\r\n    data: {root: été, label_map: {no: 007, x: null}}\r\n"
    config = load(tmp_path, text, encoding)
    assert list(config.tasks) == ["frogs"]
    assert config.tasks["frogs"].data.root == tmp_path / "été"
    assert config.tasks["frogs"].data.label_map == {"no": "007", "x": None}


def test_one_switch_moves_the_shipped_tasks_to_tut(tmp_path):
    tasks = load(tmp_path, "dataset: tut").tasks
    assert [each.data.dataset for each in tasks.values()] == ["tut"] * 3 + ["demo"] * 3
    assert not tasks["task3"].data.merge_overlaps


def test_a_grid_sweeps_any_setting(tmp_path):
    grid = "grid: {model.components: [2, 4], decision.threshold: [-5, 0.5]}"
    text = "preset: task2, systems: [s], settings: {s: {base: gmm, " + grid + "}}"
    systems = one_task(tmp_path, text).systems
    assert list(systems) == ["s_2_-5", "s_2_0.5", "s_4_-5", "s_4_0.5"]
    assert (systems["s_4_-5"].model.components, systems["s_4_-5"].decision.threshold) == (4, -5)
    assert systems["s_4_-5"].per_class


def test_own_tasks_are_tuned_except_in_what_the_user_set(tmp_path):
    systems = one_task(
        tmp_path, "kind: events, systems: [gmm, mlp], settings: {mlp: {decision: {threshold: 0.7}}}"
    ).systems
    assert (systems["gmm"].tune.fixed, systems["mlp"].tune.fixed) == ((), ("threshold",))
    assert systems["gmm"].model.validation > 0
    assert list(one_task(tmp_path, "kind: events").systems) == ["cnn"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("preset: task22", "Did you mean 'task2'"),
        ("preset: task2, sistems: [gmm]", "Did you mean 'systems'"),
        ("preset: task2, systems: [mpl]", "Did you mean 'mlp'"),
        ("preset: singing, systems: [thesis_40_100_14]", "Did you mean 'thesis_40_100_"),
        ("preset: task2, settings: {gm: {}}", "Did you mean 'gmm'"),
        (
            "preset: task2, settings: {mlp: {model: {epoch: 3}}}",
            "settings.mlp.model: unknown key 'epoch'. Did you mean 'epochs'",
        ),
        ("preset: task2, settings: {mlp: {model: {epochs: many}}}", "settings.mlp.model.epochs: .*integer.*'many'"),
        ("preset: task2, settings: {mlp: {model: {dropout: 1.5}}}", "dropout: .*less than 1"),
        ("preset: task2, settings: {mlp: {features: {type: mfc}}}", "Did you mean 'mfcc'"),
        ("preset: task2, settings: {mlp: {features: {fft_size: 512}}}", "must cover the window"),
        ("preset: task1, settings: {mlp: {decision: {threshold: 0.3}}}", "no effect on clips"),
        ("preset: task1, settings: {cnn: {tune: {precision: 0.9}}}", "a target needs events"),
        ("preset: task2, scoring: {average: class}", "Did you mean 'classes'"),
        ("systems: [gmm]", "name a kind"),
        ("kind: events, kind: clips", "'kind' appears twice"),
        ("kind: events, settings: {'../x': {base: mlp}}", "becomes a file name"),
        ("kind: " + "[" * 30 + "]" * 30, "nest 20 deep"),
        ("kind: " + "[" * 5000 + "]" * 5000, "20 deep"),
    ],
    ids=lambda value: value[:40],
)
def test_a_wrong_key_or_value_gets_one_clear_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as caught:
        one_task(tmp_path, text)
    assert len(caught.value.problems) == 1


def test_aliases_cannot_blow_a_config_up(tmp_path):
    text = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12))
    with pytest.raises(InputError, match="100,000 values"):
        load(tmp_path, text)


def test_the_docs_name_every_setting_and_their_examples_load(tmp_path):
    page = (CHECKOUT / "docs/config.md").read_text()
    kinds = [Settings]
    for settings in kinds:
        kinds += settings.__subclasses__()
    keys = {
        key for each in kinds if each.__name__ not in ("Manifest", "Member", "Picking") for key in each.model_fields
    }
    keys -= {"families", "fixed", "unlisted"}
    assert {key for key in keys if not re.search(rf"`(\w+\.)*{key}`", page)} == set()
    pages = [CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md")]
    examples = [block for path in pages for block in re.findall(r"```yaml\n(.*?)```", path.read_text(), re.DOTALL)]
    configs = [block for block in examples if "tasks" in yaml.safe_load(block)]
    assert len(configs) > 3
    for block in configs:
        assert load(tmp_path, block).tasks
