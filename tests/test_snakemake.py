"""Snakemake's own features, and the parts of it that we rely on and it does not document."""

import inspect
import re
import shutil
import signal
import subprocess
import sys
import zipfile

import pytest
import yaml

from builders import (
    CHECKOUT,
    event_data,
    finished,
    jobs_in,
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
from soundfold.pipeline.adapter import SNAKEMAKE_ON_A_NODE_MB

TARGET = "results/t/metrics.tsv"
TASK = {"kind": "events", "data": {"root": "data"}, "systems": ["gmm"], "report": {"mistakes": 0}}


def configure(folder, **gmm):
    write_config(folder, t=TASK | {"settings": quick(gmm={"tune": False} | gmm)})


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    event_data(folder / "data", folds=("1", "2", "3"))
    configure(folder)
    snakemake(folder)
    return folder


@pytest.fixture
def project(finished_project, tmp_path):
    return shutil.copytree(finished_project, tmp_path / "project")


def explanation(project, *arguments):
    *lines, last = snakemake(project, "-n", *arguments).partition("What would run, and why:\nt\n")[2].splitlines()
    assert re.fullmatch(r"That takes roughly \d+ s on \d cores?\.", last)
    return [line.strip() for line in lines]


def plain_snakemake(folder, *arguments, ok=True):
    return finished([sys.executable, "-m", "snakemake", *arguments, "--cores", "2"], folder, ok=ok)


def test_a_dry_run_says_what_would_run_and_why(project):
    events = project / "data/events.tsv"
    events.write_text(events.read_text().replace("02.wav\t1.0", "02.wav\t0.9").replace("03.wav\t1.25", "03.wav\t1.2"))
    assert explanation(project, TARGET) == [
        "train gmm, folds 1 and 3: labels changed in 2 files",
        "predict gmm, folds 1 and 3: new model",
        "decide gmm: new scores",
        "evaluate: labels changed in 2 files",
    ]
    assert explanation(project, TARGET, "--until", "train") == ["train gmm, folds 1 and 3: labels changed in 2 files"]
    configure(project, features={"hop_ms": 10, "window_ms": 40})
    assert explanation(project, TARGET)[:2] == [
        "features: hop_ms 20 -> 10 (12 files, for gmm)",
        "normalizer for gmm, folds 1, 2 and 3: new features",
    ]


def test_a_dry_run_names_new_files_forcing_and_a_purge(project):
    assert "train gmm, folds 1, 2 and 3: forced" in explanation(project, TARGET, "--forcerun", "train")
    shutil.rmtree(project / "results/_store/evaluate")
    assert explanation(project, TARGET) == ["evaluate: missing from the store"]
    write_audio(project / "data/new.wav")
    with open(project / "data/files.tsv", "a") as file:
        file.write("new.wav\t1\t\n")
    lines = explanation(project, TARGET)
    assert "features: new, changed or missing (1 file, for gmm)" in lines
    assert "train gmm, folds 2 and 3: 1 file added" in lines


@pytest.mark.parametrize("look", [["-n"], ["-n", "--forceall"], ["--summary"], ["--dag"]], ids=" ".join)
def test_looking_changes_and_removes_no_file(project, look):
    snakemake(project, "-n")  # the copy's audio is identified anew
    configure(project, model={"components": 3})
    before = snapshot(project / "results")
    snakemake(project, *look)
    assert before.items() <= snapshot(project / "results").items()
    configure(project)
    assert jobs_in(snakemake(project)) == []


def test_looking_does_not_disturb_a_forced_run_and_a_second_run_is_refused(project):
    command = snakemake_command(TARGET, "--forcerun", "features", cores=1)
    with subprocess.Popen(command, cwd=project, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as run:
        while not run.stderr.readline().startswith("Execute"):
            assert run.poll() is None
        run.send_signal(signal.SIGSTOP)
        try:
            snakemake(project, "-n")
            assert "Another run has locked" in snakemake(project, "--forceall", ok=False)
        finally:
            run.send_signal(signal.SIGCONT)
        run.communicate()
    assert run.returncode == 0
    assert len(snapshot(project, "results/_store/train/*.h5")) == 4 + 3
    assert "Nothing to be done" in snakemake(project, TARGET)


def test_forcing_leaves_all_that_follows_out_of_date_also_after_until(project):
    assert verbs_in(snakemake(project, TARGET, "--forcerun", "train", "--until", "train")) == {"train"}
    assert jobs_in(snakemake(project, "-n")) == [
        "bundle gmm, all data", "decide gmm", "evaluate", "predict gmm, fold 1", "predict gmm, fold 2",
        "predict gmm, fold 3", "report", "train gmm, all data", "tune gmm, all data", "verdicts",
    ]  # fmt: skip


def test_forcing_touches_no_rule_that_the_targets_do_not_need(project):
    assert "stale" not in snakemake(project, "results/t/folds.tsv", "--forceall")
    assert "only copied again" in snakemake(project, "results/t/models/gmm", "--force")
    assert jobs_in(snakemake(project)) == []


def test_generated_audio_can_be_forced(tmp_path):
    options = ["results/singing/features.tsv", "--config", "tasks={singing: {systems: [thesis_80_200_3]}}"]
    snakemake(tmp_path, *options)
    assert verbs_in(snakemake(tmp_path, *options, "--forcerun", "render", "--until", "render")) == {"render"}
    assert verbs_in(snakemake(tmp_path, *options, "-n")) == {"features"}


def test_the_graph_the_summary_and_the_logs_name_task_system_and_fold(project):
    assert re.search(r'label = "train\\n.*t\.gmm\.fold-2', snakemake(project, "--dag"))
    rows = [line.split("\t") for line in snakemake(project, "--summary").splitlines() if "\t" in line][1:]
    assert any("train/t/gmm/fold-2/" in row[0] for row in rows)
    assert {(row[-2], row[-1]) for row in rows} == {("ok", "no update")}
    assert len(list(project.glob("results/_store/logs/t/gmm/fold-2/train.*.log"))) == 1
    assert {"features", "normalizer", "train", "predict", "evaluate"} <= set(
        re.findall(r'label = "(\w+)"', snakemake(project, "--rulegraph"))
    )


def test_the_report_holds_our_tables_and_figures(project):
    assert "metadata" not in snakemake(project, "--report", "all.zip")
    names = {name.rpartition("/")[2] for name in zipfile.ZipFile(project / "all.zip").namelist()}
    assert {"metrics.tsv", "metrics_by_class.tsv", "report.html", "by_class.png", "timeline_1.png"} <= names


def test_touch_and_delete_all_output_refuse_and_say_why(project):
    snakemake(project, "--touch")
    snakemake(project, "--delete-temp-output")
    results = snapshot(project / "results/t")
    assert "use --forceall" in snakemake(project, "--delete-all-output", ok=False)
    configure(project, decision={"threshold": 1})
    assert "digests decide" in snakemake(project, "--touch", ok=False)
    assert snapshot(project / "results/t") == results


OWN_RULE = """
rule mine:
    input: "results/t/metrics.tsv", "results/t/notes.txt"
    output: "results/t/{name,mine}.tsv"
    shell: "cat {input} >{output}"
"""


@pytest.mark.parametrize("how", ["module", "include"])
def test_another_workflow_hands_over_its_config_writes_beside_our_results_and_settles(project, how):
    config = yaml.safe_load((project / "config.yaml").read_text())
    config["tasks"]["t"]["folds"] = {"count": 2}
    (project / "two.yaml").write_text(yaml.safe_dump(config | ({"samples": 1} if how == "module" else {})))
    (project / "results/t/notes.txt").write_text("notes")
    ours = repr(str(CHECKOUT / "Snakefile"))
    module = f"module sf:\n    snakefile: {ours}\n    config: config\nuse rule * from sf as sf_*\n"
    text = 'configfile: "two.yaml"\n' + (module if how == "module" else f"include: {ours}\n") + OWN_RULE
    (project / "Snakefile").write_text(text)
    plain_snakemake(project, "results/t/mine.tsv")
    assert {row["fold"] for row in read_rows(project / "results/t/folds.tsv")} == {"1", "2"}
    assert (project / "results/t/mine.tsv").read_text() == (project / TARGET).read_text() + "notes"
    assert "Nothing to be done" in plain_snakemake(project, "results/t/mine.tsv")
    rule = "sf_train" if how == "module" else "train"
    assert "train gmm, fold 1" in jobs_in(plain_snakemake(project, "results/t/mine.tsv", "-n", "--forcerun", rule))
    assert "unknown result 'metric.tsv'" in plain_snakemake(project, "results/t/metric.tsv", ok=False)


def test_a_module_with_a_prefix_is_refused(tmp_path):
    text = f"module sf:\n    snakefile: {str(CHECKOUT / 'Snakefile')!r}\n    prefix: 'sf'\nuse rule * from sf\n"
    (tmp_path / "Snakefile").write_text(text)
    assert "takes no prefix" in plain_snakemake(tmp_path, "-n", ok=False)


def test_config_yml_counts_and_a_folder_called_default_does_no_harm(project):
    (project / "config.yaml").rename(project / "config.yml")
    (project / "default").mkdir()
    (project / "slurm").mkdir()
    assert "Nothing to be done" in soundfold(project, "run", "-n")
    assert "profiles/slurm" in soundfold(project, "run", "-n", "--profile=slurm")
    (project / "config.yaml").touch()
    assert "Both config.yaml and config.yml" in soundfold(project, "check", ok=False)


def test_a_remote_job_gets_memory_for_snakemake_too_and_gpu_chooses_the_environment(project):
    (project / "Snakefile").write_text(
        f"include: {str(CHECKOUT / 'Snakefile')!r}\n"
        "import atexit\n"
        "if config.get('gpu'): type(flow.internals).is_local = False  # as no dry run is remote\n"
        "def show():\n"
        "    job = next(job for job in workflow.dag.jobs if job.rule.name == 'train')\n"
        "    print('train:', job.resources.mem_mb, job.conda_env_spec.file)\n"
        "atexit.register(show)\n"
    )
    forced = ["-n", "--forcerun", "train", "--jobs", "2"]
    local, remote = (
        re.search(r"train: (\d+) (.*)", plain_snakemake(project, TARGET, *forced, *options))
        for options in ([], ["--config", "gpu=true"])
    )
    assert int(remote[1]) == int(local[1]) + SNAKEMAKE_ON_A_NODE_MB
    assert (local[2].rpartition("/")[2], remote[2].rpartition("/")[2]) == ("train.yaml", "train-gpu.yaml")


def test_what_we_set_inside_snakemake_is_still_there():
    """Setting an attribute never fails, so no run would show that these are gone. All else that we use is read."""
    import snakemake.api  # noqa: F401  (the others cannot be imported first)
    from snakemake.dag import DAG
    from snakemake.io import IOCache
    from snakemake.jobs import Job
    from snakemake.scheduling import job_scheduler
    from snakemake.settings.types import ResourceSettings

    assert "self.remaining_wait_time" in inspect.getsource(IOCache)
    assert "self._lock = threading.Lock()" in inspect.getsource(job_scheduler.JobScheduler)
    assert "if self.job_rate_limiter is None" in inspect.getsource(job_scheduler)
    assert "nodes" in ResourceSettings.__dataclass_fields__
    assert "Timer(" in inspect.getsource(job_scheduler)
    assert all(f"persistence.{name}_output(" in inspect.getsource(Job) for name in ("backup", "restore"))
    assert "persistence.input_changed(" in inspect.getsource(DAG)


def test_the_long_trainings_of_a_grid_get_a_job_each_and_equal_ones_run_once(tmp_path):
    event_data(tmp_path / "data")
    sweep = {"base": "cnn", "grid": {"model.steps": [2, 3, 1000, 2000], "decision.threshold": [0.4, 0.6]}}
    write_config(tmp_path, t={"kind": "events", "data": {"root": "data"}, "systems": ["s"], "settings": {"s": sweep}})
    titles = jobs_in(snakemake(tmp_path, "-n", "results/t/metrics.tsv"))
    systems = [title.replace(",", "").split()[1] for title in titles if title.startswith("train")]
    assert sorted(system.split("_")[-1] for system in systems) == ["1000", "2000", "s"]
