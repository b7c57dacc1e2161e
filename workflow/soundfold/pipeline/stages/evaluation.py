"""From held-out scores to predictions, metric tables and the report.

pandas and matplotlib are imported where they are used, as planning needs neither.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from soundfold.config.base import NamedKind
from soundfold.config.decision import Decision, Tuning
from soundfold.config.task import Report, Scoring
from soundfold.core.errors import InputError, some
from soundfold.core.files import atomic, read_json, write_text
from soundfold.core.layout import DETECTIONS
from soundfold.core.machine import Cost, gc_paused, versions
from soundfold.core.progress import log, progress
from soundfold.core.recordings import Catalogue, Recording, reviewed_events, scored_as
from soundfold.evaluation.blocks import time_blocks
from soundfold.evaluation.measures import BASELINE, WEAKER, HeldOut, largest_class_measure
from soundfold.evaluation.protocols import compare_protocols
from soundfold.inference.decisions import Detection, Rules, decide_with_weaker, within
from soundfold.inference.weighing import Choice
from soundfold.io.tables import read_own_table, write_predictions
from soundfold.metrics.bootstrap import FEWEST_GROUPS
from soundfold.models.scores import ScoreFile, open_scores
from soundfold.models.systems import System
from soundfold.pipeline.rows import Classes, Selection
from soundfold.pipeline.stage import Product, Stage

FoldScores = dict[str, list[Product]]


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadsScores(Stage):
    recordings: Selection
    classes: Classes
    # These two serve `cost` alone.
    hop_seconds: float  # the finest of any system
    frame_bytes: int  # what evaluation holds for each frame

    unhashed: ClassVar[tuple[str, ...]] = ("hop_seconds", "frame_bytes")

    def cost(self) -> Cost:
        """PSDS holds one class's frames at a time."""
        seconds, events = self.recordings.total("seconds"), self.recordings.total("events")
        files, frames = len(self.recordings.indices), seconds / self.hop_seconds
        held = files * (3000 + 150 * len(self.classes)) + 1000 * events + self.frame_bytes * frames
        return Cost(500 + held / 2**20, 2 + frames * len(self.classes) / 3e6 + files / 2000 + events / 40_000)


@dataclass(frozen=True, kw_only=True, eq=False)
class Decide(ReadsScores):
    """One system's held-out detections and weaker candidates, from the scores of all its folds."""

    scores: FoldScores
    tuned: dict[str, Product]
    decision: Decision

    rule, verb = "decide", "decide"

    @gc_paused()
    def run(self, output: Path) -> None:
        recordings = self.recordings.read()
        tables = {name: defaultdict[int, list[Detection]](list) for name in (DETECTIONS, WEAKER)}
        for fold, products in self.scores.items():
            tested = [(index, recording) for index, recording in enumerate(recordings) if recording.fold == fold]
            for product in products:
                with open_scores(product.path) as stored:
                    rules = _rules(self.decision, self.tuned, fold).by_class(stored.layout.classes)
                    for index, recording in progress(tested, len(tested), "files"):
                        if recording.audio in stored:
                            for found, own in zip(tables.values(), _detections(recording, stored, rules), strict=True):
                                found[index] += own
        with atomic(output) as folder:
            for name, found in tables.items():
                write_predictions(folder / name, ((each, sorted(found[row])) for row, each in enumerate(recordings)))


