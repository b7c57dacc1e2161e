"""Task 3: TUT Sound Events 2017."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from soundfold.config.task import Data
from soundfold.core.recordings import TEST, Event, Recording, whole
from soundfold.data.sources.tut.lists import FOLDS, Identify, read_events, read_pairs

STEM = "TUT-sound-events-2017"


def development(folder: Path, data: Data, identify: Identify) -> Iterator[Recording]:
    """The recordings of the development set, in its official folds."""
    setup = folder / "evaluation_setup"
    for fold in FOLDS:
        events = read_events(setup / f"street_fold{fold}_evaluate.txt")
        for name, audio in identify(folder, read_pairs(setup / f"street_fold{fold}_test.txt")).items():
            yield whole(name, audio, events[name], fold=fold)


def evaluation(folder: Path, identify: Identify) -> Iterator[Recording]:
    """The recordings of the evaluation set, with their references where those are there."""
    setup = folder / "evaluation_setup"
    lists = [
        path for path in (setup / "street_evaluate.txt", setup / "evaluate.txt", folder / "meta.txt") if path.exists()
    ]
    listed = read_events(lists[0]) if lists else None
    for name, audio in identify(folder, read_pairs(setup / "street_test.txt")).items():
        events = _from_ann_file(folder, name) if listed is None else listed[name]
        recording = whole(name, audio, events or (), fold=TEST)
        yield recording._replace(reviewed=()) if events is None else recording


def _from_ann_file(folder: Path, name: str) -> list[Event] | None:
    path = folder / "meta" / "street" / f"{PurePosixPath(name).stem}.ann"
    return [event for events in read_events(path).values() for event in events] if path.exists() else None
