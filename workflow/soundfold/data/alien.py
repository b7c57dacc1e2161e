"""Other recordings than the task's own, labelled or not."""

from collections.abc import Sequence
from pathlib import Path

from soundfold.audio.identify import identify
from soundfold.config.task import Task
from soundfold.data.catalogue import TEST, Recording, whole
from soundfold.data.folder import Folder
from soundfold.data.labels import tidy_labels
from soundfold.data.own import own_recordings
from soundfold.errors import Findings

OWN_TO_THE_TASK = ("files", "events", "reviewed", "annotations", "group_pattern", "group_column")


def alien_recordings(task: Task, root: Path, classes: Sequence[str], cache: Path | None) -> list[Recording]:
    """Labels are read as the task's are. A recording without any has no reviewed span."""
    findings = Findings()
    data = task.data.model_copy(update=dict.fromkeys(OWN_TO_THE_TASK) | {"unlabelled": "skip"})
    labelled = tidy_labels(own_recordings(root, task.kind, data, cache, findings), task.kind, data, findings)
    paths = Folder(root).audio
    for recording in labelled:
        paths.pop(recording.name, None)
    audio = identify(paths.values(), cache, findings, channel=data.channel)
    findings.raise_problems()

    spelling = {} if data.case_sensitive else {label.casefold(): label for label in classes}
    respelt = [
        each._replace(
            events=tuple(
                event._replace(label=spelling.get(event.label.casefold(), event.label)) for event in each.events
            )
        )
        for each in labelled
    ]
    unlabelled = [whole(name, audio[path], ())._replace(reviewed=()) for name, path in paths.items()]
    return [each._replace(fold=TEST) for each in (*respelt, *unlabelled)]
