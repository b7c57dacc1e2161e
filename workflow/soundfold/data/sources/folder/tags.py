"""From the labels of files, as people list them, to tags."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping

from soundfold.config.task import Data
from soundfold.core.errors import Findings, some
from soundfold.data.labels import means_nothing
from soundfold.data.sources.folder.file_table import Entry
from soundfold.io.annotations.columns import is_list

QUOTED = re.compile(r"(['\"])(.*?)\1")


def are_tags(entries: Iterable[Entry], data: Data) -> bool:
    """Whether any file has several labels, or one that denies a class."""
    labels = {entry.labels for entry in entries}
    cells = {cell for own in labels for cell in own}
    split = splitter(cells, data)
    tags = {tag for cell in cells for tag in split(cell)}
    return any(len(own) > 1 for own in labels) or tags != cells or bool(_denials(tags, data))


def with_tags(
    entries: Mapping[str, Entry], data: Data, findings: Findings, timed: Collection[str] = ()
) -> dict[str, Entry]:
    """The entries with one tag in each of their `labels`. `timed` are the labels that events with times have.

    A file with nothing but `-wren` has no wren, and is not reviewed for anything else.
    """
    cells = {cell for entry in entries.values() for cell in entry.labels}
    split = splitter(cells, data)
    lists = {
        labels: tuple(dict.fromkeys(tag for cell in labels for tag in split(cell)))
        for labels in {entry.labels for entry in entries.values()}
    }
    tags = {tag for own in lists.values() for tag in own}
    meant = {*timed, *data.label_map, *(tag for own in lists.values() if len(own) > 1 for tag in own)}
    denials, blanks = _denials(tags, data), set(filter(means_nothing, tags - meant))
    if blanks:
        findings.notices.append(
            f"Taken to mean no tag at all: {some(sorted(blanks))}. To make one a class, name it in data.label_map."
        )

    def tagged(entry: Entry) -> Entry:
        own = lists[entry.labels]
        kept = tuple(tag for tag in own if tag not in denials and tag not in blanks)
        denied = tuple(tag[1:] for tag in own if tag in denials)
        if both := set(kept).intersection(denied):
            findings.problems.append(f"{entry.place}: both gives and denies {some(sorted(both))}. Keep one.")
        return entry._replace(labels=kept, classes=denied if denied and not kept else entry.classes)

    return {name: tagged(entry) for name, entry in entries.items()}


def splitter(cells: Collection[str], data: Data) -> Callable[[str], list[str]]:
    """From one of `cells` to its tags. All have one separator, and a cell that `label_map` names stays whole."""
    plain = {cell for cell in cells if cell not in data.label_map and not is_list(cell)}
    # "Wren, Eurasian" is one name. Commas join a list where no space follows, or where a part also stands alone.
    commas = any(
        re.search(r",\S", cell) or any(part.strip() in cells for part in cell.split(","))
        for cell in plain
        if "," in cell
    )
    separator = next((mark for mark in ";|" if any(mark in cell for cell in plain)), "," if commas else ";")

    def split(cell: str) -> list[str]:
        if cell in plain:
            return list(filter(None, map(str.strip, cell.split(separator))))
        return [cell] if cell in data.label_map else [tag for _, tag in QUOTED.findall(cell) if tag]

    return split


def _denials(tags: Collection[str], data: Data) -> set[str]:
    """`-wren`, where there is a `wren`. The phonetician's `-voice` beside `+voice` is a class."""
    known = {tag.casefold() for tag in tags}
    return {tag for tag in tags if tag[0] == "-" and tag[1:].casefold() in known and tag not in data.label_map}
