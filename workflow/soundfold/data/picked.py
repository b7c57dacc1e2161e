"""Hand-picked stretches: examples, verdicts and corrections. They train, and do not change what is scored.

They were picked for being clear, or hard, so scores on them say little of other audio. They are scored only where
there is nothing else, as thresholds must be chosen on something.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from soundfold.core.errors import Findings, some
from soundfold.core.kinds import Kind
from soundfold.core.recordings import EXAMPLE, TRAIN, Event, Recording, classes_of, reviewed_events
from soundfold.core.spans import intersection, length

CONTEXT_SECONDS = 3  # on each side of a stretch, for models to hear
TIME_BLOCKS = 5
BACKGROUND = "background"  # the class that clips get for examples of nothing
ONLY_PICKED = (
    "No file is labelled in full, so the scores come from held-out verdicts. They can compare systems and rounds, but "
    "know nothing of the calls that were never proposed. For the precision in the field, review an even sample "
    "(--choose spread); for the recall, label a few files in full."
)
UNSCORED = (
    "There is nothing to hold out, so the model is not scored and its thresholds are a guess. Review what it finds: "
    "that takes both yes and no, in more than one place."
)


def usable(
    picked: Sequence[Recording], labelled: Sequence[Recording], kind: Kind, sound: Mapping[str, str], findings: Findings
) -> list[Recording]:
    """Those that add to `labelled`, as a task of `kind` can take them. `sound` gives equal files one name."""
    classes = set(classes_of([*labelled, *picked]))
    by_sound, kept, clashes, unused = defaultdict(list), [], list[str](), 0
    for each in (*labelled, *(each for each in picked if not _is_stretch(each) and each.round != EXAMPLE)):
        by_sound[sound[each.audio.digest]].append(each)
    for each in picked:
        if not _is_stretch(each):
            blank = (Event(0.0, each.audio.seconds, BACKGROUND),) if kind.has_one_label else ()
            kept.append(each._replace(events=each.events or blank, weak=each.weak and not kind.exclusive))
        elif not classes.intersection(each.classes or ()):
            continue
        elif known := [other for other in by_sound[sound[each.audio.digest]] if _covers(other, each, kind)]:
            clashes += _clash(each, known[0])
        elif not kind.exclusive:
            kept.append(each)
        elif each.events or (kind.has_background and len(classes) == 1):
            whole = tuple(Event(0.0, each.audio.seconds, event.label) for event in each.events)
            kept.append(each._replace(events=each.events if kind.timed else whole, classes=None, weak=False))
        else:
            unused += 1
    if clashes:
        findings.notices.append(
            f"{len(clashes):,} verdict(s) disagree with the labels, which count. If the verdict is right, correct the "
            f"labels: {some(clashes, 20)}."
        )
    if unused:
        findings.notices.append(
            f"{unused:,} verdict(s) of no are not used, as {kind.name} must know which class it is instead."
        )
    return kept


def with_own_classes(labelled: list[Recording], classes: Sequence[str], kind: Kind) -> list[Recording]:
    """Whoever labelled them was not looking for a class that only review has brought in."""
    own = tuple(classes_of(labelled))
    if kind.exclusive or not own or len(own) == len(classes):
        return labelled
    return [each._replace(classes=own) if each.classes is None else each for each in labelled]


def can_be_scored(picked: Sequence[Recording], kind: Kind) -> bool:
    """Whether they hold anything to tell a class from."""
    labels = {frozenset(event.label for event in each.events) for each in picked}
    differ = len(labels) > 1 and (kind.exclusive or frozenset() in labels)
    return differ or any(each.events and kind.timed and not each.weak for each in picked)


def in_time_blocks(picked: Sequence[Recording]) -> list[Recording]:
    """Folds for the stretches of a single group, by the part of its file that each lies in. None if that gives one."""
    folds = [str(1 + int(TIME_BLOCKS * each.reviewed[0][0] / each.audio.seconds)) for each in picked]
    if len(set(folds)) < 2:
        return []
    return [
        each._replace(fold=fold, group=f"{each.group} (block {fold})") for each, fold in zip(picked, folds, strict=True)
    ]


def with_kin(picked: Sequence[Recording], scored: Sequence[Recording], folds: Sequence[set[str]]) -> list[Recording]:
    """Each in a group of the fold that it is kin to, so that it never trains the model which that fold tests."""
    groups, of_fold = {each.group for each in scored}, {each.fold: each.group for each in scored}
    return [
        each._replace(fold=TRAIN, group=each.group if each.group in groups or not kin else of_fold[min(kin)])
        for each, own in zip(picked, folds, strict=True)
        for kin in [own & of_fold.keys() - {TRAIN}]
    ]


def as_excerpt(recording: Recording) -> Recording:
    """A hand-picked stretch with only the audio around it, so that a long file costs no more than a short one."""
    audio = recording.audio
    if recording.round is None or len(recording.reviewed) != 1 or audio.start is not None:
        return recording
    ((onset, offset),) = recording.reviewed
    start = max(0, math.floor(onset - CONTEXT_SECONDS))
    seconds = min(audio.seconds, math.ceil(offset + CONTEXT_SECONDS)) - start
    if offset - onset == audio.seconds:
        return recording
    span = round(onset - start, 6), round(offset - start, 6)
    return recording._replace(
        audio=audio.excerpt(start, seconds),
        events=tuple(
            Event(round(max(0.0, each.onset - start), 6), round(min(seconds, each.offset - start), 6), each.label)
            for each in recording.events
        ),
        reviewed=(span,),
        block=span,
    )


def _is_stretch(recording: Recording) -> bool:
    """Whether it was heard for one class, unlike a correction."""
    return recording.classes is not None


def _covers(labelled: Recording, stretch: Recording, kind: Kind) -> bool:
    assert stretch.classes
    label = stretch.classes[0]
    if kind.timed and labelled.weak and label in classes_of([labelled]):
        return False  # a tag does not say where
    return labelled.reviewed_for(label) and bool(intersection(stretch.reviewed, labelled.spans_for(label)))


def _clash(stretch: Recording, labelled: Recording) -> Iterator[str]:
    assert stretch.classes
    (label,), ((onset, offset),) = stretch.classes, stretch.reviewed
    events = (each for each in reviewed_events(labelled.events, labelled) if each.label == label)
    there = any(each.onset <= offset and each.offset >= onset for each in events)
    all_heard = length(intersection(stretch.reviewed, labelled.spans_for(label))) > offset - onset - 1e-6
    # A tag need not hold in every stretch of its file.
    if (not there and all_heard) if stretch.events else (there and not labelled.weak):
        yield f"{'yes' if stretch.events else 'no'} to '{label}' in {stretch.name} at {onset:g}-{offset:g} s"
