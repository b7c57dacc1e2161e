"""Runs the task2 demo through SLURM, cancels one job on the way, and compares with a local run."""

import subprocess
import sys
import time
from pathlib import Path

from builders import finished, snakemake_command, write_config

TARGET = "results/task2/metrics.tsv"
# This cluster has no accounting database, and answers at once.
OPTIONS = "--slurm-status-command squeue --slurm-no-account "
OPTIONS += "--slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2"
SHORT = {"mlp": {"model": {"epochs": 10}}, "cnn": {"model": {"steps": 50}}}


def running_trainings():
    listing = subprocess.run(
        ["squeue", "-h", "-t", "R", "-O", "JobID,Comment:100"], capture_output=True, text=True, check=True
    )
    return [line.split()[0] for line in listing.stdout.splitlines() if "rule_train" in line]


def main(folder):
    for name in ("local", "cluster"):
        write_config(folder / name, task2={"settings": SHORT})
    finished(snakemake_command(TARGET), folder / "local")

    command = [
        sys.executable,
        "-m",
        "soundfold",
        "run",
        TARGET,
        "--snakemake-log",
        "--profile",
        "slurm",
        *OPTIONS.split(),
    ]
    log, cancelled = folder / "cluster.log", None
    with open(log, "w") as file, subprocess.Popen(command, cwd=folder / "cluster", stdout=file, stderr=file) as run:
        while run.poll() is None:
            if not cancelled and (trainings := running_trainings()):
                subprocess.run(["scancel", cancelled := trainings[0]], check=True)
            time.sleep(0.5)
    output = log.read_text()
    assert cancelled, output
    if run.returncode:
        print(f"Job {cancelled} was cancelled and reported. Running again.")
        assert "Error in rule train" in output, output
        subprocess.run(command, cwd=folder / "cluster", check=True, capture_output=True)
    else:
        assert "Trying to restart" in output, output
        print(f"Job {cancelled} was cancelled and retried.")
    local, cluster = ((folder / name / TARGET).read_text() for name in ("local", "cluster"))
    assert local == cluster, (local, cluster)
    print(f"{output.count('has been submitted')} jobs went through SLURM, and metrics.tsv equals the local run's.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
