"""Finding an encoder's model file, and downloading it once if it is nowhere."""

import os
import shutil
import zipfile
from pathlib import Path

from soundfold.core.digests import sha256_of
from soundfold.core.errors import InputError
from soundfold.core.files import atomic, check_size, scratch_file
from soundfold.core.progress import log
from soundfold.features.encoders import Encoder, Published
from soundfold.io.downloads import download

FOLDER_VARIABLE = "SOUNDFOLD_ENCODERS"
LARGEST_MODEL_BYTES = 2**31 - 1  # as for ONNX and TFLite themselves
TRIES = 3  # there may be another source, or no network at all


def cache_folder() -> Path:
    """Where downloaded model files are kept."""
    from platformdirs import user_cache_path

    return user_cache_path("soundfold") / "encoders"


def located(encoder: Encoder, folder: Path | None, *, fetch: bool) -> Encoder:
    """With its file: the one that it names, or else the first in the user's folders and the cache.

    One that is nowhere is downloaded if `fetch`. If not, the encoder is known by the hash that its file will have.
    """
    published = encoder.published
    if encoder.file or not published:
        assert encoder.file
        check_size(encoder.file, LARGEST_MODEL_BYTES)
        return encoder.with_file(encoder.file)
    named = [Path(each).expanduser().absolute() for each in (folder, os.environ.get(FOLDER_VARIABLE)) if each]
    if absent := [each for each in named if not each.is_dir()]:
        raise InputError(f"{absent[0]}: no such folder of encoders. Check the key 'encoders' and {FOLDER_VARIABLE}.")
    for file in (each / published.file for each in (*named, cache_folder())):
        if file.is_file():
            return encoder.with_file(file)
    notice = f"{encoder.type}: {published.megabytes} MB to download into {file.parent}. {encoder.terms}"
    if not fetch:
        log.info(f"{notice} A real run downloads it first.")
        return encoder.model_copy(update={"sha256": published.sha256})
    log.info(notice)
    _download(encoder.type, published, file)
    return encoder.with_file(file)


def _download(name: str, published: Published, file: Path) -> None:
    failures = []
    for source in published.sources:
        try:
            with scratch_file(file.parent) as scratch:
                fetched = _from_url(source, scratch) if "://" in source else _from_hub(source, scratch)
                if sha256_of(fetched) != published.sha256:
                    raise ValueError("it sent another file, which was discarded")
                with atomic(file) as temporary:
                    shutil.copyfile(fetched, temporary)
            return
        except Exception as error:  # two HTTP clients, the archive and the disk each have errors of their own
            place = source.replace("#", ", member ") if "://" in source else f"{source} on the Hugging Face hub"
            cause = " ".join(str(error).split()).removeprefix(source.partition("#")[0] + ": ")
            failures.append(f"\n    {place}: {cause[:300] or type(error).__name__}")
    raise InputError(
        f"{name} could not be downloaded from{''.join(failures)}\n"
        f"  Run the same command again; or get the file elsewhere, save it as {published.file}, and name its folder in "
        f"{FOLDER_VARIABLE} or the key 'encoders'; or take {name} out of 'systems' and 'members'. cnn works offline."
    )


def _from_url(source: str, folder: Path) -> Path:
    url, _, member = source.partition("#")
    fetched = download(url, folder / "download", tries=TRIES)
    if not member:
        return fetched
    with zipfile.ZipFile(fetched) as archive:
        by_name = {name.rpartition("/")[2]: name for name in archive.namelist()}
        return Path(archive.extract(by_name[member], folder))


def _from_hub(source: str, folder: Path) -> Path:
    from huggingface_hub import hf_hub_download

    repository, _, name = source.rpartition("/")
    return Path(hf_hub_download(repository, name, local_dir=folder))
