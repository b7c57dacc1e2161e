"""Label Studio's exports of audio regions: JSON, JSON-MIN and CSV."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from soundfold.config.task import Reading
from soundfold.core.errors import InputError
from soundfold.io.annotations.marks import Annotation, Mark, checked, well_formed
from soundfold.io.listing import is_audio
from soundfold.io.sheets import Sheet

UPLOADED = re.compile(r"^.*\bupload/\d+/[0-9a-f]{8}-")  # what it puts before the name of an uploaded file


def read_label_studio(content: Any, path: Path) -> Annotation | None:
    """Its signature is tasks with `annotations` and `data`, or with an `annotation_id`."""
    tasks = content if isinstance(content, list) else [content]
    keys = (set(task) for task in tasks if isinstance(task, dict))
    if not any({"annotations", "data"} <= own or "annotation_id" in own for own in keys):
        return None
    return _read(((f"{path}, task {task.get('id', number)}", task) for number, task in enumerate(tasks, 1)), path)


def read_label_studio_table(sheet: Sheet, reading: Reading) -> Annotation | None:
    """Its signature is the heading annotation_id, and regions as JSON in a cell."""
    if not (header := sheet.header(["annotation id"])):
        return None
    table = sheet.table(header)
    if not any(cell.startswith("[{") for _, cells in table.rows for cell in cells):
        return None
    tasks = (
        {
            name: json.loads(cell) if cell.startswith("[{") else cell
            for name, cell in zip(table.headings, cells, strict=False)
        }
        for _, cells in table.rows
    )
    with well_formed(sheet.path):
        return _read(zip(table.places, tasks, strict=True), sheet.path)


def audio_name(url: str) -> str:
    """A file's own name or path, from the address under which Label Studio served it."""
    served = url.partition("/local-files/?d=")[2] or (url.partition("?")[0] if "://" in url else url)
    return UPLOADED.sub("", unquote(served))


def _read(tasks: Iterable[tuple[str, dict[str, Any]]], path: Path) -> Annotation:
    marks, files, chooses = [], dict[str, str](), False
    for place, task in tasks:
        if "annotations" in task:  # its `predictions` are a model's
            done = [each for each in task["annotations"] if not each.get("was_cancelled")]
            done = [each for each in done if each.get("ground_truth")] or done
            data, results = (
                task["data"],
                [[result["value"] for result in each["result"] if "value" in result] for each in done],
            )
        else:
            regions = [each for value in task.values() if isinstance(value, list) for each in value]
            data, results = (
                task,
                [[each for each in regions if isinstance(each, dict)]] * bool(task.get("annotation_id")),
            )
        names = [name for value in data.values() if isinstance(value, str) and is_audio(name := audio_name(value))]
        if len(set(names)) != 1:
            raise InputError(
                f"{place}: names {len(names)} audio files, and not one. Export a project of audio regions."
            )
        for values in results:
            if names[0] in files:
                raise InputError(f"{place}: {names[0]} was annotated twice. Keep one, or star it as the ground truth.")
            files[names[0]], chooses = place, chooses or any("choices" in value for value in values)
            marks += [
                checked(Mark(place, names[0], float(value["start"]), float(value["end"]), label.strip()))
                for value in values
                if "labels" in value
                for label in value["labels"] or [""]
            ]
    if chooses and not marks:
        raise InputError(f"{path}: holds a choice for each file, and no regions. For clips, export it as CSV.")
    return Annotation("Label Studio export", marks, files)
