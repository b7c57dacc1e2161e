"""A few examples of each class: clips in class folders, or marked events. They tell of no other time or class."""

import posixpath
from pathlib import Path
from typing import NamedTuple

from soundfold.config.task import Data
from soundfold.core.errors import Findings, InputError
from soundfold.core.recordings import EXAMPLE, TRAIN, Audio, Event, Recording
from soundfold.data.labels import means_nothing
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.file_table import folder_labels
from soundfold.data.sources.folder.labelling import Gathering, gather
from soundfold.data.sources.folder.recordings import check_blank_labels, checked_span
from soundfold.io.identity import identify
from soundfold.io.listing import as_text, is_audio

MOST_EXAMPLES = 20_000
AROUND_A_POINT = 0.05  # seconds


class Examples(NamedTuple):
    recordings: list[Recording]  # one for each clip or event
    files: set[str]  # the paths of the clips and label files, which are no part of any other data


def stretch(name: str, audio: Audio, event: Event, *, holds: bool, number: int) -> Recording:
    """What is known from hearing one stretch for one class in round `number`: that it `holds` it somewhere, or not."""
    return Recording(name, audio, name, TRAIN, (event,) * holds, (event[:2],), (event.label,), weak=True, round=number)


def read_examples(source: Path, recordings: Path, data: Data, cache: Path | None, findings: Findings) -> Examples:
    """`source` is a clip, a label file, or a folder of either. Label files without audio are about `recordings`."""
    if not source.exists():
        raise InputError(f"{source}: no such file or folder of examples.")
    if source.is_file() and is_audio(source.name):
        return _clips({as_text(source.name): str(source)}, source.stem, data, cache, findings)
    home = source if source.is_dir() else source.parent
    data = data.model_copy(update=dict.fromkeys(("files", "events", "reviewed", "annotations", "corrections")))
    if not (folder := Folder(home, ignore=data.ignore)).audio:
        folder = Folder(recordings, home, data.ignore)
    if source.is_dir():
        own = Folder(home).table("events") if folder.root != home else None
        marked = gather(folder, data.model_copy(update={"events": own}), None, findings)
    else:
        gathering, name = Gathering(folder, data, None, findings), as_text(source.name)
        folder.label_files[name] = source
        gathering.add_label_file(name, folder.owner(name), needed=True)
        marked = gathering.found
    marks = [(name, mark) for name, own in marked.items() for mark in own.marks]
    if not marks:
        findings.raise_problems()
        if folder.root != home or source.is_file():
            raise InputError(f"{source}: holds neither clips nor marked events. {' '.join(findings.unread)}".strip())
        return _clips(folder.audio, home.name, data, cache, findings)

    _check_count(len(marks), source)
    check_blank_labels([mark for _, mark in marks], data, findings)
    audio, events = identify({folder.audio[name] for name, _ in marks}, cache, findings, channel=data.channel), []
    for name, mark in marks:
        with findings.collecting():
            if sound := audio.get(folder.audio[name]):
                onset, offset = checked_span(mark, name, sound)
                if offset - onset < AROUND_A_POINT / 50:
                    onset, offset = max(0.0, onset - AROUND_A_POINT), min(sound.seconds, offset + AROUND_A_POINT)
                label = mark.label if mark.label or "" in data.label_map else data.foreground
                events.append(_example(name, sound, Event(onset, offset, label)))
    return Examples(events, {str(own.source) for own in marked.values()})


def _clips(paths: dict[str, str], unsorted: str, data: Data, cache: Path | None, findings: Findings) -> Examples:
    """Clips that lie in no class's folder are all of the class `unsorted`."""
    _check_count(len(paths), next(iter(paths.values())))
    labels, audio = folder_labels(list(paths)), identify(paths.values(), cache, findings, channel=data.channel)
    if any(labels.values()) and (loose := [paths[name] for name, label in labels.items() if not label]):
        raise InputError(*(f"{path}: lies in no class's folder, unlike the other examples. Move it." for path in loose))
    clips = [
        _example(
            posixpath.join(as_text(unsorted), name), own, Event(0.0, own.seconds, labels[name] or as_text(unsorted))
        )
        for name, path in paths.items()
        if (own := audio.get(path))
    ]
    return Examples(clips, set(paths.values()))


def _example(name: str, audio: Audio, event: Event) -> Recording:
    """One called background, noise or the like holds none of the classes."""
    recording = stretch(name, audio, event, holds=not means_nothing(event.label), number=EXAMPLE)
    return recording if recording.events else recording._replace(classes=None)


def _check_count(count: int, place: str | Path) -> None:
    if count > MOST_EXAMPLES:
        raise InputError(f"{place}: {count:,} examples; the limit is {MOST_EXAMPLES:,}. With so many, train a model.")
