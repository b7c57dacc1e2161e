"""What each stage was last run with, and so why it would run now, in the user's terms."""

import base64
import dataclasses
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from soundfold.core.digests import digest
from soundfold.core.errors import some
from soundfold.core.files import is_whole, read_json, write_text
from soundfold.core.layout import memory
from soundfold.core.progress import duration
from soundfold.core.recordings import natural_order
from soundfold.features.store import FILTERS
from soundfold.pipeline.rows import Selection, cell_reader
from soundfold.pipeline.stage import BatchStage, Job, Product, Stage, found_in, with_all_needs
from soundfold.pipeline.stages import STAGES

# What a change in each column of a recording is called.
CHANGES = {
    "audio": "audio", "events": "labels", "reviewed": "reviewed spans", "classes": "reviewed classes",
    "group": "groups", "fold": "folds", "block": "time blocks", "unsure": "unsure spans",
    "weak": "labels",
}  # fmt: skip
INPUTS = {
    "tuned": "decision settings", "names": "recordings", "template": "page template", "unlabelled": "unlabelled audio",
}  # fmt: skip
RULE_ORDER = list(STAGES)
MOST_CHANGES_SHOWN = 3
LONGEST_VALUE = 40
Facts = dict[str, Any]


def history_file(task: str) -> Path:
    """By each stage's place in the task, the facts of its latest run."""
    return memory(task) / "history.json"


def remember(jobs: Iterable[Job]) -> None:
    """Note what these jobs, which are finished, were run with."""
    histories = cache(lambda task: read_json(history_file(task), {}))
    changed = set()
    for job in jobs:
        for name, stage in job.stages.items():
            history, place = histories(job.task), _place(job, name)
            if history.get(place, {}).get("digest") != stage.digest:
                history[place] = _facts(stage)
                changed.add(job.task)
    for task in changed:
        write_text(history_file(task), json.dumps(histories(task)))


def rows_remembered(task: str) -> set[str]:
    """The files of rows that `explain` would compare with."""
    return {facts["rows"]["file"] for facts in read_json(history_file(task), {}).values() if facts["rows"]}


def explain(jobs: Collection[Job], cores: int) -> str:
    """What would run and why, and about how long it would take. Jobs that share a reason share a line."""
    ordered = sorted(jobs, key=lambda job: (job.task, RULE_ORDER.index(job.rule), natural_order(_fold(job))))
    missing = {
        job: {name: [path for path in stage.outputs() if not is_whole(path)] for name, stage in job.stages.items()}
        for job in ordered
    }
    said = ["What would run, and why:"]
    for task, own in itertools.groupby(ordered, lambda job: job.task):
        history, first_named = read_json(history_file(task), {}), dict[str, str]()
        lines: dict[tuple[str, str], list[tuple[Job, str]]] = defaultdict(list)
        for job in own:
            for name in (name for name, paths in missing[job].items() if paths):
                reason = _reason(history.get(_place(job, name)), job.stages[name], first_named)
                lines[f"{job.first.verb} {job.system}".strip(), reason].append((job, name))
        said += [task, *(f"  {_line(what, reason, members, missing)}" for (what, reason), members in lines.items())]

    seconds = {job: 1 + job.cost.seconds * sum(map(len, missing[job].values())) / len(job.outputs) for job in ordered}
    ends: dict[Job, float] = {}  # when each would end, with cores to spare
    for job in with_all_needs(ordered):
        ends[job] = seconds.get(job, 0) + max((ends[need] for needs in job.needs.values() for need in needs), default=0)
    total = duration(max(sum(seconds.values()) / cores, *ends.values()))
    return "\n".join([*said, f"That takes roughly {total} on {_counted(cores, 'core')}."])


def _line(what: str, reason: str, members: list[tuple[Job, str]], missing: dict[Job, dict[str, list[str]]]) -> str:
    jobs = list(dict.fromkeys(job for job, _ in members))
    if isinstance(jobs[0].first, BatchStage):
        files = {os.path.basename(path) for job, name in members for path in missing[job][name]} - {FILTERS}
        head, _, systems = what.partition(" for ")
        return f"{head}: {reason} ({_counted(len(files), 'file')}{f', for {systems}' if systems else ''})"
    folds = list(dict.fromkeys(_fold(job) for job in jobs if _fold(job) != job.split))
    places = [f"fold{'s' if len(folds) > 1 else ''} {_listed(folds)}"] if folds else []
    places += dict.fromkeys(job.split for job in jobs if job.split and _fold(job) == job.split)
    classes = some(dict.fromkeys(job.part for job in jobs if job.part))
    return f"{', '.join([what, *places])}{f' ({classes})' if classes else ''}: {reason}"


