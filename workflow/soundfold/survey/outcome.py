"""What came of one new recording, as a small file. Every table and page is made of these."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from soundfold.config.survey import Cutoffs
from soundfold.core.files import write_text
from soundfold.core.recordings import Found
from soundfold.features.extractor import Extractor
from soundfold.inference.cutoffs import chosen
from soundfold.io.recorders import Stamp


class Outcome(NamedTuple):
    seconds: float
    detections: Sequence[Found]  # those that the model's own thresholds keep
    problem: str  # a damaged file has one beside its detections
    # Folders of formats 1 and 2 lack the rest.
    weaker: Sequence[Found] = ()
    distance: float = 0  # from the training audio
    stamp: Stamp = Stamp()

    @property
    def failed(self) -> bool:
        """Whether nothing of the file could be analysed."""
        return bool(self.problem) and not self.seconds

    def chosen(self, cutoffs: Cutoffs) -> list[Found]:
        """Its detections under these thresholds."""
        return chosen(self.detections, self.weaker, cutoffs)

    def write(self, path: Path) -> None:
        """As JSON."""
        write_text(path, json.dumps(self._asdict(), separators=(",", ":")))

    @classmethod
    def read(cls, path: Path) -> Outcome:
        """What `write` wrote."""
        raw = cls(**json.loads(path.read_bytes()))
        detections, weaker = (
            [(a, b, label, sure) for a, b, label, sure in own] for own in (raw.detections, raw.weaker)
        )
        return raw._replace(detections=detections, weaker=weaker, stamp=Stamp(*raw.stamp))


class Detector(NamedTuple):
    """What the outputs say of a model."""

    name: str
    classes: Sequence[str]  # without a background
    top_hz: float
    bands: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    channel: int | None = None
    blur: float = 0  # the seconds within which it cannot tell where a sound lies

    @classmethod
    def of(cls, name: str, classes: Sequence[str], extractors: Sequence[Extractor], **rest: Any) -> Detector:
        """A model that hears through these features."""
        top_hz, blur = max(each.top_hz for each in extractors), min(each.frame_seconds for each in extractors)
        return cls(name, classes, top_hz, blur=blur, **rest)


class Analysed(NamedTuple):
    """A recording in a folder of detections."""

    path: str
    outcome: Path
    detector: Detector
