"""Drawing mixtures of isolated events and backgrounds, with no source recording in two folds."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from soundfold.config.task import Mixing, Mixtures
from soundfold.core.digests import digest
from soundfold.core.errors import Findings, InputError
from soundfold.core.files import read_json, write_text
from soundfold.core.progress import progress
from soundfold.core.recordings import TEST, TRAIN, Audio, Recording, whole
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.file_table import folder_labels
from soundfold.data.sources.mixtures.recipes import Placement, mixture
from soundfold.io.identity import identify, same_sound

LEVEL_WINDOW_SECONDS = 0.01


class Source(NamedTuple):
    """The part of a recording that may be used, in seconds."""

    name: str
    audio: Audio
    start: float
    stop: float


def mixtures_from_folders(settings: Mixtures, cache: Path | None, findings: Findings) -> list[Recording]:
    """Mixtures of the events and backgrounds in the folders that `settings` names."""
    events, backgrounds = (_sources(root, cache, findings) for root in (settings.events, settings.backgrounds))
    findings.raise_problems()
    if settings.trim_db:
        events = _trimmed(events, settings.trim_db, cache and cache.with_name("trims.json"), findings)
    labels = folder_labels([source.name for source in events])
    by_class = defaultdict(list)
    for source in events:
        by_class[labels[source.name] or settings.events.name].append(source)
        if source.stop - source.start > settings.seconds:
            findings.problems.append(f"{source.audio.path}: longer than a mixture. Raise mixtures.seconds, or cut it.")
    findings.raise_problems()
    return draw_mixtures(by_class, backgrounds, settings)


def draw_mixtures(events: dict[str, list[Source]], backgrounds: list[Source], settings: Mixing) -> list[Recording]:
    """Random recipes for each fold. No source is in two folds."""
    beds = _by_fold(backgrounds, "backgrounds", settings)
    pools = {label: _by_fold(sources, f"'{label}' events", settings) for label, sources in sorted(events.items())}
    class_sets = [[label] for label in pools] if settings.per_class else [list(pools)]
    return [
        recording
        for fold in beds
        for classes in class_sets
        for recording in _draw(fold, {label: pools[label][fold] for label in classes}, beds[fold], settings)
    ]


def _draw(fold: str, events: dict[str, list[Source]], beds: list[Source], settings: Mixing) -> Iterator[Recording]:
    rng = random.Random(digest(settings.seed, fold, list(events)))
    rate, samples = settings.sample_rate, round(settings.seconds * settings.sample_rate)
    stem = f"{fold}_{quote(min(events), safe='')}" if settings.per_class else fold
    for index in range(settings.files):
        bed, placements = _pick(rng, beds), []
        start = _pick(rng, range(max(0, int(bed.stop * rate) - samples) + 1))
        # Spread evenly, so that exactly the asked share of files has events.
        present = int((index + 1) * settings.presence + 1e-9) > int(index * settings.presence + 1e-9)
        fewest, most = settings.events_per_file
        for _ in range(_pick(rng, range(fewest, most + 1)) if present else 0):
            label = _pick(rng, list(events))
            source = _pick(rng, events[label])
            first, stop = int(source.start * rate), int(source.stop * rate)
            at = _pick(rng, range(max(0, samples - (stop - first)) + 1))
            placements.append(Placement(source.audio, first, stop, at, _pick(rng, settings.ebr_db), label))
        audio = mixture(bed.audio, start, placements, samples=samples, rate=rate)
        # Mixtures of one source are not independent, which matters for validation and for intervals.
        group = source.name if len(placements) == 1 else bed.name
        recording = whole(
            f"{stem}_{index:03}.wav", audio, (each.event(rate) for each in placements), group=group, fold=fold
        )
        yield recording._replace(classes=tuple(events)) if settings.per_class else recording


def _pick[Item](rng: random.Random, options: Sequence[Item]) -> Item:
    """Python promises the same numbers in every version only for random()."""
    return options[int(rng.random() * len(options))]


def _by_fold(sources: list[Source], what: str, settings: Mixing) -> dict[str, list[Source]]:
    distinct = {source.audio.digest: source for source in sources}
    order = sorted(distinct.values(), key=lambda source: digest(settings.seed, source.name))
    if len(order) < (settings.folds or 2):
        raise InputError(
            f"Mixtures: {len(order)} different {what}, but each of {settings.folds or 2} folds needs its own. Add some."
        )
    if settings.folds:
        return {str(fold + 1): order[fold :: settings.folds] for fold in range(settings.folds)}
    tested = min(max(1, round(len(order) * settings.test_share)), len(order) - 1)
    return {TRAIN: order[tested:], TEST: order[:tested]}


def _sources(root: Path, cache: Path | None, findings: Findings) -> list[Source]:
    paths = Folder(root).audio
    if not paths:
        findings.problems.append(f"{root}: no audio files here. Check the path under data.mixtures.")
    audio = identify(paths.values(), cache, findings)
    sound = same_sound(audio.values(), cache and cache.parent)
    distinct: dict[str, Audio] = {}  # copies of one sound are one source, so that they cannot land in two folds
    return [
        Source(f"{root.name}/{name}", distinct.setdefault(sound[own.digest], own), 0, own.seconds)
        for name, path in paths.items()
        if (own := audio.get(path))
    ]


def _trimmed(sources: list[Source], below_peak_db: float, cache: Path | None, findings: Findings) -> list[Source]:
    """Without the near-silence at either end, which would otherwise be labelled as the event."""
    known = read_json(cache, {}) if cache else {}
    trimmed = []
    for source in progress(sources, len(sources), "events trimmed"):
        key = f"{source.audio.digest} {below_peak_db}"
        with findings.collecting():
            start, stop = known[key] = known.get(key) or _audible_span(source.audio, below_peak_db)
            trimmed.append(source._replace(start=start, stop=stop))
    if cache:
        write_text(cache, json.dumps(known))
    return trimmed


def _audible_span(audio: Audio, below_peak_db: float) -> tuple[float, float]:
    import numpy as np

    from soundfold.io.audio import read_whole

    samples, step = read_whole(audio.path, rate=audio.rate), round(LEVEL_WINDOW_SECONDS * audio.rate)
    energy = np.add.reduceat(samples**2, np.arange(0, len(samples), step))
    audible = np.flatnonzero(energy > energy.max() * 10 ** (-below_peak_db / 10))
    if not len(audible):
        raise InputError(f"{audio.path}: is silent. Remove it from the isolated events.")
    return int(audible[0]) * step / audio.rate, min(audio.seconds, int(audible[-1] + 1) * step / audio.rate)
