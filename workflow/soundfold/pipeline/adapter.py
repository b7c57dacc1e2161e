"""What the rules ask of the plan. This is the one module that touches Snakemake's objects.

Every use of them that Snakemake does not document is in `Internals`, and has a test in tests/test_snakemake.py.
"""

import atexit
import json
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from soundfold.config.layers import Layer, merge, with_nulls
from soundfold.config.loading import TOP_KEYS, anchored, read_config
from soundfold.core.errors import InputError, some
from soundfold.core.layout import RECEIPTS, RESULTS, STORE
from soundfold.core.machine import gc_paused, memory_mb, usable_cores
from soundfold.core.progress import CALM, log, show_on_console
from soundfold.core.source import PACKAGE
from soundfold.pipeline.console import closing_words, unreadable_files
from soundfold.pipeline.experiments import Config, load_config, parse_config
from soundfold.pipeline.forks import start_server
from soundfold.pipeline.monitor import Monitor
from soundfold.pipeline.project import Project
from soundfold.pipeline.publishing import Published
from soundfold.pipeline.schedule import DONE, Mode, Schedule, spec_file
from soundfold.pipeline.stage import Job

SNAKEMAKE_ON_A_NODE_MB = 400  # a remote job runs below two more Snakemake processes
NOT_OURS = f"{STORE}/not a result of soundfold"
Wildcards = Any


