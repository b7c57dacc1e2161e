"""Small generated data, and two ways to run the workflow on it."""

import csv
import itertools
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

import warm_snakemake
from soundfold.core.files import is_whole
from soundfold.data.catalogue import load_catalogue
from soundfold.pipeline.experiments import load_config, parse_task
from soundfold.pipeline.project import Project
from soundfold.pipeline.worker import make_outputs, spec_of

CHECKOUT = Path(__file__).parents[1]
SHARED = CHECKOUT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real recordings in ../shared/data are absent")
needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
RATE = 8000
PITCHES = {"beep": 2500, "hum": 500, "whistle": 1400}
QUICK = {
    "all": {"features": {"sample_rate": RATE}},
    "gmm": {"model": {"components": 2, "iterations": 5}},
    "mlp": {"model": {"epochs": 12, "batch_size": 32}},
    "cnn": {"model": {"steps": 200, "learning_rate": 0.01, "width": 4, "batch_size": 8, "crop_frames": 64}},
}


def sound(seconds=3.0, events=(), *, seed=0, rate=RATE):
    """Noise, with a tone for each event."""
    time = np.arange(round(seconds * rate)) / rate
    samples = np.random.default_rng(seed).normal(0, 0.02, len(time))
    for onset, offset, label in events:
        samples += 0.2 * np.sin(2 * np.pi * PITCHES.get(label, 1000) * time) * ((time >= onset) & (time < offset))
    return samples.astype(np.float32)


def write_audio(path, seconds=3.0, events=(), *, seed=None, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    seed = list(os.fsencode(f"{path.parent.name}/{path.name}")) if seed is None else seed
    soundfile.write(path, sound(seconds, events, seed=seed, rate=rate), rate, **options)
    return path


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)
    return path


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def metric(path, system, name):
    (row,) = (row for row in read_rows(path) if (row["system"], row["metric"]) == (system, name))
    return float(row["value"])


def event_data(root, *, folds=("train", "train", "test"), count=12, labels=("beep", "hum"), per_class=False):
    """Files of 3 s, each with one event."""
    files, events = [("file", "fold", "classes")], [("file", "onset", "offset", "label")]
    for index in range(count):
        name, label = f"{index:02}.wav", labels[index % len(labels)]
        event = (0.5 + index % 5 / 4, 1.5 + index % 5 / 4, label)
        write_audio(root / name, events=[event], seed=index)
        files.append((name, folds[index // len(labels) % len(folds)], label if per_class else ""))
        events.append((name, *event))
    write_rows(root / "files.tsv", files)
    write_rows(root / "events.tsv", events)
    return root


def clip_data(root, *, each=4):
    for label in PITCHES:
        for index in range(each):
            write_audio(root / label / f"{index}.wav", 1.0, [(0, 1, label)])
    return root


def catalogue(root, kind="events", folds=None, memory=None, executing=True, **data):
    task = parse_task("t", {"kind": kind, "data": {"root": str(root), **data}, "folds": folds or {}})
    return load_catalogue(task, memory=memory, executing=executing)


def write_config(folder, **tasks):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump({"tasks": tasks}), encoding="utf-8")


def quick(**changes):
    """Settings under which the systems train in a moment."""
    from soundfold.config.layers import merge

    return merge(QUICK, changes)


def make(folder, task, name, *, ran=None):
    """The product behind a result, made in this process: the plan and the stages, without Snakemake."""
    with chdir(folder):
        result = Project(load_config([]), executing=True).result(task, name)

        def perform(job):
            if not all(map(is_whole, job.outputs)):
                for need in itertools.chain(*job.needs.values()):
                    perform(need)
                make_outputs(spec_of(job))
                if ran is not None:
                    ran.append(job.title.partition(": ")[2])

        for job in result.jobs:
            perform(job)
    return folder / result.source


def copy_checkout(target):
    for name in ("workflow", "scripts", "profiles", "envs"):
        shutil.copytree(CHECKOUT / name, target / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(CHECKOUT / name, target)
    return target


def snakemake_arguments(*arguments, checkout=CHECKOUT, cores=2):
    return [*arguments, "-s", str(checkout / "Snakefile"), "--cores", str(cores)]


def snakemake_command(*arguments, **options):
    return [sys.executable, "-m", "snakemake", *snakemake_arguments(*arguments, **options)]


def checked(status, output, ok):
    assert status is not None, output
    assert (status == 0) == ok, output
    assert "Traceback" not in output, output
    return output


def finished(command, folder, *, ok=True, **options):
    run = subprocess.run(
        command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600, **options
    )
    return checked(run.returncode, run.stdout, ok)


def snakemake(folder, *arguments, ok=True, **options):
    return checked(*warm_snakemake.run(snakemake_arguments(*arguments, **options), folder, timeout=600), ok)


def soundfold(folder, *arguments, ok=True):
    return finished([sys.executable, "-m", "soundfold", *map(str, arguments)], folder, ok=ok)


def jobs_in(output):
    """The titles of the jobs that ran, or would, without those that only copy a result."""
    return sorted(re.findall(r"^Job \d+: (?!write )\S+: (.*)$", output, re.MULTILINE))


def verbs_in(output):
    words = ("render", "features", "normalizer", "train", "predict", "tune", "decide", "evaluate")
    return {word for word in words for title in jobs_in(output) if word in title.replace(",", " ").split()}


def snapshot(folder, pattern="**/*"):
    """Tells whether any file was written again, even with the same bytes."""
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob(pattern) if path.is_file()}


def stored_project_audio(folder):
    """The audio of the project in tests/stored/0.1.0/project."""
    for index, name in enumerate("abcdef"):
        events = [(0.5, 1.5, "beep"), (2.2, 3.2, "hum")]
        write_rows(write_audio(folder / f"tones/{name}.wav", 4, events, seed=index).with_suffix(".txt"), events)
    for index, name in enumerate("xy"):
        write_audio(folder / f"new/{name}.wav", 6, [(1 + index, 2 + index, "hum")], seed=10 + index)


def example_survey(folder, *, sites="ABC", days=(12, 13)):
    """Example clips, and recordings of 20 s with two beeps, a hum and a whistle each. Gives the events by file."""
    for label in ("beep", "hum"):
        for index in range(3):
            write_audio(folder / f"examples/{label}/{index}.wav", 0.8, [(0, 0.8, label)])
    truth = {}
    for number, (site, day) in enumerate(itertools.product(sites, days)):
        name, labels = f"{site}/202604{day}_050000.wav", np.roll(["beep", "hum", "whistle", "beep"], number)
        truth[name] = [(2 + 4.5 * index, 3 + 4.5 * index, str(label)) for index, label in enumerate(labels)]
        write_audio(folder / "survey" / name, 20, truth[name])
    return truth


def is_true(row, truth):
    events = truth[row["file"]]
    return any(own == row["label"] and a < float(row["offset"]) and b > float(row["onset"]) for a, b, own in events)


def write_verdicts(path, rows):
    return write_rows(path, [("file", "onset", "offset", "label", "verdict"), *rows])


def answer_all(folder, name, truth):
    """Fill in the candidates that the last review wrote, and save them as a table of verdicts."""
    rows = [row | {"verdict": "yes" if is_true(row, truth) else "no"} for row in read_rows(folder / "candidates.tsv")]
    write_rows(folder / name, [rows[0].keys(), *(row.values() for row in rows)])
    return rows


@contextmanager
def browser_page(width=1280):
    """A page in Chromium, offline, with a list of what it complained of and requested."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
        browser.close()
    assert complaints == []
    assert len({url for url in requests if not url.startswith(("data:", "blob:"))}) == 1
