"""Choosing the detections that are most worth a listen."""

import contextlib
import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from soundfold.config.survey import Picking
from soundfold.core.answers import NO, SLACK, YES, Answers
from soundfold.core.digests import digest
from soundfold.core.errors import InputError, unknown
from soundfold.core.recordings import Found
from soundfold.core.spans import Span, parts_inside, union
from soundfold.core.turns import in_turns, piled, taking_turns
from soundfold.evaluation.report.excerpts import timbre
from soundfold.survey.activity import periods
from soundfold.survey.pool import Pool
from soundfold.survey.precision import Sample

COPY_DB = 1.5  # between the timbres of two sounds, below which they are taken for one
MOST_COPIES, MOST_PASSED_OVER = 2, 1000  # of a sound before others go first; and of all, as each must be read
Labelled = Callable[[str, str], Sequence[Span]]  # the time of a file in which a class has labels


class Candidate(NamedTuple):
    file: str
    found: Found
    site: str
    date: str
    kept: bool  # whether the thresholds keep it
    sample: str = ""


def choose(pool: Pool, picking: Picking, answers: Answers, labelled: Labelled, *, for_page: bool) -> list[Candidate]:
    """None that has a verdict or labels for its class. The classes take turns."""
    scope = [each for each in _candidates(pool, picking) if not _touches(each, labelled(each.file, each.found[2]))]
    fresh = [each for each in scope if not answers.about(each.file, each.found)]
    listener = Listener(pool, answers, labelled, pool.about.detector.blur if for_page else 0)
    if picking.choose == "spread":
        return list(map(listener.pick, _even(_by_class(each for each in fresh if each.kept), scope, picking, answers)))
    # A search's top is of all sites and dates together, and says little of one.
    weaker = pool.about.searched or (for_page and picking.choose != "visits")
    key = (lambda each: abs(each.found[3] - 0.5)) if picking.choose == "uncertain" else (lambda each: -each.found[3])
    order = sorted((each for each in fresh if each.kept or weaker), key=key)
    if picking.choose == "visits":
        return list(
            map(listener.pick, in_turns(_by_class(_best_of_visits(order, pool, answers)).values(), picking.most))
        )
    piles = (
        taking_turns(map(listener.varied, piled(own, lambda each: _cell(each, picking)).values()))
        for own in _by_class(order).values()
    )
    return in_turns(piles, picking.most)


class Listener:
    """Keeps track of what has been picked, and of how it sounds."""

    def __init__(self, pool: Pool, answers: Answers, labelled: Labelled, shortest: float) -> None:
        self.pool, self.answers, self.labelled, self.shortest, self.passed_over = pool, answers, labelled, shortest, 0
        self.picked = defaultdict[str, list[Span]](list)
        self.answered = {
            file: union(each.span for each in own) for file, own in piled(answers, lambda own: own.file).items()
        }

    def varied(self, order: Iterable[Candidate]) -> Iterator[Candidate]:
        """None where another was picked. Copies of a sound, and places that were heard for another class, go last."""
        timbres, later = list[np.ndarray](), list[Candidate]()
        for each in order:
            if not _touches(each, union(self.picked[each.file])):
                if _touches(each, self.answered.get(each.file, ())) or self._is_copy(each, timbres):
                    later.append(each)
                else:
                    yield self.pick(each)
        yield from (self.pick(each) for each in later if not _touches(each, union(self.picked[each.file])))

    def pick(self, candidate: Candidate) -> Candidate:
        """Widened to what the model heard, as the call may lie anywhere in that; but into no stretch that is taken."""
        file, (onset, offset, label, confidence), *_ = candidate
        margin = max(0, self.shortest - (offset - onset)) / 2
        start, stop = max(0, onset - margin), min(max(offset, self.pool.sources[file].seconds), offset + margin)
        answered = (each.span for each in self.answers.about(file, (start, stop, label, confidence)))
        taken = [*self.picked[file], *self.labelled(file, label), *answered] if margin else []
        start = max([start, *(min(onset, end) for begin, end in taken if begin < onset and end < offset)])
        stop = min([stop, *(max(offset, begin) for begin, end in taken if end > offset and begin > onset)])
        self.picked[file].append((start, stop))
        return candidate._replace(found=(start, stop, label, confidence))

    def _is_copy(self, candidate: Candidate, timbres: list[np.ndarray]) -> bool:
        with contextlib.suppress(InputError):  # the page says which audio is not at hand
            if self.passed_over < MOST_PASSED_OVER:
                own = timbre(
                    self.pool.sources[candidate.file].path, candidate.found[:2], self.pool.about.detector.channel
                )
                distances = np.sqrt(np.square(np.reshape(timbres, (-1, len(own))) - own).mean(axis=1))
                if (distances < COPY_DB).sum() >= MOST_COPIES:
                    self.passed_over += 1
                    return True
                timbres.append(own)
        return False


