"""Many recordings on all cores, with no workflow around it."""

import json
import multiprocessing
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from soundfold.config.task import LabelFormat
from soundfold.detection.analysis import find_audio, outcome_name
from soundfold.detection.outputs import Totals, write_outputs
from soundfold.digests import digest, file_digest, source_digest
from soundfold.errors import InputError
from soundfold.files import write_text
from soundfold.layout import STORE_NAME
from soundfold.progress import log, progress
from soundfold.stages.predict_new import analyse_file, load_once


class Analysis(NamedTuple):
    audio: dict[str, str]  # paths by name
    outcomes: dict[str, Path]
    classes: tuple[str, ...]  # without a background
    top_hz: float


def predict_files(
    bundle: Path, sources: Sequence[Path], out: Path, *, form: LabelFormat = "tsv", cores: int = 1
) -> Totals:
    _, outcomes, classes, top_hz = analyse_files(bundle, sources, out, cores=cores)
    record = out / STORE_NAME / f"written.{form}"
    written = json.loads(record.read_bytes()) if record.exists() else {}
    unchanged = {name for name, path in outcomes.items() if written.get(name) == path.name}
    totals = write_outputs(out, outcomes, form=form, classes=classes, top_hz=top_hz, unchanged=unchanged)
    write_text(record, json.dumps(written | {name: path.name for name, path in outcomes.items()}))
    return totals


def analyse_files(bundle: Path, sources: Sequence[Path], out: Path, *, cores: int) -> Analysis:
    """Outcomes are kept under `out`, so a second call analyses only what is new or changed."""
    model, audio, store = load_once(bundle), find_audio(sources), out / STORE_NAME
    _check_destination(out, store, audio)
    weights = [file_digest(path) for path in sorted(bundle.glob("weights_*"))]
    identity = digest(weights, model.features, model.rules, model.manifest.channel, source_digest("stages.predict_new"))
    outcomes = {name: store / outcome_name(identity, path) for name, path in audio.items()}
    # Unreadable files are tried again: the cause may have been the disk or the network.
    waiting = {
        path: audio[name]
        for name, path in outcomes.items()
        if not path.exists() or json.loads(path.read_bytes())["problem"]
    }
    log.info(f"{len(waiting):,} file(s) to analyse; {len(outcomes) - len(waiting):,} done before.")
    store.mkdir(parents=True, exist_ok=True)
    for _ in progress(_analysed(bundle, waiting, cores), len(waiting), "files"):
        pass
    return Analysis(audio, outcomes, model.classes[model.manifest.kind == "segments" :], model.features.top_hz)


def _check_destination(out: Path, store: Path, audio: dict[str, str]) -> None:
    inside = f"{out.resolve()}{os.sep}"
    if any(
        f"{folder}{os.sep}".startswith(inside)
        for folder in map(os.path.realpath, set(map(os.path.dirname, audio.values())))
    ):
        raise InputError(
            f"{out}: holds the recordings, and their label files could be overwritten. Choose another --out."
        )
    if (
        out.exists()
        and not store.exists()
        and (not out.is_dir() or any(not name.startswith(".") for name in os.listdir(out)))
    ):
        raise InputError(
            f"{out}: holds other files, which could be overwritten. Choose a new or empty folder for --out."
        )


def _analysed(bundle: Path, waiting: dict[Path, str], cores: int) -> Iterator[None]:
    if min(cores, len(waiting)) < 2:
        for product, path in waiting.items():
            analyse_file(product, bundle=bundle, path=path)
            yield
        return
    # The longest first, so that no core ends on one alone.
    order = sorted(waiting.items(), key=lambda item: -os.path.getsize(item[1]) if os.path.exists(item[1]) else 0)
    pool = ProcessPoolExecutor(
        min(cores, len(waiting)), initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        for future in as_completed(
            [pool.submit(analyse_file, product, bundle=bundle, path=path) for product, path in order]
        ):
            yield future.result()
    except BaseException:
        for worker in multiprocessing.active_children():
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
