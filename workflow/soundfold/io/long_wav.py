"""WAV files that hold more sound than their header says: it was never finalised, or cannot count past 4 GB."""

import io
import os
import re
from pathlib import Path
from typing import BinaryIO

LONGEST_HEADER = 2**16


class Samples(io.FileIO):
    """A file from its first sample on, which can be read as raw audio."""

    def __init__(self, path: str | Path, start: int) -> None:
        super().__init__(path)
        self.start = start
        self.seek(0)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return super().seek(offset + (self.start if whence == os.SEEK_SET else 0), whence) - self.start

    def tell(self) -> int:
        return super().tell() - self.start


def start_of_uncounted_samples(path: str | Path) -> int | None:
    """Where the samples begin, if this is such a file."""
    with open(path, "rb") as file:
        head, size = file.read(12), os.fstat(file.fileno()).st_size
        end = 8 + int.from_bytes(head[4:8], "little")
        if head[:4] != b"RIFF" or head[8:] != b"WAVE" or end + 8 >= size or not (start := _start_of_data(file)):
            return None
        file.seek(end + end % 2)
        behind = file.read(4096)
    chunk = re.match(rb"[\w ]{4}", behind) and 8 + int.from_bytes(behind[4:8], "little") <= size - end
    is_metadata = chunk or behind.startswith((b"ID3", b"TAG")) or not behind.strip(b"\0") or len(behind) < 4096
    return start if size > 2**32 + 8 or end <= start or not is_metadata else None


def _start_of_data(file: BinaryIO) -> int | None:
    while len(head := file.read(8)) == 8 and file.tell() < LONGEST_HEADER:
        if head[:4] == b"data":
            return file.tell()
        length = int.from_bytes(head[4:], "little")
        file.seek(length + length % 2, os.SEEK_CUR)
    return None
