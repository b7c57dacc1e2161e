"""Looking at a folder to find out what task it poses."""

import contextlib
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from soundfold.config.task import Data
from soundfold.core.errors import Findings, InputError
from soundfold.core.kinds import CLIPS, EVENTS, SEGMENTS, TAGS, Kind
from soundfold.core.recordings import Recording, reviewed_events
from soundfold.core.spans import length, union
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.labelling import Labelling, gather
from soundfold.data.sources.folder.recordings import OVERRUN_SECONDS, listed_files
from soundfold.data.sources.folder.tags import are_tags
from soundfold.io.audio import measure

COVERED_BY_SEGMENTS = 0.95
COVERED_BY_A_TRANSCRIPT = 0.2
FEWEST_WORDS = 20  # that differ; a short list of species is as varied as a short transcript
FILES_MEASURED = 40


def has_timed_labels(folder: Folder, data: Data) -> bool:
    """Whether the folder holds annotations with times, readable or not."""
    if not folder.audio:
        return False
    findings = Findings()
    found = gather(folder, data.model_copy(update={"trust_detections": True}), None, findings)
    timed = any(each.marks for each in found.values()) and not _are_times_in_sources(folder, found)
    return timed or bool(findings.problems)


def untimed_kind(root: Path, data: Data) -> Kind:
    """Tags, if a file has several labels, or a table has a column for each class."""
    with contextlib.suppress(InputError):  # reading it as clips says what is wrong
        as_tags = listed_files(root, TAGS, data, Findings())
        if as_tags.in_columns or are_tags(as_tags.entries.values(), data):
            return TAGS
    return CLIPS


def looks_like_a_transcript(recordings: Sequence[Recording]) -> bool:
    """Classes come back again and again within a recording; lyrics and words seldom do, and never overlap."""
    spoken = [each for each in recordings if each.timed_events]
    labels = [[event.label.casefold() for event in each.events] for each in spoken]
    uses, (labelled, covered, reviewed) = Counter(label for own in labels for label in own), _coverage(spoken)
    if len(uses) < FEWEST_WORDS or labelled > 1.01 * covered or covered < COVERED_BY_A_TRANSCRIPT * reviewed:
        return False
    wordy = statistics.median(len(label.split()) for label in uses) >= 4
    once_each = uses.total() >= 6 * len(labels) and sum(len(set(own)) for own in labels) > 0.7 * uses.total()
    seldom = len(uses) >= 30 and uses.total() < 5 * len(uses)
    return wordy or once_each or seldom or sum(count == 1 for count in uses.values()) > 0.25 * uses.total()


def timed_kind(recordings: Sequence[Recording]) -> Kind:
    """Segments, if the labels fill the time and never overlap."""
    if any(each.weak for each in recordings):
        return EVENTS
    labelled, covered, reviewed = _coverage(recordings)
    return SEGMENTS if covered > COVERED_BY_SEGMENTS * reviewed and labelled - covered < 1e-6 else EVENTS


def _coverage(recordings: Sequence[Recording]) -> tuple[float, float, float]:
    """The seconds of all events, those that any covers, and those reviewed."""
    spans = [[event[:2] for event in reviewed_events(each.events, each)] for each in recordings]
    reviewed = sum(length(each.reviewed) for each in recordings)
    return sum(map(length, spans)), sum(length(union(own)) for own in spans), reviewed


def _are_times_in_sources(folder: Folder, found: Mapping[str, Labelling]) -> bool:
    """Whether one table gives each file one span as long as itself, as UrbanSound8K says where a clip was cut."""
    if any(len(each.marks) != 1 for each in found.values()) or len({each.source for each in found.values()}) > 1:
        return False
    names, fitting = list(found)[:: 1 + len(found) // FILES_MEASURED], 0
    for name in names:
        with contextlib.suppress(InputError):
            shape, mark = measure(folder.audio[name]), found[name].marks[0]
            fitting += abs(mark.offset - mark.onset - shape.samples / shape.rate) <= OVERRUN_SECONDS
    return len(found) > 1 and fitting >= 0.9 * len(names)
