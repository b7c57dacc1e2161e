"""What must hold for scores to be trusted, whatever the source of the data."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from soundfold.config.task import Task
from soundfold.core.errors import Findings, InputError, some
from soundfold.core.kinds import Kind
from soundfold.core.recordings import TEST, TRAIN, Catalogue, Recording, class_seconds, scored_as
from soundfold.core.spans import length, union, without
from soundfold.data.resolution import common_band, resolution

MOST_CLASSES = 1000
MOST_FOLDS = 1000
FEW_EVENTS = 5
SHORTEST_BACKGROUND = 0.2  # seconds
LEAST_BACKGROUND_SHARE = 0.05
LEAST_SHARE_OF_A_BACKGROUND = 0.001  # less is slivers between labels


def check_given_folds(
    recordings: list[Recording], sound: Mapping[str, str], findings: Findings, *, published: bool = False
) -> None:
    """`sound` gives files with equal samples one name. A `published` set's folds stay, though they part its groups."""
    folds = {recording.fold for recording in recordings}
    if TRAIN in folds and folds != {TRAIN, TEST}:
        findings.problems.append(
            f"The folds are {some(sorted(folds))}. Use train and test, with or without val, "
            "or names that are each held out in turn."
        )
    elif len(folds) == 1:
        findings.problems.append(f"Every file is in fold '{min(folds)}'. Use two folds or more, or remove the column.")
    by_group: dict[str, Recording] = {}
    by_content: dict[str, Recording] = {}
    parted = set()
    for recording in recordings:
        if (other := by_content.setdefault(sound[recording.audio.digest], recording)).fold != recording.fold:
            findings.problems.append(
                f"Leak: {other.name} (fold {other.fold}) and {recording.name} (fold {recording.fold}) are the same "
                "audio. Remove one, or put both in one fold."
            )
        elif (other := by_group.setdefault(recording.group, recording)).fold != recording.fold and published:
            parted.add(recording.group)
        elif other.fold != recording.fold:
            findings.problems.append(
                f"Leak: group '{recording.group}' is in fold {other.fold} ({other.name}) and in fold {recording.fold} "
                f"({recording.name}). Keep each group in one fold."
            )
    if parted:
        findings.caveats.append(
            f"The given folds part {len(parted):,} source recording(s): {some(sorted(parted))}. The folds are kept, "
            "but no clip trains while its source is tested, so the scores may lie a little below published ones."
        )


def check_classes(classes: list[str], findings: Findings) -> None:
    """Note a problem if there are no classes, or too many."""
    if not classes:
        remedy = findings.unread or ["Add events.tsv, annotation files, or a folder per class."]
        remedy = [*remedy, "A table of tags without times must be called files, or be named in data.files."]
        remedy += ["To find more of a few example clips: soundfold search EXAMPLES RECORDINGS --out hits"]
        findings.problems.append(" ".join(["No labels were found.", *remedy]))
    if len(classes) > MOST_CLASSES:
        findings.problems.append(
            f"{len(classes):,} different labels; the limit is {MOST_CLASSES:,}. If they are a transcript, "
            "set data.labels to any."
        )


def check_one_label_each(classes: list[str], findings: Findings) -> None:
    """Note a problem if clips' labels are lists of other labels, or their negations."""
    parts = {label: {part.strip() for part in re.split("[;,|]", label.removeprefix("-"))} for label in classes}
    lists = [label for label, own in parts.items() if own != {label} and not own.isdisjoint(classes)]
    if lists := lists or [label for label in classes if ";" in label]:
        findings.problems.append(
            f"{some(map(repr, lists))}: these give a clip several labels or none, and a task of clips has exactly one. "
            "Set kind: tags; or give each a single class in data.label_map, or null to leave its clips out."
        )


def check_time_of_classes(catalogue: Catalogue, findings: Findings) -> None:
    """Note a problem for each class that no reviewed time has: it could be neither learnt nor scored."""
    kind, seconds = catalogue.kind, Counter[str]()
    background = kind.background(catalogue.classes)
    for recording in catalogue.recordings:
        seconds.update(class_seconds(recording, background=background))
    if background and seconds[background] <= LEAST_SHARE_OF_A_BACKGROUND * seconds.total():
        longest = (repr(label) for label, _ in seconds.most_common(3) if label != background)
        findings.problems.append(
            f"The labels fill all the time, so the class '{background}' has none. Name the label that stands for the "
            f"background in data.background, such as {some(longest)}."
        )
    # A point is an event, but no segment.
    empty = [
        each
        for each in kind.foreground(catalogue.classes)
        if each not in seconds or (kind.exclusive and not seconds[each])
    ]
    if empty:
        findings.problems.append(
            f"{some(map(repr, empty))}: no time of this class lies within what was reviewed. If the wrong column gave "
            "the labels, set data.label_column; else ignore the class with null in data.label_map."
        )


