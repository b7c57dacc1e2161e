"""Writing where people work too: only what soundfold wrote, and nobody has changed, is ever replaced."""

import itertools
import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from soundfold.core.digests import file_digest
from soundfold.core.files import read_json, remove, write_text

KEPT = "kept"
# Outside `results`, which people delete freely: without it, our guesses would pass for their labels.
GUESSES = Path(".soundfold/guesses.json")


class OwnFiles:
    """The files that soundfold wrote below a folder: for each name its digest, size and mtime."""

    def __init__(self, folder: Path, written: dict[str, Any]) -> None:
        self.folder, self.written = folder, written
        self.left_alone: list[Path] = []
        self.set_aside: list[Path] = []

    def is_unchanged(self, name: str) -> bool:
        """Whether the file is there, just as it was written."""
        path = self.folder / name
        if name not in self.written or not path.is_file():
            return False
        content, *state = self.written[name]
        return _state(path) == state or file_digest(path) == content

    def adopt(self, name: str, original: Path) -> None:
        """Note that `name` was written as a copy of `original`."""
        self.written[name] = [file_digest(original), None, None]

    def put(self, name: str, new: Path, *, corrections_stay: bool) -> None:
        """Move `new` into place. A person's file there stays if `corrections_stay`, and else moves to `kept`."""
        path, content = self.folder / name, file_digest(new)
        if path.is_file() and file_digest(path) == content:
            new.unlink()
        elif not path.exists() or self.is_unchanged(name):
            path.parent.mkdir(parents=True, exist_ok=True)
            new.replace(path)
        elif corrections_stay:
            new.unlink()
            self.left_alone.append(path)
            return
        else:
            self._move_aside(name)
            new.replace(path)
        self.written[name] = [content, *_state(path)]

    def put_all(self, new: Path, earlier: Iterable[str], correctable: Collection[str] = ()) -> list[str]:
        """Move the files below `new` into place, and withdraw the `earlier` ones that they lack. Gives their names."""
        names = sorted(path.relative_to(new).as_posix() for path in new.rglob("*") if path.is_file())
        for name in names:
            self.put(name, new / name, corrections_stay=name in correctable)
        for name in set(earlier) - set(names):
            self.withdraw(name)
        return names

    def withdraw(self, name: str) -> None:
        """Delete the file, unless somebody has changed it."""
        if self.is_unchanged(name):
            remove(self.folder / name)
        self.written.pop(name, None)

    def _move_aside(self, name: str) -> None:
        first = self.folder / KEPT / name
        numbered = (first.with_stem(f"{first.stem}.{number}") for number in itertools.count(2))
        free = next(path for path in itertools.chain([first], numbered) if not path.exists())
        free.parent.mkdir(parents=True, exist_ok=True)
        self.set_aside.append((self.folder / name).replace(free))


def known_guesses(project: Path = Path()) -> dict[str, str]:
    """The label files that a project's models have written: what wrote each, by its digest."""
    return read_json(project / GUESSES, {})


def remember_guesses(project: Path, files: Iterable[Path], origin: str) -> None:
    """Note that `files` hold a model's guesses. An empty one is left out, as a person's would look the same."""
    if new := {file_digest(path): origin for path in files if path.stat().st_size}:
        write_text(project / GUESSES, json.dumps(known_guesses(project) | new))


def _state(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
