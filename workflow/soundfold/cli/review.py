"""Exporting a task's detections for review."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from soundfold.cli.run import SHIPPED_CONFIG
from soundfold.config.survey import Picking, ReviewFormat, Survey
from soundfold.core.errors import InputError
from soundfold.core.files import is_whole
from soundfold.core.layout import INDEX, STORE, STORE_NAME
from soundfold.data.sources.folder.contents import Folder
from soundfold.io.listing import as_text
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.project import Project
from soundfold.pipeline.publishing import Published
from soundfold.survey.analysis import find_audio
from soundfold.survey.batch import analyse_files, detector_of
from soundfold.survey.outcome import Analysed
from soundfold.survey.pool import answers_for, answers_in, pool_of
from soundfold.survey.rounds import export_round


def review_task(
    files: Sequence[Path],
    name: str,
    out: Path | None,
    picking: Picking,
    *,
    system: str | None,
    form: ReviewFormat | None,
    verdicts: Sequence[Path],
    cores: int,
) -> str:
    """A round on what a task's model finds in its recordings. Gives what to tell the user."""
    project = Project(load_config(files, fallback=SHIPPED_CONFIG))
    catalogue, task = project.catalogue(name, quiet=True), project.config.tasks[name]
    data, form = task.data, form or ("page" if task.data.verdicts else "raven")
    if data.root is None or data.dataset or data.mixtures:
        raise InputError(f"tasks.{name}: review needs your own recordings, under data.root.")
    if not (out := out or (data.verdicts if form == "page" and data.verdicts and data.verdicts.is_dir() else None)):
        raise InputError("Name the folder to write to in --out.")
    if data.corrections and out.resolve().is_relative_to(data.corrections.resolve()):
        raise InputError(
            f"{out}: files there count as corrected. Choose another --out, and move them over when they are."
        )
    root, system = task.predict.root if task.predict else data.root, system or next(iter(task.systems))
    bundle, audio = _current_bundle(project, name, system), find_audio([root])
    outcomes: Mapping[str, str | Path] = project.plan(name).outcomes(audio, system) if task.predict else {}
    if not outcomes or not all(map(os.path.exists, outcomes.values())):
        predicted = [index.parent for index in Path().glob(f"*/{STORE_NAME}/{INDEX}")]
        outcomes = analyse_files(bundle, audio, Path(STORE, "review"), cores=cores, nearby=predicted)
    folder = Folder(data.root)
    # A namesake in data.root would make the verdicts ambiguous.
    clashes = form == "page" and any(folder.audio.get(file, path) != path for file, path in audio.items())
    prefix, detector = f"{as_text(root.name)}/" if clashes else "", detector_of(bundle)
    pool = pool_of(
        {file: Analysed(path, Path(outcomes[file]), detector) for file, path in audio.items()}, task.predict or Survey()
    )
    pool = pool._replace(sources={prefix + file: source for file, source in pool.sources.items()})

    known = {each.place for each in catalogue.answers}
    given = [*catalogue.answers, *(each for each in answers_in([out, *verdicts]) if each.place not in known)]
    then = f"put the saved table into {data.verdicts and os.path.relpath(data.verdicts)}, and run again"
    return export_round(
        pool,
        out,
        picking.model_copy(update={"choose": picking.choose or "uncertain"}),
        form=form,
        answers=answers_for(given, {file: source.path for file, source in pool.sources.items()}),
        then=then if data.verdicts else f"put the saved table into {out}, name that in data.verdicts, and run again",
        cores=cores,
        labelled=[each for each in catalogue.recordings if not (each.weak and each.round is None and task.kind.timed)],
        task=name,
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
