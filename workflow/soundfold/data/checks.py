"""What must hold for scores to be trusted, whatever the source of the data."""

from collections import defaultdict

from soundfold.config.task import Task
from soundfold.data.catalogue import TEST, TRAIN, Catalogue, Recording
from soundfold.data.resolution import resolution
from soundfold.errors import Findings, some

MOST_CLASSES = 1000
MOST_FOLDS = 1000


def check_given_folds(recordings: list[Recording], findings: Findings) -> None:
    folds = {recording.fold for recording in recordings}
    if TRAIN in folds and folds != {TRAIN, TEST}:
        findings.problems.append(
            f"The folds are {some(sorted(folds))}. Use exactly train and test (validation is taken from train), "
            "or names that are each held out in turn."
        )
    elif len(folds) == 1:
        findings.problems.append(f"Every file is in fold '{min(folds)}'. Use two folds or more, or remove the column.")
    by_group: dict[str, Recording] = {}
    by_content: dict[str, Recording] = {}
    for recording in recordings:
        if (other := by_content.setdefault(recording.audio.digest, recording)).fold != recording.fold:
            findings.problems.append(
                f"Leak: {other.name} (fold {other.fold}) and {recording.name} (fold {recording.fold}) are the same "
                "audio. Remove one, or put both in one fold."
            )
        elif (other := by_group.setdefault(recording.group, recording)).fold != recording.fold:
            findings.problems.append(
                f"Leak: group '{recording.group}' is in fold {other.fold} ({other.name}) and in fold {recording.fold} "
                f"({recording.name}). Keep each group in one fold."
            )


def check_classes(classes: list[str], findings: Findings) -> None:
    if not classes:
        findings.problems.append("No labels were found. Add events.tsv, annotation files, or a folder per class.")
    if len(classes) > MOST_CLASSES:
        findings.problems.append(
            f"{len(classes):,} different labels; the limit is {MOST_CLASSES:,}. If they are a transcript, "
            "set data.labels to any."
        )


def check_resolution(task: Task, recordings: list[Recording], findings: Findings) -> None:
    if task.kind == "clips":
        return
    shortest = resolution(recordings).shortest
    blunt = [
        name
        for name, system in task.systems.items()
        if not system.tune and system.decision.median_seconds > 2 * shortest
    ]
    if blunt:
        findings.notices.append(
            f"The median filter of {some(blunt)} erases events of about {shortest:.2g} s. "
            "Use a kind in place of the preset, or let 'soundfold init' choose settings."
        )


def check_coverage(catalogue: Catalogue, findings: Findings) -> None:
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
