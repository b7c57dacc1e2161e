"""Verdicts: what a listener said of one class in one stretch, and what several of them add up to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from soundfold.core.errors import some
from soundfold.core.recordings import Answer, Found
from soundfold.core.spans import Span, length, parts_inside, union

YES, NO, UNSURE, DISPUTED = "yes", "no", "unsure", "disputed"
# As in x.round2.txt, round_2/verdicts.tsv and verdicts2.tsv, but not in verdicts_20260412.tsv.
ROUND = re.compile(r"(?:(?<![a-z])round|^verdicts)[ _.-]?(\d{1,3})(?![\d-])", re.IGNORECASE)
SLACK = 0.02  # seconds, as tables round their times


class Answers:
    """Those of all rounds and people, with one for each stretch and class."""

    def __init__(self, answers: Iterable[Answer] = ()) -> None:
        self.given, self.disagreements = list(answers), list[str]()
        by_class = defaultdict(list)
        for answer in sorted(self.given, key=lambda each: (each.round, each)):
            by_class[answer.file, answer.label.casefold()].append(answer)
        self._by_class = {key: list(self._settled(own)) for key, own in sorted(by_class.items())}

    def __iter__(self) -> Iterator[Answer]:
        return (answer for own in self._by_class.values() for answer in own)

    def __bool__(self) -> bool:
        return bool(self.given)

    @property
    def notes(self) -> list[str]:
        """One that names the disagreements, if there are any."""
        note = f"{len(self.disagreements):,} stretch(es) have both a yes and a no, and count as unsure until you "
        return [f"{note}delete one: {some(self.disagreements, 20)}."] if self.disagreements else []

    def about(self, file: str, found: Found) -> list[Answer]:
        """Those for a detection's class that overlap it."""
        own = self._by_class.get((file, found[2].casefold()), ())
        return [each for each in own if min(each.offset, found[1]) - max(each.onset, found[0]) > SLACK]

    def verdict(self, file: str, found: Found) -> str:
        """On a detection, or a blank. Most of it must have been heard, or a yes must lie mostly within it."""
        if not (own := self.about(file, found)):
            return ""
        for verdict in (YES, DISPUTED, NO, UNSURE):
            spans = [each.span for each in own if each.verdict == verdict]
            if verdict == YES and any(2 * _shared(span, [found[:2]]) >= length([span]) for span in spans):
                return YES
            if 2 * _shared(found[:2], spans) >= found[1] - found[0]:
                return verdict
        return ""

    def _settled(self, own: list[Answer]) -> Iterator[Answer]:
        """A yes and a no that only partly overlap can both be true. Anybody's yes or no outweighs an unsure."""
        denials, disputed = [each for each in own if each.verdict == NO], set[Answer]()
        for claim in (each for each in own if each.verdict == YES):
            against = [each for each in denials if _shared(claim.span, [each.span]) > SLACK]
            if against and length([claim.span]) - _shared(claim.span, (each.span for each in against)) <= SLACK:
                disputed.update([claim, *against])
                where = f"'{claim.label}' in {claim.file} at {claim.onset:g}-{claim.offset:g} s"
                self.disagreements.append(f"{where} (yes in {claim.place}; no in {against[0].place})")
        first: dict[Span, Answer] = {}
        for answer in sorted(own, key=lambda each: each.verdict == UNSURE):
            first.setdefault((round(answer.onset, 2), round(answer.offset, 2)), answer)
        return (each._replace(verdict=DISPUTED) if each in disputed else each for _, each in sorted(first.items()))


def round_of(name: str) -> int:
    """The round of review that a file's name, or else its folder's, tells of. The first need not be named."""
    folder, base = posixpath.split(name)
    return max([1, *map(int, ROUND.findall(base) or ROUND.findall(posixpath.basename(folder)))])


def _shared(span: Span, others: Iterable[Span]) -> float:
    return length(parts_inside(*span, union(others)))
