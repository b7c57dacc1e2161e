"""Writing a first config for a folder."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from soundfold.config.layers import Layer
from soundfold.config.loading import LOCAL_CONFIGS, local_config, presets
from soundfold.config.task import Scoring
from soundfold.core.errors import Findings, InputError, some
from soundfold.core.files import write_text
from soundfold.core.kinds import EVENTS, SEGMENTS
from soundfold.core.layout import memory
from soundfold.core.machine import gc_paused
from soundfold.core.recordings import Catalogue, class_seconds, foremost
from soundfold.data.checks import LEAST_SHARE_OF_A_BACKGROUND
from soundfold.data.labels import background_labels
from soundfold.data.resolution import resolution, usual_rate
from soundfold.data.sources.folder import guessing
from soundfold.data.sources.folder.contents import Folder
from soundfold.data.sources.folder.recordings import own_recordings
from soundfold.features.encoders import Encoder
from soundfold.features.types import PUBLISHED
from soundfold.pipeline.experiments import Experiment, checked_catalogue, parse_task
from soundfold.survey.search import encoder_named

TRANSCRIPT = "The labels look like a transcript, so all of them count as one class. For a class each, set labels: text."

LOCAL_CONFIG = LOCAL_CONFIGS[0]
TABLES = {"files", "events"}
REASONS = {
    "labels": "they look like a transcript; 'text' keeps each apart",
    "background": "the labels fill all the time, so the commonest is what detections leave blank",
}
ENSEMBLE = "auto"
PICKED, VERDICTS_FOLDER = {"examples", "verdicts"}, "verdicts"


@gc_paused()
def write_config(
    folder: Path, *, preset: str | None, name: str | None, data: Layer, encoder: str | None = None
) -> None:
    """Write a config.yaml that suits the recordings in `folder`, with these settings under `data`. None is replaced."""
    root = Path(os.path.abspath(folder))
    if existing := local_config():
        raise InputError(f"{existing} exists already. Move it away, or run init in a new folder.")
    if Path.cwd().is_relative_to(root.resolve()):
        raise InputError(f"Results would be written into {root}, among your data. Run init from a folder outside it.")
    name = name or re.sub(r"[^\w.+-]+", "_", root.name).strip("_.+-")[:60] or "sounds"
    for key in TABLES & data.keys():  # as typed here, or within the folder
        data[key] = _shown(Path(data[key]) if os.path.exists(data[key]) else folder / data[key])
    for key in PICKED & data.keys():
        data[key] = _shown(Path(data[key]))
    head = {"preset": preset} if preset else _surveyed(name, root, data)
    scoring = {"collar": Scoring().collar}  # so that no notice asks for the one that is about to be written
    given = {key: own for key, own in data.items() if key != "verdicts" or os.path.exists(own)}
    task = parse_task(name, head | {"data": _anchored(given, root)} | ({} if preset else {"scoring": scoring}))
    catalogue = checked_catalogue(task, memory=memory(name))
    only_picked = all(each.round is not None for each in catalogue.recordings)
    alone = encoder_named(encoder, task.data.verdicts) if encoder or only_picked else None
    if only_picked and not any(Folder(root).verdict_tables):
        data.setdefault("verdicts", VERDICTS_FOLDER)
    if "verdicts" in data and not os.path.exists(data["verdicts"]):
        Path(data["verdicts"]).mkdir(parents=True)
    write_text(LOCAL_CONFIG, "\n".join(_lines(task, catalogue, data, _shown(folder), alone)) + "\n")

    print(LOCAL_CONFIG.read_text(encoding="utf-8"))
    print("".join(f"{line}\n" for line in catalogue.accounts))
    for notice in [*catalogue.notices, *catalogue.caveats, *([TRANSCRIPT] if data.get("labels") == "any" else [])]:
        print(f"Note: {notice}")
    print(f"Wrote {LOCAL_CONFIG}. Next: soundfold check, then soundfold run.")


def _surveyed(name: str, root: Path, data: Layer) -> Layer:
    """The kind of task. What else the labels call for is added to `data`."""
    settings = parse_task(name, {"kind": EVENTS.name, "data": _anchored(data, root)}).data
    folder = Folder(root, ignore=settings.ignore)
    is_picked = PICKED & data.keys() or folder.verdict_tables
    if settings.examples and settings.examples.is_relative_to(root):
        return {"kind": EVENTS.name}
    if not guessing.has_timed_labels(folder, settings):
        return {
            "kind": EVENTS.name
            if is_picked and not folder.table("files")
            else guessing.untimed_kind(root, settings).name
        }
    findings = Findings()
    recordings = own_recordings(root, EVENTS, settings, memory(name) / "audio.json", findings)
    findings.raise_problems()
    silences = background_labels({event.label for each in recordings for event in each.timed_events})
    if label_map := dict.fromkeys(silences) | settings.label_map:
        data["label_map"] = label_map
    spoken = [
        each._replace(events=tuple(event for event in each.events if label_map.get(event.label, "") is not None))
        for each in recordings
    ]
    if not settings.label_column and guessing.looks_like_a_transcript(spoken):
        data |= {"labels": "any", "foreground": "voice"}
        return {"kind": SEGMENTS.name}
    kind = guessing.timed_kind(spoken)
    seconds = sum((Counter(class_seconds(each, background="")) for each in spoken), Counter[str]())
    if kind.has_background and seconds and seconds.pop("", 0) <= LEAST_SHARE_OF_A_BACKGROUND * seconds.total():
        data["background"] = label_map.get(longest := seconds.most_common(1)[0][0], longest)
    return {"kind": kind.name}


def _anchored(data: Layer, root: Path) -> Layer:
    return data | {key: os.path.abspath(data[key]) for key in (TABLES | PICKED) & data.keys()} | {"root": str(root)}


def _lines(task: Experiment, catalogue: Catalogue, data: Layer, root: str, alone: Encoder | None) -> Iterator[str]:
    classes = some((" ".join(label.split()) for label in catalogue.classes), 12)
    yield "# Written by soundfold init. docs/config.md lists every setting."
    yield "tasks:"
    yield f"  {_scalar(task.name)}:"
    yield f"    # {len(catalogue.classes)} class(es): {classes}"
    yield f"    preset: {task.preset}" if task.preset else f"    kind: {task.kind.name}  # {task.kind.summary}"
    yield "    data:"
    yield f"      root: {_scalar(root)}"
    for key, value in data.items():
        yield f"      {key}: {_scalar(value)}" + (f"  # {REASONS[key]}" if key in REASONS else "")
    labelled = [each for each in catalogue.recordings if each.round is None]
    if labelled and all(each.group == each.name for each in labelled):
        yield "      # Files that share a site, animal or speaker belong in one fold. Say which do:"
        yield "      # group_by: folder   or   group_pattern: '^([^_]+)_'"
    rate = usual_rate(catalogue.unlabelled or foremost(catalogue.recordings))
    if alone:
        yield f"    systems: [{alone.type}]"
        yield from ["    settings:", *lines] if (lines := list(_playback_lines([alone], rate))) else []
    else:
        yield f"    systems: [{', '.join([ENSEMBLE, *task.families])}]" + (
            "" if task.preset else "  # add mlp and gmm to compare with the 2017 baselines"
        )
        yield from _ensemble_lines(rate)
    if task.kind.detects_events and not task.preset and labelled:
        fit = resolution(labelled)
        yield f"    # To suit events of about {fit.shortest:.2g} s. Each fold fits its own rate, hop and smoothing."
        yield f"    scoring: {{collar: {fit.collar:g}, segment_seconds: {fit.segment_seconds:g}}}"


def _ensemble_lines(rate: int) -> Iterator[str]:
    members = presets()["systems"][ENSEMBLE]["members"]
    yield "    settings:"
    yield f"      {ENSEMBLE}:"
    yield "        # It trains these, and weighs them. For wildlife, add birdnet (not for commercial use) or perch."
    yield "        # Encoders are downloaded once. To work offline, run 'soundfold download' first, or keep cnn alone."
    yield f"        members: [{', '.join(members)}]"
    yield from _playback_lines([PUBLISHED[name] for name in members if name in PUBLISHED], rate)


def _playback_lines(encoders: list[Encoder], rate: int) -> Iterator[str]:
    if played := [own for each in encoders if (own := each.suited_to(rate)).playback != 1]:
        yield f"      # Recordings at {rate:,} Hz are played at another speed, into the band that the encoders hear."
        yield from (f"      {each.type}: {{features: {{playback: {each.playback:.6g}}}}}" for each in played)


def _shown(folder: Path) -> str:
    """As typed, unless a leading ~ would then be taken for the home folder."""
    return f"./{folder}" if str(folder).startswith("~") else str(folder)


def _scalar(value: object) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"[\w./][\w./+-]*", value) and value.lower() != "null"
    return str(value) if plain else json.dumps(value, ensure_ascii=False)
