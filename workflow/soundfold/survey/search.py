"""A search by example, from the audio to its folder of hits."""

import contextlib
import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from soundfold.config.survey import Survey
from soundfold.config.task import Data
from soundfold.core.answers import Answers
from soundfold.core.errors import Findings, InputError, some, unknown
from soundfold.core.files import read_json, scratch_file, write_text
from soundfold.core.kinds import EVENTS
from soundfold.core.layout import DETECTIONS, FEATURES, STORE_NAME, SUMMARY
from soundfold.core.ownership import OwnFiles
from soundfold.core.progress import log, progress
from soundfold.core.recordings import Recording
from soundfold.data.labels import tidy_labels
from soundfold.data.sources.folder.examples import read_examples
from soundfold.features.encoders import Encoder
from soundfold.features.encoders.files import located
from soundfold.features.kept import Embedded, KeptEmbeddings
from soundfold.features.store import folder_name, stores_near
from soundfold.features.types import PUBLISHED
from soundfold.io.audio import sample_rate
from soundfold.io.listing import writable
from soundfold.io.recorders import Stamp
from soundfold.io.tables import write_table
from soundfold.survey.analysis import find_audio, home_of
from soundfold.survey.batch import check_destination, on_cores
from soundfold.survey.folder import is_predict_folder
from soundfold.survey.outcome import Detector
from soundfold.survey.outputs import Totals, detection_header, detection_row, iso
from soundfold.survey.places import Placer
from soundfold.survey.pool import SPARE, About, answers_for, answers_in
from soundfold.survey.precision import write_precision
from soundfold.survey.ranking import ranked

USUAL_TOP, USUAL_ENCODER = 100, "yamnet"
WRITTEN = "search.json"  # the files that the last search wrote
FILES_MEASURED = 25


def search_files(
    examples: Path,
    sources: Sequence[Path],
    out: Path,
    *,
    encoder: str | Encoder | None = None,
    top: int = USUAL_TOP,
    cores: int = 1,
    data: Data,
    settings: Survey,
    verdicts: Sequence[Path] = (),
) -> Totals:
    """Rank the places under `sources` that sound like `examples`, into the folder `out`. That keeps the embeddings."""
    audio, findings, store_folder = find_audio(sources), Findings(), out / STORE_NAME
    if is_predict_folder(out):
        raise InputError(f"{out}: holds the output of predict. Choose another --out.")
    encoder = encoder if isinstance(encoder, Encoder) else encoder_named(encoder, out)
    home, cache = home_of(*next(iter(audio.items()))), store_folder / "audio.json"
    check_destination(out, audio.values())
    examples = Path(os.path.abspath(examples))
    given = read_examples(examples, home, data, cache, findings)
    recordings = tidy_labels(given.recordings, EVENTS, data, findings)
    findings.raise_problems()
    counts = Counter(event.label for each in recordings for event in each.events)
    if not counts or not (audio := {name: path for name, path in audio.items() if path not in given.files}):
        raise InputError(f"{examples}: " + ("is all the audio that there is to search." if counts else "has no class."))
    for notice in findings.notices:
        log.info(f"note: {notice}")
    log.info(f"Examples: {some((f'{label} {count}' for label, count in sorted(counts.items())), 12)}.")
    answers = answers_for(answers_in([out, *verdicts]), audio)

    encoder = located(encoder.suited_to(_usual_rate(list(audio.values()))), None, fetch=True)
    if encoder.playback != 1:
        log.info(
            f"note: the recordings are played at {encoder.playback:g} times their speed, for {encoder.type} to hear."
        )
    folder, lenders = str(store_folder / FEATURES / folder_name(encoder)), tuple(stores_near(out.parent))
    store = KeptEmbeddings.shared(folder, encoder, lenders)
    known = {path: store.known(path, data.channel) for path in audio.values()}
    waiting = {path: data.channel for path, own in known.items() if not own}
    log.info(f"{len(waiting):,} file(s) to embed with {encoder.type}; {len(audio) - len(waiting):,} done before.")
    if waiting and encoder.published and not encoder.published.commercial_use:
        log.info(encoder.terms)
    embed = partial(embedded, folder, encoder, lenders)
    done = dict(progress(on_cores(embed, waiting, cores), len(waiting), "files"))
    files = {name: (path, known[path] or done[path]) for name, path in audio.items()}

    own = OwnFiles(out, read_json(store_folder / WRITTEN, {}))
    with scratch_file(store_folder) as new:
        totals = write_search(new, recordings, files, store, answers, top=top, settings=settings)
        own.put_all(new, list(own.written))
    write_text(store_folder / WRITTEN, json.dumps(own.written))
    for path in own.set_aside:
        log.info(f"note: a table was edited, and is kept as {path}.")
    return totals


