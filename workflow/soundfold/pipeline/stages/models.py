"""From features to trained models, their scores, their decision settings and their bundles."""

import shutil
import statistics
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from soundfold.config.base import NamedKind
from soundfold.config.decision import Decision, Tuning
from soundfold.config.task import Scoring
from soundfold.core.errors import InputError, some
from soundfold.core.files import atomic
from soundfold.core.machine import Cost, versions
from soundfold.core.progress import log, progress
from soundfold.core.recordings import Recording
from soundfold.core.spans import length
from soundfold.inference.bundle import Bundle
from soundfold.inference.decisions import Rules, write_rules
from soundfold.inference.lowest_rate import lowest_rate
from soundfold.inference.manifest import Manifest, weights_file, write_manifest
from soundfold.inference.tuning import Scored, tune_events, tune_segments
from soundfold.io.tables import as_events, read_own_table
from soundfold.models.learner import Fitted, Learner
from soundfold.models.normalizer import read_normalizer
from soundfold.models.score_tables import import_scores
from soundfold.models.scores import ScoreLayout, open_scores, write_scores
from soundfold.models.systems import System
from soundfold.models.training_set import Loader
from soundfold.models.types import AnyLearner
from soundfold.models.validation import split_validation
from soundfold.pipeline.rows import Classes, Selection
from soundfold.pipeline.stage import Product, Stage
from soundfold.pipeline.stages.features import ReadsFeatures

MOST_FRAMES, MOST_VALUES, MOST_RECORDINGS = 2**21, 2**26, 3000  # to tune on; beyond these, a sample says as much


@dataclass(frozen=True, kw_only=True, eq=False)
class Train(ReadsFeatures):
    """One model for one set of classes."""

    normalizer: Product
    learner: AnyLearner
    kind: NamedKind
    classes: Classes
    # A final model has no validation data to stop on, and trains as long as these did.
    fold_models: list[Product]

    rule, verb, suffix = "train", "train", ".h5"

    def run(self, output: Path) -> None:
        learner, store = self._with_epochs(), self.store
        loader = Loader(store, read_normalizer(self.normalizer.path, self.classes), self.classes, self.kind)
        subsets = split_validation(self.recordings.read(), learner.validation, learner.seed)
        training, validation = (
            loader.load(subset, margin=learner.margin, megabytes=learner.max_training_mb * share, seed=learner.seed)
            for subset, share in zip(subsets, (1 - learner.validation, learner.validation), strict=True)
        )
        if not len(training.labelled):
            raise InputError(
                f"No reviewed audio to train {some(self.classes)} on. Review files for it in other folds too."
            )
        weights = learner.fit(training, validation, self.kind)
        hours = [sum(length(each.reviewed) for each in subset) / 3600 for subset in subsets]
        trained_on = {
            "files": len({each.audio.digest for each in subsets[0]}),
            "groups": len({each.group for each in subsets[0]}),
            "hours": round(min(hours[0], len(training.labelled) * self.extractor.clock.hop_seconds / 3600), 6),
            "validation_hours": round(hours[1], 6),
        }
        if "kept_epoch" in weights.facts:
            trained_on["epochs"] = weights.facts["kept_epoch"]
        weights.facts.update(trained_on=trained_on, versions=versions())
        Fitted(self.classes, self.kind, loader.normalizer, weights, store.filters).save(output)

    def cost(self) -> Cost:
        size, classes = self.extractor.size, len(self.classes)
        frames = self.extractor.clock.frames_in(self.recordings.total("reviewed"))
        return self.learner.cost(
            min(frames, self.learner.max_training_mb * 2**20 / (4 * size + classes)), size, classes
        )

    def _with_epochs(self) -> Learner:
        facts = (Fitted.load(product.path).weights.facts for product in self.fold_models)
        kept = [own["kept_epoch"] for own in facts if "kept_epoch" in own]
        return self.learner.model_copy(update={"epochs": statistics.median_high(kept)}) if kept else self.learner


@dataclass(frozen=True, kw_only=True, eq=False)
class Predict(ReadsFeatures):
    """One model's frame scores for its held-out recordings."""

    model: Product
    learner: AnyLearner

    rule, verb, suffix = "predict", "predict", ".h5"

    def run(self, output: Path) -> None:
        model, store = Fitted.load(self.model.path), self.store
        scorer = self.learner.scorer(model)
        distinct = {recording.audio.digest: recording.audio for recording in self.recordings.read()}.values()
        scored = ((audio, scorer.score(store.blocks(audio))) for audio in progress(distinct, len(distinct), "files"))
        write_scores(output, ScoreLayout(model.classes, model.kind, scorer.log, self.extractor.clock), scored)

    def cost(self) -> Cost:
        return Cost(600, 1 + self.recordings.total("seconds") / 3000 + len(self.recordings.indices) / 500)


@dataclass(frozen=True, kw_only=True, eq=False)
class ImportScores(Stage):
    """Another system's score tables, as the scores of one fold."""

    recordings: Selection
    tables: list[Product]
    kind: NamedKind
    classes: Classes

    rule, verb, suffix = "predict_import", "import", ".h5"

    def run(self, output: Path) -> None:
        tables, classes = list(map(Path, self.tables)), list(self.classes)
        import_scores(output, recordings=self.recordings.read(), tables=tables, classes=classes, kind=self.kind)

    def cost(self) -> Cost:
        return Cost(1000, 1 + len(self.tables) / 100)


