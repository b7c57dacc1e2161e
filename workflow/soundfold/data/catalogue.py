"""From a task to its checked catalogue."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from soundfold.config.task import Task
from soundfold.core.errors import Findings
from soundfold.core.progress import duration
from soundfold.core.recordings import EXAMPLE, Answer, Catalogue, Recording, as_tagged, classes_of, foremost
from soundfold.data import checks
from soundfold.data import picked as picking
from soundfold.data.folds import FoldMemory, assign_folds, with_folds_from, with_newcomers_placed
from soundfold.data.grouping import check_kinship, with_inferred_groups
from soundfold.data.labels import class_bands, tidy_labels
from soundfold.data.sources.folder.corrections import with_corrections
from soundfold.data.sources.folder.examples import Examples, read_examples
from soundfold.data.sources.folder.recordings import Listing, listed_files, recordings_of
from soundfold.data.sources.folder.unlabelled import folds_of_kin, named_group, unlabelled_recordings
from soundfold.data.sources.folder.verdicts import task_answers, verdict_recordings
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
    dataset, untidy, listing, answers = _source(task, memory, downloads, findings, executing)
    untidy = list(map(as_tagged, untidy)) if task.kind.has_tags and not listing else untidy
    everything = tidy_labels(untidy, task.kind, task.data, findings)
    labelled, picked = ([each for each in everything if (each.round is None) == own] for own in (True, False))
    sound = same_sound((each.audio for each in everything), memory)
    if picked:
        labelled = picking.with_own_classes(labelled, classes_of(everything), task.kind)
        picked = picking.usable(picked, labelled, task.kind, sound, findings)
    classes = classes_of([*labelled, *picked])
    if picked and not any(each.events for each in labelled):  # files that hold nothing can score nothing
        labelled, picked = [], [*(each._replace(round=EXAMPLE) for each in labelled), *picked]
    if not findings.problems:
        checks.check_classes(classes, findings)
    if not findings.problems and task.kind.exclusive:
        checks.check_contrast(task.kind, [*labelled, *picked], classes, findings)
    elif not findings.problems and labelled:
        checks.check_contrast(task.kind, [*labelled, *picked], classes_of(labelled), findings)
    if listing and task.kind.has_one_label:
        checks.check_one_label_each(classes, findings)
    labels = {*classes, *(event.label for recording in untidy for event in recording.events)}
    labels.update(entry.label for entry in (listing.entries.values() if listing and listing.by_folder else ()))
    fold_memory = FoldMemory(memory / "folds", writes=executing) if memory else None
    published = any(entry.is_source for entry in listing.entries.values()) if listing else False
    with_folds = partial(
        _with_folds, task, labels=labels, sound=sound, fold_memory=fold_memory, findings=findings, published=published
    )
    recordings = with_folds(labelled) if labelled else []
    findings.raise_problems()
    if picked and listing:
        recordings = _with_picked(task, listing, recordings, picked, labels, sound, with_folds, findings)

    background = [task.data.background] if task.kind.has_background else []
    catalogue = Catalogue(
        task.data.name or dataset,
        task.kind,
        (*background, *classes),
        list(map(picking.as_excerpt, recordings)),
        findings.notices,
        findings.caveats,
    )
    if listing:
        bands = class_bands(listing.boxes, task.kind, task.data, classes)
        catalogue = catalogue._replace(accounts=findings.accounts, bands=bands, answers=answers)
        checks.check_time_of_classes(catalogue, findings)
    checks.check_coverage(catalogue, findings)
    checks.check_resolution(task, foremost(recordings), findings)
    checks.check_weak_labels(catalogue, findings)
    checks.check_rates(foremost(recordings), findings)
    findings.raise_problems()
    if listing and with_unlabelled and task.kind.detects_events and task.data.unlabelled == "background":
        unlabelled = unlabelled_recordings(task, listing, recordings, labels, memory, fold_memory, findings)
        if unlabelled:
            findings.notices.append(
                f"{duration(sum(each.audio.seconds for each in unlabelled))} from "
                f"{len({each.audio.path for each in unlabelled}):,} unlabelled file(s) train as background, though "
                "never the fold that holds out their group. To leave them out, set data.unlabelled to skip."
            )
        catalogue = catalogue._replace(unlabelled=unlabelled)
        checks.check_enough_events(catalogue, findings)
    if picked and not task.kind.exclusive and not catalogue.unlabelled:
        checks.check_negatives(catalogue)
    return catalogue


def _source(
    task: Task, memory: Path | None, downloads: Path, findings: Findings, fetch: bool
) -> tuple[str, list[Recording], Listing | None, list[Answer]]:
    """The data's name and its recordings; and a user's folder and verdicts."""
    data, cache = task.data, memory and memory / "audio.json"
    if data.dataset == "demo":
        from soundfold.data.sources.demo.corpus import demo_recordings

        return "demo", demo_recordings(task), None, []
    if data.dataset:
        from soundfold.data.sources.tut.source import tut_recordings

        return *tut_recordings(task, cache, downloads, findings, fetch=fetch), None, []
    if data.mixtures:
        from soundfold.data.sources.mixtures.drawing import mixtures_from_folders

        settings = data.mixtures.model_copy(update={"folds": task.folds.count or data.mixtures.folds})
        return "mixtures", mixtures_from_folders(settings, cache, findings), None, []
    assert data.root
    examples = read_examples(data.examples, data.root, data, cache, findings) if data.examples else Examples([], set())
    listing = listed_files(data.root, task.kind, data, findings, examples.files)
    own = recordings_of(listing, task.kind, data, cache, findings)
    recordings = with_corrections(own, listing.entries, task, cache, findings) if data.corrections else own
    answers = task_answers(task, listing.folder, findings)
    stretches = [*examples.recordings, *verdict_recordings(answers, task, listing.folder, cache, findings)]
    grouped = [each._replace(group=named_group(each.name, listing, data)) for each in stretches]
    return data.root.name, [*recordings, *grouped], listing, answers.given


def _with_picked(
    task: Task,
    listing: Listing,
    scored: list[Recording],
    picked: list[Recording],
    labels: set[str],
    sound: Mapping[str, str],
    with_folds: Callable[[list[Recording]], list[Recording]],
    findings: Findings,
) -> list[Recording]:
    """The hand-picked recordings beside those that are `scored`, or for want of any in their place."""
    if scored:
        findings.notices.append(f"{len(picked):,} hand-picked stretch(es) train, and are not scored.")
    elif picking.can_be_scored(heard := [each._replace(fold="") for each in picked if each.round], task.kind):
        several = min(len({each.group for each in heard}), len({sound[each.audio.digest] for each in heard})) > 1
        if scored := with_folds(heard) if several else picking.in_time_blocks(heard):
            picked = [each for each in picked if each.round == EXAMPLE]
            findings.caveats.append(picking.ONLY_PICKED)
    if not scored:
        findings.caveats.append(picking.UNSCORED)
    # A site's folder under predict.root is taken for that site.
    names = [each.name.removeprefix(f"{task.predict.root.name}/" if task.predict else "") for each in picked]
    folds = folds_of_kin(list(dict.fromkeys(names)), listing, scored, task, labels)
    twins = {sound[each.audio.digest]: {each.fold} for each in scored if not each.is_time_block}
    kin = [twins.get(sound[each.audio.digest], folds[name]) for each, name in zip(picked, names, strict=True)]
    return [*scored, *picking.with_kin(picked, scored, kin)]


def _with_folds(
    task: Task,
    recordings: list[Recording],
    *,
    labels: set[str],
    sound: Mapping[str, str],
    fold_memory: FoldMemory | None,
    findings: Findings,
    published: bool,
) -> list[Recording]:
    data, settings = task.data, task.folds
    if findings.problems and not any(recording.fold for recording in recordings):
        return recordings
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
        # The folder that review searched is no site.
        not_sites = {*labels, *([task.predict.root.name] if task.predict and task.predict.root != data.root else [])}
        recordings = with_inferred_groups(recordings, not_sites, settings.count or 2, findings)
    inferred = bool(ungrouped) and any(recording.group != recording.name for recording in recordings)
    return assign_folds(recordings, task.kind, settings, sound, fold_memory, findings, whole_groups=inferred)