def encoder_named(name: str | None, folder: Path | None) -> Encoder:
    """By default that of the search in `folder`."""
    about = About.read(folder) if folder else None
    name = name or (about.detector.name if about and about.searched else USUAL_ENCODER)
    if name not in PUBLISHED:
        raise InputError(unknown("encoder", name, PUBLISHED))
    return PUBLISHED[name]


def embedded(folder: str, encoder: Encoder, lenders: tuple[str, ...], path: str, channel: int | None) -> Embedded | str:
    """A file in that store, or else its problem, so that the others go on."""
    try:
        return KeptEmbeddings.shared(folder, encoder, lenders).embed(path, channel)
    except InputError as error:
        return writable(str(error))


def write_search(
    folder: Path,
    examples: Sequence[Recording],
    files: Mapping[str, tuple[str, Embedded | str]],
    store: KeptEmbeddings,
    answers: Answers,
    *,
    top: int,
    settings: Survey,
) -> Totals:
    """The tables of hits. `files` has each recording's path, and what `embedded` gave for it."""
    good = {name: own for name, (_, own) in files.items() if not isinstance(own, str)}
    problems = {name: own if isinstance(own, str) else own.damage for name, (_, own) in files.items()}
    if not good:
        raise InputError(*problems.values())
    hits = list(ranked(examples, {name: own.audio for name, own in good.items()}, store, answers, top))
    placer, counts = Placer(files, settings), Counter(name for name, _, kept in hits if kept)
    places = {
        name: placer.place(name, path, good[name].stamp if name in good else Stamp())
        for name, (path, _) in files.items()
    }
    for table, is_top in ((DETECTIONS, True), (SPARE, False)):
        rows = (detection_row(name, hit, places[name], answers) for name, hit, kept in hits if kept == is_top)
        write_table(folder / table, detection_header(answers), rows)
    hours = {name: own.audio.seconds / 3600 for name, own in good.items()}
    summary = (
        (
            name,
            hours.get(name, 0.0),
            counts[name] if name in good else "",
            problems[name],
            site,
            iso(start),
            writable(path),
        )
        for name, (path, _) in files.items()
        for site, start, _ in [places[name]]
    )
    write_table(folder / SUMMARY, ("file", "hours", "detections", "problem", "site", "start", "path"), summary)
    write_precision(folder, answers)
    encoder, classes = store.extractor, sorted({hit[2] for _, hit, _ in hits})
    detector = Detector(encoder.type, classes, encoder.top_hz, {}, next(iter(good.values())).audio.channel)
    About(detector, settings.occasion_days, searched=True).write(folder)
    for note in (*placer.notes(), *answers.notes):
        log.info(f"note: {note}")
    return Totals(len(good), sum(hours.values()), counts.total(), list(filter(None, problems.values())))


def _usual_rate(paths: list[str]) -> int:
    rates = Counter[int]()
    for path in paths[:: 1 + len(paths) // FILES_MEASURED]:
        with contextlib.suppress(InputError):  # the search itself names it
            rates[sample_rate(path)] += 1
    return max(rates, key=rates.__getitem__, default=48000)
