"""A bundle's model.json, with the checksums that show whether the bundle is as it was made."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import Field

from soundfold.config.base import NamedKind, Positive, Settings, explained
from soundfold.config.decision import Decision
from soundfold.core.digests import sha256_of
from soundfold.core.errors import InputError
from soundfold.models.systems import Ensemble, System

FORMAT = 4
MANIFEST = "model.json"


class Member(Settings):
    weight: Positive
    system: System


class Manifest(Settings):
    format: int = FORMAT
    name: str
    kind: NamedKind
    classes: tuple[str, ...]
    channel: int | None = None
    bands: dict[str, tuple[float, float]] = Field(default_factory=dict)  # the usual frequency limits of classes, in Hz
    lowest_rate: int | None = None  # format 1 has none
    system: System | Ensemble
    members: dict[str, Member] = Field(default_factory=dict)  # those that an ensemble kept
    licences: tuple[str, ...] = ()  # of the pretrained models within
    decisions: dict[str, Decision]  # by class
    target_unproven: tuple[str, ...] = ()
    parts: int  # weights_0.h5 and so on, which cover the members in order, or else the classes
    trained_on: dict[str, Any] = Field(default_factory=dict)
    cross_validation: dict[str, dict[str, float | None]] = Field(default_factory=dict)
    versions: dict[str, str] = Field(default_factory=dict)


def weights_file(index: int) -> str:
    """The name of one model's weights in a bundle."""
    return f"weights_{index}.h5"


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Write model.json beside the weights, which must be there already."""
    content = manifest.model_dump(mode="json")
    checksums = {
        name: _checksum(folder, name, content) for name in (MANIFEST, *map(weights_file, range(manifest.parts)))
    }
    text = json.dumps(content | {"sha256": checksums}, indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a bundle of any format so far, once its checksums hold."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: not a model bundle, which is a folder such as results/<task>/models/<system>.")
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        version = int(content["format"])
        checksums = dict(content.pop("sha256", {}))
    except ValueError, KeyError, TypeError:
        raise damaged(folder, f"{MANIFEST} cannot be read") from None
    if version > FORMAT:
        raise InputError(
            f"{folder}: a bundle of format {version}, and this soundfold reads up to {FORMAT}. Upgrade it."
        )
    if version != 1 or checksums:
        if checksums.get(MANIFEST) != _checksum(folder, MANIFEST, content):
            raise damaged(folder, f"{MANIFEST} does not match its checksum")
        for name in map(weights_file, range(content["parts"])):
            if not (folder / name).is_file():
                raise damaged(folder, f"{name} is missing")
            if checksums.get(name) != _checksum(folder, name, content):
                raise damaged(folder, f"{name} does not match its checksum")
    with explained(str(folder / MANIFEST)):
        return Manifest.model_validate(content)


def damaged(folder: Path, cause: str) -> InputError:
    """The error for a bundle that fails its checks."""
    return InputError(
        f"{folder}: this bundle was edited or damaged: {cause}. Copy it again, or in its project use 'soundfold run', "
        "which restores it. To change a class name or a threshold, change the config there."
    )


def _checksum(folder: Path, name: str, manifest: dict[str, Any]) -> str:
    """The manifest's is of its values, so that other line ends or indents do no harm."""
    if name == MANIFEST:
        return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
    return sha256_of(folder / name)
