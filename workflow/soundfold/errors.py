"""The one error that users see, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

MOST_PROBLEMS_SHOWN = 200


class InputError(Exception):
    """Something that the user can mend. Each problem names its place, its cause and a remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(dict.fromkeys(problems))

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        lines = [f"  - {problem}" for problem in self.problems[:MOST_PROBLEMS_SHOWN]]
        if len(self.problems) > MOST_PROBLEMS_SHOWN:
            lines.append(f"  ... and {len(self.problems) - MOST_PROBLEMS_SHOWN} more")
        return "\n".join([f"{len(self.problems)} problems:", *lines])


class NotDownloaded(InputError):
    """A data set is missing, and this run may not fetch it."""


class Findings:
    """Collects problems, so that all are listed at once, and notices, which stop nothing."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.notices: list[str] = []

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems += error.problems

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(*self.problems)


def unknown(what: str, name: str, valid: Iterable[str]) -> str:
    choices = list(valid)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"unknown {what} '{name}'.{hint} Valid: {some(choices, 30)}."


def some(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
