import atexit
import os
import sys
import threading
from functools import cache
from pathlib import Path

# A checkout uses its own library, in this process and in the jobs, whatever is installed.
CHECKOUT = Path(workflow.basedir)
LIBRARY = str(CHECKOUT / "workflow")
sys.path.insert(0, LIBRARY)
os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [LIBRARY, os.getenv("PYTHONPATH")])))

from soundfold.layout import RESULTS, STORE


wildcard_constraints:
    digest="[0-9a-f]+",
    task=r"[^\W_][^/]*",


@cache
def plan():
    from soundfold.machine import memory_mb
    from soundfold.plan.bridge import EVERY_RULE, Bridge

    asked = workflow.dag_settings
    # Planning writes and removes receipts while Snakemake looks at them, so it must not list folders ahead.
    workflow.iocache.remaining_wait_time = 0
    # Without a total, eight large trainings could start at once on a laptop.
    if workflow.local_exec and "mem_mb" not in workflow.resource_settings.resources:
        workflow.register_resource("mem_mb", memory_mb() * 3 // 4)
    # Snakemake would put its own copy of a result back after a failure, or delete a folder with a person's files in it.
    workflow.persistence.backup_output = workflow.persistence.restore_output = lambda path: True
    bridge = Bridge(
        list(map(Path, workflow.overwrite_configfiles)),
        dict(workflow.config_settings.config),
        shipped=CHECKOUT / "config.yaml",
        cores=workflow.resource_settings.cores or os.cpu_count(),
        forced=[*asked.forcerun, *([EVERY_RULE] if asked.forceall else [])],
        executing=bool(workflow.executor_plugin) and not workflow.dryrun and not workflow.touch,
    )
    if bridge.executing and workflow.is_main_process:
        atexit.register(name_outdated_results)  # no handler runs when there is nothing to do
    return bridge


def name_outdated_results():
    from soundfold.console import outdated_results

    if plan().planned and (text := outdated_results(plan().outdated())):
        print(text, flush=True)


def job_inputs(wildcards):
    # On a cluster node they are made already, and a dry run since may have batched them anew.
    return plan().job(wildcards.digest)["inputs"] if workflow.is_main_process else []


def job_spec(wildcards):
    return plan().spec(wildcards.digest)


def job_title(wildcards):
    return plan().job(wildcards.digest)["title"]


def job_memory(wildcards, attempt):
    return plan().job(wildcards.digest)["mem_mb"] * attempt


def job_minutes(wildcards, attempt):
    return plan().job(wildcards.digest)["minutes"] * attempt


def receipt(rule):
    return f"{STORE}/receipts/{rule}/{{digest}}"


def job_log(rule):
    return f"{STORE}/logs/{rule}/{{digest}}.log"


def result_inputs(wildcards):
    return plan().result_inputs(wildcards.task, wildcards.name)


def result_companions(wildcards):
    # Not ancient(): Snakemake never looks at a target that follows a rerun job through ancient inputs alone.
    return plan().companions(wildcards.task, wildcards.name)


def survive_sigterm():
    # Snakemake's SIGTERM handler takes this lock, and hangs for good if its own thread holds it just then.
    workflow.scheduler._lock = threading.RLock()


def finish():
    from soundfold.console import closing_words, unreadable_files

    # Snakemake would linger for a second, until the timer of its job rate limit runs out.
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()
    results = plan().renewed()
    print(closing_words(results), flush=True)
    if problems := unreadable_files(results):
        sys.exit(problems)
