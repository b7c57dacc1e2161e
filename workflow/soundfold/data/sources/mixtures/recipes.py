"""Audio that the workflow renders itself. It is known by its recipe, so it can be planned before it exists."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from soundfold.core.digests import digest
from soundfold.core.errors import InputError
from soundfold.core.layout import stored
from soundfold.core.recordings import Audio, Event, Recording
from soundfold.core.source import source_digest
from soundfold.data.sources.demo.synthesis import synthesise
from soundfold.io.audio import read_span, read_whole


class Placement(NamedTuple):
    """Samples `start` to `stop` of an isolated event, laid over the background from sample `at`."""

    source: Audio
    start: int
    stop: int
    at: int
    ebr_db: float
    label: str

    def event(self, rate: int) -> Event:
        """The label that it gives the mixture."""
        return Event(self.at / rate, (self.at + self.stop - self.start) / rate, self.label)


def synthetic(sound: str, *, seed: int, seconds: float, rate: int, **details: Any) -> Audio:
    """Audio that `synthesise` is to render. It is known by its recipe and that code."""
    recipe = {"sound": sound, "seed": seed, **details}
    return _planned(recipe, digest(recipe, source_digest(synthesise)), round(seconds * rate), rate)


def mixture(background: Audio, start: int, placements: Sequence[Placement], *, samples: int, rate: int) -> Audio:
    """`samples` of the background from `start`, looped if it is too short, with events over it."""
    recipe = {"background": background, "start": start, "placements": list(placements)}
    content = (background.digest, start, [(each.source.digest, *each[1:5]) for each in placements])
    return _planned(recipe, digest(content, source_digest(_mixed, _recorded)), samples, rate)


def mixture_parts(recipe: dict[str, Any]) -> tuple[Audio, int, list[Placement]]:
    """A recipe's background, where that starts, and its events."""
    placements = [Placement(Audio(*source), *rest) for source, *rest in recipe["placements"]]
    return Audio(*recipe["background"]), recipe["start"], placements


def _planned(recipe: dict[str, Any], content: str, samples: int, rate: int) -> Audio:
    identity = digest(content, samples, rate)
    return Audio(stored("audio", identity, ".wav"), identity, samples / rate, rate, recipe=recipe)


RECIPE_HEADER = (
    "file", "fold", "audio", "background", "background_start", "label", "onset", "offset", "ebr_db", "event",
    "event_start", "event_end",
)  # fmt: skip


def recipe_rows(recordings: Iterable[Recording]) -> Iterator[tuple[object, ...]]:
    """A row for each event in a mixture, or one for a mixture without any. Times are in seconds."""

    def named(source: Audio) -> str:
        return f"synthetic {source.recipe['sound']} {source.recipe['seed']}" if source.recipe else source.path

    for name, audio, _, fold, *_ in recordings:
        if audio.recipe and "background" in audio.recipe:
            (background, start, placements), rate = mixture_parts(audio.recipe), audio.rate
            head = (name, fold, audio.path, named(background), start / rate)
            for each in placements:
                yield (
                    *head,
                    each.label,
                    *each.event(rate)[:2],
                    each.ebr_db,
                    named(each.source),
                    each.start / rate,
                    each.stop / rate,
                )
            if not placements:
                yield *head, *[""] * (len(RECIPE_HEADER) - len(head))


HEADROOM = 0.2
LONGEST_CACHED_SECONDS = 600


def render(audio: Audio) -> np.ndarray:
    """The samples that a recipe stands for."""
    assert audio.recipe
    samples = round(audio.seconds * audio.rate)
    if "sound" in audio.recipe:
        return np.asarray(synthesise(samples, audio.rate, **audio.recipe), np.float32)
    return _mixed(audio, samples, _excerpt)


def _mixed(audio: Audio, samples: int, excerpt: Callable[[Audio, int, int, int], np.ndarray]) -> np.ndarray:
    """`excerpt` is handed in, so that the demo's sounds are no part of the digest of other mixtures."""
    assert audio.recipe
    background, start, placements = mixture_parts(audio.recipe)
    bed = np.resize(excerpt(background, audio.rate, start, start + samples), samples)
    mixed = bed.copy()
    for source, first, stop, at, ebr_db, _ in placements:
        event = excerpt(source, audio.rate, first, stop)[: samples - at]
        under = slice(at, at + len(event))
        bed_level = _rms(bed[under]) or _rms(bed)
        if not bed_level or not _rms(event):
            silent = source if bed_level else background
            raise InputError(f"{silent.path}: is silent, so no event-to-background ratio can be set. Remove it.")
        mixed[under] += event * (10 ** (ebr_db / 20) * bed_level / _rms(event))
    mixed *= HEADROOM
    return mixed / max(1.0, float(np.abs(mixed).max()))


def _rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64)))) if len(samples) else 0.0


def _excerpt(source: Audio, rate: int, start: int, stop: int) -> np.ndarray:
    return render(source)[start:stop] if source.recipe else _recorded(source, rate, start, stop)


def _recorded(source: Audio, rate: int, start: int, stop: int) -> np.ndarray:
    if source.seconds <= LONGEST_CACHED_SECONDS:
        return _whole(source.path, rate)[start:stop]
    return read_span(source.path, start / rate, stop / rate, rate=rate)[: stop - start]


@lru_cache(maxsize=4)
def _whole(path: str, rate: int) -> np.ndarray:
    return read_whole(path, rate=rate)
