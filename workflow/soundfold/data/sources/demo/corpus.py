"""The recipes of each shipped task's demo data. Nothing is rendered here."""

import random
from collections.abc import Iterator

from soundfold.config.task import Mixing, Task
from soundfold.core.recordings import Event, Recording, whole
from soundfold.data.sources.mixtures.drawing import Source, draw_mixtures
from soundfold.data.sources.mixtures.recipes import synthetic

RATE = 44100
SCENES = ("beach", "cafe", "forest", "office", "street", "train")
# The shortest and longest event of each class, in seconds.
RARE_EVENTS = {"babycry": (1.0, 2.6), "glassbreak": (0.6, 1.4), "gunshot": (0.6, 1.5)}
STREET_EVENTS = {
    "bird": (0.8, 2.0),
    "brakes": (0.7, 1.8),
    "car": (2.0, 5.0),
    "footsteps": (1.5, 4.0),
    "voice": (1.0, 3.0),
}
SINGERS = ("alto", "bass", "tenor")
SONG_SECONDS = 24


def demo_recordings(task: Task) -> list[Recording]:
    """The synthetic corpus of the task's preset."""
    if task.preset == "task1":
        return list(_scenes())
    if task.preset == "task2":
        mixing = Mixing(files=60, seconds=6, test_share=0.4, folds=task.folds.count)
        return draw_mixtures(_events(RARE_EVENTS, 40), _backgrounds(120, mixing.seconds + 2, busy=True), mixing)
    if task.preset == "task3":
        folds = task.folds.count or 4
        mixing = Mixing(
            files=5, seconds=20, presence=1, events_per_file=(5, 9), ebr_db=(0, 6, 12), per_class=False, folds=folds
        )
        return draw_mixtures(_events(STREET_EVENTS, 32), _backgrounds(40, mixing.seconds, busy=False), mixing)
    if task.preset == "tagging":
        folds = task.folds.count or 3
        mixing = Mixing(
            files=30, seconds=6, presence=0.9, events_per_file=(1, 3), ebr_db=(0, 6, 12), per_class=False, folds=folds
        )
        return draw_mixtures(_events(STREET_EVENTS, 48), _backgrounds(60, mixing.seconds, busy=False), mixing)
    return list(_songs(task.data.foreground if task.data.labels == "any" else None))


def _source(sound: str, seed: int, seconds: float, **details: object) -> Source:
    audio = synthetic(sound, seed=seed, seconds=seconds, rate=RATE, **details)
    return Source(f"{sound}_{seed}", audio, 0, audio.seconds)


def _events(lengths: dict[str, tuple[float, float]], count: int) -> dict[str, list[Source]]:
    rng = random.Random(0)
    return {
        label: [_source(label, seed, round(rng.uniform(*span), 2)) for seed in range(count)]
        for label, span in lengths.items()
    }


def _backgrounds(count: int, seconds: float, *, busy: bool) -> list[Source]:
    return [
        _source("scene", seed, seconds, scene=SCENES[seed % len(SCENES)], place=seed, busy=busy)
        for seed in range(count)
    ]


def _scenes() -> Iterator[Recording]:
    for scene in SCENES:
        for place in range(8):
            for take in range(2):
                audio = _source("scene", 2 * place + take, 4, scene=scene, place=1000 + place, busy=True).audio
                events = [Event(0.0, audio.seconds, scene)]
                yield whole(
                    f"{scene}/{place}_{take}.wav", audio, events, group=f"{scene}_{place}", fold=str(place % 4 + 1)
                )


def _songs(label: str | None) -> Iterator[Recording]:
    rng = random.Random(0)
    for number, singer in enumerate(SINGERS * 6):
        lines, onset = [], round(rng.uniform(1, 4), 2)
        while (offset := round(onset + rng.uniform(1.5, 3.5), 2)) < SONG_SECONDS:
            lines.append((onset, offset))
            onset = round(offset + rng.uniform(0.5, 4.5), 2)
        audio = _source("song", number, SONG_SECONDS, singer=singer, lines=lines).audio
        events = [Event(*line, label or singer) for line in lines]
        yield whole(f"{singer}/song_{number:02}.wav", audio, events, fold=str(number // len(SINGERS) % 3 + 1))
