"""Reading text, and writing files that are either whole or absent."""

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from soundfold.core.errors import InputError

LARGEST_TEXT_BYTES = 256 * 2**20
TEMPORARY_SUFFIX = ".partial"
CONTENTS = ".contents"


def remove(path: Path) -> None:
    """Delete a file or a folder, if it exists. A link goes without its target."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """Yield a unique, hidden name in `folder`. Whatever is left under it is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    temporary = folder / f".{os.urandom(8).hex()}{TEMPORARY_SUFFIX}"
    try:
        yield temporary
    finally:
        remove(temporary)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a unique name to write a file or folder to; it becomes `path` on success."""
    with scratch_file(path.parent) as temporary:
        yield temporary
        if temporary.is_dir():
            names = [each.relative_to(temporary).as_posix() for each in temporary.rglob("*")]
            (temporary / CONTENTS).write_text(json.dumps(names))
            remove(path)
        temporary.replace(path)


def is_whole(path: str) -> bool:
    """Whether what `atomic` wrote is still there. A cluster's purge takes old files, and leaves their folders."""
    if os.path.isfile(path):
        return True
    contents = Path(path, CONTENTS)
    return contents.exists() and all(Path(path, name).exists() for name in json.loads(contents.read_bytes()))


def write_text(path: Path, text: str) -> None:
    """Write `text` unless the file holds it already."""
    content = text.encode()
    if not path.exists() or path.read_bytes() != content:
        with atomic(path) as temporary:
            temporary.write_bytes(content)


def read_json(path: Path, absent: Any) -> Any:
    """One of our own JSON files, or `absent` if it is not there."""
    return json.loads(path.read_bytes()) if path.exists() else absent


def check_size(path: Path, most_bytes: int = LARGEST_TEXT_BYTES) -> None:
    """Refuse a file that is missing or past the limit."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path}: larger than the limit of {most_bytes // 2**20} MB. Is it the right file?")


def read_text(path: Path, most_bytes: int = LARGEST_TEXT_BYTES) -> str:
    """A user's text file, in whichever common encoding it was saved."""
    import chardet

    check_size(path, most_bytes)
    try:
        content = path.read_bytes()
        encodings = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
        encoding = chardet.detect(content, include_encodings=encodings, max_bytes=len(content) + 1)["encoding"]
        return content.decode(encoding or "utf-8")
    except UnicodeError:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check its permissions.") from None


def distinct_file_names(texts: Sequence[str]) -> dict[str, str]:
    """For each text a name that every system takes, and that stays apart where letter case does not count."""
    names, taken = {}, set()
    for text in sorted(texts):
        plain = re.sub(r"[^\w ()+,'-]", "_", text)[:60].strip() or "_"
        plain += "_" * bool(re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d|_store", plain, re.IGNORECASE))
        options = itertools.chain([plain], (f"{plain} ({number})" for number in itertools.count(2)))
        names[text] = next(each for each in options if each.casefold() not in taken)
        taken.add(names[text].casefold())
    return names


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """For large files that stay within the store, where nobody edits them."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
