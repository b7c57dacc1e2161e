"""Fetching and unpacking a TUT set, part by part, so that finished parts are kept."""

import os
import shutil
import stat
import zipfile
from functools import cache
from pathlib import Path, PurePosixPath

from soundfold.config.layers import Layer, read_layer
from soundfold.core.errors import InputError, NotDownloaded
from soundfold.core.files import remove, write_text
from soundfold.core.progress import log
from soundfold.io.downloads import download

LICENCE = "Its licence allows non-commercial use only; the set's EULA.pdf and README have the terms."


@cache
def registry() -> Layer:
    """The archives of each set, with their checksums."""
    return read_layer(Path(__file__).with_name("sets.yaml"))


def obtain(stem: str, downloads: Path, *, fetch: bool) -> Path:
    """The set's folder under `downloads`. A part counts only once its marker is written, after unpacking."""
    entry, folder = registry()["sets"][stem], downloads / stem
    missing = {part: facts for part, facts in entry["parts"].items() if not _marker(folder, part).exists()}
    if not missing:
        return folder
    size = sum(int(facts["bytes"]) for facts in missing.values())
    announcement = f"{stem}: {size / 1e9:.1f} GB to download into {downloads}. {LICENCE}"
    if not fetch:
        raise NotDownloaded(f"{announcement} A real run downloads it first; only then can its jobs be listed.")
    log.info(announcement)
    scratch = downloads / f".{stem}"
    for part, facts in missing.items():
        archive = f"{stem}.{part}.zip"
        url = registry()["url"].format(record=entry["record"], archive=archive)
        _unpack(_download(url, facts["md5"], scratch / archive), stem, downloads, scratch / "unpacking")
        write_text(_marker(folder, part), facts["md5"])
        remove(scratch / archive)
    remove(scratch)
    return folder


def _marker(folder: Path, part: str) -> Path:
    return folder / ".finished" / part


def _download(url: str, md5: str, path: Path) -> Path:
    log.info(f"downloading {url}")
    try:
        return download(url, path, md5=md5)
    except InputError as error:
        raise InputError(f"{error} What has arrived is kept: run the same command again.") from None


def _unpack(archive: Path, stem: str, downloads: Path, staging: Path) -> None:
    remove(staging)
    try:
        with zipfile.ZipFile(archive) as content:
            for member in content.infolist():
                name = PurePosixPath(member.filename.replace("\\", "/"))
                if name.is_absolute() or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
                    raise InputError(f"{archive}: '{member.filename}' would escape its folder. Nothing was unpacked.")
            content.extractall(staging)
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive}: not a zip archive ({error}).") from None
    if not (staging / stem).is_dir():
        raise InputError(f"{archive}: holds no folder {stem}. Unpack the set yourself, and name it in tut_root.")
    shutil.copytree(staging / stem, downloads / stem, copy_function=os.replace, dirs_exist_ok=True)
