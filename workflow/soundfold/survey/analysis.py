"""One new recording's outcome, kept in a small file so that an interrupted run loses nothing."""

import itertools
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from soundfold.core.digests import state_digest
from soundfold.core.errors import InputError
from soundfold.core.files import write_text
from soundfold.features.kept import KeptEmbeddings
from soundfold.features.store import folder_name
from soundfold.inference.bundle import Bundle
from soundfold.io.listing import as_text, audio_among, list_files, writable
from soundfold.io.recorders import read_stamp
from soundfold.survey.outcome import Outcome


def find_audio(sources: Sequence[Path]) -> dict[str, str]:
    """Paths by their name within the folder that all sources share."""
    paths, homes = list[str](), []
    for source in map(Path, map(os.path.abspath, sources)):
        if source.is_dir():
            paths += audio_among(list_files(source)).values()
        elif source.exists():
            paths.append(str(source))
        else:
            raise InputError(f"{source}: no such file or folder.")
        homes.append(source if source.is_dir() else source.parent)
    if not paths:
        raise InputError(f"{', '.join(map(str, sources))}: no audio files here.")
    home = os.path.commonpath(homes)
    return {as_text(Path(path).relative_to(home).as_posix()): path for path in paths}


def home_of(name: str, path: str) -> Path:
    """The folder that a recording's name is relative to."""
    return Path(path).parents[name.count("/")]


def failure_mark(outcome: str | Path) -> Path:
    """Exists if the outcome is a problem, so that planning need not read every outcome."""
    return Path(f"{outcome}.failed")


def next_attempt(outcome: str) -> str:
    """A file that could not be read gets a new outcome each time: the cause may have been the disk or the network."""
    attempts = itertools.chain([outcome], (f"{outcome}.{number}" for number in itertools.count(2)))
    return next(path for path in attempts if not os.path.exists(failure_mark(path)))


def outcome_name(model: str, path: str) -> str:
    """It changes with the model, and with the file's state."""
    return f"{state_digest(model, path)}.json"


load_once = cache(Bundle)


def analyse_file(path: str, product: Path, *, bundle: Path, stores: Sequence[str] = ()) -> None:
    """Write one file's outcome. A problem with it is an outcome too, so that the others go on.

    The embeddings of a slow encoder are kept in the first of `stores`, or taken from any of them.
    """
    model = load_once(bundle)
    try:
        heard = model.analyse(path, kept=_kept(bundle, tuple(stores)))
        outcome = Outcome(heard.seconds, heard.detections, heard.damage, heard.weaker, heard.distance, read_stamp(path))
    except InputError as error:
        outcome = Outcome(0.0, [], str(error))
        write_text(failure_mark(product), "")
    outcome._replace(problem=writable(outcome.problem)).write(product)
    if outcome.seconds:
        failure_mark(product).unlink(missing_ok=True)


@cache
def _kept(bundle: Path, stores: tuple[str, ...]) -> dict[str, KeptEmbeddings]:
    kept = {}
    for name, model in load_once(bundle).models.items():
        if stores and model.features.is_worth_keeping:
            kept[name] = KeptEmbeddings(f"{stores[0]}/{folder_name(model.features)}", model.features, stores[1:])
            kept[name].filters = model.filters
    return kept
