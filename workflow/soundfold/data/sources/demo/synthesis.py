"""The demo's scenes and songs, and the one entry to all its sounds."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from soundfold.data.sources.demo.elements import Studio, unit
from soundfold.data.sources.demo.events import EVENTS, repeated

LEVEL = 0.05
# The usual centre of the steady noise in Hz, how much it heaves, and what happens there.
SCENES = {
    "beach": (700, 0.6, ("bird", "hiss", "voice")),
    "cafe": (500, 0.2, ("voice", "voice", "clink")),
    "forest": (1100, 0.3, ("bird", "bird", "footsteps")),
    "office": (220, 0.05, ("knock", "clink", "voice")),
    "street": (350, 0.4, ("car", "brakes", "footsteps")),
    "train": (160, 0.15, ("knock", "hiss", "brakes")),
}
# The lowest note in Hz, the size of the formants, and the breath.
SINGERS = {"alto": (200, 1.2, 0.03), "bass": (85, 0.85, 0.25), "tenor": (135, 1.0, 0.1)}
SCALE = 2 ** (np.array([0, 2, 3, 5, 7, 8, 10, 12]) / 12)


def synthesise(samples: int, rate: int, *, sound: str, seed: int, **details: Any) -> np.ndarray:
    """The samples of the named sound. A seed always gives the same ones."""
    studio = Studio(_generator(sound, seed, details.get("scene")), samples, rate)
    makers: dict[str, Any] = {"scene": _scene, "song": _song, **EVENTS}
    return np.clip(LEVEL * unit(makers[sound](studio, **details)) * 2 ** studio.between(-0.7, 0.7), -1, 1)


def _generator(*keys: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(keys).encode()))


def _scene(studio: Studio, *, scene: str, place: int, busy: bool) -> np.ndarray:
    """Takes from one place share its steady noise. Busy scenes hold sounds that resemble the events."""
    centre, heave, happenings = SCENES[scene]
    site = _generator(scene, place)
    track = studio.noise(centre * 2 ** site.uniform(-1, 1), site.uniform(1.0, 2.0)) * (1 + heave * studio.wander(0.7))
    for _ in range(studio.rng.poisson(0.35 * studio.seconds) if busy else 0):
        sound = EVENTS[happenings[studio.rng.integers(len(happenings))]](studio.part(studio.between(0.4, 1.5)))
        studio.lay(track, unit(sound) * studio.between(0.3, 1.3), studio.between(0, studio.seconds))
    return track


def _song(studio: Studio, *, singer: str, lines: Sequence[Sequence[float]]) -> np.ndarray:
    """A band whose sound differs from song to song, with a lead guitar that resembles a voice."""
    beat, key = studio.between(0.35, 0.6), 2 ** studio.between(-0.25, 0.25)
    body, lead = ([studio.between(200, 900), studio.between(1000, 3500)] for _ in range(2))
    lowest, size, breath = SINGERS[singer]

    def note(part: Studio, hz: float) -> float:
        return float(hz * key * part.rng.choice(SCALE))

    def chord(part: Studio) -> np.ndarray:
        root = note(part, 70)
        return part.coloured(part.cycles(root) + part.cycles(1.5 * root) - 1, [(hz, 1.0) for hz in body]) * part.decay(
            2
        )

    def drum(part: Studio) -> np.ndarray:
        return 2 * part.noise(float(part.rng.choice([70, 1800, 7000])), 1) * part.decay(0.06)

    def guitar(part: Studio) -> np.ndarray:
        return part.buzz(note(part, 220), lead, breath=0.01) * part.decay(0.8)

    def sung(part: Studio) -> np.ndarray:
        pitch = note(part, lowest) * (1 + 0.02 * part.tone(5.5))
        return part.buzz(pitch, part.vowel(size), breath=breath) * part.swell(0.2)

    track = repeated(studio, chord, (4 * beat, 4 * beat), (0, 0)) + repeated(studio, drum, (beat, beat), (0, 0))
    track += 0.7 * repeated(studio, guitar, (beat, 2 * beat), (0, 2))
    loudness = studio.between(1.0, 1.8)
    for onset, offset in lines:
        studio.lay(
            track, loudness * repeated(studio.part(offset - onset), sung, (beat / 2, 1.5 * beat), (0, 0.02)), onset
        )
    return track
