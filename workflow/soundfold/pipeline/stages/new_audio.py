"""The final model at work on other recordings. Each `bundle` enters a digest by what it does, not by its scores."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from soundfold.config.survey import LabelFormat, Survey
from soundfold.config.task import Alien, Scoring
from soundfold.core.answers import Answers
from soundfold.core.files import atomic
from soundfold.core.machine import Cost
from soundfold.core.progress import log
from soundfold.core.recordings import Answer
from soundfold.features.types import AnyExtractor
from soundfold.models.types import AnyLearner
from soundfold.pipeline.rows import Selection
from soundfold.pipeline.stage import BatchStage, Product, Stage, Step
from soundfold.survey.analysis import analyse_file
from soundfold.survey.outcome import Analysed, Detector
from soundfold.survey.outputs import write_folder

BYTES_A_SECOND = 32_000  # a guess at audio's length from its size, between MP3 and WAV


@dataclass(frozen=True, kw_only=True, eq=False)
class AnalyseAudio(BatchStage):
    """An outcome for each new recording."""

    files: dict[str, str]  # by the outcome's name, the audio's path
    bundle: Product
    extractor: list[AnyExtractor]
    learner: list[AnyLearner]
    stores: list[str]  # of features: the project's own, and those that lend to it

    rule, verb = "predict_new", "search with"
    unhashed: ClassVar[tuple[str, ...]] = ("files", "stores")

    def outputs(self) -> list[str]:
        return [f"{self.path}/{name}" for name in self.files]

    def steps(self, path: str) -> list[Step]:
        analyse = partial(analyse_file, bundle=Path(self.bundle), stores=self.stores)
        return [(f"{path}/{name}", partial(analyse, audio, Path(path, name))) for name, audio in self.files.items()]

    def cost(self) -> Cost:
        seconds = sum(map(guessed_seconds, self.files.values()))
        mem_mb = sum(each.memory_mb for each in self.extractor)
        return Cost(200 + mem_mb, 2 + sum(seconds / each.speed for each in self.extractor))


@dataclass(frozen=True, kw_only=True, eq=False)
class CollectDetections(Stage):
    """The outcomes of new recordings as one folder of tables, label files and a page."""

    outcomes: Product
    names: dict[str, tuple[str, str]]  # by the recording's name, its path and its outcome's name
    form: LabelFormat
    settings: Survey
    answers: list[Answer]
    template: Product
    detector: Detector

    rule, verb = "collect", "collect detections of"

    def run(self, output: Path) -> None:
        analysed = {
            file: Analysed(path, Path(self.outcomes, own), self.detector) for file, (path, own) in self.names.items()
        }
        with atomic(output) as folder:
            totals = write_folder(folder, analysed, self.form, self.settings, Answers(self.answers))
        log.info(totals)

    def cost(self) -> Cost:
        return Cost(600 + len(self.names) / 500, 1 + len(self.names) / 500)


@dataclass(frozen=True, kw_only=True, eq=False)
class ExamineAlien(Stage):
    """For each alien recording a TextGrid and a figure, and scores for those that have labels."""

    recordings: Selection
    bundle: Product
    extractor: list[AnyExtractor]
    learner: list[AnyLearner]
    name: str
    alien: Alien
    scoring: Scoring

    rule, verb = "alien", "alien data with"

    def run(self, output: Path) -> None:
        from soundfold.survey.alien import examine_alien

        recordings = self.recordings.read()
        examine_alien(output, recordings=recordings, bundle=Path(self.bundle), alien=self.alien, scoring=self.scoring)

    def cost(self) -> Cost:
        seconds = self.recordings.total("seconds") * (1 / 500 + sum(1 / each.speed for each in self.extractor))
        return Cost(
            1000 + sum(each.memory_mb for each in self.extractor), 3 + 2 * len(self.recordings.indices) + seconds
        )


def guessed_seconds(path: str) -> float:
    """From a file's size, as opening every file would slow planning down."""
    return 1 + (os.path.getsize(path) if os.path.exists(path) else 0) / BYTES_A_SECOND
