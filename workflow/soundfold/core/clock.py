"""Between seconds and frames. All of it goes through sample counts, so that nothing drifts."""

import math
from typing import NamedTuple

# In frames. It absorbs the rounding of floats, so that a time on a boundary counts as on it.
SLACK = 1e-6


class Clock(NamedTuple):
    """Frame t stands for the samples from origin + t * hop up to origin + (t + 1) * hop."""

    rate: int
    hop: int
    origin: float = 0

    @property
    def hop_seconds(self) -> float:
        """The step between frames."""
        return self.hop / self.rate

    def position(self, seconds: float) -> float:
        """A time as a frame number with a fraction."""
        return (seconds * self.rate - self.origin) / self.hop

    def time(self, frame: float) -> float:
        """The time of a frame, in seconds."""
        return (frame * self.hop + self.origin) / self.rate

    def frames_in(self, seconds: float) -> float:
        """About how many frames a duration holds."""
        return seconds * self.rate / self.hop

    def touched(self, onset: float, offset: float) -> tuple[int, int]:
        """The range of frames that overlap a span; a point has one."""
        first = max(0, math.floor(self.position(onset) + SLACK))
        return first, max(first + 1, math.ceil(self.position(offset) - SLACK))

    def centred(self, onset: float, offset: float) -> tuple[int, int]:
        """The range of frames whose centre lies in a span."""
        first, stop = (max(0, math.ceil(self.position(time) - 0.5 - SLACK)) for time in (onset, offset))
        return first, stop
