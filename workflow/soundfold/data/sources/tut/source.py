"""The TUT sets as a source of recordings, downloaded or already on disk."""

from collections.abc import Iterable
from pathlib import Path

from soundfold.config.task import Task
from soundfold.core.errors import Findings, InputError
from soundfold.core.recordings import TRAIN, Audio, Recording
from soundfold.data.sources.tut import rare, scenes, street
from soundfold.data.sources.tut.download import obtain
from soundfold.io.identity import identify

READERS = {"task1": scenes, "task2": rare, "task3": street}


def tut_recordings(
    task: Task, cache: Path | None, downloads: Path, findings: Findings, *, fetch: bool
) -> tuple[str, list[Recording]]:
    """The name and the recordings of the TUT set for the task's preset."""
    reader, data = READERS[str(task.preset)], task.data

    def folder(stem: str) -> Path:
        return _on_disk(stem, data.root) if data.root else obtain(stem, downloads, fetch=fetch)

    def identified(home: Path, names: Iterable[str]) -> dict[str, Audio]:
        paths = {name: str((home / name).absolute()) for name in names}
        audio = identify(paths.values(), cache, findings, channel=data.channel)
        return {name: audio[path] for name, path in paths.items() if path in audio}

    development, evaluation = f"{reader.STEM}-development", f"{reader.STEM}-evaluation"
    recordings = list(reader.development(folder(development), data, identified))
    if data.dataset == "tut":
        return development, recordings
    training = [each._replace(name=f"development/{each.name}", fold=TRAIN) for each in recordings]
    return evaluation, [*training, *reader.evaluation(folder(evaluation), identified)]


def _on_disk(stem: str, root: Path) -> Path:
    """`root` holds the sets, or is one of them."""
    for folder in (root / stem, root.parent / stem):
        if folder.is_dir():
            return folder
    raise InputError(f"{root}: holds no folder {stem}. Name the folder that the archives were unpacked in.")
