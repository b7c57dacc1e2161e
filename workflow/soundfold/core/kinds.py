"""The kinds of task. Code asks what a kind is like, never what it is called."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    name: str
    exclusive: bool  # whether the classes compete, so that exactly one holds at a time
    timed: bool  # whether labels have an onset and an offset, rather than hold for a whole file
    has_background: bool  # whether the first class stands for the time without a label
    metric_prefix: str  # of the metrics that are counted on what `average_precision` ranks
    headline: str  # the metric that a report leads with; {} stands for `scoring.headline`
    decision_keys: tuple[str, ...]  # the decision settings that have an effect
    summary: str

    @property
    def detects_events(self) -> bool:
        """Whether each class has onsets and offsets of its own."""
        return self.timed and not self.exclusive

    @property
    def has_tags(self) -> bool:
        """Whether a whole file has any number of labels."""
        return not self.timed and not self.exclusive

    @property
    def has_one_label(self) -> bool:
        """Whether a whole file has exactly one."""
        return not self.timed and self.exclusive

    def foreground(self, classes: Sequence[str]) -> tuple[str, ...]:
        """The classes other than the background."""
        return tuple(classes[1:] if self.has_background else classes)

    def background(self, classes: Sequence[str]) -> str | None:
        """The background class, if the kind has one."""
        return classes[0] if self.has_background else None


CLIPS = Kind(
    "clips",
    exclusive=True,
    timed=False,
    has_background=False,
    metric_prefix="",
    headline="accuracy",
    decision_keys=("vote", "window_seconds"),
    summary="one label for each file",
)
TAGS = Kind(
    "tags",
    exclusive=False,
    timed=False,
    has_background=False,
    metric_prefix="",
    headline="f1",
    decision_keys=("sum_seconds", "threshold", "window_seconds"),
    summary="any number of labels for each file",
)
EVENTS = Kind(
    "events",
    exclusive=False,
    timed=True,
    has_background=False,
    metric_prefix="segment_",
    headline="{}_f1",
    decision_keys=("sum_seconds", "threshold", "median_seconds", "min_length", "min_gap", "peak"),
    summary="any number of labels at a time",
)
SEGMENTS = Kind(
    "segments",
    exclusive=True,
    timed=True,
    has_background=True,
    metric_prefix="frame_",
    headline="frame_accuracy",
    decision_keys=("sum_seconds", "threshold", "median_seconds"),
    summary="one label at a time, background included",
)
KINDS = {kind.name: kind for kind in (CLIPS, TAGS, EVENTS, SEGMENTS)}
