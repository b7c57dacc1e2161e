"""From a task to its checked catalogue."""

from pathlib import Path

from soundfold.config.task import Task
from soundfold.data.catalogue import Catalogue, Recording
from soundfold.data.checks import check_classes, check_coverage, check_given_folds, check_resolution
from soundfold.data.corrections import with_corrections
from soundfold.data.folds import assign_folds, with_newcomers_placed
from soundfold.data.labels import tidy_labels
from soundfold.data.own import own_recordings
from soundfold.errors import Findings


def load_catalogue(
    task: Task, *, memory: Path | None = None, downloads: Path = Path("downloads"), fetch: bool = False
) -> Catalogue:
    """Raises one InputError with every problem. The folder `memory` keeps file digests and generated folds."""
    findings = Findings()
    dataset, recordings = _source(task, memory and memory / "audio.json", downloads, findings, fetch)
    recordings = tidy_labels(recordings, task.kind, task.data, findings)
    classes = sorted({event.label for recording in recordings for event in recording.events})
    if not findings.problems:
        check_classes(classes, findings)
    if any(recording.fold for recording in recordings) and not (task.folds.count or task.folds.leave_one_group_out):
        check_given_folds([recording for recording in recordings if recording.fold], findings)
        recordings = with_newcomers_placed(recordings)
    elif not findings.problems:
        recordings = assign_folds(recordings, task.kind, task.folds, memory and memory / "folds", findings)
    findings.raise_problems()

    background = [task.data.background] if task.kind == "segments" else []
    catalogue = Catalogue(task.data.name or dataset, task.kind, (*background, *classes), recordings, findings.notices)
    check_coverage(catalogue, findings)
    check_resolution(task, recordings, findings)
    findings.raise_problems()
    return catalogue


def _source(
    task: Task, cache: Path | None, downloads: Path, findings: Findings, fetch: bool
) -> tuple[str, list[Recording]]:
    data = task.data
    if data.dataset == "demo":
        from soundfold.data.demo.corpus import demo_recordings

        return "demo", demo_recordings(task)
    if data.dataset:
        from soundfold.data.tut.source import tut_recordings

        return tut_recordings(task, cache, downloads, findings, fetch=fetch)
    if data.mixtures:
        from soundfold.data.mixtures import mixtures_from_folders

        return "mixtures", mixtures_from_folders(data.mixtures, cache, findings)
    assert data.root
    recordings = own_recordings(data.root, task.kind, data, cache, findings)
    return data.root.name, with_corrections(recordings, task, cache, findings) if data.corrections else recordings
