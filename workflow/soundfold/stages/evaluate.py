"""A task's metric tables, from the predictions and scores of all its systems."""

from pathlib import Path

from soundfold.config.base import Kind
from soundfold.config.task import Scoring
from soundfold.data.catalogue import TRAIN, Recording
from soundfold.data.reviewed import reviewed_events
from soundfold.errors import some
from soundfold.files import atomic
from soundfold.formats.predictions import as_events, read_predictions
from soundfold.garbage import uncollected
from soundfold.metrics.bootstrap import FEWEST_GROUPS
from soundfold.metrics.measures import BASELINE, largest_class_measure, measures_of
from soundfold.metrics.ranking import rank
from soundfold.metrics.tables import UNRANKED, Run, write_metric_tables
from soundfold.metrics.targets import missed_targets
from soundfold.models.rules import HeldOut
from soundfold.progress import log


@uncollected()
def evaluate(
    product: Path,
    *,
    recordings: list[Recording],
    dataset: str,
    kind: Kind,
    classes: list[str],
    scoring: Scoring,
    systems: dict[str, HeldOut],
    repeats: dict[str, list[str]],
) -> None:
    tested = [recording for recording in recordings if recording.fold != TRAIN and recording.reviewed]
    folds, groups = [recording.fold for recording in tested], [recording.group for recording in tested]
    runs = {name: _run(system, kind, tested, classes, scoring) for name, system in systems.items() if tested}
    if kind == "segments":
        runs[BASELINE] = Run([largest_class_measure(tested, classes)])

    present = {event.label for recording in tested for event in reviewed_events(recording.events, recording)}
    if not tested:
        log.info("the held-out recordings have no references, so the metric tables are empty")
    elif absent := [label for label in classes[kind == "segments" :] if label not in present]:
        log.info(f"left out of class means, as the held-out data has none: {some(absent)}")
    if 0 < len(set(groups)) < FEWEST_GROUPS:
        log.info(f"no intervals: they need {FEWEST_GROUPS} held-out groups, and there are {len(set(groups))}")
    with atomic(product) as folder:
        write_metric_tables(
            folder, dataset, runs, classes=classes, folds=folds, groups=groups, repeats=repeats if tested else {}
        )
        for miss in missed_targets(folder, {name: system.target for name, system in systems.items()}, scoring):
            log.info(miss)


def _run(system: HeldOut, kind: Kind, tested: list[Recording], classes: list[str], scoring: Scoring) -> Run:
    estimates = list(map(as_events, read_predictions(system.predictions, tested)))
    return Run(
        measures_of(kind, tested, estimates, system.scores, classes, scoring),
        rank(kind, tested, system.scores, system.rules, classes, scoring) if scoring.threshold_free else UNRANKED,
        (f"{scoring.headline}_precision", f"{scoring.headline}_recall") if system.target else (),
    )
