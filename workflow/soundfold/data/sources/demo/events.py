"""The demo's isolated events. Each call gives another of its kind."""

from collections.abc import Callable

import numpy as np

from soundfold.data.sources.demo.elements import Studio, unit

Sound = Callable[[Studio], np.ndarray]


def repeated(studio: Studio, sound: Sound, lengths: tuple[float, float], pauses: tuple[float, float]) -> np.ndarray:
    """A track filled with short sounds and pauses, whose lengths are drawn from these ranges."""
    track, at = studio.silence(), 0.0
    while at < studio.seconds - 0.05:
        part = studio.part(min(studio.between(*lengths), studio.seconds - at))
        studio.lay(track, sound(part) * studio.between(0.6, 1), at)
        at += part.seconds + studio.between(*pauses)
    return track


def babycry(studio: Studio) -> np.ndarray:
    """High wails with short breaths between them."""
    pitch, breath = studio.between(330, 560), studio.between(0.02, 0.3)
    formants = [studio.between(900, 1400), studio.between(2400, 3600)]

    def wail(part: Studio) -> np.ndarray:
        contour = 0.8 + 0.3 * part.swell(0.7) + 0.03 * part.wander(12)
        return part.buzz(pitch * contour, formants, breath=breath) * part.swell()

    return repeated(studio, wail, (0.5, 1.2), (0.03, 0.15))


def ring(studio: Studio, low: float, high: float, partials: int) -> np.ndarray:
    """Decaying partials between two frequencies."""
    modes = (studio.tone(studio.between(low, high)) * studio.decay(studio.between(0.03, 0.2)) for _ in range(partials))
    return unit(sum(modes, studio.silence()))


def glassbreak(studio: Studio) -> np.ndarray:
    """A burst of bright noise, then ringing shards."""
    centre = studio.between(2500, 7000)
    track = 2 * studio.noise(centre, 1.2) * studio.decay(studio.between(0.08, 0.35))
    for _ in range(studio.rng.integers(6, 16)):
        at = studio.seconds * studio.between(0, 0.95) ** 1.5
        studio.lay(track, ring(studio.part(0.25), centre * 0.6, centre * 1.8, 3) * studio.between(0.1, 0.5), at)
    return track


def gunshot(studio: Studio) -> np.ndarray:
    """A crack and a low boom."""
    crack = studio.noise(studio.between(900, 3000), 1.6) * studio.decay(studio.between(0.02, 0.08))
    boom = studio.noise(studio.between(150, 700), 1.5) * studio.decay(studio.seconds * studio.between(0.25, 0.5))
    return studio.between(0.5, 2) * crack + boom


def voice(studio: Studio) -> np.ndarray:
    """Syllables on one speaker's pitch."""
    pitch = studio.between(95, 420)

    def syllable(part: Studio) -> np.ndarray:
        return part.buzz(pitch * (1 + 0.15 * part.wander(5)), part.vowel(0.85 + pitch / 900)) * part.swell()

    return repeated(studio, syllable, (0.12, 0.6), (0, 0.06))


def bird(studio: Studio) -> np.ndarray:
    """Short, high trills."""
    pitch, trill = studio.between(2000, 5500), studio.between(10, 40)
    return repeated(
        studio, lambda part: part.tone(pitch * (1 + 0.2 * part.wander(trill))) * part.swell(), (0.08, 0.3), (0.02, 0.1)
    )


def brakes(studio: Studio) -> np.ndarray:
    """A wavering squeal."""
    pitch = studio.between(1500, 4500) * (1 + 0.02 * studio.wander(6))
    return (studio.tone(pitch) + 0.4 * studio.tone(2 * pitch) + 0.3 * studio.noise(3000, 1)) * studio.swell()


def car(studio: Studio) -> np.ndarray:
    """An engine and tyres that pass by."""
    engine = studio.buzz(studio.between(35, 80) * (1.1 - 0.2 * studio.time / studio.seconds), [150, 400])
    return (studio.between(0.2, 1) * engine + studio.noise(studio.between(500, 1300), 1)) * studio.swell(0.8)


def knock(studio: Studio) -> np.ndarray:
    """One dull hit."""
    return 3 * studio.noise(studio.between(150, 1200), 1) * studio.decay(studio.between(0.02, 0.12))


def footsteps(studio: Studio) -> np.ndarray:
    """Evenly spaced thuds."""
    floor = studio.between(200, 1800)
    return repeated(studio, lambda part: part.noise(floor, 1.2) * part.decay(0.08), (0.3, 0.45), (0, 0.02))


def clink(studio: Studio) -> np.ndarray:
    """One bright ring."""
    return ring(studio, 1800, 7000, 4)


def hiss(studio: Studio) -> np.ndarray:
    """High noise that swells."""
    return studio.noise(studio.between(2000, 7000), 1) * studio.swell(1)


EVENTS: dict[str, Sound] = {
    sound.__name__: sound
    for sound in (babycry, glassbreak, gunshot, voice, bird, brakes, car, knock, footsteps, clink, hiss)
}