@dataclass(frozen=True, kw_only=True, eq=False)
class JudgesSystems(ReadsScores):
    """Each field that is a dict goes by the system's name."""

    predictions: dict[str, Product]
    scores: dict[str, FoldScores]
    tuned: dict[str, dict[str, Product]]
    decisions: dict[str, Decision]
    targets: dict[str, Tuning | None]
    dataset: str
    kind: NamedKind
    scoring: Scoring

    def held_out(self) -> dict[str, HeldOut]:
        """What each system made of the held-out recordings."""
        return {
            name: HeldOut(
                Path(self.predictions[name]),
                _paths(folds),
                {fold: _rules(self.decisions[name], self.tuned[name], fold) for fold in folds},
                self.targets[name],
            )
            for name, folds in self.scores.items()
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class Evaluate(JudgesSystems):
    """A task's metric tables."""

    repeats: dict[str, tuple[str, ...]]

    rule, verb = "evaluate", "evaluate"

    @gc_paused()
    def run(self, output: Path) -> None:
        from soundfold.evaluation.tables import Run, metric_tables, missed_targets, run_of, write_metric_tables

        tested = [each for each in self.recordings.read() if each.is_tested]
        folds, groups = [each.fold for each in tested], [each.group for each in tested]
        systems = self.held_out() if tested else {}
        blocks = time_blocks(self.kind, tested)
        runs = {
            name: run_of(own, self.kind, tested, blocks, self.classes, self.scoring) for name, own in systems.items()
        }
        if self.kind.has_background:
            by_block = [largest_class_measure([each for _, each in blocks], self.classes)] if blocks else []
            runs[BASELINE] = Run([largest_class_measure(tested, self.classes)], by_block=by_block)
        repeats = self.repeats if tested else {}
        tables = metric_tables(self.dataset, runs, classes=self.classes, folds=folds, groups=groups, repeats=repeats)

        present = {event.label for each in tested for event in reviewed_events(each.events, each)}
        if not tested:
            log.info("the held-out recordings have no references, so the metric tables are empty")
        elif absent := [label for label in self.kind.foreground(self.classes) if label not in present]:
            log.info(f"left out of class means, as the held-out data has none: {some(absent)}")
        if blocks:
            log.info(
                f"with only {len(set(groups))} held-out group(s), the intervals hold for more audio of these alone"
            )
        elif 0 < len(set(groups)) < FEWEST_GROUPS:
            log.info(f"no intervals: they need {FEWEST_GROUPS} held-out groups, and there are {len(set(groups))}")
        for miss in missed_targets(tables["metrics_by_class.tsv"], self.targets, self.scoring):
            log.info(miss)
        with atomic(output) as folder:
            write_metric_tables(folder, tables)


@dataclass(frozen=True, kw_only=True, eq=False)
class CompareProtocols(ReadsScores):
    """The thesis table."""

    scores: dict[str, FoldScores]
    leaky_scores: dict[str, list[Product]]
    systems: dict[str, System]

    rule, verb, suffix = "evaluate_protocols", "compare protocols", ".tsv"

    def run(self, output: Path) -> None:
        held_out = {name: _paths(folds) for name, folds in self.scores.items()}
        recordings, leaky = self.recordings.read(), _paths(self.leaky_scores)
        compare_protocols(output, recordings=recordings, systems=self.systems, held_out=held_out, leaky=leaky)


@dataclass(frozen=True, kw_only=True, eq=False)
class WriteSubmission(Stage):
    """A system's predictions in the DCASE2017 submission format."""

    predictions: Product
    with_times: bool
    with_empty_files: bool

    rule, verb, suffix = "submit", "submission of", ".txt"

    def run(self, output: Path) -> None:
        lines: list[tuple[str, ...]] = []
        for file, onset, offset, label, *_ in read_own_table(Path(self.predictions, DETECTIONS)):
            if label:
                lines.append((file, onset, offset, label) if self.with_times else (file, label))
            elif self.with_empty_files:
                lines.append((file,))
        write_text(output, "".join("\t".join(line) + "\n" for line in lines))


@dataclass(frozen=True, kw_only=True, eq=False)
class WriteReport(JudgesSystems):
    """A task's report page, with its figures and main table as files."""

    audio: Product
    metrics: Product
    verdicts: Product
    rounds: Product | None
    protocols: Product | None
    model: dict[str, list[Product]]
    weights: dict[str, dict[str, Product]]  # of each ensemble, by split
    unlisted: tuple[str, ...]
    licences: tuple[str, ...]
    template: Product
    name: str
    notices: list[str]
    caveats: list[str]
    report: Report
    settings: dict[str, Any]
    usage: dict[str, list[str]]  # by rule, the files in which its jobs noted their time and memory

    rule, verb = "report", "report"
    unhashed: ClassVar[tuple[str, ...]] = (*ReadsScores.unhashed, "usage")

    def run(self, output: Path) -> None:
        from soundfold.evaluation.report.page import Page
        from soundfold.evaluation.report.scores import Scores

        recordings = self.recordings.read()
        tested = [each for each in recordings if each.is_tested]
        scores = Scores(Path(self.metrics), scored_as(self.kind, tested), self.scoring, self.unlisted)
        if not scores.drawn:
            raise InputError("The held-out recordings have no references, so there is nothing to report.")
        catalogue = Catalogue(self.dataset, self.kind, self.classes, recordings, self.notices, self.caveats)
        provenance = {
            "settings": yaml.safe_dump(
                self.settings, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
            ),
            "digest": self.recordings.digest,
            "versions": versions(),
            "licences": self.licences,
            "stages": {rule: _usage(paths) for rule, paths in self.usage.items()},
        }
        protocols = Path(self.protocols) if self.protocols else None
        with atomic(output) as folder:
            page = Page(folder, self.name, catalogue, self.scoring, self.report, scores, self.held_out())
            choices = {
                name: {split: Choice.read(product.path) for split, product in own.items()}
                for name, own in self.weights.items()
            }
            page.write(
                self.template.path,
                verdicts=Path(self.verdicts),
                rounds=Path(self.rounds) if self.rounds else None,
                weights=_paths(self.model),
                choices=choices,
                protocols=protocols,
                provenance=provenance,
            )

    def cost(self) -> Cost:
        mem_mb, seconds = super().cost()
        return Cost(mem_mb + 500, 6 + seconds / 4)


def _paths(products: Mapping[str, Sequence[Product]]) -> dict[str, list[Path]]:
    return {key: list(map(Path, own)) for key, own in products.items()}


def _rules(configured: Decision, tuned: Mapping[str, Product], fold: str) -> Rules:
    return Rules(configured, Path(tuned[fold]) if fold in tuned else None)


def _detections(recording: Recording, stored: ScoreFile, rules: Sequence[Decision]) -> list[list[Detection]]:
    blocks, whole = stored.blocks(recording.audio), (0.0, recording.audio.seconds)
    if not stored.layout.kind.timed and recording.reviewed != (whole,):
        blocks = iter([stored.reviewed(recording)])
    return [
        [each for each in within(side, recording.block or whole) if recording.reviewed_for(each.label)]
        for side in decide_with_weaker(blocks, stored.layout, rules)
    ]


def _usage(paths: list[str]) -> tuple[int, float, int]:
    """The number of jobs, their seconds in all, and the megabytes of the largest."""
    jobs = [own for path in paths if (own := read_json(Path(path), None))]
    return len(jobs), sum(own["seconds"] for own in jobs), max((own["peak_mb"] or 0 for own in jobs), default=0)
