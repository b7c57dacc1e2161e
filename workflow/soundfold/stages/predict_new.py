"""Analysing one new recording. An unreadable file is an outcome too, so that the others go on."""

import json
from functools import cache
from pathlib import Path

from soundfold.detection.analysis import failure_mark
from soundfold.errors import InputError
from soundfold.files import write_text
from soundfold.models.bundle import Bundle

load_once = cache(Bundle)


def analyse_file(product: Path, *, bundle: Path, path: str) -> None:
    model = load_once(bundle)
    try:
        detections, seconds = model.analyse(path)
        outcome = {"seconds": seconds, "detections": detections, "problem": ""}
    except InputError as error:
        outcome = {"seconds": 0.0, "detections": [], "problem": str(error).encode(errors="replace").decode()}
        write_text(failure_mark(product), "")
    write_text(product, json.dumps(outcome))
    if not outcome["problem"]:
        failure_mark(product).unlink(missing_ok=True)
