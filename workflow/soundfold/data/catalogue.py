"""From a task to its checked catalogue."""

from pathlib import Path

from soundfold.config.task import Task
from soundfold.core.errors import Findings
from soundfold.core.progress import duration
from soundfold.core.recordings import Catalogue, Recording, as_tagged
from soundfold.data import checks
from soundfold.data.folds import FoldMemory, assign_folds, with_folds_from, with_newcomers_placed
from soundfold.data.grouping import check_kinship, with_inferred_groups
from soundfold.data.labels import class_bands, tidy_labels
from soundfold.data.sources.folder.corrections import with_corrections
from soundfold.data.sources.folder.recordings import Listing, listed_files, recordings_of
from soundfold.data.sources.folder.unlabelled import unlabelled_recordings
from soundfold.io.identity import same_sound


def load_catalogue(
    task: Task,
    *,
    memory: Path | None = None,
    downloads: Path = Path("downloads"),
    executing: bool = False,
    with_unlabelled: bool = False,
) -> Catalogue:
    """Raises one InputError with every problem. The folder `memory` keeps file digests and generated folds.

    Only an `executing` run downloads data and remembers its folds.
    """
    findings = Findings()
    dataset, untidy, newcomers, listing = _source(task, memory, downloads, findings, executing)
    untidy = list(map(as_tagged, untidy)) if task.kind.has_tags and not listing else untidy
    recordings = tidy_labels(untidy, task.kind, task.data, findings)
    classes = sorted({event.label for recording in recordings for event in recording.events})
    if not findings.problems:
        checks.check_classes(classes, findings)
    if not findings.problems:
        checks.check_contrast(task.kind, recordings, classes, findings)
    if listing and task.kind.has_one_label:
        checks.check_one_label_each(classes, findings)
    labels = {*classes, *(event.label for recording in untidy for event in recording.events)}
    labels.update(entry.label for entry in (listing.entries.values() if listing and listing.by_folder else ()))
    fold_memory = FoldMemory(memory / "folds", writes=executing) if memory else None
    published = any(entry.is_source for entry in listing.entries.values()) if listing else False
    recordings = _with_folds(task, recordings, newcomers, labels, memory, fold_memory, findings, published=published)
    findings.raise_problems()

    background = [task.data.background] if task.kind.has_background else []
    catalogue = Catalogue(
        task.data.name or dataset, task.kind, (*background, *classes), recordings, findings.notices, findings.caveats
    )
    if listing:
        bands = class_bands(listing.boxes, task.kind, task.data, classes)
        catalogue = catalogue._replace(accounts=findings.accounts, bands=bands)
        checks.check_time_of_classes(catalogue, findings)
    checks.check_coverage(catalogue, findings)
    checks.check_resolution(task, recordings, findings)
    checks.check_weak_labels(catalogue, findings)
    checks.check_rates(recordings, findings)
    findings.raise_problems()
    if listing and with_unlabelled and task.kind.detects_events and task.data.unlabelled == "background":
        unlabelled = unlabelled_recordings(task, listing, recordings, labels, memory, fold_memory, findings)
        if unlabelled:
            findings.notices.append(
                f"{duration(sum(each.audio.seconds for each in unlabelled))} from "
                f"{len({each.audio.path for each in unlabelled}):,} unlabelled file(s) train as background, though "
                "never the fold that holds out their group. To leave them out, set data.unlabelled to skip."
            )
        return catalogue._replace(unlabelled=unlabelled)
    return catalogue


def _source(
    task: Task, memory: Path | None, downloads: Path, findings: Findings, fetch: bool
) -> tuple[str, list[Recording], set[str], Listing | None]:
    """The data's name, its recordings, the names of those that only review brought in, and a user's folder."""
    data, cache = task.data, memory and memory / "audio.json"
    if data.dataset == "demo":
        from soundfold.data.sources.demo.corpus import demo_recordings

        return "demo", demo_recordings(task), set(), None
    if data.dataset:
        from soundfold.data.sources.tut.source import tut_recordings

        return *tut_recordings(task, cache, downloads, findings, fetch=fetch), set(), None
    if data.mixtures:
        from soundfold.data.sources.mixtures.drawing import mixtures_from_folders

        settings = data.mixtures.model_copy(update={"folds": task.folds.count or data.mixtures.folds})
        return "mixtures", mixtures_from_folders(settings, cache, findings), set(), None
    assert data.root
    listing = listed_files(data.root, task.kind, data, findings)
    own = recordings_of(listing, task.kind, data, cache, findings)
    recordings = with_corrections(own, listing.entries, task, cache, findings) if data.corrections else own
    return data.root.name, recordings, {each.name for each in recordings} - {each.name for each in own}, listing


def _with_folds(
    task: Task,
    recordings: list[Recording],
    newcomers: set[str],
    labels: set[str],
    memory: Path | None,
    fold_memory: FoldMemory | None,
    findings: Findings,
    *,
    published: bool,
) -> list[Recording]:
    data, settings = task.data, task.folds
    if findings.problems and not any(recording.fold for recording in recordings):
        return recordings
    sound = same_sound((recording.audio for recording in recordings), memory)
    if settings.file:
        recordings = with_folds_from(settings.file, recordings, findings)
    unsaid = data.root and not data.dataset and not data.group_pattern and data.group_by == "auto"
    ungrouped = unsaid and all(recording.group == recording.name for recording in recordings)
    drawn = any("background" in (recording.audio.recipe or ()) for recording in recordings)
    if any(recording.fold for recording in recordings) and (
        drawn or not (settings.count or settings.leave_one_group_out)
    ):
        given = [recording for recording in recordings if recording.fold]
        checks.check_given_folds(given, sound, findings, published=published)
        if ungrouped:
            check_kinship(given, labels, findings)
        return with_newcomers_placed(recordings, sound)
    if findings.problems:
        return recordings
    if ungrouped:
        # A round of review must not change how files are grouped. The folder that it searched is no site.
        judged = [recording for recording in recordings if recording.name not in newcomers] or recordings
        not_sites = {*labels, *([task.predict.root.name] if task.predict and task.predict.root != data.root else [])}
        recordings = with_inferred_groups(recordings, judged, not_sites, settings.count or 2, findings)
    inferred = bool(ungrouped) and any(recording.group != recording.name for recording in recordings)
    return assign_folds(recordings, task.kind, settings, sound, fold_memory, findings, whole_groups=inferred)
