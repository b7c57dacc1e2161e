"""The building blocks of the demo's sounds."""

from collections.abc import Sequence

import numpy as np

VOWELS = ((730, 1090, 2440), (530, 1840, 2480), (300, 2200, 3000), (570, 840, 2410), (320, 870, 2240))


class Studio:
    """Makes signals of one length and rate from one stream of random numbers."""

    def __init__(self, rng: np.random.Generator, samples: int, rate: int) -> None:
        self.rng, self.samples, self.rate = rng, samples, rate
        self.seconds = samples / rate
        self.time = np.arange(samples, dtype=np.float32) / rate

    def part(self, seconds: float) -> Studio:
        """A studio for a shorter sound, with the same random numbers."""
        return Studio(self.rng, max(64, round(seconds * self.rate)), self.rate)

    def between(self, low: float, high: float) -> float:
        """A uniform random number."""
        return float(self.rng.uniform(low, high))

    def silence(self) -> np.ndarray:
        """An empty track."""
        return np.zeros(self.samples, np.float32)

    def lay(self, track: np.ndarray, sound: np.ndarray, at: float) -> None:
        """Add `sound` to `track` from the second `at`, as far as it fits."""
        room = track[round(at * self.rate) :][: len(sound)]
        room += sound[: len(room)]

    def coloured(self, signal: np.ndarray, peaks: Sequence[tuple[float, float]]) -> np.ndarray:
        """Filtered by resonances, each a frequency and a width in octaves."""
        size = 1 << (self.samples - 1).bit_length()
        octaves = np.log2(np.fft.rfftfreq(size, 1 / self.rate).astype(np.float32) + 20)
        gain = sum(1 / (1 + ((octaves - float(np.log2(hz))) / width) ** 2) ** 1.5 for hz, width in peaks)
        return unit(np.fft.irfft(np.fft.rfft(signal, size, norm="ortho") * gain, norm="ortho")[: self.samples])

    def noise(self, hz: float, width: float) -> np.ndarray:
        """A band of noise around `hz`."""
        return self.coloured(self.rng.standard_normal(self.samples, np.float32), [(hz, width)])

    def wander(self, per_second: float) -> np.ndarray:
        """A random line between -1 and 1."""
        knots = self.rng.uniform(-1, 1, int(self.seconds * per_second) + 2)
        return np.interp(self.time * per_second, np.arange(len(knots)), knots).astype(np.float32)

    def cycles(self, hz: np.ndarray | float) -> np.ndarray:
        """The phase, from 0 to 1, of a steady or moving pitch."""
        return (np.cumsum(np.broadcast_to(hz, self.samples), dtype=np.float64) / self.rate % 1).astype(np.float32)

    def tone(self, hz: np.ndarray | float) -> np.ndarray:
        """A sine at a steady or moving pitch."""
        return np.sin(2 * np.pi * self.cycles(hz))

    def buzz(self, hz: np.ndarray | float, formants: Sequence[float], *, breath: float = 0.05) -> np.ndarray:
        """A sawtooth and some noise, through resonances."""
        source = self.cycles(hz) - 0.5 + breath * self.rng.standard_normal(self.samples, np.float32)
        return self.coloured(source, [(formant, 0.3) for formant in formants])

    def vowel(self, scale: float) -> list[float]:
        """The formants of a random vowel."""
        return [scale * formant for formant in VOWELS[self.rng.integers(len(VOWELS))]]

    def decay(self, seconds: float) -> np.ndarray:
        """An envelope that falls exponentially."""
        return np.exp(-np.minimum(self.time / seconds, 30))

    def swell(self, sharpness: float = 0.4) -> np.ndarray:
        """An envelope that rises and falls once."""
        return np.abs(np.sin(np.pi * self.time / self.seconds)) ** sharpness


def unit(signal: np.ndarray) -> np.ndarray:
    """Scaled to an RMS of 1."""
    return signal / (float(np.sqrt(np.mean(signal**2))) + 1e-12)
