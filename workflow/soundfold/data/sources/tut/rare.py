"""Task 2: TUT Rare Sound Events 2017. The development mixtures are drawn and rendered from their sources."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import yaml

from soundfold.config.task import Data
from soundfold.core.errors import InputError
from soundfold.core.files import read_text
from soundfold.core.recordings import TEST, TRAIN, Recording, whole
from soundfold.data.sources.mixtures.recipes import Placement, mixture
from soundfold.data.sources.tut.download import registry
from soundfold.data.sources.tut.lists import Identify, read_events
from soundfold.io.sheets import Sheet

STEM = "TUT-rare-sound-events-2017"
CLASSES = ("babycry", "glassbreak", "gunshot")
SUBSETS = {
    "devtrain": "20b255387a2d0cddc0a3dff5014875e7",
    "devtest": "20b255387a2d0cddc0a3dff5014875e7",
    "evaltest": "bbb81504db15a03680a0044474633b67",
}
SEED, RATE, RATIOS_DB = 42, 44100, (-6.0, 0.0, 6.0)


class Draw(NamedTuple):
    background: int
    event: int | None
    position: float  # of the onset, from 0 to 1, within the room that the event has
    ebr_db: float


def development(folder: Path, data: Data, identify: Identify) -> Iterator[Recording]:
    """The recordings of the development set, in its official folds."""
    for subset, fold in (("devtrain", TRAIN), ("devtest", TEST)):
        ready_made = (folder / _mixture_folder(subset) / "audio").is_dir()
        yield from (_published if ready_made else _synthesised)(folder, subset, fold, identify)


def evaluation(folder: Path, identify: Identify) -> Iterator[Recording]:
    """The recordings of the evaluation set, with their references where those are there."""
    return _published(folder, "evaltest", TEST, identify)


def draw(rng: np.random.RandomState, *, events: int, backgrounds: int, count: int) -> list[Draw]:
    """One class's mixtures, with the random numbers taken in TUT's order."""
    half = count // 2
    chosen, beds = rng.choice(events, half).tolist(), rng.choice(backgrounds, count).tolist()
    present = rng.permutation(np.arange(count) < half)
    # As in the published set, every use of one event gets the position that was drawn for it last.
    positions = dict(zip(chosen, rng.random_sample(half).tolist(), strict=True))
    uses = iter(zip(chosen, rng.choice(RATIOS_DB, half).tolist(), strict=True))
    draws = []
    for bed, has_event in zip(beds, present, strict=True):
        event, ebr_db = next(uses) if has_event else (None, 0.0)
        draws.append(Draw(bed, event, positions.get(event, 0.0), ebr_db))
    return draws


def _mixture_folder(subset: str) -> str:
    return f"data/mixture_data/{subset}/{SUBSETS[subset]}"


def _published(folder: Path, subset: str, fold: str, identify: Identify) -> Iterator[Recording]:
    home = _mixture_folder(subset)
    for label in CLASSES:
        listed = folder / home / "meta" / f"event_list_{subset}_{label}.csv"
        events = read_events(listed) if listed.exists() else None
        names = events or sorted(
            path.name for path in (folder / home / "audio").glob(f"mixture_{subset}_{label}_*.wav")
        )
        if not names:
            raise InputError(f"{folder / home}: has no {label} mixtures. Is the set unpacked whole?")
        for name, audio in identify(folder / home / "audio", names).items():
            recording = whole(f"{home}/audio/{name}", audio, events[name] if events else (), fold=fold)
            yield recording._replace(classes=(label,), reviewed=recording.reviewed if events else ())


def _synthesised(folder: Path, subset: str, fold: str, identify: Identify) -> Iterator[Recording]:
    sources = folder / "data" / "source_data"
    bed_names = [PurePosixPath(row["filepath"]).name for row in _yaml(sources / "cv_setup" / f"bgs_{subset}.yaml")]
    beds = identify(sources / "bgs" / "audio", bed_names)
    isolated = _yaml(sources / "cv_setup" / f"events_{subset}.yaml")
    rng, count = np.random.RandomState(SEED), int(registry()["mixtures_per_class"])
    for label in CLASSES:
        segments = [
            (PurePosixPath(row["audio_filename"]).name, float(row["segment"][0]), float(row["segment"][1]))
            for row in isolated[label]
        ]
        audio = identify(sources / "events" / label, (segment[0] for segment in segments))
        if beds.keys() != set(bed_names) or audio.keys() != {segment[0] for segment in segments}:
            continue  # each unreadable file is a problem already
        spoilt = _backgrounds_with(label, sources / "bgs" / "bg_screening.csv")
        for index, drawn in enumerate(draw(rng, events=len(segments), backgrounds=len(bed_names), count=count)):
            bed, placements = beds[bed_names[drawn.background]], []
            if bed_names[drawn.background] in spoilt:
                continue
            if drawn.event is not None:
                name, start, stop = segments[drawn.event]
                onset = drawn.position * (round(bed.seconds, 2) - (stop - start))
                placements.append(
                    Placement(audio[name], int(start * RATE), int(stop * RATE), int(onset * RATE), drawn.ebr_db, label)
                )
            mixed = mixture(bed, 0, placements, samples=round(bed.seconds * RATE), rate=RATE)
            events = [placement.event(RATE) for placement in placements]
            yield whole(f"mixture_{subset}_{label}_{index:03}.wav", mixed, events, fold=fold)._replace(classes=(label,))


def _backgrounds_with(label: str, screening: Path) -> set[str]:
    """Those in which the sound occurs by itself. TUT's patch of June 2017 removes their mixtures."""
    _, *rows = (cells for _, cells in Sheet(screening).cells(","))
    column = 1 + CLASSES.index(label)  # by position, as TUT's own script does
    return {PurePosixPath(row[0]).name for row in rows if column < len(row) and row[column]}


def _yaml(path: Path) -> Any:
    """Every value as text, whatever its tag: the files carry Python tags, and none may be followed."""
    return yaml.load(read_text(path), yaml.BaseLoader)
