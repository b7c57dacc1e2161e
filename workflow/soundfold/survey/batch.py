"""Many recordings on all cores, with no workflow around it."""

import multiprocessing
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from soundfold.config.survey import LabelFormat, Survey
from soundfold.core.digests import digest, file_digest
from soundfold.core.errors import InputError
from soundfold.core.layout import RESULTS, STORE, STORE_NAME
from soundfold.core.ownership import remember_guesses
from soundfold.core.progress import log, progress
from soundfold.core.source import source_digest
from soundfold.inference.manifest import weights_file
from soundfold.survey.analysis import analyse_file, failure_mark, find_audio, load_once, outcome_name
from soundfold.survey.folder import PredictFolder
from soundfold.survey.outcome import Detector
from soundfold.survey.outputs import Totals, warn_if_it_names_anything


class Analysis(NamedTuple):
    audio: dict[str, str]  # paths by name
    outcomes: dict[str, Path]
    detector: Detector


def predict_files(
    bundle: Path,
    sources: Sequence[Path],
    out: Path,
    *,
    form: LabelFormat = "tsv",
    cores: int = 1,
    settings: Survey | None = None,
) -> Totals:
    """Add the recordings under `sources` to the folder `out`. Gives their totals."""
    settings, manifest = settings or Survey(), load_once(bundle).manifest
    settings.check(manifest.kind.foreground(manifest.classes))
    audio, outcomes, detector = analyse_files(bundle, sources, out, cores=cores)
    warn_if_it_names_anything(manifest.kind, detector.classes)
    with FileLock(out / STORE_NAME / "lock"):  # sites may be analysed side by side
        folder = PredictFolder(out, detector, settings)
        totals = folder.add(audio, outcomes, form)
    if project := _project_of(bundle):
        remember_guesses(project, folder.labels_written, "predict")
    return totals


def analyse_files(bundle: Path, sources: Sequence[Path], out: Path, *, cores: int) -> Analysis:
    """Outcomes are kept under `out`, so a second call analyses only what is new or changed."""
    model, audio, store = load_once(bundle), find_audio(sources), out / STORE_NAME
    _check_destination(out, store, audio)
    manifest = model.manifest
    weights = [file_digest(bundle / weights_file(index)) for index in range(manifest.parts)]
    rules, features = ([each.model_dump() for each in own] for own in (model.rules, model.extractors))
    identity = digest(weights, *features, rules, manifest.channel, *(each.weight for each in manifest.members.values()))
    types = [type(each) for own in model.models.values() for each in (own.features, own.learner)]
    analysis = digest(identity, source_digest(analyse_file, *types))
    outcomes = {name: store / outcome_name(analysis, path) for name, path in audio.items()}
    # Unreadable files are tried again: the cause may have been the disk or the network.
    waiting = {path: audio[name] for name, path in outcomes.items() if not path.exists() or failure_mark(path).exists()}
    log.info(f"{len(waiting):,} file(s) to analyse; {len(outcomes) - len(waiting):,} done before.")
    store.mkdir(parents=True, exist_ok=True)
    for _ in progress(_analysed(bundle, waiting, cores), len(waiting), "files"):
        pass
    classes = manifest.kind.foreground(model.classes)
    return Analysis(
        audio,
        outcomes,
        Detector(f"{manifest.name} {identity[:8]}", classes, model.top_hz, manifest.bands, manifest.channel),
    )


def _project_of(bundle: Path) -> Path | None:
    """The project that a bundle lies in, or else the one that we are in."""
    folders = [folder.parent for folder in Path(os.path.abspath(bundle)).parents if folder.name == RESULTS]
    return next((each for each in (*folders, Path()) if (each / STORE).is_dir() and os.access(each, os.W_OK)), None)


def _check_destination(out: Path, store: Path, audio: dict[str, str]) -> None:
    inside = f"{out.resolve()}{os.sep}"
    if any(
        f"{folder}{os.sep}".startswith(inside)
        for folder in map(os.path.realpath, set(map(os.path.dirname, audio.values())))
    ):
        raise InputError(
            f"{out}: holds the recordings, and their label files could be overwritten. Choose another --out."
        )
    if (store / "receipts").is_dir() or (store / "memory").is_dir():
        raise InputError(f"{out}: holds a project's results, which the workflow manages. Choose another --out.")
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
