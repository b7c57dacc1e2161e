"""Many recordings on all cores, with no workflow around it."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache, partial
from pathlib import Path

from filelock import FileLock

from soundfold.config.survey import LabelFormat, Survey
from soundfold.core.digests import digest, file_digest
from soundfold.core.errors import InputError
from soundfold.core.files import write_text
from soundfold.core.layout import FEATURES, RESULTS, STORE, STORE_NAME
from soundfold.core.ownership import remember_guesses
from soundfold.core.progress import log, progress
from soundfold.core.source import source_digest
from soundfold.core.threads import on_threads, threads_for
from soundfold.features.store import stores_near
from soundfold.inference.manifest import weights_file
from soundfold.io.verdicts import is_verdict_table
from soundfold.survey.analysis import analyse_file, failure_mark, find_audio, load_once, outcome_name
from soundfold.survey.folder import PredictFolder
from soundfold.survey.outcome import Detector
from soundfold.survey.outputs import Totals, warn_if_it_names_anything
from soundfold.survey.pool import About, answers_in


def predict_files(
    bundle: Path,
    sources: Sequence[Path],
    out: Path,
    *,
    form: LabelFormat = "tsv",
    cores: int = 1,
    settings: Survey | None = None,
    verdicts: Sequence[Path] = (),
) -> Totals:
    """Add the recordings under `sources` to the folder `out`. Gives their totals.

    The tables of verdicts in `out` count, and those at `verdicts`.
    """
    settings, manifest, audio = settings or Survey(), load_once(bundle).manifest, find_audio(sources)
    settings.check(manifest.kind.foreground(manifest.classes))
    check_destination(out, audio.values())
    if (about := About.read(out)) and about.searched:
        raise InputError(f"{out}: holds a search. Choose another --out, and name this folder in --verdicts.")
    answers, detector = answers_in([out, *verdicts]), detector_of(bundle)
    outcomes = analyse_files(bundle, audio, out / STORE_NAME, cores=cores)
    warn_if_it_names_anything(manifest.kind, detector.classes)
    with FileLock(out / STORE_NAME / "lock"):  # sites may be analysed side by side
        folder = PredictFolder(out, detector, settings)
        totals = folder.add(audio, outcomes, form, answers)
    if project := _project_of(bundle):
        remember_guesses(project, folder.labels_written, "predict")
    return totals


def analyse_files(
    bundle: Path, audio: Mapping[str, str], store: Path, *, cores: int, nearby: Sequence[Path] = ()
) -> dict[str, Path]:
    """Each recording's outcome in `store`. What that or one of the stores `nearby` has is not analysed again."""
    types = [type(each) for own in load_once(bundle).models.values() for each in (own.features, own.learner)]
    analysis = digest(_identity(bundle), source_digest(analyse_file, *types))
    outcomes = {name: store / outcome_name(analysis, path) for name, path in audio.items()}
    store.mkdir(parents=True, exist_ok=True)
    for outcome in (each for each in outcomes.values() if nearby and not each.exists()):
        if done := next(filter(_is_done, (folder / outcome.name for folder in nearby)), None):
            write_text(outcome, done.read_text(encoding="utf-8"))
    waiting = {audio[name]: path for name, path in outcomes.items() if not _is_done(path)}
    log.info(f"{len(waiting):,} file(s) to analyse; {len(outcomes) - len(waiting):,} done before.")
    project = _project_of(bundle)
    stores = [str(project / STORE / FEATURES), *stores_near(project)] if project else []
    analyse = partial(analyse_file, bundle=bundle, stores=stores)
    for _ in progress(on_cores(analyse, waiting, cores), len(waiting), "files"):
        pass
    return outcomes


def detector_of(bundle: Path) -> Detector:
    """What the outputs say of a model."""
    model, manifest = load_once(bundle), load_once(bundle).manifest
    name, classes = f"{manifest.name} {_identity(bundle)[:8]}", manifest.kind.foreground(model.classes)
    return Detector.of(name, classes, model.extractors, bands=manifest.bands, channel=manifest.channel)


@cache
def _identity(bundle: Path) -> str:
    model, manifest = load_once(bundle), load_once(bundle).manifest
    weights = [file_digest(bundle / weights_file(index)) for index in range(manifest.parts)]
    rules, features = ([each.model_dump() for each in own] for own in (model.rules, model.extractors))
    return digest(weights, *features, rules, manifest.channel, *(each.weight for each in manifest.members.values()))


def _is_done(outcome: Path) -> bool:
    """Unreadable files are tried again: the cause may have been the disk or the network."""
    return outcome.exists() and not failure_mark(outcome).exists()


def _project_of(bundle: Path) -> Path | None:
    """The project that a bundle lies in, or else the one that we are in."""
    folders = [folder.parent for folder in Path(os.path.abspath(bundle)).parents if folder.name == RESULTS]
    return next((each for each in (*folders, Path()) if (each / STORE).is_dir() and os.access(each, os.W_OK)), None)


def check_destination(out: Path, audio: Iterable[str], *, may_hold_others: bool = False) -> None:
    """Refuse a folder that is somebody's own."""
    inside, store = f"{out.resolve()}{os.sep}", out / STORE_NAME
    if any(
        f"{folder}{os.sep}".startswith(inside) for folder in map(os.path.realpath, set(map(os.path.dirname, audio)))
    ):
        raise InputError(
            f"{out}: holds the recordings, and their label files could be overwritten. Choose another --out."
        )
    if (store / "receipts").is_dir() or (store / "memory").is_dir():
        raise InputError(f"{out}: holds a project's results, which the workflow manages. Choose another --out.")
    if (
        out.exists()
        and not may_hold_others
        and not store.exists()
        and (
            not out.is_dir() or any(not name.startswith(".") and not is_verdict_table(name) for name in os.listdir(out))
        )
    ):
        raise InputError(
            f"{out}: holds other files, which could be overwritten. Choose a new or empty folder for --out."
        )


def on_cores[Given, Result](
    work: Callable[[str, Given], Result], files: Mapping[str, Given], cores: int
) -> Iterator[tuple[str, Result]]:
    """Call `work` with each file's path and value, side by side. Gives each path with its result."""
    sizes = {path: os.path.getsize(path) if os.path.exists(path) else 0 for path in files}
    total = sum(sizes.values()) or 1
    calls = {
        path: partial(_threaded, partial(work, path, own), threads_for(sizes[path] / total, cores))
        for path, own in files.items()
    }
    if min(cores, len(files)) < 2:
        yield from ((path, call()) for path, call in calls.items())
        return
    order = sorted(files, key=lambda path: -sizes[path])  # so that no core ends on a long one alone
    # Unlike a fresh process, a fork has the libraries loaded, and does not run the caller's script again.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(
        min(cores, len(order)), context, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        futures = {pool.submit(calls[path]): path for path in order}
        for future in as_completed(futures):
            yield futures[future], future.result()
    except BaseException:
        for worker in multiprocessing.active_children():
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _threaded[Result](work: Callable[[], Result], threads: int) -> Result:
    with on_threads(threads):
        return work()
