"""Progress as plain lines, because many jobs share one console or log."""

import logging
import time
from collections.abc import Iterable, Iterator

log = logging.getLogger("soundfold")
progress_log = log.getChild("progress")  # a calm run shows its own progress, and leaves that of jobs to their logs
CALM = "SOUNDFOLD_CALM"  # the environment variable that tells jobs of such a run
SECONDS_BETWEEN_LINES = 10


class Pace:
    """Says when another line is due. Short work stays silent."""

    def __init__(self) -> None:
        self.start = self.said = time.monotonic()

    def due(self) -> bool:
        """Whether it is time for another line. If so, the wait starts anew."""
        if time.monotonic() - self.said < SECONDS_BETWEEN_LINES:
            return False
        self.said = time.monotonic()
        return True


def progress[Item](steps: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
    """Yield `steps`, and say now and then how far they are."""
    pace = Pace()
    for done, step in enumerate(steps, 1):
        yield step
        if done < total and pace.due():
            progress_log.info(
                f"{done:,} of {total:,} {unit}, about {duration((pace.said - pace.start) * (total - done) / done)} left"
            )


def duration(seconds: float) -> str:
    """Such as "40 s", "12 min" or "2.5 h"."""
    if seconds < 9.5:
        return f"{seconds:.2g} s"
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def show_on_console() -> None:
    """Send our notices and progress to standard error."""
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
