"""Training batches for the convolutional network: random crops, varied and mixed."""

from collections import defaultdict

import numpy as np

from soundfold.core.kinds import Kind
from soundfold.models.cnn import Cnn, channels
from soundfold.models.targets import LIKELY_OFF, SOMEWHERE, UNKNOWN, claimed
from soundfold.models.training_set import TrainingSet

NEPERS_IN_A_DB = float(np.log(10) / 20)
REPEAT_GAP_FRAMES = 3
EQUALISER_TERMS = 4
# Far past what an event could stand. The shift is a share of the bands, and the others are logarithms.
STRANGE_STRETCH, STRANGE_SHIFT, STRANGE_CONTRAST = 1.0, 0.25, (-0.2, 0.5)
PICKED_SHARE = 0.25  # of all frames, added for hand-picked ones: they are few, and are what the model got wrong
UNLABELLED_CROPS, UNLABELLED_PARTNERS = 0.25, 0.5  # shares of a batch, and of what is mixed into crops


class Crops:
    def __init__(self, data: TrainingSet, settings: Cnn, kind: Kind) -> None:
        self.data, self.settings, self.kind = data, settings, kind
        self.rng, self.bands = np.random.default_rng(settings.seed), data.frames.shape[1] // 2
        self.targets = _with_repeats_parted(data.targets) if not kind.exclusive else data.targets
        self.rows = data.labelled
        self.quiet = self.rows[~claimed(data.targets[self.rows]).any(axis=1)]
        picked = self.rows[data.is_picked[self.rows]]
        self.drawn = np.append(self.rows, np.resize(picked, int(PICKED_SHARE * len(self.rows)) if len(picked) else 0))
        self.unlabelled = Crops(data.unlabelled, settings, kind) if data.unlabelled else None
        self.class_rows = [rows for column in self.targets.T if len(rows := np.flatnonzero(claimed(column)))]
        # A crop is mixed only with one that was reviewed for the same classes, or too little would stay known.
        alike = defaultdict(list)
        for index, (start, stop) in enumerate(data.stretches):
            alike[(self.targets[start:stop] != UNKNOWN).any(axis=0).tobytes()].append(index)
        self.partners: dict[int, np.ndarray] = {}
        for indices in alike.values():
            self.partners |= dict.fromkeys(
                indices, np.concatenate([np.arange(*data.stretches[index]) for index in indices])
            )

    def batch(self) -> tuple[np.ndarray, np.ndarray]:
        """Inputs of [crops, frames, bands, 2] and targets of [crops, frames, classes]."""
        size, rng = self.settings.batch_size, self.rng
        # Half of the crops go to the classes in equal shares, however rare one is.
        on_classes = self._class_centres(size // 2) if self.class_rows else []
        centres = np.array([*on_classes, *self.drawn[rng.integers(len(self.drawn), size=size - len(on_classes))]])
        frames, targets = self._cut(centres)
        mixed = np.flatnonzero(rng.random(size) < self.settings.mixing)
        if len(mixed):
            others = [self.partners[stretch] for stretch in self._stretch_of(centres[mixed])]
            other_frames, other_targets = self._cut(np.array([pool[rng.integers(len(pool))] for pool in others]))
            # Heard under events too, an unfamiliar background is no sign that there are none.
            self._with_unlabelled(other_frames, other_targets, rng.random(len(mixed)) < UNLABELLED_PARTNERS)
            frames[mixed], targets[mixed] = self._mixed(frames[mixed], targets[mixed], other_frames, other_targets)
        self._with_unlabelled(frames, targets, np.arange(size) >= (1 - UNLABELLED_CROPS) * size)
        return self._masked(channels(frames, self.data.normalizer)), targets

    def _with_unlabelled(self, frames: np.ndarray, targets: np.ndarray, chosen: np.ndarray) -> None:
        """Replace the chosen crops by unlabelled ones, if there are any."""
        if (other := self.unlabelled) and chosen.any():
            frames[chosen], known = other._cut(other.rows[self.rng.integers(len(other.rows), size=chosen.sum())])
            targets[chosen] = np.where(known == UNKNOWN, UNKNOWN, LIKELY_OFF)

    def _class_centres(self, count: int) -> list[int]:
        pools = [self.class_rows[index] for index in self.rng.integers(len(self.class_rows), size=count)]
        return [pool[self.rng.integers(len(pool))] for pool in pools]

    def _stretch_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.data.stretches[:, 0], rows, "right") - 1

    def _spread(self, amount: float, *shape: int) -> np.ndarray:
        return self.rng.uniform(-amount, amount, shape).astype(np.float32)

    def _cut(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Crops that hold `centres`, each stretched in time, shifted in frequency and equalised.

        Some of those between events are changed beyond recognition, to stand for the backgrounds that training lacks.
        """
        settings, count, bands = self.settings, len(centres), self.bands
        between = ~claimed(self.data.targets[centres]).any(axis=1) & self.kind.detects_events
        strange = between & (self.rng.random(count) < settings.strange_backgrounds)
        bounds = np.column_stack([centres, self.data.stretches[self._stretch_of(centres)]])
        bounds[strange] = np.searchsorted(self.quiet, bounds[strange])  # these pass over the events
        centres, start, stop = bounds.T
        pace = np.exp(self._spread(1, count) * np.where(strange, STRANGE_STRETCH, settings.stretch))
        span = settings.crop_frames * pace
        # Inside the stretch if it is long enough, else around it.
        first = (centres - self.rng.random(count) * span).clip(
            np.minimum(start, stop - span), np.maximum(start, stop - span)
        )
        wanted = np.floor(first[:, None] + np.arange(settings.crop_frames) * pace[:, None] + 0.5).astype(np.intp)
        rows = wanted.clip(start[:, None], stop[:, None] - 1)
        inside, rows[strange] = rows == wanted, self.quiet[rows[strange]]
        targets = np.where(inside[..., None], self.targets[rows], UNKNOWN).astype(np.float32)

        raw = self.data.frames.take(rows, axis=0)
        raw *= self.data.normalizer.std
        raw += self.data.normalizer.mean
        contrast = np.exp(self.rng.uniform(*STRANGE_CONTRAST, (strange.sum(), 1, 1)))
        raw[strange, :, :bands] += (contrast - 1) * (raw[strange, :, :bands] - raw[strange, :, bands:])
        shifts = self._spread(1, count) * np.where(strange, STRANGE_SHIFT * bands, settings.band_shift)
        sources, top = np.arange(bands) + shifts[:, None], bands - 1
        sources = np.where(strange[:, None], np.abs(top - np.abs(top - sources)), sources.clip(0, top))
        shift = np.maximum(0, 1 - np.abs(np.arange(bands)[:, None] - sources[:, None, :])).astype(np.float32, order="C")
        waves = np.cos(np.pi * np.outer(np.arange(1, EQUALISER_TERMS + 1), np.linspace(0, 1, bands))).astype(np.float32)
        gains_db = (
            self._spread(settings.gain_db, count, 1)
            + self._spread(settings.equaliser_db / 2, count, EQUALISER_TERMS) @ waves
        )
        varied = raw.reshape(count, -1, bands) @ shift
        varied += NEPERS_IN_A_DB * gains_db[:, None, :]
        return varied.reshape(raw.shape), targets

    def _mixed(
        self, frames: np.ndarray, targets: np.ndarray, others: np.ndarray, other_targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Powers add. Events add up too; exclusive classes share a frame by their part of the power."""
        power, other_power = np.exp(2 * frames), np.exp(2 * others)
        # Events are matched by their backgrounds, so that those of both crops stay audible.
        level = np.s_[..., self.bands :] if not self.kind.exclusive else np.s_[..., : self.bands]
        own, other = (np.sqrt(each[level]).mean(axis=(1, 2), keepdims=True) ** 2 for each in (power, other_power))
        ratio = 10 ** ((self._spread(6, len(frames), 1, 1) - (3 if self.kind.has_one_label else 6)) / 10)
        mixed = np.log(power + other_power * (ratio * own / other)) / 2
        unknown = (targets == UNKNOWN) | (other_targets == UNKNOWN)
        if not self.kind.exclusive:
            lower, on = np.minimum(targets, other_targets), np.maximum(targets, other_targets) == 1
            return mixed, np.where(on, 1, np.where(unknown & (lower != SOMEWHERE), UNKNOWN, lower))
        share = np.sqrt(ratio) / (1 + np.sqrt(ratio))
        if self.kind.has_background:  # the background is under everything, so it claims no share
            share = np.where(targets[..., :1] == 1, 1, np.where(other_targets[..., :1] == 1, 0, share))
        joined = (1 - share) * targets + share * np.where(other_targets == UNKNOWN, targets, other_targets)
        return mixed, np.where(targets == UNKNOWN, UNKNOWN, joined)

    def _masked(self, inputs: np.ndarray) -> np.ndarray:
        for crop in inputs:
            width = self.rng.integers(self.settings.masked_bands + 1)
            crop[:, self.rng.integers(self.bands) :][:, :width] = 0
        return inputs


def _with_repeats_parted(targets: np.ndarray) -> np.ndarray:
    """A gap of one frame between repeats is too fine to learn, so it is widened at the cost of the first one's end."""
    parted = targets.copy()
    for column in parted.T:
        runs = np.flatnonzero(np.diff(column == 1, prepend=False, append=False)).reshape(-1, 2)
        for (start, stop), following in zip(runs[:-1].tolist(), runs[1:, 0].tolist(), strict=True):
            if column[stop] == 0:
                column[max(following - REPEAT_GAP_FRAMES, (start + stop + 1) // 2) : stop] = 0
    return parted
