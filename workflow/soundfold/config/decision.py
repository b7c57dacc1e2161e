"""Settings of the step from frame scores to detections."""

from typing import Annotated, Literal

from pydantic import Field

from soundfold.config.base import Amount, Positive, Seconds, Settings


class Decision(Settings):
    """How frame scores become labels or events. A kind's `decision_keys` say which it uses."""

    vote: Literal["majority", "sum"] = "majority"
    sum_seconds: Seconds = 0
    threshold: float | None = None
    median_seconds: Seconds = 0
    min_length: Seconds = 0
    min_gap: Seconds = 0
    peak: float | None = None
    window_seconds: Positive | None = None
    calibration: tuple[float, float] | None = None  # the slope and offset from evidence to log-odds; always fitted


class Tuning(Settings):
    """Choosing the decision settings on held-out scores: for the best result, or for a target."""

    precision: Annotated[float, Field(gt=0, le=1)] | None = None
    false_alarms_per_hour: Amount | None = None
    fixed: tuple[Literal["sum_seconds", "threshold", "median_seconds", "min_length", "min_gap", "peak"], ...] = ()

    @property
    def has_target(self) -> bool:
        """Whether a precision or a rate of false alarms is asked for."""
        return self.precision is not None or self.false_alarms_per_hour is not None
