"""Which recording a label file or a typed name means. Paths decide: a namesake at another site is never it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from soundfold.core.errors import InputError, some
from soundfold.io.listing import NameIndex, is_audio, tidy_name

LABEL_WORD = re.compile(r"[ _-](labels?|annotations?|selections?|events)$", re.IGNORECASE)
TOOL_WORDS = re.compile(r"\.(Table\.\d+\.selections|BirdNET\..*|selections|audacity)$", re.IGNORECASE)
# Folders that say what is in them, and not where it was recorded.
ROLE = re.compile(
    r"audios?|wavs?|flac|mp3|sounds?|recordings?|raw|data|meta(data)?|labels?|annotations?|(selection[ _-]?)?tables|"
    r"selections|raven|audacity|praat|textgrids?|elan|txt|csv"
)


class Pairing:
    def __init__(self, recordings: Collection[str], label_files: Collection[str]) -> None:
        """Both are names within their folders."""
        self.index, self.label_files = NameIndex(recordings), label_files

    def owner(self, label_file: str) -> str | None:
        """The recording that a label file is named after."""
        folder = posixpath.dirname(label_file)
        found = (self._near(stem, folder, label_file) for stem in _stems(posixpath.basename(label_file)))
        return next(filter(None, found), None)

    def named(self, typed: str, label_file: str, place: str) -> str | None:
        """The recording that a row of a label file names."""
        name, folder = tidy_name(typed), posixpath.dirname(label_file)
        if "/" not in name:
            return self._near(name, folder, place)
        if (beside := posixpath.normpath(posixpath.join(folder, name))) in self.index.names:
            return beside
        # A path from another machine may end in the name of a file that lies in no site's folder here.
        siteless = [each for each in self.index.matches(posixpath.basename(name)) if not _places(each)]
        return self.index.find(typed, place) or (siteless[0] if len(siteless) == 1 else None)

    def _near(self, name: str, folder: str, place: str) -> str | None:
        """Of the recordings of this name, the one in `folder`, or else whose path shares most with it."""
        if (beside := posixpath.join(folder, name)) in self.index.names:
            return beside
        own = _places(f"{folder}/")
        if beside := self._by_place.get((own, name.casefold()), ""):
            return beside
        sites = self._sites_above(folder)
        shared = {
            each: len(set(own) & set(at)) for each in self.index.namesakes(name) if sites <= set(at := _places(each))
        }
        most = max(shared.values(), default=0)
        if len(best := [each for each, count in shared.items() if count == most]) > 1:
            raise InputError(
                f"{place}: '{name}' could be {some(best)}. Add its folder or suffix, or put the labels beside it."
            )
        return best[0] if best else None

    @cached_property
    def _by_place(self) -> dict[tuple[tuple[str, ...], str], str]:
        """By folders and stem, where that is unambiguous: thousands of days may each have a 0500.wav."""
        found: dict[tuple[tuple[str, ...], str], str] = {}
        for name in self.index.names:
            key = _places(name), posixpath.splitext(posixpath.basename(name))[0].casefold()
            found[key] = "" if key in found else name
        return found

    def _sites_above(self, folder: str) -> set[str]:
        parts = folder.casefold().split("/")
        return {part for depth, part in enumerate(parts) if part in self._sites["/".join(parts[:depth])]}

    @cached_property
    def _sites(self) -> dict[str, set[str]]:
        """In each folder, the subfolders with label files that are sites: if one has recordings' name, all are."""
        known = {place for name in self.index.names for place in _places(name)}
        children = defaultdict(set)
        for folder in {posixpath.dirname(name).casefold() for name in self.label_files} - {""}:
            for depth, part in enumerate(parts := folder.split("/")):
                children["/".join(parts[:depth])].update([] if ROLE.fullmatch(part) else [part])
        return defaultdict(set, {parent: own for parent, own in children.items() if own & known})


def recording_name(label_file: str) -> str:
    """What the recording of a label file would be called, without a suffix, where there is no audio to say."""
    *folders, name = label_file.split("/")
    stem = LABEL_WORD.sub("", TOOL_WORDS.sub("", posixpath.splitext(name)[0]))
    return "/".join([*(each for each in folders if not ROLE.fullmatch(each.casefold())), without_audio_suffix(stem)])


def without_audio_suffix(name: str) -> str:
    """`a.wav` and `a` give `a`, and `a.1` stays."""
    return posixpath.splitext(name)[0] if is_audio(name) else name


def _places(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.casefold().split("/")[:-1] if part and not ROLE.fullmatch(part))


def _stems(name: str) -> Iterator[str]:
    """`a_labels.Table.1.txt` may belong to `a_labels.Table.1`, `a_labels.Table`, `a_labels` or `a`."""
    stem = name.rpartition(".")[0]
    while stem:
        yield stem
        if LABEL_WORD.search(stem):
            stem = LABEL_WORD.sub("", stem)
            continue
        stem, _, dropped = stem.rpartition(".")
        if dropped.isdigit() and not stem.lower().endswith(".table"):
            return  # `take.2.txt` is about another take
