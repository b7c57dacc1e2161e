"""Exporting a task's detections for review."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from soundfold.cli.run import SHIPPED_CONFIG
from soundfold.config.survey import LabelFormat
from soundfold.core.errors import Findings, InputError
from soundfold.core.files import is_whole
from soundfold.core.machine import usable_cores
from soundfold.core.ownership import known_guesses, remember_guesses
from soundfold.core.progress import log
from soundfold.core.spans import Span, union
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.corrections import CONFIRMED, REVIEWED, marks_a_span, round_of
from soundfold.io.annotations import read_annotation
from soundfold.io.listing import list_files
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.project import Project
from soundfold.pipeline.publishing import Published
from soundfold.survey.analysis import failure_mark
from soundfold.survey.batch import analyse_files
from soundfold.survey.folder import is_predict_folder
from soundfold.survey.outcome import Outcome
from soundfold.survey.outputs import SUFFIXES, distinct_stems
from soundfold.survey.review import Choice, write_review


def export_review(
    files: Sequence[Path], name: str, out: Path, *, system: str | None, form: LabelFormat, count: int, choose: Choice
) -> None:
    """Write the model's guesses for the spans that are most worth a person's time."""
    project = Project(load_config(files, fallback=SHIPPED_CONFIG))
    catalogue, task = project.catalogue(name), project.config.tasks[name]
    root = task.predict.root if task.predict else task.data.root
    if root is None or task.data.dataset or task.data.mixtures:
        raise InputError(f"tasks.{name}: review needs your own recordings, under data.root.")
    if task.data.corrections and out.resolve().is_relative_to(task.data.corrections.resolve()):
        raise InputError(
            f"{out}: files there count as corrected. Choose another --out, and move them over when they are."
        )
    if is_predict_folder(out):
        raise InputError(f"{out}: holds the output of predict, which is not for review. Choose another --out.")

    bundle = _current_bundle(project, name, system or next(iter(task.systems)))
    audio, outcomes, detector = analyse_files(bundle, [root], out, cores=usable_cores())
    for outcome in (each for each in outcomes.values() if failure_mark(each).exists()):
        log.info(f"note: {Outcome.read(outcome).problem}")
    by_path: dict[str, list[Span]] = defaultdict(list)
    for recording in (each for each in catalogue.recordings if not (each.weak and task.kind.timed)):
        by_path[recording.audio.path] += recording.reviewed
    exported = _exported_spans(root, out)
    reviewed = {file: union([*by_path[path], *exported[file]]) for file, path in audio.items()}
    number = 1 + _last_round([out, *filter(None, [task.data.corrections])], name)
    tag = f".round{number}" if number > 1 else ""
    paths = {file: out / (stem + tag + SUFFIXES[form]) for file, stem in distinct_stems(list(audio)).items()}
    written = write_review(paths, outcomes, reviewed, form=form, detector=detector, count=count, choose=choose)
    if not written:
        waiting = f", or in a span that a file in {out} holds already" if any(exported.values()) else ""
        print(f"Nothing to review: every detection lies in what was reviewed{waiting}.")
        return
    remember_guesses(Path(), written, f"review {name}.round{number}.")
    print(
        f"Wrote {sum(written.values())} span(s) in {len(written)} file(s) to {out}, as round {number}. "
        f"Their labels are the model's guesses.\n"
        f"Inside each {REVIEWED} span, correct, add and delete events; delete a span that you skip.\n"
        f"A file that you do not change is not used. If all its guesses are right, rename a span to {CONFIRMED}.\n"
        "Then move the corrected files to a folder, name that in data.corrections, and run again."
    )


def _current_bundle(project: Project, task: str, system: str) -> Path:
    """Never one that an earlier config or earlier labels left."""
    published = Published(task, f"models/{system}")
    source = project.result(task, published.name).source
    if is_whole(source):
        return Path(source)
    if published.is_copy_of(source):
        return published.path
    state = "is not what the config and the labels now lead to" if published.path.exists() else "not made yet"
    raise InputError(f"{published.path}: {state}. First: soundfold run {published.path}")


def _exported_spans(root: Path, out: Path) -> dict[str, list[Span]]:
    """What the files in `out` hold for review, by recording."""
    folder, spans, unreadable = Folder(root, out), defaultdict[str, list[Span]](list), Findings()
    for name, path in folder.label_files.items():
        with unreadable.collecting():  # a file that is half edited hinders no further export
            if owner := folder.owner(name):
                spans[owner] += [mark[2:4] for mark in read_annotation(path).marks if marks_a_span(mark.label)]
    return spans


def _last_round(folders: Sequence[Path], task: str) -> int:
    """The latest that was exported here, or that a file in `folders` is named after."""
    names = [name for folder in folders if folder.is_dir() for name in list_files(folder, with_outputs=True)]
    names += [origin for origin in known_guesses().values() if origin.startswith(f"review {task}.round")]
    return max(map(round_of, names), default=0)
