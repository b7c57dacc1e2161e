"""Freeing the part of the store that no result of the config leads to."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from soundfold.cli.run import SHIPPED_CONFIG
from soundfold.config.loading import load_config
from soundfold.errors import InputError, some
from soundfold.files import remove
from soundfold.layout import STORE, stored
from soundfold.plan.graph import Job, with_all_needs
from soundfold.plan.project import Project

# Generated folds, and what each result is a copy of. Both are small, and results depend on them.
ALWAYS_KEPT = (f"{STORE}/memory", f"{STORE}/published")
LOCKS = Path(".snakemake/locks")


def prune_store(files: Sequence[Path], *, dry_run: bool) -> None:
    if LOCKS.is_dir() and any(LOCKS.iterdir()):
        raise InputError("A run is going on here, or was killed. Let it end, or use 'soundfold run --unlock'.")
    config = load_config(files, fallback=SHIPPED_CONFIG)
    made = sorted(path.name for path in Path(STORE, "published").glob("*"))
    if made and config.tasks.keys().isdisjoint(made):
        raise InputError(
            f"The config has none of the tasks that ran here ({some(made)}). Name theirs with --configfile."
        )
    needed = {*ALWAYS_KEPT, *_needed(Project(config))}
    above = {
        str(parent) for folder in set(map(os.path.dirname, needed)) for parent in (Path(folder), *Path(folder).parents)
    }
    spare = list(_spare(STORE, needed, above)) if os.path.isdir(STORE) else []
    size = sum(each.lstat().st_size for path in spare for each in ([path] if path.is_file() else path.rglob("*")))
    if not dry_run:
        for path in spare:
            remove(path)
    print(f"{'Would free' if dry_run else 'Freed'} {size / 2**20:,.1f} MB in {STORE}.")


def _needed(project: Project) -> Iterator[str]:
    waiting: list[Job] = []
    for task in project.config.tasks:
        for name in project.results(task):
            result = project.result(task, name)
            yield result.source
            waiting += result.jobs
    for job in with_all_needs(waiting):
        yield from (*job.products, job.receipt, stored(f"logs/{job.rule}", job.digest, ".log"))


def _spare(folder: str, needed: set[str], above: set[str]) -> Iterator[Path]:
    for entry in os.scandir(folder):
        if entry.path in needed or entry.is_symlink():  # a link leads to a place that others may share
            continue
        if entry.path in above:
            yield from _spare(entry.path, needed, above)
        else:
            yield Path(entry.path)