def check_contrast(kind: Kind, recordings: list[Recording], classes: list[str], findings: Findings) -> None:
    """A model that never hears anything else scores perfectly, and then finds its class in silence."""
    add_background = (
        "Add recordings or stretches without {0}: an empty annotation file marks a recording as such. If you have "
        "listened to all that have no annotation file, data.unlabelled: negative marks those."
    )
    if kind.has_one_label:
        if len(classes) == 1:
            findings.problems.append(
                f"Every clip is '{classes[0]}', so there is nothing to tell it from. Add clips of another class, "
                "such as a folder 'background' with all else that you expect to record. If these are examples of "
                "what to find in longer recordings, start with: soundfold search EXAMPLES RECORDINGS --out hits"
            )
        return
    present = defaultdict(list)
    for recording in recordings:
        for label in {event.label for event in recording.events}:
            present[label].append(recording)
    reviews = Counter(scope for each in recordings if each.reviewed for scope in each.classes or [None])
    for label in classes if not kind.exclusive or len(classes) == 1 else ():
        everywhere = len(present[label]) == reviews[label] + reviews[None]
        if everywhere and all(each.weak for each in present[label]):
            findings.problems.append(
                f"Every file is tagged '{label}', so there is nothing to tell it from. Add files without it, or "
                "ignore it with null in data.label_map."
            )
        elif everywhere and not _has_background(present[label], {label}):
            findings.problems.append(
                f"'{label}' is labelled in all the reviewed time, so a model would find it in anything. "
                + add_background.format("it")
            )
    timed = kind.detects_events and not any(each.weak for each in recordings)
    if timed and not findings.problems and not _has_background(recordings, set(classes)):
        spans = ([event[:2] for event in each.events] for each in recordings)
        if all(length(own) - length(union(own)) <= SHORTEST_BACKGROUND for own in spans):
            findings.problems.append(
                "Events fill all the reviewed time, so there is no background, and a model would name a class for "
                f"anything. {add_background.format('any')} If one class is always present, use kind: segments."
            )


def check_negatives(catalogue: Catalogue) -> None:
    """Refuse hand-picked stretches that have nothing but their class, if no other audio trains."""
    others = (each for each in catalogue.recordings if not (each.round is not None and each.weak and each.events))
    denied = {label for classes in {each.classes for each in others} for label in classes or catalogue.classes}
    if alone := [label for label in catalogue.classes if label not in denied]:
        raise InputError(
            f"There is nothing to tell {some(map(repr, alone))} from. Add verdicts of no, or examples in a folder "
            "'background'. For events, unlabelled recordings under data.root will do, with cnn or an encoder. "
            "To leave a class out, give it null in data.label_map."
        )


def _has_background(recordings: list[Recording], labels: set[str]) -> bool:
    """Slivers at the ends of hand-drawn labels are none, unless they add up."""
    free, enough = 0.0, LEAST_BACKGROUND_SHARE * length(span for each in recordings for span in each.reviewed)
    for recording in recordings:
        gaps = without(recording.reviewed, (event[:2] for event in recording.events if event.label in labels))
        free += length(gaps)
        if free > enough or any(stop - start > SHORTEST_BACKGROUND for start, stop in gaps):
            return True
    return False


def check_weak_labels(catalogue: Catalogue, findings: Findings) -> None:
    """Say what becomes of the files that have tags in a task of events."""
    if not catalogue.kind.timed or not (weak := sum(each.weak and each.round is None for each in catalogue.recordings)):
        return
    findings.notices.append(f"{weak:,} file(s) have tags and no times. They train, and are scored for presence alone.")
    if scored_as(catalogue.kind, [each for each in catalogue.recordings if each.is_tested]).has_tags:
        findings.caveats.append(
            "No held-out file has times, so the scores are those of tags, and the timing of detections is unchecked. "
            "To check it, mark the events in a few files."
        )


def check_enough_events(catalogue: Catalogue, findings: Findings) -> None:
    """Note if a handful of marked events are more likely examples than all that their files hold."""
    counts = Counter(event.label for each in catalogue.recordings for event in each.timed_events)
    if catalogue.unlabelled and counts and max(counts.values()) <= FEW_EVENTS:
        findings.notices.append(
            f"No class has more than {FEW_EVENTS} events, and all else in their files counts as free of them. If they "
            "are only examples, name their folder in data.examples, or start with soundfold search."
        )


def check_rates(recordings: list[Recording], findings: Findings) -> None:
    """Note if differing sample rates narrow the band that is used."""
    if limit := common_band(recordings):
        rates = some((f"{rate:,}" for rate in sorted({recording.audio.rate for recording in recordings})), 8)
        findings.notices.append(
            f"The recordings differ in sample rate ({rates} Hz). So that the rate cannot give a class away, systems "
            f"use only the band that all classes have, up to {limit.high_hz:,.0f} Hz, unless you set features.high_hz."
        )


def check_resolution(task: Task, recordings: list[Recording], findings: Findings) -> None:
    """Note events that are too short for the scoring's collar and segments."""
    if not any(each.timed_events for each in recordings) or not task.kind.timed:
        return
    fit = resolution(recordings)
    shortest = fit.shortest
    if (
        task.kind.detects_events
        and "collar" not in task.scoring.model_fields_set
        and fit.collar < task.scoring.collar / 20
    ):
        findings.caveats.append(
            f"A detection counts as right within {task.scoring.collar:g} s of an event, which flatters events of about "
            f"{shortest:.2g} s. Set scoring: {{collar: {fit.collar:g}, segment_seconds: {fit.segment_seconds:g}}}."
        )


def check_coverage(catalogue: Catalogue, findings: Findings) -> None:
    """Note folds and classes that leave nothing to train or to test on."""
    folds = catalogue.folds
    if len(folds) > MOST_FOLDS:
        findings.problems.append(f"{len(folds):,} folds; the limit is {MOST_FOLDS:,}. Use fewer, or larger groups.")
    folds_with: dict[str, set[str]] = defaultdict(set)
    for recording in catalogue.recordings:
        for event in recording.events:
            folds_with[event.label].add(recording.fold)
    for fold in folds:
        if missing := sorted(label for label, own in folds_with.items() if own == {fold}):
            findings.notices.append(f"Fold {fold} has no training example of {some(missing)}, so it cannot find them.")
