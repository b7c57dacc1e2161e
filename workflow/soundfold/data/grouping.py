"""Finding which files belong together when nobody has said: site folders, and clips cut from one recording."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from soundfold.core.errors import Findings, some
from soundfold.core.recordings import Recording
from soundfold.data.sources.folder.file_table import SPLITS

COUNTER = re.compile(
    r"(?<=.)(?:[ _.-]+(?:part|pt|seg|segment|chunk|clip|cut|slice)?[ _-]?\d+(?:\.\d+)?s?| ?\(\d+\))$", re.IGNORECASE
)
MOST_COUNTERS = 2  # as in x_start_end.wav
DEEPEST_SITE = 4
OWN_GROUPS = (
    "Each file is its own group{why}. If files share a site, animal, speaker or source recording, it is heard in both "
    "training and testing, and the scores are higher than new recordings will give. Name the groups with "
    "data.group_by or data.group_pattern; if the files are independent, set data.group_by to file."
)


class Grouping(NamedTuple):
    what: str
    groups: dict[str, str]  # by a file's name


def with_inferred_groups(
    recordings: list[Recording], labels: Collection[str], fewest: int, findings: Findings
) -> list[Recording]:
    """In the coarsest grouping that leaves `fewest` groups, and each class two. Else as they are.

    A folder named after one of `labels` is a class, and no site.
    """
    why = ""
    for grouping in groupings(recordings, labels):
        if not (lack := _lack(recordings, grouping, fewest)):
            grouped = [each._replace(group=grouping.groups[each.name]) for each in recordings]
            groups = sorted({each.group for each in grouped})
            findings.notices.append(
                f"Files are grouped by {grouping.what}, and each of the {len(groups):,} groups stays in one fold: "
                f"{some(groups)}. To choose otherwise, set data.group_by or data.group_pattern."
            )
            return grouped
        why = why or f", as grouping by {grouping.what} would leave {lack}"
    findings.caveats.append(OWN_GROUPS.format(why=why))
    return recordings


def check_kinship(recordings: Sequence[Recording], labels: Collection[str], findings: Findings) -> None:
    """Given folds are used as they are, but not in silence if they part files that seem to belong together."""
    for grouping in groupings(recordings, labels):
        folds = defaultdict(set)
        for recording in recordings:
            folds[grouping.groups[recording.name]].add(recording.fold)
        if not _lack(recordings, grouping, 2) and (parted := sorted(key for key in folds if len(folds[key]) > 1)):
            findings.caveats.append(
                f"Each file is its own group, and the given folds part files that share a {grouping.what}: "
                f"{some(parted)}. If those sound alike, the scores are higher than new recordings will give. Keep "
                "them in one fold; if the files are independent, set data.group_by to file."
            )
            return


def groupings(recordings: Sequence[Recording], labels: Collection[str]) -> Iterator[Grouping]:
    """The groupings by folder and base name that join some files and not all, from the coarsest."""
    ignored = {*SPLITS, *(label.casefold() for label in labels)}
    names = dict.fromkeys(each.name for each in recordings)
    deepest = min(DEEPEST_SITE, max((name.count("/") for name in names), default=0))
    candidates = [
        *(("folder", partial(_site, depth=depth)) for depth in range(1, deepest + 1)),
        *(("base name", partial(_source, counters=counters)) for counters in range(MOST_COUNTERS, 0, -1)),
    ]
    for what, group_of in candidates:
        groups = {name: group_of(name, ignored) for name in names}
        if 1 < len(set(groups.values())) < len(names):
            yield Grouping(what, groups)


def _folders(name: str, ignored: Collection[str]) -> list[str]:
    return [folder for folder in name.split("/")[:-1] if folder.casefold() not in ignored]


def _site(name: str, ignored: Collection[str], *, depth: int) -> str:
    return "/".join(_folders(name, ignored)[:depth]) or "."


def _source(name: str, ignored: Collection[str], *, counters: int) -> str:
    """`x.wav` and the clips `x_001.wav` and `x_002.wav` have one source. A name that is only a number tells of none."""
    stem = posixpath.splitext(posixpath.basename(name))[0]
    for _ in range(counters):
        stem = COUNTER.sub("", stem)
    numbered = stem != posixpath.splitext(posixpath.basename(name))[0]
    return "/".join([*(_folders(name, ignored) if numbered else name.split("/")[:-1]), stem])


def _lack(recordings: Sequence[Recording], grouping: Grouping, fewest: int) -> str:
    """What the grouping has too little of, if anything."""
    groups, files = defaultdict(set), Counter[str]()
    for recording in recordings:
        # Verdicts follow what a model proposed, and a class may have few. Its examples train every fold.
        for label in {event.label for event in recording.events if recording.round is None}:
            groups[label].add(grouping.groups[recording.name])
            files[label] += 1
    if lonely := sorted(label for label, own in groups.items() if len(own) == 1 and files[label] > 1):
        return f"all of {some(lonely)} in one group"
    count = len(set(grouping.groups.values()))
    return f"only {count} groups for {fewest} folds" if count < fewest else ""
