"""Results under their fixed names. Each is a copy of a product in the store, and a record says of which."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from soundfold.core.files import CONTENTS, read_json, scratch_file, write_text
from soundfold.core.layout import RESULTS, STORE
from soundfold.core.ownership import OwnFiles, remember_guesses

RECORDS = Path(STORE, "published")
RECORD, ORDER, PLAIN_RECORD = ".json", ".order", ".source"


class Published:
    """results/<task>/<name>, which is a file or a folder."""

    def __init__(self, task: str, name: str) -> None:
        self.task, self.name, self.path = task, name, Path(RESULTS, task, name)

    @property
    def record(self) -> dict[str, Any]:
        """Its `source`, the `jobs` that made that, and the `files` as they were written."""
        plain = self._note(PLAIN_RECORD)  # from 0.1.0, and only a source
        source = plain.read_text() if plain.exists() else None
        return read_json(self._note(RECORD), {"source": source, "jobs": [], "files": None})

    @property
    def jobs(self) -> list[str]:
        """Those behind it, and behind a run that was to replace it and has not ended."""
        return self.record["jobs"] * self.path.exists() + read_json(self._note(ORDER), {"jobs": []})["jobs"]

    def is_copy_of(self, source: str) -> bool:
        """Whether it came from `source`, and is whole and unedited. Label files may be corrected in place."""
        record = self.record
        if record["source"] != source or record["files"] is None:
            return False
        own = OwnFiles(Path(RESULTS, self.task), record["files"])
        return all(
            (own.folder / name).exists() if _is_label_file(name) else own.is_unchanged(name) for name in own.written
        )

    def order(self, source: str, jobs: list[str]) -> None:
        """Say what `publish` is to copy, once `jobs` have made it."""
        write_text(self._note(ORDER), json.dumps({"source": source, "jobs": jobs}))

    def cancel_order(self) -> None:
        """Withdraw what an earlier run asked to be copied here."""
        self._note(ORDER).unlink(missing_ok=True)

    def publish(self) -> list[Path]:
        """Copy what was ordered. Other files in its folder stay. Gives the edited files that were set aside."""
        order, record = read_json(self._note(ORDER), None) or self.record, self.record
        own = OwnFiles(Path(RESULTS, self.task), record["files"] or {})
        if record["source"] and record["files"] is None:
            for name, original in self._files_of(record["source"]).items():
                own.adopt(name, original)
        # Until all is in place, the record vouches for no source.
        write_text(self._note(RECORD), json.dumps({"source": None, "jobs": record["jobs"], "files": own.written}))
        files = self._files_of(order["source"])
        if not files:
            raise FileNotFoundError(f"{order['source']} is gone from the store. Run the same command again.")
        remember_guesses(Path(), (path for name, path in files.items() if _is_label_file(name)), "predict")
        for name, original in files.items():
            with scratch_file(own.folder) as copy:
                shutil.copyfile(original, copy)
                own.put(name, copy, corrections_stay=_is_label_file(name))
        for name in own.written.keys() - files.keys():
            own.withdraw(name)
        write_text(self._note(RECORD), json.dumps(order | {"files": own.written}))
        for suffix in (ORDER, PLAIN_RECORD):
            self._note(suffix).unlink(missing_ok=True)
        return own.set_aside

    def _note(self, suffix: str) -> Path:
        return RECORDS / self.task / (self.name + suffix)

    def _files_of(self, source: str) -> dict[str, Path]:
        if Path(source).is_file():
            return {self.name: Path(source)}
        files = (path for path in sorted(Path(source).rglob("*")) if path.is_file() and path.name != CONTENTS)
        return {f"{self.name}/{path.relative_to(source)}": path for path in files}


def all_published() -> Iterator[Published]:
    """Every result that a run in this folder has made or ordered."""
    notes = (path for path in RECORDS.rglob("*") if path.suffix in (RECORD, ORDER, PLAIN_RECORD) and path.is_file())
    for task, *parts in sorted({path.relative_to(RECORDS).with_suffix("").parts for path in notes}):
        yield Published(task, "/".join(parts))


def _is_label_file(name: str) -> bool:
    return name.startswith(("detections/", "alien/")) and name.endswith((".txt", ".TextGrid"))


def main(task: str, name: str) -> None:
    """The whole life of a process that copies one result."""
    try:
        for kept in Published(task, name).publish():
            print(f"note: an edited or damaged result was made again. Yours is now {kept}")
    except OSError as error:
        sys.exit(f"soundfold: {error}")
