"""For each alien recording a TextGrid and a figure, and scores for those that have labels."""

from pathlib import Path

import numpy as np

from soundfold.config.task import Alien, Scoring
from soundfold.core.errors import InputError, some
from soundfold.core.files import atomic
from soundfold.core.progress import log, progress
from soundfold.core.recordings import TEST, Recording
from soundfold.evaluation.measures import measures_of
from soundfold.evaluation.report.style import save
from soundfold.evaluation.report.timeline import LONGEST_SECONDS, View, timeline
from soundfold.evaluation.tables import Run, metric_tables, write_metric_tables
from soundfold.inference.bundle import Bundle
from soundfold.inference.decisions import decide, within
from soundfold.io.annotations.textgrid import write_textgrid
from soundfold.io.tables import as_events
from soundfold.models.scores import open_scores, write_scores
from soundfold.survey.outputs import distinct_stems


def examine_alien(product: Path, *, recordings: list[Recording], bundle: Path, alien: Alien, scoring: Scoring) -> None:
    """Write a TextGrid and a figure for each recording, and metric tables for those with labels."""
    model, stems = Bundle(bundle), distinct_stems([recording.name for recording in recordings])
    if narrow := [each.name for each in recordings if each.audio.rate < model.lowest_rate]:
        log.info(f"left out, as the model needs a sample rate of {model.lowest_rate:,.0f} Hz or more: {some(narrow)}")
        recordings = [each for each in recordings if each.name not in narrow]
    # A label that the model never saw is a class whose every frame it gets wrong.
    unknown_names = sorted({event.label for recording in recordings for event in recording.events} - set(model.classes))
    classes, estimates = (*model.classes, *unknown_names), {}
    with atomic(product) as folder:
        folder.mkdir()
        scores = folder / "scores.h5"
        write_scores(scores, model.layout, ((each.audio, model.score_blocks(each.audio.path)) for each in recordings))
        with open_scores(scores) as stored:
            for recording in progress(recordings, len(recordings), "figures"):
                audio, stem = recording.audio, folder / stems[recording.name]
                # A file with a label or tags of its own is judged whole.
                whole = [rule.model_copy(update={"window_seconds": None}) for rule in model.rules]
                rules = whole if recording.reviewed else model.rules
                found = as_events(within(decide(stored.blocks(audio), model.layout, rules), (0.0, audio.seconds)))
                estimates[recording.name] = found
                write_textgrid(Path(f"{stem}.TextGrid"), found, seconds=audio.seconds, tier="predicted")
                if alien.start >= audio.seconds:
                    raise InputError(f"{audio.path}: ends at {audio.seconds:.1f} s, before alien.start. Lower that.")
                end = min(alien.end or np.inf, audio.seconds, alien.start + LONGEST_SECONDS)
                view = View(alien.start, end, alien.low_hz, alien.high_hz)
                save(timeline(recording, view, model.layout, stored.whole(audio), found, rules), stem, ("png", "pdf"))
        if tested := [recording for recording in recordings if recording.reviewed]:
            found_in = [estimates[recording.name] for recording in tested]
            measures = measures_of(model.manifest.kind, tested, found_in, {TEST: [scores]}, classes, scoring)
            names = [recording.name for recording in tested]
            runs, folds = {model.manifest.name: Run(measures)}, [TEST] * len(tested)
            write_metric_tables(
                folder, metric_tables(alien.root.name, runs, classes=classes, folds=folds, groups=names)
            )
        scores.unlink()
