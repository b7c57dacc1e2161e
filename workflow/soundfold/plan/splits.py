"""Which recordings a model trains on, and which it is tested on."""

from dataclasses import dataclass
from functools import cached_property

from soundfold.data.catalogue import Recording
from soundfold.digests import digest
from soundfold.plan.memo import remembered
from soundfold.plan.rows import Rows

Classes = tuple[str, ...]


@dataclass(eq=False)
class Split:
    title: str
    rows: Rows
    training: list[int]
    test: list[int]

    @cached_property
    def trained(self) -> list[Recording]:
        return [self.rows.recordings[row] for row in self.training]

    @remembered
    def training_for(self, classes: Classes) -> tuple[list[int], str]:
        """The rows, and a digest of all that a model of `classes` can learn from them."""
        rows = self._reviewed_for(self.training, classes)
        columns = self.rows.frames(False), self.rows.lessons(frozenset(classes))
        return rows, digest(classes, [[column[row] for row in rows] for column in columns])

    @remembered
    def test_for(self, classes: Classes) -> tuple[list[int], str]:
        """The rows, and a digest of their audio. Labels play no part."""
        rows = self._reviewed_for(self.test, classes)
        return rows, digest([self.rows.recordings[row].audio.digest for row in rows])

    def _reviewed_for(self, rows: list[int], classes: Classes) -> list[int]:
        wanted, recordings = set(classes), self.rows.recordings
        return [row for row in rows if (own := recordings[row].classes) is None or not wanted.isdisjoint(own)]


def fold_split(rows: Rows, fold: str) -> Split:
    training = [row for row, each in enumerate(rows.recordings) if each.fold != fold and each.reviewed]
    return Split(f"fold {fold}", rows, training, [row for row, each in enumerate(rows.recordings) if each.fold == fold])


def all_data_split(rows: Rows) -> Split:
    return Split("all data", rows, [row for row, each in enumerate(rows.recordings) if each.reviewed], [])


def random_frame_split(rows: Rows) -> Split:
    """The thesis's protocol. It leaks, as neighbouring frames of one recording end up on both sides."""
    reviewed = [each for each in rows.recordings if each.reviewed]
    both = [*(each._replace(sample="kept") for each in reviewed), *(each._replace(sample="drawn") for each in reviewed)]
    return Split("random frames", Rows(both), list(range(len(reviewed))), list(range(len(reviewed), len(both))))
