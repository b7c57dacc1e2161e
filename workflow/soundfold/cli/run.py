"""Handing over to Snakemake, with the workflow that came with the package."""

import signal
from pathlib import Path

from soundfold.digests import PACKAGE
from soundfold.garbage import uncollected
from soundfold.machine import usable_cores

PACKAGED = PACKAGE / "_workflow"
WORKFLOW = PACKAGED if PACKAGED.is_dir() else PACKAGE.parents[1]
JOBS_FOR_EACH_CORE = 3  # so that five equal trainings share two cores to the end, and none is left idle
SHIPPED_CONFIG = WORKFLOW / "config.yaml"


def run_workflow(arguments: list[str]) -> None:
    # Targets go first: an option that takes a list, such as --configfile, would swallow those after it.
    start = next((index for index, argument in enumerate(arguments) if argument.startswith("-")), len(arguments))
    targets, options = arguments[:start], arguments[start:]
    for index, option in enumerate(options[:-1], 1):
        shipped = WORKFLOW / "profiles" / options[index]
        if option == "--profile" and shipped.is_dir() and not Path(options[index]).exists():
            options[index] = str(shipped)
    sized = any(option.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for option in options)
    cores = [] if sized else ["--cores", str(JOBS_FOR_EACH_CORE * usable_cores())]
    with uncollected():
        from snakemake.cli import main

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    main([*targets, "--snakefile", str(WORKFLOW / "Snakefile"), *cores, *options])
