"""Making labels consistent: the label map, one spelling for each class, and no overlaps within a class."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from soundfold.config.task import Data
from soundfold.core.errors import Findings, some, unknown
from soundfold.core.kinds import Kind
from soundfold.core.recordings import Event, Recording
from soundfold.io.listing import composed

# Only these of Unicode's compatibility forms are folded: others, such as raised letters, matter in phonetics.
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
NOTHING = re.compile(r"sil|<sil>|<p:>|<eps>|no[n ]?[-_ ]?(sing(ing)?|vocals?|voice|speech|call)")
WORDS_FOR_NOTHING = ("silence", "pause", "background")
WORDS_FOR_NO_CLASS = (*WORDS_FOR_NOTHING, "noise", "other", "none", "nothing", "negative")
MOST_LABELS_OF_NO_TRANSCRIPT = 20


def background_labels(labels: Collection[str], background: str = "") -> list[str]:
    """Those that say that nothing is there. Among many labels, `silence` may be a word that was said."""
    words = (*WORDS_FOR_NOTHING, background.casefold()) if len(labels) <= MOST_LABELS_OF_NO_TRANSCRIPT else ()
    return sorted(
        label for label in labels if label and (NOTHING.fullmatch(label.casefold()) or label.casefold() in words)
    )


def means_nothing(label: str) -> bool:
    """Whether a whole file's label says that it holds none of the classes."""
    return bool(NOTHING.fullmatch(label.casefold())) or label.casefold() in WORDS_FOR_NO_CLASS


def class_bands(
    boxes: Mapping[str, Sequence[tuple[float, float]]], kind: Kind, data: Data, classes: Sequence[str]
) -> dict[str, tuple[float, float]]:
    """The median frequency limits of each class, from those of the labels that are mapped to it."""
    mapped, by_class = (
        _classes_by_label(Counter(classes), set(boxes), kind, data, Findings()),
        defaultdict[str | None, list[tuple[float, float]]](list),
    )
    for label, own in boxes.items():
        by_class[mapped[label]] += own
    return {
        label: (statistics.median(low for low, _ in own), statistics.median(high for _, high in own))
        for label in classes
        if (own := by_class[label])
    }


def tidy_labels(recordings: list[Recording], kind: Kind, data: Data, findings: Findings) -> list[Recording]:
    """The recordings with their labels spelt one way and mapped as `data` says."""
    used = Counter(event.label for recording in recordings for event in recording.events)
    reviewed_for = {label for recording in recordings for label in recording.classes or ()}
    classes = _classes_by_label(used, reviewed_for, kind, data, findings)
    with_events = {classes[label] for label in used}
    if idle := sorted(label for label in reviewed_for if classes[label] and classes[label] not in with_events):
        findings.notices.append(
            f"Reviewed for, but never found: {some(idle)}. Check the spelling in the classes column."
        )

    tidied, merged_in = [], []
    for recording in recordings:
        events = sorted(Event(*event[:2], label) for event in recording.events if (label := classes[event.label]))
        if recording.classes is not None:
            recording = recording._replace(
                classes=tuple(sorted(set(filter(None, map(classes.get, recording.classes)))))
            )
        if recording.unsure:
            unsure = (Event(*event[:2], label) for event in recording.unsure if (label := classes.get(event.label)))
            recording = recording._replace(unsure=tuple(unsure))
        if kind.has_one_label and recording.reviewed and not events and not recording.weak:
            continue
        if recording.weak:
            events = list(dict.fromkeys(events))
        elif data.merge_overlaps and len(merged := without_overlaps(events)) < len(events):
            events = merged
            merged_in.append(recording.name)
        if kind.exclusive and kind.timed:
            findings.problems += _clashes(recording.name, events)
        tidied.append(recording._replace(events=tuple(events)))
    if merged_in:
        findings.notices.append(
            f"Overlapping events of one class were merged in {len(merged_in)} file(s): {some(merged_in)}."
        )
    if strays := [each.name for each in tidied if not all(each.reviewed_for(event.label) for event in each.events)]:
        findings.notices.append(f"Events of a class that their file was not reviewed for are not used: {some(strays)}.")
    return tidied


def _classes_by_label(
    used: Counter[str], others: set[str], kind: Kind, data: Data, findings: Findings
) -> dict[str, str | None]:
    """Each label's class, or None if it is ignored."""

    def tidy(label: str) -> str:
        return " ".join(composed(label).replace("\0", "").split())

    def key(label: str) -> str:
        loose = tidy(label).translate(FULL_WIDTH).casefold()
        return tidy(label) if data.case_sensitive else loose.removesuffix(".") if len(loose) > 3 else loose

    loose_map = {key(label): target for label, target in data.label_map.items()}
    labels = [*sorted(used, key=lambda label: (-used[label], label)), *sorted(others - used.keys())]
    keys = set(map(key, labels))
    for label in data.label_map:
        if key(label) not in keys and data.labels == "text" and label:
            findings.notices.append(f"data.label_map: {unknown('label', label, used)}")

    spellings: dict[str, list[str]] = {key(data.background): [data.background]} if kind.has_background else {}
    classes: dict[str, str | None] = {}
    for label in labels:
        target = data.label_map.get(label, loose_map.get(key(label), label))
        if target and tidy(target):
            variants = spellings.setdefault(key(target), [])
            variants += [] if tidy(target) in variants else [tidy(target)]
            target = variants[0]
        classes[label] = None if not target or (kind.has_background and target == data.background) else target
    for variants in spellings.values():
        if len(variants) > 1:
            findings.notices.append(
                f"Taken as one class: {' and '.join(map(repr, variants))}. To part them, set data.case_sensitive."
            )
    return classes


def without_overlaps(events: Sequence[Event]) -> list[Event]:
    """Sorted events, with those of one class that overlap as one. Those that only touch are repeats."""
    merged: list[Event] = []
    latest: dict[str, int] = {}
    for event in events:
        index = latest.get(event.label)
        if index is not None and (event.onset < merged[index].offset or event == merged[index]):
            merged[index] = merged[index]._replace(offset=max(event.offset, merged[index].offset))
        else:
            latest[event.label] = len(merged)
            merged.append(event)
    return merged


def _clashes(name: str, events: list[Event]) -> Iterable[str]:
    for first, second in zip(events, events[1:], strict=False):
        if second.onset < first.offset - 1e-6 and first.label != second.label:
            yield (
                f"{name}: '{first.label}' and '{second.label}' overlap at {second.onset:g} s, but segments have one "
                "label at a time. Correct the labels, or use kind: events."
            )
