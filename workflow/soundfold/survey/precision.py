"""The precision in the field, from the verdicts on an even sample of the detections."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from soundfold.core.answers import NO, YES, Answers
from soundfold.core.errors import InputError
from soundfold.core.recordings import Answer
from soundfold.io.tables import write_table
from soundfold.metrics.bootstrap import binomial_interval

PRECISION, EVERY_CLASS = "precision.tsv", "(all)"


class Sample(NamedTuple):
    """What one class's sample stands for. It travels with each verdict, and so outlives the model."""

    of: str  # which detections
    classes: int  # that were sampled together
    unheard: int  # detections that it was drawn from
    heard: int  # others, which had a yes or a no already
    right: int  # of those

    def __str__(self) -> str:
        return urlencode(self._asdict())

    @classmethod
    def read(cls, answer: Answer) -> Sample:
        """From a verdict's cell."""
        try:
            cells = dict(parse_qsl(answer.sample))
            return cls(cells["of"], *(int(cells[name]) for name in cls._fields[1:]))
        except KeyError, ValueError:
            raise InputError(
                f"{answer.place}: its 'sample' is not as the page wrote it. Restore or empty it."
            ) from None


class Precision(NamedTuple):
    round: int
    sample_of: str
    label: str
    detections: int
    sampled: int
    right: int
    precision: float
    precision_low: float
    precision_high: float


Stratum = tuple[Sample, int, int]  # with the number of its verdicts, and of those that are yes


def field_precision(answers: Answers) -> Iterator[Precision]:
    """For each set of detections that was sampled: that of each class, and of all together."""
    by_set = defaultdict[str, dict[str, dict[tuple[object, ...], Answer]]](lambda: defaultdict(dict))
    for answer in sorted((each for each in answers.given if each.sample), key=lambda each: each.round):
        by_set[Sample.read(answer).of][answer.label].setdefault(answer[:3], answer)
    for name, by_class in by_set.items():
        strata, number = dict[str, Stratum](), max(each.round for own in by_class.values() for each in own.values())
        for label, own in sorted(by_class.items()):
            verdicts = [answers.verdict(each.file, (*each.span, label, 0)) for each in own.values()]
            if count := verdicts.count(YES) + verdicts.count(NO):
                # A later round only carries on the first one's sample.
                strata[label] = Sample.read(next(iter(own.values()))), count, verdicts.count(YES)
                yield Precision(number, name, label, *_estimate([strata[label]]))
        if len(strata) > 1 and all(sample.classes <= len(strata) for sample, *_ in strata.values()):
            yield Precision(number, name, EVERY_CLASS, *_estimate(list(strata.values())))


def write_precision(folder: Path, answers: Answers) -> list[Precision]:
    """The table, if there is any even sample. Gives its rows."""
    if rows := list(field_precision(answers)):
        write_table(folder / PRECISION, [each.replace("label", "class") for each in Precision._fields], rows)
    return rows


def _estimate(strata: Sequence[Stratum]) -> tuple[int, int, int, float, float, float]:
    """What was heard before is known. The rest gets the exact binomial interval, for Kish's effective sample size."""
    unheard, heard, right = (sum(getattr(own, name) for own, *_ in strata) for name in ("unheard", "heard", "right"))
    unheard = max(1, unheard)
    share = math.fsum(own.unheard * yes / count for own, count, yes in strata) / unheard
    worth = unheard**2 / max(1e-9, math.fsum(own.unheard**2 / count for own, count, _ in strata))
    sampled, found = sum(count for _, count, _ in strata), sum(yes for *_, yes in strata)
    bounds = (share, share) if sampled >= unheard else binomial_interval(min(1, share), worth)
    value, low, high = ((right + unheard * each) / (heard + unheard) for each in (share, *bounds))
    return heard + unheard, sampled, found, value, low, high
