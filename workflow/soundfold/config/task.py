"""Settings of a task: its data, folds, systems and scoring."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from soundfold.config.base import Count, NamedKind, Pattern, Positive, Rate, Seconds, Seed, Settings
from soundfold.config.survey import Predict

Dataset = Literal["demo", "tut", "tut-challenge"]
FoldCount = Annotated[int, Field(ge=2, le=1000)]


class Mixing(Settings):
    """How isolated events are laid over backgrounds."""

    files: Annotated[int, Field(ge=1, le=100_000)] = 100
    seconds: Annotated[float, Field(gt=0, le=3600)] = 30
    sample_rate: Rate = 44100
    presence: Annotated[float, Field(ge=0, le=1)] = 0.5
    events_per_file: tuple[Count, Annotated[int, Field(ge=1, le=10_000)]] = (1, 1)
    ebr_db: Annotated[tuple[Annotated[float, Field(ge=-60, le=60)], ...], Field(min_length=1)] = (-6, 0, 6)
    per_class: bool = True
    folds: FoldCount | None = None
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.33
    seed: Seed = 0

    @model_validator(mode="after")
    def check_range(self) -> Self:
        """Refuse a range that runs backwards."""
        if self.events_per_file[0] > self.events_per_file[1]:
            raise ValueError("events_per_file is [fewest, most].")
        return self


class Mixtures(Mixing):
    events: Path
    backgrounds: Path
    trim_db: Positive | None = 40


class Reading(Settings):
    """How annotation files are read. A column is named by its heading, or by its position from 1."""

    tier: str | None = None
    file_column: str | None = None
    onset_column: str | None = None
    offset_column: str | None = None
    duration_column: str | None = None
    label_column: str | None = None
    time_unit: str | None = None
    channel: Count | None = None

    @field_validator("time_unit")
    @classmethod
    def check_unit(cls, unit: str | None) -> str | None:
        """Refuse an unknown one."""
        if unit is not None and not re.fullmatch(r"s|ms|min|100ns|[1-9]\d{0,8}Hz", unit):
            raise ValueError(f"expected s, ms, min, 100ns, or for samples their rate, such as 44100Hz; not '{unit}'.")
        return unit


class Data(Reading):
    root: Path | None = None
    dataset: Dataset | None = None
    mixtures: Mixtures | None = None
    name: str | None = None
    files: Path | None = None
    events: Path | None = None
    reviewed: Path | None = None
    annotations: Path | None = None
    corrections: Path | None = None
    examples: Path | None = None
    verdicts: Path | None = None
    ignore: tuple[str, ...] = ()
    merge_label_files: bool = False
    trust_detections: bool = False
    min_confidence: float | None = None
    labels: Literal["text", "file", "any"] = "text"
    foreground: str = "event"
    background: str = "background"
    label_map: dict[str, str | None] = Field(default_factory=dict)
    case_sensitive: bool = False
    merge_overlaps: bool = True
    unlabelled: Literal["background", "skip", "negative"] = "background"
    group_by: Literal["auto", "file", "folder"] = "auto"
    group_column: str | None = None
    group_pattern: Pattern | None = None
    fold_column: str | None = None
    mask_errors: bool = False


class Folds(Settings):
    file: Path | None = None
    count: FoldCount | None = None
    leave_one_group_out: bool = False
    seed: Seed = 0
    gap_seconds: Seconds = 1


class Scoring(Settings):
    segment_seconds: Annotated[float, Field(ge=1e-4)] = 1
    collar: Seconds = 0.5
    offsets: bool = False
    offset_share: Annotated[float, Field(ge=0)] = 0.5
    average: Literal["pooled", "classes"] = "pooled"
    headline: Literal["event", "segment"] = "event"  # which F tuning aims at, and the report leads with
    threshold_free: bool = True


class Alien(Settings):
    """Other recordings to draw and segment with the model trained on all the data."""

    root: Path
    start: Seconds = 0
    end: Positive | None = None
    low_hz: Annotated[float, Field(ge=0)] = 0
    high_hz: Positive = 8000

    @model_validator(mode="after")
    def check_ranges(self) -> Self:
        """Refuse a range that runs backwards."""
        if self.low_hz >= self.high_hz or (self.end is not None and self.start >= self.end):
            raise ValueError("start must be before end, and low_hz below high_hz.")
        return self


class Report(Settings):
    audio: bool = True
    system: str | None = None  # whose timelines and mistakes are shown; by default the best one's
    files: Annotated[tuple[str, ...], Field(max_length=20)] = ()
    mistakes: Annotated[int, Field(ge=0, le=100)] = 6


class Task(Settings):
    """A task's data and how it is scored, with its preset filled in."""

    name: str
    preset: str | None = None
    kind: NamedKind
    data: Data = Field(default_factory=Data)
    folds: Folds = Field(default_factory=Folds)
    scoring: Scoring = Field(default_factory=Scoring)
    report: Report = Field(default_factory=Report)
    alien: Alien | None = None
    predict: Predict | None = None
