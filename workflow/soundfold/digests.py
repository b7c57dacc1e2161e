"""Short names for content: of values, of files and of the library's own source."""

import re
from array import array
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import xxhash

PACKAGE = Path(__file__).parent
# These shape no product: settings enter a digest by value, and the others only talk or move bytes.
WITHOUT_EFFECT = ("config", "digests", "errors", "files", "garbage", "layout", "machine", "progress")
IMPORT = re.compile(rb"^ *from soundfold\.([\w.]+) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)


def digest(*parts: object) -> str:
    """`parts` are plain values, or tuples, lists, dicts and settings made of them."""
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())[:24]


def row_digests(rows: Iterable[object]) -> Sequence[int]:
    """A number for each row, so that many selections of them can be digested cheaply."""
    return array("Q", (xxhash.xxh3_64_intdigest(ascii(row).encode()) for row in rows))


def file_digest(path: str | Path) -> str:
    state = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(2**18):
            state.update(chunk)
    return state.hexdigest()[:24]


@cache
def source_digest(*modules: str) -> str:
    """A digest of the bytes of `modules`, such as "stages.train", and of all that they import."""
    sources: dict[str, bytes] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        path = PACKAGE / f"{module.replace('.', '/')}.py"
        if module in sources or module.split(".")[0] in WITHOUT_EFFECT or not path.exists():
            continue
        sources[module] = path.read_bytes()
        for parent, bracketed, plain in IMPORT.findall(sources[module]):
            names = re.findall(r"\w+", (bracketed + plain).decode())
            waiting += [parent.decode(), *(f"{parent.decode()}.{name}" for name in names)]
    return digest(sorted(sources.items()))


def audio_digest(content: str, channel: int | None) -> str:
    return digest(content, channel) if channel else content
