"""Task 1: TUT Acoustic Scenes 2017."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from soundfold.config.task import Data
from soundfold.core.recordings import TEST, Event, Recording, whole
from soundfold.core.spans import without
from soundfold.data.sources.tut.lists import FOLDS, Identify, read_events, read_pairs

STEM = "TUT-acoustic-scenes-2017"


def development(folder: Path, data: Data, identify: Identify) -> Iterator[Recording]:
    """The recordings of the development set, in its official folds."""
    rows = [
        (name, label, fold)
        for fold in FOLDS
        for name, label in read_pairs(folder / "evaluation_setup" / f"fold{fold}_evaluate.txt").items()
    ]
    errors = read_events(folder / "error.txt") if data.mask_errors else {}
    audio = identify(folder, (row[0] for row in rows))
    for name, label, fold in rows:
        if name in audio:
            recording = whole(
                name, audio[name], [Event(0.0, audio[name].seconds, label)], group=_source(name), fold=fold
            )
            # A clip that is one long error is still a test item, so it stays whole.
            clean = without(recording.reviewed, (error[:2] for error in errors.get(name, ())))
            yield recording._replace(reviewed=clean or recording.reviewed)


def evaluation(folder: Path, identify: Identify) -> Iterator[Recording]:
    """The recordings of the evaluation set, with their references where those are there."""
    setup = folder / "evaluation_setup"
    labels = read_pairs(setup / "evaluate.txt") if (setup / "evaluate.txt").exists() else {}
    originals = {new: old for old, new in read_pairs(setup / "map.txt").items()} if (setup / "map.txt").exists() else {}
    for name, audio in identify(folder, read_pairs(setup / "test.txt")).items():
        events = [Event(0.0, audio.seconds, labels[name])] if labels.get(name) else []
        recording = whole(name, audio, events, group=_source(originals.get(name, name)), fold=TEST)
        yield recording if events else recording._replace(reviewed=())


def _source(name: str) -> str:
    """The recording that a clip was cut from."""
    return PurePosixPath(name).stem.partition("_")[0]
