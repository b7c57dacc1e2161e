"""Handing over to Snakemake, with the workflow that came with the package."""

import logging
import os
import re
import signal
from pathlib import Path

from soundfold.core.machine import gc_paused, usable_cores
from soundfold.core.progress import CALM
from soundfold.core.source import PACKAGE

PACKAGED = PACKAGE / "_workflow"
WORKFLOW = PACKAGED if PACKAGED.is_dir() else PACKAGE.parents[1]
JOBS_FOR_EACH_CORE = 3  # so that five equal trainings share two cores to the end, and none is left idle
OWN_PROFILE = Path("profiles/default")
SHIPPED_CONFIG = WORKFLOW / "config.yaml"
# Options that ask Snakemake to tell something, or to do something other than run.
TELLING = re.compile(
    r"-[a-zA-Z]*[npSDlh][a-zA-Z]*|--(dry|verbose|debug|print|list|lint|unlock|touch|report|help|clean|delete|conda-).*"
)


def run_workflow(arguments: list[str], *, snakemake_log: bool) -> None:
    """Hand over to Snakemake, with our Snakefile, profile and number of jobs. Unless asked, it keeps to warnings."""
    if not snakemake_log and not any(map(TELLING.fullmatch, arguments)):
        os.environ[CALM] = "1"
        logging.getLogger("snakemake.logging").addFilter(
            lambda record: record.levelno >= logging.WARNING or str(record.msg).startswith("Nothing to be done")
        )
    # Targets go first: an option that takes a list, such as --configfile, would swallow those after it.
    start = next((index for index, argument in enumerate(arguments) if argument.startswith("-")), len(arguments))
    targets, options = arguments[:start], arguments[start:]
    options = [
        part for option in options for part in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    for index, option in enumerate(options[:-1], 1):
        shipped = WORKFLOW / "profiles" / options[index]
        if option == "--profile" and shipped.is_dir() and not any(Path(options[index]).glob("*.yaml")):
            options[index] = str(shipped)
    # Left to itself, Snakemake would take any folder called `default` for a profile. A later option overrules this.
    profile = ["--workflow-profile", str(OWN_PROFILE.resolve() if OWN_PROFILE.is_dir() else WORKFLOW / OWN_PROFILE)]
    sized = any(option.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for option in options)
    cores = [] if sized else ["--cores", str(JOBS_FOR_EACH_CORE * usable_cores())]
    with gc_paused():
        from snakemake.cli import main

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    main([*targets, "--snakefile", str(WORKFLOW / "Snakefile"), *profile, *cores, *options])
