"""A task's recordings as the plan passes them to jobs, and what each adds to a digest."""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from soundfold.data.catalogue import Recording
from soundfold.data.spans import length
from soundfold.digests import digest, row_digests, source_digest
from soundfold.files import write_text
from soundfold.layout import stored
from soundfold.plan.memo import remembered


class Rows:
    """A task's recordings in one file, a line each, so that a job parses only its own."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.recordings = recordings

    @cached_property
    def path(self) -> str:
        audio = [tuple(each.audio) for each in self.recordings]
        path = stored("jobs", digest(self.content, audio, source_digest("data.catalogue")), ".jsonl")
        if not os.path.exists(path):
            write_text(Path(path), "\n".join(map(json.dumps, self.recordings)))
        return path

    @cached_property
    def content(self) -> str:
        """A digest of all that they say, but for where their audio lies."""
        labels = {event.label for each in self.recordings for event in each.events}
        labels.update(label for each in self.recordings for label in each.classes or ())
        rest = [(each.name, each.fold, each.block) for each in self.recordings]
        return digest(self.frames(False), self.lessons(frozenset(labels)), rest)

    @cached_property
    def megabytes(self) -> float:
        """What a job needs to hold them all."""
        return sum(1500 + 300 * len(each.events) for each in self.recordings) / 2**20

    @cached_property
    def reviewed_seconds(self) -> list[float]:
        return [length(each.reviewed) for each in self.recordings]

    @remembered
    def frames(self, per_class: bool) -> Sequence[int]:
        """For each row, a digest of which frames of it a normalizer sees."""
        return row_digests(
            (each.audio.digest, each.reviewed, each.sample, per_class and each.classes) for each in self.recordings
        )

    @remembered
    def lessons(self, wanted: frozenset[str]) -> Sequence[int]:
        """For each row, a digest of all else that a model of the `wanted` classes can learn from it."""
        return row_digests(
            (
                each.group,
                [tuple(event) for event in each.events if event.label in wanted],
                each.classes and [label for label in each.classes if label in wanted],
            )
            for each in self.recordings
        )