@dataclass(frozen=True, kw_only=True, eq=False)
class Tune(ReadsFeatures):
    """One system's decision settings for one split, chosen on audio that the scoring models did not train on.

    A fold's `model` scores its own validation data. The final model has none, and takes each fold's held-out `scores`.
    """

    model: list[Product]
    scores: dict[str, list[Product]]
    learner: AnyLearner
    kind: NamedKind
    classes: Classes
    decision: Decision
    tuning: Tuning
    scoring: Scoring

    rule, verb, suffix = "decide_tune", "tune", ".json"

    def run(self, output: Path) -> None:
        recordings = self.recordings.read()
        scored, log = self._held_out(recordings) if self.scores else self._validation(recordings)
        if self.kind.exclusive:
            write_rules(
                output, dict.fromkeys(self.classes, tune_segments(recordings, scored, self.decision, self.tuning)), []
            )
        else:
            layout = ScoreLayout(self.classes, self.kind, log, self.extractor.clock)
            write_rules(output, *tune_events(recordings, scored, layout, self.decision, self.tuning, self.scoring))

    def cost(self) -> Cost:
        seconds = self.recordings.total("seconds") * (1 if self.scores else self.learner.validation)
        frames = min(self.extractor.clock.frames_in(seconds), MOST_FRAMES)
        return Cost(1000, 2 + len(self.classes) * (0.1 + frames / 300_000))

    def _validation(self, recordings: list[Recording]) -> tuple[list[Scored], bool]:
        scored = []
        for product in self.model:
            model = Fitted.load(product.path)
            scorer, seen = self.learner.scorer(model), (each.seen_for(model.classes) for each in recordings)
            layout = ScoreLayout(model.classes, model.kind, scorer.log, self.extractor.clock)
            _, validation = split_validation(
                [each for each in seen if each.classes], self.learner.validation, self.learner.seed
            )
            for recording in self._sample(validation):
                scores = np.concatenate(list(scorer.score(self.store.blocks(recording.audio))))
                scored.append(Scored(recording, layout, scores))
        return scored, scorer.log

    def _held_out(self, recordings: list[Recording]) -> tuple[list[Scored], bool]:
        scored, tested = [], self._sample([each for each in recordings if each.fold in self.scores])
        for fold, products in self.scores.items():
            for product in products:
                with open_scores(product.path) as stored:
                    own = (each for each in tested if each.fold == fold and each.audio in stored)
                    scored += [Scored(each, stored.layout, stored.whole(each.audio)) for each in own]
        return scored, stored.layout.log

    def _sample(self, recordings: list[Recording]) -> list[Recording]:
        frames = self.extractor.clock.frames_in(sum(each.audio.seconds for each in recordings))
        excess = max(frames / MOST_FRAMES, frames * len(self.classes) / MOST_VALUES, len(recordings) / MOST_RECORDINGS)
        return split_validation(recordings, 1 / excess, 0)[1] if excess > 1 else recordings


@dataclass(frozen=True, kw_only=True, eq=False)
class PackBundle(Stage):
    """Trained weights and decision settings as a model bundle."""

    recordings: Selection
    audio: Product
    model: list[Product]
    tuned: Product | None
    metrics: Product | None
    name: str
    system: System
    kind: NamedKind
    classes: Classes
    channel: int | None
    origin: dict[str, str]

    rule, verb = "bundle", "bundle"

    def run(self, output: Path) -> None:
        recordings, manifest = self.recordings.read(), self._manifest()
        with atomic(output) as folder:
            folder.mkdir()
            for index, product in enumerate(self.model):
                shutil.copyfile(product, folder / weights_file(index))
            write_manifest(folder, manifest)
            bundle = Bundle(folder)
            rate = lowest_rate(
                lambda samples: as_events(bundle.predict(samples)), bundle.features, self.classes, recordings
            )
            hours = round(sum(length(each.reviewed) for each in recordings) / 3600, 4)
            trained_on = {**self.origin, "reviewed_hours": hours, **manifest.trained_on}
            # The channel comes last, as the excerpts are of that channel alone.
            rest = {"lowest_rate": rate, "channel": self.channel, "trained_on": trained_on}
            write_manifest(folder, manifest.model_copy(update=rest))

    def cost(self) -> Cost:
        return Cost(800, 4)

    def _manifest(self) -> Manifest:
        facts = [Fitted.load(product.path).weights.facts for product in self.model]
        rules = Rules(self.system.decision, Path(self.tuned) if self.tuned else None)
        if unproven := rules.unproven():
            log.info(f"the target could not be shown to hold for {some(unproven, 12)}, which were made stricter")
        rows = read_own_table(Path(self.metrics, "metrics.tsv")) if self.metrics else ()
        return Manifest(
            name=self.name,
            kind=self.kind,
            classes=self.classes,
            system=self.system.model_copy(update={"model": self.system.model.without_folders()}),
            decisions=dict(zip(self.classes, rules.by_class(self.classes), strict=True)),
            target_unproven=tuple(unproven),
            parts=len(self.model),
            trained_on={"parts": [own["trained_on"] for own in facts]},
            cross_validation={
                metric: {
                    key: float(cell) if cell else None
                    for key, cell in zip(("value", "ci_low", "ci_high"), cells, strict=True)
                }
                for _, system, metric, *cells in rows
                if system == self.name
            },
            # Those that trained the weights, which an upgrade since may have replaced.
            versions={
                name: ", ".join(sorted({own["versions"].get(name, version) for own in facts}))
                for name, version in facts[0]["versions"].items()
            },
        )
