"""Scoring any system's output lists against reference lists."""

import posixpath
from collections import defaultdict
from pathlib import Path
from typing import TypeVar

from soundfold.config.task import Scoring
from soundfold.core.errors import InputError, some
from soundfold.core.layout import OUTPUT_TABLES
from soundfold.core.machine import gc_paused
from soundfold.core.progress import log
from soundfold.core.recordings import Event
from soundfold.io.annotations import ANNOTATION_SUFFIXES, is_textgrid, read_annotation
from soundfold.io.event_tables import COLUMNS
from soundfold.io.listing import NameIndex, is_audio, list_files
from soundfold.io.sheets import Sheet
from soundfold.io.times import is_time
from soundfold.metrics.measures import Measure, clip_measure, event_measures

Lists = dict[str, list[Event]]
Value = TypeVar("Value")


@gc_paused()
def score_lists(
    reference: Path, estimate: Path, scoring: Scoring, *, tier: str | None = None
) -> tuple[list[Measure], list[str]]:
    """The measures and their classes. Each side is a file, or a folder with a file for each recording."""
    if truth := _clip_labels(reference):
        guesses = _renamed(_clip_labels(estimate, with_times=True), NameIndex(truth), estimate)
        if not guesses.keys() & truth.keys():
            raise InputError(f"{estimate}: gives a label to none of the files in {reference}.")
        classes = sorted({*truth.values(), *guesses.values()})
        return [clip_measure(list(truth.values()), [guesses.get(name) for name in truth], classes)], classes

    references, estimates = read_event_lists(reference, tier), read_event_lists(estimate, tier)
    if len(references) == len(estimates) == 1 and "" in (*references, *estimates):
        estimates = dict(zip(references, estimates.values(), strict=True))
    estimates = _renamed(estimates, NameIndex(references), estimate)
    if strays := [name for name in estimates if name not in references and estimates[name]]:
        if "" in (*strays, *references) or not estimates.keys() & references.keys():
            raise InputError(
                f"{estimate}: is about other files than {reference}: {some(filter(None, strays)) or 'it names none'}."
            )
        log.info(f"Not in the reference, so their detections count as false alarms: {some(strays)}.")
    names = [*references, *strays]
    sides = [[side.get(name, []) for name in names] for side in (references, estimates)]
    true_classes, found_classes = ({event.label for events in side for event in events} for side in sides)
    if found_classes - true_classes:
        log.info(f"No reference events, so left out of class means: {some(sorted(found_classes - true_classes))}.")
    classes = sorted(true_classes | found_classes)
    return event_measures(sides[0], sides[1], classes, scoring), classes


def read_event_lists(path: Path, tier: str | None) -> Lists:
    """The events of each recording, from one list or a folder of them."""
    in_folder = path.is_dir()
    files = (
        {
            name: Path(file)
            for name, file in list_files(path).items()
            if name.lower().endswith(ANNOTATION_SUFFIXES) and name not in OUTPUT_TABLES
        }
        if in_folder
        else {"": path}
    )
    events: Lists = defaultdict(list)
    for name, file in files.items():
        annotation = read_annotation(file, tier=tier)
        stem = posixpath.splitext(name)[0].removesuffix(".Table.1.selections")
        for listed in annotation.files or [stem]:
            events.setdefault(listed, [])
        for mark in annotation.marks:
            events[mark.file or stem].append(Event(mark.onset, mark.offset, mark.label or "event"))
    return events


def _clip_labels(path: Path, *, with_times: bool = False) -> dict[str, str]:
    """From a list of files with one label each, as for scenes. Empty for anything else."""
    if not path.is_file() or is_textgrid(path):
        return {}
    sheet = Sheet(path)
    if table := sheet.find(COLUMNS, ("file", "label")):
        timed = "onset" in table.headings and not with_times
        pairs = [] if timed else [(row.cells["file"], row.cells["label"]) for row in table.rows]
    else:
        pairs = []
        for _, cells in sheet.cells("\t"):
            if len(cells) < 2 or not is_audio(cells[0]) or sum(map(is_time, cells[1:])) > 1:
                return {}
            pairs.append((cells[0], cells[1]))
    labels: dict[str, str] = {}
    for name, label in pairs:
        if label and labels.setdefault(name, label) != label:
            raise InputError(f"{path}: gives {name} two labels. Keep one.")
    return labels


def _renamed(by_name: dict[str, Value], index: NameIndex, path: Path) -> dict[str, Value]:
    """With the reference's names for the same files."""
    renamed = {index.find(name, str(path)) or name: value for name, value in by_name.items()}
    if len(renamed) < len(by_name):
        raise InputError(f"{path}: names one recording in two ways. Spell each name as the reference does.")
    return renamed
