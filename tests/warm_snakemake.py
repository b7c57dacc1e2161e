"""Snakemake as a fork of a process that has imported it, which is half of a short run. soundfold is imported anew."""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["snakemake.cli", "snakemake_executor_plugin_slurm", "smart_open"])


def run(arguments, folder, timeout):
    """The exit status, and all that it printed."""
    with tempfile.NamedTemporaryFile() as output:
        process = SERVER.Process(target=_main, args=(list(map(str, arguments)), folder, dict(os.environ), output.name))
        process.start()
        process.join(timeout)
        process.kill()
        return process.exitcode, Path(output.name).read_text()


def _main(arguments, folder, environment, output):
    assert "soundfold" not in sys.modules
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with open(output, "a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    sys.argv[1:] = arguments
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
