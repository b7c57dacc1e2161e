"""The one error that users see, without a traceback."""

from collections.abc import Iterable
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


class NotInFile(InputError):
    """A setting names a column or a tier that a file does not have."""


class Findings:
    """Collects problems, so that all are listed at once, and notices, which stop nothing."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.notices: list[str] = []
        self.caveats: list[str] = []  # notices about how far the scores can be trusted
        self.accounts: list[str] = []  # what became of each file in a folder, for `check`
        self.unread: list[str] = []  # why files that may hold labels were passed over
        self.not_in_file = False  # whether a problem is a column or tier that a file lacks

    def pass_over(self, names: Iterable[str], reason: str) -> None:
        """Say that these files, which may hold labels, are not read."""
        if listed := sorted(names):
            self.unread.append(f"{len(listed):,} file(s) are passed over ({some(listed)}): {reason}")
            self.notices.append(self.unread[-1])

    def collecting(self) -> _Collector:
        """A context in which an InputError adds to the problems, and ends only that block."""
        return _Collector(self)

    def raise_problems(self) -> None:
        """Raise one error that lists them all, if there are any."""
        if self.problems:
            raise InputError(*self.problems)


class _Collector:
    """Not a generator, which would be several times slower; it is entered for every row of a table."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, InputError):
            self.findings.problems += error.problems
            self.findings.not_in_file |= isinstance(error, NotInFile)
        return isinstance(error, InputError)


def unknown(what: str, name: str, valid: Iterable[str]) -> str:
    """The message for a wrong name, with the nearest valid one."""
    choices = list(valid)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"unknown {what} '{name}'.{hint} Valid: {some(choices, 30)}."


def not_installed(error: ModuleNotFoundError, need: str = "This") -> str:
    """The message for a library that the light install leaves out."""
    name = (error.name or "").partition(".")[0]
    return f"{need} needs the library {name}, which the light install lacks. Add it, or install all of soundfold."


def some(names: Iterable[str], most: int = 5) -> str:
    """The first `most` names, and how many more there are."""
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
