"""Local jobs are forks, and must live and die as processes of their own would."""

import subprocess
import sys
import time

import psutil
import pytest

from builders import event_data, quick, snakemake_command, write_config

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux only")

WAITING_MODEL = """
import os, pathlib, time

def build(shape, outputs, seed):
    pathlib.Path("pid").write_text(str(os.getpid()))
    time.sleep(600)
"""


@pytest.mark.parametrize("victim", ["fork", "watched"])
def test_killing_a_fork_or_the_process_that_snakemake_watches_fails_the_run_and_leaves_no_process(tmp_path, victim):
    event_data(tmp_path / "data")
    (tmp_path / "waiting.py").write_text(WAITING_MODEL)
    settings = quick(own={"model": {"type": "own", "file": "waiting.py"}})
    write_config(tmp_path, t={"kind": "events", "data": {"root": "data"}, "systems": ["own"], "settings": settings})
    command, noted = snakemake_command("results/t/metrics.tsv"), tmp_path / "pid"
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        while not noted.exists() or not noted.read_text():
            assert run.poll() is None
            time.sleep(0.05)
        fork, family = psutil.Process(int(noted.read_text())), psutil.Process(run.pid).children(recursive=True)
        (watched,) = (each for each in family if each.cmdline()[-1:] and each.cmdline()[-1].endswith(".log"))
        assert len({fork.pid, fork.ppid(), watched.pid, run.pid}) == 4
        (fork if victim == "fork" else watched).kill()
        output = run.communicate(timeout=60)[1]  # this returns only when no process holds the pipe
    assert run.returncode == 1
    assert ("the job was killed" if victim == "fork" else "interrupted") in output
    assert "Traceback" not in output
