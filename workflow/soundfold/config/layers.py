"""Reading a YAML file of settings, and laying one set of settings over another."""

import re
from pathlib import Path
from typing import Any

import yaml

from soundfold.core.errors import InputError
from soundfold.core.files import read_text

Layer = dict[str, Any]
LARGEST_CONFIG_BYTES = 2**20
DEEPEST_NESTING = 20
MOST_VALUES = 100_000
NOTHING = re.compile(r"(~|null|Null|NULL|)$")


def read_layer(path: Path) -> Layer:
    """Values stay text until a setting gives them a type, so a label such as `no` or `007` survives."""
    text = read_text(path, LARGEST_CONFIG_BYTES)
    try:
        root = yaml.compose(text, yaml.BaseLoader)
        layer = _plain(root, 0, [MOST_VALUES]) if root else {}
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "" if isinstance(error, Refusal) else ". Indent with spaces, and put text with : or # in single quotes"
        raise InputError(f"{path}{line}: {error.problem}{hint}.") from None
    except yaml.YAMLError, RecursionError:
        raise InputError(f"{path}: not YAML, or nested more than {DEEPEST_NESTING} deep.") from None
    if not isinstance(layer, dict):
        raise InputError(f"{path}: expected keys with values, such as 'tasks:'.")
    return layer


def with_nulls(value: Any) -> Any:
    """Snakemake's --config leaves `null` as text. It means there what it means in a file."""
    if isinstance(value, dict):
        return {str(key): with_nulls(child) for key, child in value.items()}
    return None if isinstance(value, str) and NOTHING.match(value) else value


class Refusal(yaml.MarkedYAMLError):
    """Valid YAML that makes no config."""


def _plain(node: yaml.Node, depth: int, values_left: list[int]) -> Any:
    values_left[0] -= 1
    if depth > DEEPEST_NESTING or values_left[0] < 0:
        limits = f"a config may nest {DEEPEST_NESTING} deep and hold {MOST_VALUES:,} values"
        raise Refusal(problem=limits, problem_mark=node.start_mark)
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and NOTHING.match(node.value) else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(child, depth + 1, values_left) for child in node.value]
    mapping: Layer = {}
    for key, child in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in mapping:
            problem = (
                f"the key '{key.value}' appears twice" if isinstance(key, yaml.ScalarNode) else "a key must be text"
            )
            raise Refusal(problem=problem, problem_mark=key.start_mark)
        mapping[key.value] = _plain(child, depth + 1, values_left)
    inherited = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
    return inherited | mapping


def merge(*layers: Layer) -> Layer:
    """Later layers win, key by key. A section that changes its `type` starts afresh, as does a grid."""
    merged: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            below = merged.get(key)
            both = isinstance(below, dict) and isinstance(value, dict) and key != "grid"
            if both and below and value.get("type", below.get("type")) == below.get("type", value.get("type")):
                merged[key] = merge(below, value)
            else:
                merged[key] = value
    return merged


def nested(dotted_key: str, value: Any) -> Layer:
    """`a.b` and a value as {"a": {"b": value}}."""
    first, _, rest = dotted_key.strip().partition(".")
    return {first: nested(rest, value) if rest else value}


def section(layer: Layer, key: str, place: str) -> Layer:
    """The mapping under `key`. A key with nothing after it is an empty one."""
    value = layer.get(key)
    if value is not None and not isinstance(value, dict):
        raise InputError(f"{place}{key}: expected keys with values, as in {{key: value}}, not {value!r}.")
    return value or {}
