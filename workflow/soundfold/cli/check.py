"""The workflow's own checks, without running anything."""

from collections.abc import Sequence
from pathlib import Path

from soundfold.cli.run import SHIPPED_CONFIG
from soundfold.core.errors import Findings
from soundfold.core.machine import gc_paused
from soundfold.core.progress import duration
from soundfold.core.spans import length
from soundfold.data import summary
from soundfold.pipeline.console import aligned
from soundfold.pipeline.experiments import load_config
from soundfold.pipeline.project import Project


@gc_paused()
def check_tasks(files: Sequence[Path], names: Sequence[str]) -> None:
    """Print each task's data and notices, and raise all the problems together."""
    project, findings = Project(load_config(files, fallback=SHIPPED_CONFIG)), Findings()
    for name in names or project.config.tasks:
        with findings.collecting():
            catalogue = project.catalogue(name)
            project.task(name)
            recordings = catalogue.recordings
            print(
                f"{name}: {catalogue.kind.name}; {len({each.name for each in recordings}):,} files, "
                f"{duration(sum(length(each.reviewed) for each in recordings))} reviewed, "
                f"{len({each.group for each in recordings}):,} groups, {len(catalogue.classes)} classes, "
                f"{len(catalogue.folds)} held-out fold(s)\n"
            )
            print("".join(f"  {line}\n" for line in catalogue.accounts), end="\n" if catalogue.accounts else "")
            rows = ((*row[:2], duration(3600 * row[2]), *row[3:]) for row in summary.distribution(catalogue))
            print(aligned([["time" if each == "hours" else each for each in summary.HEADER], *rows]), end="\n\n")
    findings.raise_problems()
    print("No problems found.")
