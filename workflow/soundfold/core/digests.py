"""Short names for content: of values and of files."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import xxhash


def digest(*parts: object) -> str:
    """`parts` are plain values, or tuples, lists, dicts and settings made of them."""
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())[:24]


def plain(value: object) -> object:
    """A default of 20 and a setting of 20 are one value, though only one of them becomes a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def row_digests(rows: Iterable[object]) -> list[int]:
    """A number for each row, so that many selections of them can be digested cheaply."""
    return [xxhash.xxh3_64_intdigest(ascii(row).encode()) for row in rows]


def bytes_digest(content: bytes) -> str:
    """A digest of `content` as it is."""
    return xxhash.xxh3_128_hexdigest(content)[:24]


def file_digest(path: str | Path) -> str:
    """Of a file's bytes."""
    state = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(2**18):
            state.update(chunk)
    return state.hexdigest()[:24]


def state_digest(use: object, path: str) -> str:
    """Of a file's path, size and times rather than its bytes, as hashing hundreds of hours would read them twice."""
    try:
        status = os.stat(path)
    except OSError:
        return digest(use, path)
    return digest(use, path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def sha256_of(path: str | Path) -> str:
    """Of a file's bytes, for where other people must be able to check it."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def audio_digest(content: str, channel: int | None) -> str:
    """Of one channel of a file, or without `channel` of their mean."""
    return digest(content, channel) if channel else content
