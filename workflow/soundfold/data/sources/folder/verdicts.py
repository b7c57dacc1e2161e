"""A task's verdicts, as labels for just their class and their stretch."""

import os
from collections.abc import Sequence
from pathlib import Path

from soundfold.config.task import Task
from soundfold.core.answers import NO, YES, Answers
from soundfold.core.errors import Findings, InputError
from soundfold.core.recordings import Answer, Event, Recording
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.examples import stretch
from soundfold.data.sources.folder.recordings import checked_span
from soundfold.io.annotations.marks import Mark
from soundfold.io.identity import identify
from soundfold.io.listing import as_text, tidy_name
from soundfold.io.verdicts import find_tables, read_answers


def task_answers(task: Task, folder: Folder, findings: Findings) -> Answers:
    """Those under data.verdicts, among the corrections, and in `folder`, which is data.root.

    Each has the path of its audio as its file. That is sought under data.root and predict.root.
    """
    data = task.data
    if data.verdicts and not data.verdicts.exists():
        raise InputError(f"{data.verdicts}: no such folder of verdicts. Create it, or correct data.verdicts.")
    if not (tables := [*folder.verdict_tables, *find_tables(filter(None, [data.verdicts, data.corrections]))]):
        return Answers()
    findings.accounts.append(f"{len(set(tables)):,} read as: table of verdicts")
    given, paths = read_answers(tables, findings), dict[str, str]()
    folders = [folder, *([Folder(task.predict.root)] if task.predict and task.predict.root != folder.root else [])]
    for answer in {each.file: each for each in reversed(given)}.values():
        with findings.collecting():
            paths[answer.file] = _path(answer, folders)
    answers = Answers(each._replace(file=paths[each.file]) for each in given if each.file in paths)
    findings.notices += [note.replace(f"{folder.root}{os.sep}", "") for note in answers.notes]
    return answers


def verdict_recordings(
    answers: Answers, task: Task, folder: Folder, cache: Path | None, findings: Findings
) -> list[Recording]:
    """One for each yes and each no."""
    names = {path: name for name, path in folder.audio.items()} if answers else {}
    certain = [each for each in answers if each.verdict in (YES, NO)]
    audio, recordings = identify({each.file for each in certain}, cache, findings, channel=task.data.channel), []
    for answer in (each for each in certain if each.file in audio):
        name, sound = names.get(answer.file) or name_in_task(task, Path(answer.file)), audio[answer.file]
        with findings.collecting():
            span = checked_span(Mark(answer.place, name, *answer.span, answer.label), name, sound)
            if span[0] < span[1]:
                event = Event(*span, answer.label)
                recordings.append(stretch(name, sound, event, holds=answer.verdict == YES, number=answer.round))
    return recordings


def name_in_task(task: Task, path: Path) -> str:
    """Within data.root, or else with the name of predict.root in front."""
    assert task.data.root
    home = task.predict.root.parent if task.predict and not path.is_relative_to(task.data.root) else task.data.root
    return as_text(Path(os.path.relpath(path, home)).as_posix())


def _path(answer: Answer, folders: Sequence[Folder]) -> str:
    """A name may start with that of its root, which tells namesakes in two roots apart."""
    top, _, rest = tidy_name(answer.file).partition("/")
    found = {each.audio[rest] for each in folders if as_text(each.root.name) == top and rest in each.audio}
    found = {each.audio[answer.file] for each in folders if answer.file in each.audio} or found
    found = found or {each.audio[name] for each in folders if (name := each.find(answer.file, answer.place))}
    if len(found) > 1:
        raise InputError(
            f"{answer.place}: '{answer.file}' could be {' or '.join(sorted(found))}. Put the name of its folder in "
            f"front, as in {folders[-1].root.name}/{answer.file}."
        )
    if not found:
        raise InputError(
            f"{answer.place}: no audio file '{answer.file}' in {' or '.join(str(each.root) for each in folders)}. "
            "If it lies elsewhere, name that folder in predict.root."
        )
    return found.pop()
