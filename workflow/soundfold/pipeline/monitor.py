"""A run's progress by stage, in place of Snakemake's lines for each job."""

import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping

from soundfold.core.progress import duration
from soundfold.pipeline.stage import Job
from soundfold.pipeline.stages import STAGES

SECONDS_IN_A_TERMINAL, SECONDS_IN_A_LOG = 1, 30
STAGE_NAMES = {"decide_tune": "tune", "predict_mix": "mix", "predict_import": "import", "predict_new": "analyse"}
PRIOR_SECONDS = 30  # for which the jobs' own estimates are trusted, beside the pace so far
SLOWEST_PACE = 1.5  # times those estimates. The pace so far seems slower than it is, as it omits the jobs under way


class Monitor:
    """Watches for the receipts of jobs. In a terminal it keeps one line up to date."""

    def __init__(self, jobs: Mapping[str, Job], cores: int) -> None:
        """`jobs` goes by the path of each one's receipt."""
        self.jobs, self.waiting, self.cores = dict(jobs), dict(jobs), cores
        self.start, self.stopped = time.monotonic(), threading.Event()
        self.last_ended = self.start
        self.thread = threading.Thread(target=self._watch, daemon=True)
        if jobs:
            self.thread.start()

    def stop(self) -> None:
        """End the line."""
        self.stopped.set()
        if self.thread.is_alive():
            self.thread.join()

    def line(self) -> str:
        """The stages under way, and the time left."""
        waiting = {receipt: job for receipt, job in self.waiting.items() if not os.path.exists(receipt)}
        if len(waiting) < len(self.waiting):
            self.waiting, self.last_ended = waiting, time.monotonic()
        total, left = (Counter(job.rule for job in jobs.values()) for jobs in (self.jobs, self.waiting))
        stages = [
            f"{STAGE_NAMES.get(rule, rule)} {total[rule] - left[rule]}/{total[rule]}" for rule in STAGES if left[rule]
        ]
        planned, to_do = (
            sum(job.cost.seconds for job in jobs.values()) / self.cores for jobs in (self.jobs, self.waiting)
        )
        pace = min(SLOWEST_PACE, (self.last_ended - self.start + PRIOR_SECONDS) / (planned - to_do + PRIOR_SECONDS))
        # While long jobs run it counts down, though never to nothing.
        seconds = max(1, pace * to_do - (time.monotonic() - self.last_ended), pace * to_do / 10)
        return f"{', '.join(stages[:3]) or 'writing results'}; about {duration(round(seconds))} left"

    def _watch(self) -> None:
        in_place = sys.stderr.isatty()
        while True:
            # The cursor goes back to the start, so that a job's notice takes the line's place.
            print(f"\x1b[K{self.line()}\r" if in_place else f"{self.line()}\n", end="", file=sys.stderr, flush=True)
            if self.stopped.wait(SECONDS_IN_A_TERMINAL if in_place else SECONDS_IN_A_LOG):
                break
        clear = "\x1b[K" if in_place else ""
        print(f"{clear}Ran for {duration(time.monotonic() - self.start)}.", file=sys.stderr, flush=True)
