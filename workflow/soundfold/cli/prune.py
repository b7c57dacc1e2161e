"""Freeing the part of the store that neither the config nor any result on disk leads to."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from soundfold.cli.run import SHIPPED_CONFIG
from soundfold.core.errors import InputError, some
from soundfold.core.files import remove
from soundfold.core.layout import STORE
from soundfold.features.store import folder_name
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.history import rows_remembered
from soundfold.pipeline.lineage import paths_behind, paths_of
from soundfold.pipeline.project import Project
from soundfold.pipeline.publishing import RECORDS, all_published
from soundfold.pipeline.stage import Job, with_all_needs

# Generated folds, what each result is a copy of, and the logs. All are small.
ALWAYS_KEPT = (f"{STORE}/memory", str(RECORDS), f"{STORE}/logs")
LOCKS = Path(".snakemake/locks")


def prune_store(files: Sequence[Path], *, dry_run: bool) -> None:
    """Delete from the store what is behind neither the config, nor a result, nor an unfinished run."""
    if LOCKS.is_dir() and any(LOCKS.iterdir()):
        raise InputError("A run is going on here, or was killed. Let it end, or use 'soundfold run --unlock'.")
    config, published = load_config(files, fallback=SHIPPED_CONFIG), list(all_published())
    made = sorted({each.task for each in published})
    if made and config.tasks.keys().isdisjoint(made):
        raise InputError(
            f"The config has none of the tasks that ran here ({some(made)}). Name theirs with --configfile."
        )
    sources = [source for each in published if each.path.exists() and (source := each.record["source"])]
    behind = paths_behind(job for each in published for job in each.jobs)
    # One folder can go by several paths: through a link, or as a feature_store.
    real = cache(os.path.realpath)
    needed = {
        os.path.join(real(folder), name)
        for folder, name in map(os.path.split, (*ALWAYS_KEPT, *sources, *behind, *_planned(Project(config))))
    }
    above = {
        str(parent) for folder in set(map(os.path.dirname, needed)) for parent in (Path(folder), *Path(folder).parents)
    }
    spare = list(_spare(real(STORE), needed, above)) if os.path.isdir(STORE) else []
    size = sum(each.lstat().st_size for path in spare for each in ([path] if path.is_file() else path.rglob("*")))
    if not dry_run:
        for path in spare:
            remove(path)
    print(f"{'Would free' if dry_run else 'Freed'} {size / 2**20:,.1f} MB in {STORE}.")


def _planned(project: Project) -> Iterator[str]:
    waiting: list[Job] = []
    for task in project.config.tasks:
        yield from rows_remembered(task)
        # Embeddings of new audio are behind no job's outputs, and take hours to compute.
        plan = project.plan(task)
        slow = (each for each in plan.users if each.is_worth_keeping)
        yield from (f"{plan.feature_store.path}/{folder_name(each)}" for each in slow)
        for name in project.results(task):
            result = project.result(task, name)
            yield result.source
            waiting += result.jobs
    for job in with_all_needs(waiting):
        yield from paths_of(job)


def _spare(folder: str, needed: set[str], above: set[str]) -> Iterator[Path]:
    for entry in os.scandir(folder):
        if entry.path in needed or entry.is_symlink():  # a link leads to a place that others may share
            continue
        if entry.path in above:
            yield from _spare(entry.path, needed, above)
        else:
            yield Path(entry.path)
