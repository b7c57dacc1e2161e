"""How much of each class there is."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from soundfold.core.recordings import TRAIN, Catalogue, class_seconds, reviewed_events
from soundfold.core.spans import length

HEADER = ("class", "fold", "hours", "share", "events", "files", "groups")
EVERY_FOLD = "(all)"


def distribution(catalogue: Catalogue) -> Iterator[tuple[str, str, float, float, int, int, int]]:
    """A row for each class, overall and in each fold. `share` is of the time that was reviewed for the class."""
    background = catalogue.kind.background(catalogue.classes)
    seconds: dict[tuple[str | None, str], float] = defaultdict(float)
    reviewed: dict[tuple[str | None, str], float] = defaultdict(float)
    events: Counter[tuple[str, str]] = Counter()
    files, groups = defaultdict(set), defaultdict(set)
    for recording in catalogue.recordings:
        own = class_seconds(recording, background=background)
        for fold in (EVERY_FOLD, recording.fold):
            for scope in recording.classes or [None]:
                reviewed[scope, fold] += length(recording.reviewed)
            events.update((event.label, fold) for event in reviewed_events(recording.events, recording))
            for label, time in own.items():
                seconds[label, fold] += time
                files[label, fold].add(recording.name)
                groups[label, fold].add(recording.group)
    training_only = [TRAIN] if any(recording.fold == TRAIN for recording in catalogue.recordings) else []
    for fold in (EVERY_FOLD, *training_only, *catalogue.folds):
        for label in catalogue.classes:
            key, total = (label, fold), reviewed[label, fold] + reviewed[None, fold]
            share = seconds[key] / total if total else 0.0
            yield label, fold, seconds[key] / 3600, share, events[key], len(files[key]), len(groups[key])