def _candidates(pool: Pool, picking: Picking) -> Iterator[Candidate]:
    sites = sorted({source.place.site for source in pool.sources.values()})
    for what, asked, known in (("class", picking.classes, pool.about.detector.classes), ("site", picking.sites, sites)):
        if wrong := [each for each in asked if each not in known]:
            raise InputError(*(f"--{what}: {unknown(what, each, known)}" for each in wrong))
    for name, (_, _, place, found, weaker) in pool.sources.items():
        for kept, own in ((True, found), (False, weaker)) if place.site in (picking.sites or sites) else ():
            for each in own:
                if picking.takes(each[2], date := place.date(each[0])):
                    yield Candidate(name, each, place.site, date, kept)


def _even(
    unheard: Mapping[str, list[Candidate]], scope: Sequence[Candidate], picking: Picking, answers: Answers
) -> list[Candidate]:
    """At equal steps through each class's ranks, so all have the same chance. Shuffled, as people stop early."""
    detections = sorted((each.file, round(each.found[0], 3), each.found[2]) for each in scope if each.kept)
    name, rng = f"{picking.scope} ({digest(detections)[:6]})", random.Random(digest(detections, len(answers.given)))
    heard = Counter((each.found[2], answers.verdict(each.file, each.found)) for each in scope if each.kept)
    shares, picks = Counter(each.found[2] for each in in_turns(unheard.values(), picking.most)), []
    for label, count in shares.items():
        own, first = sorted(unheard[label], key=lambda each: (_cell(each, picking), each.found[3])), rng.random()
        sample = Sample(name, len(unheard), len(own), heard[label, YES] + heard[label, NO], heard[label, YES])
        drawn = [own[int((first + step) * len(own) / count)]._replace(sample=str(sample)) for step in range(count)]
        picks += rng.sample(drawn, count)
    return picks


def _best_of_visits(order: Sequence[Candidate], pool: Pool, answers: Answers) -> Iterator[Candidate]:
    """The best of each class, site and visit that has no yes yet. A recording without a date is a visit of its own."""
    places = {name: source.place for name, source in pool.sources.items()}
    confirmed = [
        Candidate(each.file, (*each.span, each.label, 1), place.site, place.date(each.onset), True)
        for each in answers
        for place in [places[each.file]]
        if each.verdict == YES
    ]
    starts = (place.date(0) for place in places.values())
    dates = sorted({*starts, *(each.date for each in itertools.chain(order, confirmed))} - {""})
    occasion = periods(dates, pool.about.occasion_days)

    def visit(each: Candidate) -> tuple[str, str, str]:
        return each.found[2].casefold(), each.site, occasion.get(each.date, each.file)

    settled = set(map(visit, confirmed))
    return (own[0] for key, own in piled(order, visit).items() if key not in settled)


def _by_class(candidates: Iterable[Candidate]) -> dict[str, list[Candidate]]:
    return piled(candidates, lambda each: each.found[2])


def _cell(candidate: Candidate, picking: Picking) -> tuple[str, ...]:
    return tuple(getattr(candidate, name) for name in picking.by)


def _touches(candidate: Candidate, spans: Sequence[Span]) -> bool:
    return any(stop - start > SLACK / 10 for start, stop in parts_inside(*candidate.found[:2], spans))
