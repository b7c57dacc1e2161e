"""Looking at a folder to find out what task it poses."""

import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from soundfold.config.task import Data
from soundfold.core.errors import Findings
from soundfold.core.kinds import EVENTS, SEGMENTS, Kind
from soundfold.core.recordings import Recording, reviewed_events
from soundfold.core.spans import length, union
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.labelling import gather

SILENCES = ("sil", "silence", "<sil>", "<p:>", "pause")
COVERED_BY_SEGMENTS = 0.95


def has_timed_labels(root: Path, data: Data) -> bool:
    """Whether the folder holds annotations with times, readable or not."""
    findings = Findings()
    return any(each.marks for each in gather(Folder(root), data, None, findings).values()) or bool(findings.problems)


def looks_like_a_transcript(recordings: Sequence[Recording]) -> bool:
    """Classes come back again and again within a recording; lyrics and words seldom do."""
    labels = [[event.label.casefold() for event in each.events] for each in recordings if each.events]
    uses = Counter(label for own in labels for label in own)
    if len(uses) < 10:
        return False
    wordy = statistics.median(len(label.split()) for label in uses) >= 4
    once_each = uses.total() >= 6 * len(labels) and sum(len(set(own)) for own in labels) > 0.7 * uses.total()
    seldom = len(uses) >= 30 and uses.total() < 5 * len(uses)
    return wordy or once_each or seldom or sum(count == 1 for count in uses.values()) > 0.25 * uses.total()


def silence_labels(recordings: Sequence[Recording]) -> list[str]:
    """The labels in use that usually mean background."""
    return sorted({event.label for each in recordings for event in each.events if event.label.casefold() in SILENCES})


def timed_kind(recordings: Sequence[Recording]) -> Kind:
    """Segments, if the labels fill the time and never overlap."""
    spans = [[event[:2] for event in reviewed_events(each.events, each)] for each in recordings]
    labelled, covered = sum(map(length, spans)), sum(length(union(own)) for own in spans)
    filled = covered > COVERED_BY_SEGMENTS * sum(length(each.reviewed) for each in recordings)
    return SEGMENTS if filled and labelled - covered < 1e-6 else EVENTS
