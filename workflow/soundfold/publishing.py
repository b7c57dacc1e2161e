"""Copying a folder from the store to its fixed name."""

import os
import shutil
from pathlib import Path

from soundfold.files import atomic, link_or_copy, write_text


def publish_folder(source: str, target: str, record: str) -> None:
    """The record goes first and comes back last, so that it never vouches for another source's copy."""
    Path(record).unlink(missing_ok=True)
    with atomic(Path(target)) as temporary:
        shutil.copytree(source, temporary, copy_function=link_or_copy)
        os.utime(temporary)
    write_text(Path(record), source)
