"""One round of review, from what was found to the files for a listener."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from soundfold.config.survey import Picking, ReviewFormat
from soundfold.core.answers import Answers, round_of
from soundfold.core.errors import Findings, InputError
from soundfold.core.layout import DETECTIONS, STORE_NAME
from soundfold.core.ownership import known_guesses, remember_guesses
from soundfold.core.progress import log
from soundfold.core.recordings import Recording
from soundfold.core.spans import Span, union
from soundfold.core.turns import piled
from soundfold.data.sources.folder.corrections import CONFIRMED, REVIEWED, marks_a_span
from soundfold.data.sources.folder.pairing import Pairing
from soundfold.io.annotations import read_annotation
from soundfold.io.listing import list_files
from soundfold.survey.batch import check_destination
from soundfold.survey.choosing import choose
from soundfold.survey.folder import is_predict_folder
from soundfold.survey.outputs import SUFFIXES, distinct_stems
from soundfold.survey.pool import Pool, answers_for, answers_in, read_pool
from soundfold.survey.precision import field_precision
from soundfold.survey.review import MOST_ON_A_PAGE, PAGE, write_label_files, write_review_page


def review_folder(
    folder: Path,
    out: Path,
    picking: Picking,
    *,
    form: ReviewFormat = "page",
    verdicts: Sequence[Path] = (),
    cores: int = 1,
) -> str:
    """A round on what `predict` or `search` wrote into `folder`. Gives what to tell the user."""
    pool = read_pool(folder)
    answers = answers_for(answers_in([out, folder, *verdicts]), {name: own.path for name, own in pool.sources.items()})
    if not picking.choose:
        picking = picking.model_copy(update={"choose": "best" if pool.about.searched else "uncertain"})
    then = (
        f"put the saved table into {folder}, and run {'search' if pool.about.searched else 'predict'} or review again"
    )
    return export_round(pool, out, picking, form=form, answers=answers, cores=cores, then=then)


def export_round(
    pool: Pool,
    out: Path,
    picking: Picking,
    *,
    form: ReviewFormat,
    answers: Answers,
    then: str,
    cores: int,
    labelled: Sequence[Recording] = (),
    task: str = "",
) -> str:
    """Write the page or the label files into `out`. Gives what to tell the user, which for a page ends in `then`."""
    if form == "page" and picking.most > MOST_ON_A_PAGE:
        raise InputError(f"--count: a page holds at most {MOST_ON_A_PAGE:,} candidates. Review them in several rounds.")
    if form != "page" and is_predict_folder(out):
        raise InputError(f"{out}: holds the output of predict, which is not for review. Choose another --out.")
    check_destination(out, (each.path for each in pool.sources.values() if each.path), may_hold_others=form == "page")
    for note in answers.notes:
        log.info(f"note: {note}")
    for row in field_precision(answers):
        bounds = f"{row.precision:.2f} ({row.precision_low:.2f} to {row.precision_high:.2f})"
        log.info(f"Round {row.round}, {row.label}: precision {bounds}, from {row.sampled} of {row.detections:,}.")
    by_path, earlier = piled(labelled, lambda each: each.audio.path), {} if form == "page" else _label_files_in(out)
    exported = _spans_in(earlier, pool)

    def known(file: str, label: str | None) -> tuple[Span, ...]:
        """Label files are for all classes at once, so a verdict on one is no reason to leave its stretch out."""
        own = by_path.get(pool.sources[file].path, ())
        own = [
            each
            for each in own
            if (each.reviewed_for(label) if label else not (each.round is not None and each.classes))
        ]
        spans = (
            (start + onset, start + offset)
            for each in own
            for start in [each.audio.start or 0]
            for onset, offset in each.reviewed
        )
        return union([*spans, *exported.get(file, ())])

    picks = choose(pool, picking, answers, cache(known), for_page=form == "page")
    if not picks:
        waiting = f", or in a span that a file in {out} holds already" if any(exported.values()) else ""
        return f"Nothing to review: no detection is left outside what was reviewed{waiting}."
    if not (out / DETECTIONS).exists():
        (out / STORE_NAME).mkdir(parents=True, exist_ok=True)  # so that these guesses are never taken for labels
    rounds = [*(each.round for each in answers.given), *(each.round or 0 for each in labelled)]
    if form == "page":
        number = 1 + max(rounds, default=0)
        count = write_review_page(out, pool, picks, number=number, cores=cores)
        wrote = f"Wrote {count} candidate(s) with their audio to {out / PAGE}, as round {number}."
        return f"{wrote}\nAnswer them, {then}."

    handed_out = [origin for origin in known_guesses().values() if origin.startswith(f"review {task}.round")]
    number = 1 + max([*rounds, *map(round_of, [*earlier, *handed_out])], default=0)
    tag = f".round{number}" if number > 1 else ""
    paths = {file: out / (stem + tag + SUFFIXES[form]) for file, stem in distinct_stems(list(pool.sources)).items()}
    written = write_label_files(paths, pool, picks, {each.file: known(each.file, None) for each in picks}, form)
    remember_guesses(Path(), written, f"review {task}.round{number}.")
    return (
        f"Wrote {sum(written.values())} span(s) in {len(written)} file(s) to {out}, as round {number}. "
        f"Their labels are the model's guesses.\n"
        f"Inside each {REVIEWED} span, correct, add and delete events; delete a span that you skip.\n"
        f"A file that you do not change is not used. If all its guesses are right, rename a span to {CONFIRMED}.\n"
        "Then move the corrected files to a folder, name that in data.corrections, and run again."
    )


def _label_files_in(folder: Path) -> dict[str, str]:
    files = list_files(folder, with_outputs=True) if folder.is_dir() else {}
    return {name: path for name, path in files.items() if name.endswith(tuple(SUFFIXES.values()))}


def _spans_in(files: dict[str, str], pool: Pool) -> dict[str, list[Span]]:
    """What these label files hold for review, by recording."""
    spans, unreadable = dict[str, list[Span]](), Findings()
    pairing = Pairing(pool.sources, files)
    for name, path in files.items():
        with unreadable.collecting():  # a file that is half edited hinders no further export
            if owner := pairing.owner(name):
                marks = read_annotation(Path(path)).marks
                spans.setdefault(owner, []).extend(mark[2:4] for mark in marks if marks_a_span(mark.label))
    return spans