def _fold(job: Job) -> str:
    return job.split.removeprefix("fold ")


def _place(job: Job, name: str) -> str:
    return json.dumps([job.rule, name, job.split, "" if isinstance(job.first, BatchStage) else job.part])


def _facts(stage: Stage) -> Facts:
    arguments, rows = stage.arguments(), None
    if selection := next(found_in(arguments.get("recordings"), Selection), None):
        selection.rows.write()
        chosen = np.zeros(len(selection.rows.recordings), bool)
        chosen[selection.indices] = True
        rows = {
            "file": selection.file,
            "digest": selection.digest,
            "chosen": base64.b64encode(np.packbits(chosen).tobytes()).decode(),
        }
    is_input = {name: name in INPUTS or any(found_in(arguments[name], Product)) for name in stage.identity}
    settings = {
        name: own for name, own in stage.identity.items() if not is_input[name] and name not in ("recordings", "forced")
    }
    return {
        "digest": stage.digest,
        "forced": stage.forced,
        "code": stage.code,
        "rows": rows,
        "settings": dict(_flattened(settings, "")),
        "inputs": {name: digest(own) for name, own in stage.identity.items() if is_input[name]},
    }


def _flattened(value: object, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, own in value.items():
            yield from _flattened(own, f"{key}/{name}")
    else:
        yield key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _reason(before: Facts | None, stage: Stage, first_named: dict[str, str]) -> str:
    """A changed setting is named at the first rule that it affects. `first_named` notes which that is."""
    if before is None:
        return "not made yet"
    now = _facts(stage)
    if before["digest"] == now["digest"]:
        return "new, changed or missing" if isinstance(stage, BatchStage) else "missing from the store"
    if before["forced"] != now["forced"]:
        return "forced"
    changes = _changed_settings(before["settings"], now["settings"])
    changes = [change for change in changes if first_named.setdefault(change, stage.rule) == stage.rule]
    reasons = [some(changes, MOST_CHANGES_SHOWN)] if changes else []
    if before["rows"] and now["rows"] and before["rows"]["digest"] != now["rows"]["digest"]:
        reasons += _changed_rows(before["rows"], stage.arguments()["recordings"])
    if before["code"] != now["code"] and not reasons:
        reasons.append("its code changed")
    inputs = [
        INPUTS.get(name, name.replace("_", " "))
        for name, own in now["inputs"].items()
        if before["inputs"].get(name) != own
    ]
    return "; ".join(reasons) or (f"new {_listed(inputs)}" if inputs else "its systems changed")


def _changed_settings(before: dict[str, str], now: dict[str, str]) -> list[str]:
    changes: dict[str, None] = {}
    for key in (key for key in now if before.get(key, now[key]) != now[key]):
        name = key.rpartition("/")[2]
        if name == "file":
            changes["your model's code changed"] = None
        else:
            short = max(len(before[key]), len(now[key])) <= LONGEST_VALUE
            changes[f"{name} {before[key]} -> {now[key]}" if short else f"{name} changed"] = None
    return list(changes)


def _changed_rows(rows: Facts, selection: Selection) -> list[str]:
    if not os.path.exists(rows["file"]):
        return ["the data changed"]
    indices = np.flatnonzero(np.unpackbits(np.frombuffer(base64.b64decode(rows["chosen"]), np.uint8))).tolist()
    earlier = dataclasses.replace(selection, file=rows["file"], indices=indices)
    before, now = ({(each.name, each.block): each for each in own.whole()} for own in (earlier, selection))
    counts = {"added": now.keys() - before.keys(), "removed": before.keys() - now.keys()}
    reasons = [f"{_counted(len({name for name, _ in keys}), 'file')} {how}" for how, keys in counts.items() if keys]
    for column in (column for column in CHANGES if column in selection.columns):
        pairs = ((key[0], before[key], now[key]) for key in now.keys() & before.keys())
        cell = cell_reader(column)
        if changed := {name for name, old, new in pairs if cell(old) != cell(new)}:
            reasons.append(f"{CHANGES[column]} changed in {_counted(len(changed), 'file')}")
    return reasons


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def _listed(names: Sequence[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)