class Internals:
    def __init__(self, workflow: Any) -> None:
        """To be called while the rules are read, when it is known whether they are a module's."""
        self.workflow = workflow
        self.is_module = not workflow.modifier.is_main_snakefile()
        self.has_prefix = workflow.modifier.modify_path(STORE, property="output") != STORE

    @property
    def mode(self) -> Mode:
        """Whether this is a run, a dry run or only a look."""
        workflow = self.workflow
        if not workflow.executor_plugin:
            return Mode.LOOK
        return Mode.DRY_RUN if workflow.dryrun or workflow.touch else Mode.RUN

    @property
    def is_main_process(self) -> bool:
        """False in the Snakemake that a cluster node starts for one job."""
        return bool(self.workflow.is_main_process)

    @property
    def is_local(self) -> bool:
        """Whether jobs run on this machine."""
        return bool(self.workflow.local_exec)

    @property
    def is_touching(self) -> bool:
        """Whether --touch was given."""
        return bool(self.workflow.executor_plugin and self.workflow.touch)

    @property
    def uses_conda(self) -> bool:
        """Whether jobs run in conda environments."""
        return any(method.name == "CONDA" for method in self.workflow.deployment_settings.deployment_method)

    @property
    def deploys_software(self) -> bool:
        """Whether jobs get an environment of their own: conda's, a container or modules."""
        return bool(self.workflow.deployment_settings.deployment_method)

    @property
    def cores(self) -> int | None:
        """What --cores says."""
        return self.workflow.resource_settings.cores

    @property
    def nodes(self) -> int:
        """How many jobs a cluster may run at once."""
        return self.workflow.resource_settings.nodes or 1

    def config_sources(self) -> tuple[list[Path], Layer]:
        """The config files, those of the command line last, and what --config says."""
        given = list(map(Path, self.workflow.overwrite_configfiles))
        named = [Path(each) for each in self.workflow.configfiles if Path(each) not in given]
        return [*named, *given], dict(self.workflow.config_settings.config)

    def forced(self) -> tuple[list[str], list[str]]:
        """The output patterns of the rules that are forced, and the files that are."""
        settings, rules = self.workflow.dag_settings, {rule.name: rule for rule in self.workflow.rules}
        named = [*settings.forcerun, *(settings.targets if settings.forcetargets else ())]
        chosen = rules.values() if settings.forceall else [rules[name] for name in named if name in rules]
        return [str(output) for rule in chosen for output in rule.output], [
            str(each) for each in named if each not in rules
        ]

    def has_other_producer(self, path: str) -> bool:
        """Whether a rule that is not ours can make `path`."""
        return any(rule.is_producer(path) for rule in self.workflow.rules if not self._publishes(rule))

    def pending_outputs(self) -> list[str]:
        """Of the jobs that Snakemake has decided to run."""
        return [str(output) for job in self.workflow.dag.needrun_jobs(exclude_finished=False) for output in job.output]

    def prepare(self) -> None:
        """Adjust Snakemake, before it resolves the first of our paths."""
        workflow, persistence = self.workflow, self.workflow.persistence
        # Planning writes files while Snakemake looks for them, so it must not list folders ahead.
        workflow.iocache.remaining_wait_time = 0
        # Without a total, eight large trainings could start at once on a laptop.
        if self.is_local and "mem_mb" not in workflow.resource_settings.resources:
            workflow.register_resource("mem_mb", memory_mb() * 3 // 4)

        def unless_ours(original: Callable[..., Any], ours: Callable[[Any], bool], answer: Any) -> Callable[..., Any]:
            return lambda subject, **options: answer if ours(subject) else original(subject, **options)

        def is_result(path: Path) -> bool:
            return any(rule.is_producer(str(path)) for rule in workflow.rules if self._publishes(rule))

        # After a failure it would put its own copy of a result back, and so delete a folder that people work in.
        persistence.backup_output = unless_ours(persistence.backup_output, is_result, None)
        persistence.restore_output = unless_ours(persistence.restore_output, is_result, True)
        # A result loses its inputs once it is up to date, and that is no reason to copy it again.
        persistence.input_changed = unless_ours(persistence.input_changed, lambda job: self._publishes(job.rule), ())

    def prepare_looking(self, refuse: Callable[[], None]) -> None:
        """For --dag, --report and the like. `refuse` is called in place of --delete-all-output."""
        clean = self.workflow.dag.clean
        self.workflow.dag.clean = lambda only_temp, dryrun: clean(only_temp, dryrun) if only_temp else refuse()
        # --report would warn of each receipt that stands for a finished job, since Snakemake did not write it.
        logging.getLogger("snakemake.logging").addFilter(
            lambda record: f"{DONE}. Maybe metadata" not in str(record.msg)
        )

    def survive_sigterm(self) -> None:
        """Its SIGTERM handler takes this lock, and hangs for good if its own thread holds it just then."""
        self.workflow.scheduler._lock = threading.RLock()

    def drop_rate_limit(self) -> None:
        """It spares a cluster's queue. Each job adds a timer for it, and those take half a core in a long run."""
        if self.is_local:
            self.workflow.scheduler.job_rate_limiter = None

    @staticmethod
    def stop_timers() -> None:
        """It would linger for a second, until the timer of its job rate limit runs out."""
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()

    @staticmethod
    def _publishes(rule: Any) -> bool:
        return any(str(log_file).startswith(f"{STORE}/logs/") and "publish" in str(log_file) for log_file in rule.log)


@contextmanager
def _planning() -> Iterator[None]:
    """A refusal ends the process, as Snakemake would wrap any exception from an input function in a traceback."""
    try:
        with gc_paused():
            yield
    except (InputError, OSError) as error:
        sys.exit(f"soundfold: {error}")


class Adapter:
    def __init__(self, workflow: Any, config: Layer, checkout: Path) -> None:
        """`config` counts only as a module's: Snakemake would turn a label such as `no` into a truth value."""
        self.internals, self.handed, self.checkout = Internals(workflow), config, checkout
        python = "python" if self.internals.uses_conda else sys.executable
        self.job_command = [python, str(checkout / "scripts/job.py"), str(PACKAGE)]
        self.monitor: Monitor | None = None
        if self.internals.has_prefix:
            sys.exit(
                "soundfold: as a module it takes no prefix, as its results go to ./results. Use a workdir instead."
            )

    @cached_property
    def schedule(self) -> Schedule:
        """Made when Snakemake first asks for one of our paths."""
        internals = self.internals
        show_on_console()
        internals.prepare()
        patterns, files = internals.forced()
        forcing = [each.removeprefix(f"{RECEIPTS}/").split("/")[0] for each in patterns if each.startswith(RECEIPTS)]
        if copies := [
            file for file in files if file.startswith(f"{RESULTS}/") and not internals.has_other_producer(file)
        ]:
            log.info(f"note: {some(copies)} is only copied again. To compute it anew, force a rule: --forcerun train")
        cores = min(internals.cores or usable_cores(), usable_cores()) if internals.is_local else usable_cores()
        project = Project(self._config(), cores=cores, executing=internals.mode is Mode.RUN, forcing=forcing)
        if internals.mode is Mode.LOOK:
            internals.prepare_looking(
                lambda: sys.exit(
                    "soundfold: --delete-all-output would take your own files in the result folders, and leave the "
                    "store. To compute anew, use --forceall. To start afresh, delete the folder results."
                )
            )
        atexit.register(self._end)  # no handler runs after a dry run, in a module, or when there is nothing to do
        return Schedule(project, internals.mode)

    @_planning()
    def default_targets(self, wildcards: Wildcards) -> list[str]:
        """What a run with no target makes."""
        return self.schedule.default_targets()

    @_planning()
    def product(self, wildcards: Wildcards) -> list[str]:
        """The inputs behind results/{task}/{name}. Where that is somebody else's file, one that cannot be made."""
        if self._is_foreign(wildcards):
            return [NOT_OURS]
        inputs = self.schedule.result_inputs(wildcards.task, wildcards.name)
        if inputs and self.internals.is_touching:
            raise InputError(
                f"--touch cannot make {RESULTS}/{wildcards.task}/{wildcards.name} up to date: digests decide that, "
                "not file times. Use -n to see why it is not."
            )
        return inputs

    @_planning()
    def companions(self, wildcards: Wildcards) -> list[str]:
        """The other results that are kept in step with this one."""
        names = (
            ()
            if self._is_foreign(wildcards)
            else self.schedule.project.result(wildcards.task, wildcards.name).companions
        )
        return [f"{RESULTS}/{wildcards.task}/{name}" for name in names]

    def needs(self, field: str) -> Callable[[Wildcards], list[str]]:
        """An input function: the receipts of the jobs behind that field of the rule's stage."""

        @_planning()
        def receipts(wildcards: Wildcards) -> list[str]:
            # On a cluster node they are made already.
            return self.schedule.job_inputs(wildcards.job, field) if self.internals.is_main_process else []

        return receipts

    @staticmethod
    def makes(rule: str) -> str:
        """The pattern of a rule's receipts. One stands for the products of a job, which can be thousands of files."""
        return f"{RECEIPTS}/{rule}/{{task}}/{{system}}/{{fold}}/{{job}}"

    def worker_command(self, wildcards: Wildcards, threads: int) -> list[str]:
        """What runs a job: a fork if it can share this machine's Python, and else a process of its own."""
        internals = self.internals
        is_here = internals.mode is Mode.RUN and internals.is_local and internals.is_main_process
        if is_here and threads == 1 and sys.platform == "linux" and not internals.deploys_software:
            return self._fork_command
        return [*self.job_command, "worker"]

    def spec(self, wildcards: Wildcards) -> str:
        """The file that says what the job is to do."""
        return spec_file(wildcards.job)

    def title(self, wildcards: Wildcards) -> str:
        """Such as "frogs: train cnn, fold 2"."""
        return _head(wildcards.job)["title"]

    def memory(self, wildcards: Wildcards, attempt: int) -> int:
        """In megabytes, and a multiple of that on a retry."""
        return _head(wildcards.job)["mem_mb"] * attempt + (0 if self.internals.is_local else SNAKEMAKE_ON_A_NODE_MB)

    def minutes(self, wildcards: Wildcards, attempt: int) -> int:
        """The time to ask a cluster for, and a multiple of that on a retry."""
        return _head(wildcards.job)["minutes"] * attempt

    def training_environment(self, wildcards: Wildcards) -> str:
        """The conda environment with TensorFlow."""
        return str(self.checkout / "envs" / ("train-gpu.yaml" if _head(wildcards.job)["gpu"] else "train.yaml"))

    def begin(self) -> None:
        """Before the first job of a run."""
        self.internals.survive_sigterm()
        self.internals.drop_rate_limit()
        if CALM in os.environ and self.internals.is_main_process:
            self.monitor = Monitor(
                self._pending(), self.schedule.project.cores if self.internals.is_local else self.internals.nodes
            )

    def finish(self) -> None:
        """After a run that succeeded: print the scores, and fail if new audio had a problem."""
        self.internals.stop_timers()
        if self.monitor:
            self.monitor.stop()
        results = self.schedule.renewed()
        print(closing_words(results), flush=True)
        if problems := unreadable_files(results):
            sys.exit(problems)

    @cached_property
    def _fork_command(self) -> list[str]:
        return start_server(self.job_command)

    def _pending(self) -> dict[str, Job]:
        """Our jobs that Snakemake has decided to run, by their receipts."""
        jobs = self.schedule.jobs
        return {path: jobs[key] for path in self.internals.pending_outputs() if (key := os.path.basename(path)) in jobs}

    def _config(self) -> Config:
        shipped = self.checkout / "config.yaml"
        if not (self.internals.is_module and self.handed):
            return load_config(*self.internals.config_sources(), fallback=shipped)
        # The workflow around it may keep keys of its own in the same config.
        handed = {key: value for key, value in self.handed.items() if key in TOP_KEYS}
        return parse_config(
            merge({} if "tasks" in handed else read_config([shipped]), anchored(with_nulls(handed), Path()))
        )

    def _is_foreign(self, wildcards: Wildcards) -> bool:
        self.schedule.claim(wildcards.task)
        if self.schedule.project.has_result(wildcards.task, wildcards.name):
            return False
        published = Published(wildcards.task, wildcards.name)
        return self.internals.has_other_producer(str(published.path)) or (
            published.path.exists() and not published.record["source"]
        )

    def _end(self) -> None:
        if self.monitor:
            self.monitor.stop()
        with _planning():
            if (
                CALM in os.environ
                and not self.monitor
                and self.internals.mode is Mode.RUN
                and self.schedule.is_current()
            ):
                print(closing_words(self.schedule.renewed()), flush=True)
            pending = list(self._pending().values()) if self.internals.mode is Mode.DRY_RUN else []
            if words := self.schedule.end(pending):
                print(f"\n{words}", flush=True)


@cache
def _head(key: str) -> dict[str, Any]:
    with open(spec_file(key), "rb") as file:
        return json.loads(file.readline())
