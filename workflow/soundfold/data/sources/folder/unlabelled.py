"""The unlabelled recordings of a task on a user's folder, and the folds that each may belong to."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from soundfold.config.task import Data, Task
from soundfold.core.errors import Findings, InputError
from soundfold.core.recordings import TRAIN, Recording
from soundfold.data.folds import FoldMemory
from soundfold.data.grouping import groupings
from soundfold.data.sources.folder.file_table import Entry, group_of
from soundfold.data.sources.folder.recordings import Listing
from soundfold.data.unlabelled import FINAL_ONLY, drawn_files, excerpts_of
from soundfold.io.listing import audio_among, list_files


def unlabelled_recordings(
    task: Task,
    listing: Listing,
    labelled: Sequence[Recording],
    not_sites: Collection[str],
    memory: Path | None,
    fold_memory: FoldMemory | None,
    findings: Findings,
) -> list[Recording]:
    """Excerpts from data.root, and from predict.root. The groups of those are unknown, so they train no fold."""
    folder, entries = listing.folder, listing.entries
    # A round of review must not change the sample, or it could not be compared with the last.
    taken = {each.audio.path for each in labelled if each.round is None}
    own = {name: folder.audio[name] for name in entries if folder.audio[name] not in taken}
    names = drawn_files(own, "data.root", fold_memory, findings)
    folds = folds_of_kin(names, listing, labelled, task, not_sites) if names else {}
    files = [(name, own[name], folds[name]) for name in names]
    excerpts = excerpts_of(files, labelled, task.data.channel, memory, findings) if files else []
    if task.predict and task.predict.root.is_dir():
        taken.update(folder.audio.values())
        new = {name: path for name, path in audio_among(list_files(task.predict.root)).items() if path not in taken}
        if files := [
            (name, new[name], {FINAL_ONLY}) for name in drawn_files(new, "predict.root", fold_memory, findings)
        ]:
            excerpts += excerpts_of(files, labelled, task.data.channel, memory, findings)
    return excerpts


def named_group(name: str, listing: Listing, data: Data) -> str:
    """The group that the settings or the table of files give a file, or else its own name."""
    with contextlib.suppress(InputError):
        return group_of(name, listing.entries.get(name) or Entry(name), data)
    return name


def folds_of_kin(
    names: Sequence[str], listing: Listing, labelled: Sequence[Recording], task: Task, not_sites: Collection[str]
) -> dict[str, set[str]]:
    """Each file's own fold, that of its group, and any that all labelled files of its folder or base name share."""
    named: Callable[[str], str] = partial(named_group, listing=listing, data=task.data)
    folds = {name: {listing.entries.get(name, Entry(name)).fold} - {""} for name in names}
    labelled = [each for each in labelled if each.round is None or each.fold != TRAIN]
    everything = [*labelled, *(labelled[0]._replace(name=name) for name in names if labelled)]
    for key_of in (named, *(each.groups.__getitem__ for each in groupings(everything, not_sites))):
        by_key, is_named = defaultdict(set), key_of is named
        for recording in (each for each in labelled if not each.is_time_block):  # time blocks hold out no whole group
            by_key[key_of(recording.name)].add(recording.fold)
        for name in names:
            if len(kin := by_key[key_of(name)]) == 1 or is_named:
                folds[name] |= kin
    return folds
