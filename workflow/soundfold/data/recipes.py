"""Audio that the workflow renders itself. It is known by its recipe, so it can be planned before it exists."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from soundfold.data.catalogue import Audio, Event, Recording
from soundfold.digests import digest, source_digest
from soundfold.layout import stored


class Placement(NamedTuple):
    """Samples `start` to `stop` of an isolated event, laid over the background from sample `at`."""

    source: Audio
    start: int
    stop: int
    at: int
    ebr_db: float
    label: str

    def event(self, rate: int) -> Event:
        return Event(self.at / rate, (self.at + self.stop - self.start) / rate, self.label)


def synthetic(sound: str, *, seed: int, seconds: float, rate: int, **details: Any) -> Audio:
    recipe = {"sound": sound, "seed": seed, **details}
    return _planned(recipe, digest(recipe, source_digest("data.demo.synthesis")), round(seconds * rate), rate)


def mixture(background: Audio, start: int, placements: Sequence[Placement], *, samples: int, rate: int) -> Audio:
    """`samples` of the background from `start`, looped if it is too short, with events over it."""
    recipe = {"background": background, "start": start, "placements": list(placements)}
    content = (background.digest, start, [(each.source.digest, *each[1:5]) for each in placements])
    return _planned(recipe, digest(content, source_digest("data.rendering")), samples, rate)


def mixture_parts(recipe: dict[str, Any]) -> tuple[Audio, int, list[Placement]]:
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
