"""Each kind of change: what runs, and that the result equals a run from scratch."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time
from functools import partial

import pytest

from builders import (
    CHECKOUT,
    copy_checkout,
    event_data,
    finished,
    jobs_in,
    make,
    quick,
    read_rows,
    snakemake,
    snakemake_command,
    snapshot,
    soundfold,
    verbs_in,
    write_audio,
    write_config,
)

TARGET = "results/t/metrics.tsv"
FEATURES = "results/_store/features/*/*/*.h5"
WEIGHTS = "results/_store/train/*.h5"
AFTER_TRAINING = ["decide gmm", "evaluate"]


def configure(folder, *, root="data", systems=("gmm",), **settings):
    gmm = {"decision": {"threshold": 20}} | settings.pop("gmm", {})
    task = {"preset": "task2", "data": {"root": root, "name": "tones"}, "systems": list(systems)}
    write_config(folder, t=task | {"settings": quick(gmm=gmm, **settings)})


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    event_data(folder / "data", per_class=True)
    configure(folder)
    assert verbs_in(snakemake(folder, TARGET)) == {"features", "normalizer", "train", "predict", "decide", "evaluate"}
    return folder


@pytest.fixture
def project(finished_project, tmp_path):
    """A copy with new file times, as `cp -r` makes."""
    return shutil.copytree(finished_project, tmp_path / "project", copy_function=shutil.copyfile)


def assert_equals_a_run_from_scratch(project):
    scratch = project.parent / "scratch"
    shutil.copytree(project, scratch, ignore=shutil.ignore_patterns("results", ".snakemake"))
    for name in ("metrics.tsv", "metrics_by_class.tsv", "predictions/gmm.tsv", "folds.tsv"):
        assert (project / "results/t" / name).read_text() == make(scratch, "t", name).read_text()
    shutil.rmtree(scratch)


def rerun(project, *options, **keywords):
    output = snakemake(project, TARGET, *options, **keywords)
    assert_equals_a_run_from_scratch(project)
    return output


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def trainings(output):
    return [title for title in jobs_in(output) if title.startswith("train")]


def test_nothing_runs_for_touched_or_moved_audio_or_a_reinstalled_package(project, finished_project, tmp_path):
    assert "Nothing to be done" in snakemake(finished_project, TARGET)
    for path in (project / "data").iterdir():
        path.touch()
    (project / "data").rename(project / "moved")
    configure(project, root="moved")
    assert jobs_in(rerun(project, checkout=copy_checkout(tmp_path / "reinstalled"))) == []


@pytest.mark.parametrize("change", ["added", "replaced by an older file of the same size"])
def test_one_audio_file(project, change):
    snakemake(project, TARGET, "-n")  # so that the digests of the files as they are now are cached
    before, path = snapshot(project, FEATURES), project / "data" / ("new.wav" if change == "added" else "00.wav")
    if change == "added":
        write_audio(path)
        replace(project / "data/files.tsv", "00.wav", "new.wav\ttrain\tbeep\n00.wav")
    else:
        status = path.stat()
        write_audio(path, events=[(0.5, 1.5, "beep")], seed=99)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns - 10**9))
        assert path.stat().st_size == status.st_size
    assert trainings(rerun(project)) == ["train gmm, fold test, beep"]
    after = snapshot(project, FEATURES)
    assert len(after) == len(before) + 1
    assert before.items() <= after.items()


def test_a_training_label(project):
    replace(project / "data/events.tsv", "01.wav\t0.75", "01.wav\t0.1")
    assert jobs_in(rerun(project)) == [*AFTER_TRAINING, "predict gmm, fold test, hum", "train gmm, fold test, hum"]


def test_a_test_label(project):
    before = (project / TARGET).read_text()
    replace(project / "data/events.tsv", "04.wav\t1.5", "04.wav\t0.1")
    assert jobs_in(rerun(project)) == ["evaluate"]
    assert (project / TARGET).read_text() != before


def test_a_threshold_or_a_median_width(project):
    for decision in ({"threshold": 1e9}, {"threshold": 20, "median_seconds": 0.3}):
        configure(project, gmm={"decision": decision})
        assert jobs_in(rerun(project)) == AFTER_TRAINING


def test_an_added_system_or_task_shares_the_features(project):
    configure(project, systems=["gmm", "small"], small={"base": "gmm", "model": {"components": 1}})
    assert all("small" in title or title == "evaluate" for title in jobs_in(rerun(project)))
    replace(project / "config.yaml", "  t:", "  other:")
    assert jobs_in(snakemake(project, "results/other/metrics.tsv")) == []
    assert (project / "results/other/metrics.tsv").read_text() == (project / TARGET).read_text()


@pytest.mark.parametrize(
    ("module", "old", "new", "verbs"),
    [
        ("features/mel.py", "1e-10", "1e-11", "features normalizer train predict decide evaluate"),
        ("features/extractor.py", "1000 + 0.5", "1000 + 0.49", "features normalizer train predict decide evaluate"),
        ("models/normalizer.py", "1e-4", "1e-5", "normalizer train predict decide evaluate"),
        ("models/gmm.py", "= 1e-4", "= 2e-4", "train predict decide evaluate"),
        ("models/gmm.py", "= -1e4", "= -2e4", "train predict decide evaluate"),  # training scores files, to place tags
        ("inference/runs.py", "else 0.5 * frames", "else frames / 2", "decide evaluate"),
        ("metrics/events.py", "50_000_000", "60_000_000", "evaluate"),
        ("core/recordings.py", "else 0, name", "else -1, name", "evaluate"),
        ("models/mlp.py", "np.tanh", "np.arctan", ""),
        ("features/speech.py", "= 64", "= 32", ""),
        ("models/gmm.py", "/ 2e7", "/ 3e7", ""),
        ("evaluation/report/charts.py", "WIDTH = 7.2", "WIDTH = 7", ""),
    ],
)
def test_a_stages_source(project, tmp_path, module, old, new, verbs):
    checkout = copy_checkout(tmp_path / "edited")
    replace(checkout / "workflow/soundfold" / module, old, new)
    output = (
        rerun(project, checkout=checkout)
        if module == "inference/runs.py"
        else snakemake(project, TARGET, "-n", checkout=checkout)
    )
    assert verbs_in(output) == set(verbs.split())


def test_comments_docstrings_and_messages_are_no_part_of_any_digest(project, tmp_path):
    checkout = copy_checkout(tmp_path / "edited")
    for path in (checkout / "workflow/soundfold").rglob("*.py"):
        text = re.sub(r'^( *)"""(?=\w)', r'\1"""Edited. ', path.read_text(), flags=re.MULTILINE)
        path.write_text(
            "# edited\n" + text.replace("  # ", "  # edited ").replace('InputError(f"', 'InputError(f"Oh! ')
        )
    assert jobs_in(snakemake(project, TARGET, checkout=checkout)) == []


def test_a_then_b_then_a(project):
    first = (project / "results/t/predictions/gmm.tsv").read_text()
    configure(project, gmm={"model": {"components": 3}})
    assert len(trainings(snakemake(project, TARGET))) == 2
    configure(project)
    assert jobs_in(rerun(project)) == []
    assert (project / "results/t/predictions/gmm.tsv").read_text() == first


def test_deleted_bookkeeping_and_features(project):
    shutil.rmtree(project / ".snakemake")
    for path in list(project.glob(FEATURES))[::2]:
        path.unlink()
    assert jobs_in(snakemake(project, TARGET)) == []
    shutil.rmtree(project / ".snakemake")
    replace(project / "data/events.tsv", "01.wav\t0.75", "01.wav\t0.1")
    assert trainings(rerun(project)) == ["train gmm, fold test, hum"]


def test_a_dry_run_of_another_setting_leaves_nothing_stale(project):
    configure(project, gmm={"decision": {"threshold": 1e9}})
    assert jobs_in(snakemake(project, TARGET, "-n")) == AFTER_TRAINING
    os.utime(project / TARGET)
    assert jobs_in(rerun(project)) == AFTER_TRAINING


def test_forcerun_recomputes(project):
    features, weights = snapshot(project, FEATURES), snapshot(project, WEIGHTS)
    assert "evaluate" in jobs_in(rerun(project, "--forcerun", "features"))
    assert (len(snapshot(project, FEATURES)), len(snapshot(project, WEIGHTS))) == (24, 4)
    assert (features | weights).items() < (snapshot(project, FEATURES) | snapshot(project, WEIGHTS)).items()
    assert "Nothing to be done" in snakemake(project, TARGET)


def test_stage_targets_and_prune(project):
    next(project.glob(FEATURES)).unlink()
    names = ("features.tsv", "folds/test/gmm/normalizer.h5", "folds/test/gmm/model")
    assert not trainings(snakemake(project, *(f"results/t/{name}" for name in names)))
    assert [(project / row["hdf5"]).exists() for row in read_rows(project / "results/t/features.tsv")] == [True] * 12
    assert (project / "results/t/folds/test/gmm/model/model.json").exists()

    (project / "config.yaml").unlink()
    assert "none of the tasks that ran here" in soundfold(project, "prune", ok=False)
    configure(project, gmm={"model": {"components": 1}})
    weights = snapshot(project, WEIGHTS)
    assert "Freed" in soundfold(project, "prune")
    assert snapshot(project, WEIGHTS) == weights  # the results on disk still come from them
    shutil.rmtree(project / "results/t/folds")
    snakemake(project, TARGET)
    soundfold(project, "prune")
    assert len(snapshot(project, WEIGHTS)) == 2
    assert not snapshot(project, WEIGHTS).keys() & weights.keys()
    assert len(snapshot(project, FEATURES)) == 12
    assert "Nothing to be done" in snakemake(project, TARGET)


def interrupt(project, how, *, when, cores):
    """Send a signal to a run and all its jobs, as a terminal or a scheduler does."""

    def like_a_terminal():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a test run in the background would ignore it

    command = snakemake_command(TARGET, cores=cores)
    run = subprocess.Popen(command, cwd=project, preexec_fn=like_a_terminal, stderr=subprocess.DEVNULL)
    try:
        while not when():
            assert run.poll() is None
            time.sleep(0.005)
        os.killpg(run.pid, how)
        run.wait(timeout=60)
    finally:
        run.kill()
    if how == signal.SIGKILL:
        snakemake(project, "--unlock")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_resumes(project, how):
    shutil.rmtree(project / "results")
    trained = partial(snapshot, project, "results/_store/train/[!.]*.h5")
    interrupt(project, how, when=trained, cores=1)
    kept = trained()
    assert not (project / TARGET).exists()
    rerun(project)
    assert kept.items() <= snapshot(project, WEIGHTS).items()


def test_a_run_that_cannot_write_resumes(project):
    """A limit on file size fails writes as a full disk does."""
    shutil.rmtree(project / "results")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    output = finished(snakemake_command(TARGET, checkout=CHECKOUT), project, ok=False, preexec_fn=limit)
    assert "File too large" in output
    assert not list(project.glob("results/_store/features/*/*/*.*"))
    rerun(project)


def can_mount():
    probe = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/tmp"]
    return shutil.which("unshare") and subprocess.run(probe, stderr=subprocess.DEVNULL).returncode == 0


FULL_DISK_RUN = """
mount -t tmpfs -o size=$1 none disk && cp config.yaml disk && cd disk && ln -s ../data data && shift
"$@" >../full.log 2>&1 && echo finished
mount -o remount,size=100m .
"$@" && cp -r results ..
"""


@pytest.mark.skipif(not can_mount(), reason="needs a user namespace, to mount a small disk")
@pytest.mark.parametrize("seed", range(int(os.getenv("FULL_DISKS", "2"))))
def test_a_run_that_fills_the_disk_resumes(project, seed):
    expected = {path: path.read_text() for path in (project / "results/t").rglob("*.tsv")}
    pages = sum(-(-path.stat().st_size // 4096) for path in snapshot(project / "results"))
    shutil.rmtree(project / "results")
    (project / "disk").mkdir()
    size = 4096 * random.Random(seed).randrange(2, pages)
    command = ["unshare", "-rm", "sh", "-c", FULL_DISK_RUN, "sh", str(size), *snakemake_command(TARGET)]
    assert "finished" not in finished(command, project).splitlines()
    assert "No space left on device" in (project / "full.log").read_text()
    assert {path: path.read_text() for path in expected} == expected


@pytest.mark.parametrize("seed", range(int(os.getenv("KILLED_RUNS", "2"))))
def test_a_run_killed_at_a_random_moment_resumes(project, seed):
    expected, how = (project / TARGET).read_text(), (signal.SIGKILL, signal.SIGTERM)[seed % 2]
    for folder in ("results", ".snakemake"):
        shutil.rmtree(project / folder)
    # The moment is counted in files, so that it falls inside the run on any machine.
    moment = random.Random(seed).randrange(1, 75)
    results = project / "results"
    interrupt(project, how, when=lambda: sum(len(files) for *_, files in os.walk(results)) >= moment, cores=2)
    snakemake(project, TARGET)
    assert (project / TARGET).read_text() == expected


def test_jobs_run_side_by_side_only_while_their_memory_fits(project, tmp_path):
    def most_at_once(machine_mb):
        shutil.rmtree(project / "results")
        checkout = copy_checkout(tmp_path / str(machine_mb))
        with open(checkout / "workflow/soundfold/core/machine.py", "a") as file:
            file.write(f"memory_mb = lambda: {machine_mb}\n")
        running, most = set(), 0
        for line in snakemake(project, TARGET, checkout=checkout, cores=8).splitlines():
            if started := re.match(r"Job (\d+): t: train", line):
                running.add(started[1])
            elif ended := re.match(r"Finished jobid: (\d+)", line):
                running.discard(ended[1])
            most = max(most, len(running))
        return most

    assert (most_at_once(16_000), most_at_once(1_000), most_at_once(400)) == (2, 1, 1)


def test_two_projects_fill_one_feature_store_at_once(project, tmp_path):
    folders = [tmp_path / "one", tmp_path / "two"]
    for folder in folders:
        configure(folder, root=str(project / "data"))
    command = snakemake_command(TARGET, "--config", f"feature_store={tmp_path / 'shared'}")
    runs = [subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) for folder in folders]
    assert [run.wait() for run in runs] == [0, 0]
    assert {(folder / TARGET).read_text() for folder in folders} == {(project / TARGET).read_text()}
    assert len(snapshot(tmp_path / "shared", "*/*/*")) == 12
