"""Exporting a task's detections for review."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from soundfold.cli.run import SHIPPED_CONFIG
from soundfold.config.loading import load_config
from soundfold.config.task import LabelFormat
from soundfold.data.catalogue import Span
from soundfold.data.corrections import REVIEWED
from soundfold.data.spans import union
from soundfold.detection.batch import analyse_files
from soundfold.detection.review import Choice, write_review
from soundfold.errors import InputError
from soundfold.layout import RESULTS
from soundfold.machine import usable_cores
from soundfold.plan.project import Project


def export_review(
    files: Sequence[Path], name: str, out: Path, *, system: str | None, form: LabelFormat, count: int, choose: Choice
) -> None:
    project = Project(load_config(files, fallback=SHIPPED_CONFIG))
    catalogue, task = project.catalogue(name), project.config.tasks[name]
    root = task.predict.root if task.predict else task.data.root
    if root is None or task.data.dataset or task.data.mixtures:
        raise InputError(f"tasks.{name}: review needs your own recordings, under data.root.")
    if task.data.corrections and out.resolve().is_relative_to(task.data.corrections.resolve()):
        raise InputError(
            f"{out}: files there count as corrected. Choose another --out, and move them over when they are."
        )
    bundle = Path(RESULTS, name, "models", system or next(iter(task.systems)))
    if not bundle.is_dir():
        raise InputError(f"{bundle}: not made yet. First: soundfold run {bundle}")

    analysis = analyse_files(bundle, [root], out, cores=usable_cores())
    by_path: dict[str, list[Span]] = defaultdict(list)
    for recording in catalogue.recordings:
        by_path[recording.audio.path] += recording.reviewed
    reviewed = {file: union(by_path[path]) for file, path in analysis.audio.items()}
    spans, written = write_review(
        out,
        analysis.outcomes,
        reviewed,
        form=form,
        top_hz=analysis.top_hz,
        count=count,
        choose=choose,
    )
    if not spans:
        print("Nothing to review: no detection lies outside what was reviewed, or exported before.")
        return
    print(
        f"Wrote {spans} span(s) in {written} file(s) to {out}. Their labels are the model's guesses.\n"
        f"Inside each {REVIEWED} span, correct, add and delete events; delete a span that you skip.\n"
        "Then move the corrected files to a folder, name that in data.corrections, and run again."
    )
