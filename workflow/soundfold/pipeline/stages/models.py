"""From features to trained models and their scores."""

import statistics
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from soundfold.config.base import NamedKind
from soundfold.core.errors import InputError, some
from soundfold.core.machine import Cost, versions
from soundfold.core.progress import progress
from soundfold.core.spans import length
from soundfold.inference.weighing import Choice
from soundfold.models.learner import Fitted, Learner
from soundfold.models.mix import mixed, mixed_layout
from soundfold.models.normalizer import read_normalizer
from soundfold.models.score_tables import import_scores
from soundfold.models.scores import ScoreLayout, open_scores, write_scores
from soundfold.models.training_set import Loader
from soundfold.models.types import AnyLearner
from soundfold.models.validation import split_validation
from soundfold.models.weak_labels import with_brief_stretches_timed, with_tags_placed
from soundfold.pipeline.rows import Classes, Selection
from soundfold.pipeline.stage import Product, Stage
from soundfold.pipeline.stages.features import ReadsFeatures

UNLABELLED_SHARE = 0.25  # of max_training_mb, on top of it


@dataclass(frozen=True, kw_only=True, eq=False)
class Train(ReadsFeatures):
    """One model for one set of classes."""

    unlabelled: Selection | None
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
        parts = split_validation(self.recordings.read(), learner.validation, learner.seed)
        subsets = [with_brief_stretches_timed(each, parts[0]) for each in parts]
        training, validation = (
            loader.load(subset, margin=learner.margin, megabytes=learner.max_training_mb * share, seed=learner.seed)
            for subset, share in zip(subsets, (1 - learner.validation, learner.validation), strict=True)
        )
        if not len(training.labelled):
            raise InputError(
                f"No reviewed audio to train {some(self.classes)} on. Review files for it in other folds too."
            )

        if self.unlabelled:
            others, megabytes = self.unlabelled.read(), UNLABELLED_SHARE * learner.max_training_mb
            training = training._replace(
                unlabelled=loader.load(others, margin=learner.margin, megabytes=megabytes, seed=learner.seed)
            )
        placed = with_tags_placed(learner, training, validation, self.classes, self.extractor.clock)
        weights = learner.fit(*placed, self.kind)
        hours = [sum(length(each.reviewed) for each in subset) / 3600 for subset in subsets]
        trained_on = {
            "files": len({each.audio.of or each.audio.digest for each in subsets[0]}),
            "groups": len({each.group for each in subsets[0]}),
            "hours": round(min(hours[0], len(training.labelled) * self.extractor.clock.hop_seconds / 3600), 6),
            "validation_hours": round(hours[1], 6),
        }
        if "kept_epoch" in weights.facts:
            trained_on["epochs"] = weights.facts["kept_epoch"]
        weights.facts.update(trained_on=trained_on, versions=versions())
        filters = None if self.extractor.pretrained else store.filters
        Fitted(self.classes, self.kind, loader.normalizer, weights, filters).save(output)

    def cost(self) -> Cost:
        size, classes = self.extractor.size, len(self.classes)
        frames = self.extractor.clock.frames_in(self.recordings.total("reviewed"))
        most = self.learner.max_training_mb * 2**20 / (4 * size + classes)
        mem_mb, seconds = self.learner.cost(min(frames, most), size, classes)
        return Cost(mem_mb + (2 * UNLABELLED_SHARE * self.learner.max_training_mb if self.unlabelled else 0), seconds)

    def libraries(self) -> tuple[str, ...]:
        return self.learner.libraries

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
class MixScores(Stage):
    """An ensemble's frame scores for one fold, from those of its members."""

    recordings: Selection
    scores: dict[str, Product]
    weights: Product

    rule, verb, suffix = "predict_mix", "mix", ".h5"

    def run(self, output: Path) -> None:
        mix = Choice.read(self.weights.path).mix
        distinct = {recording.audio.digest: recording.audio for recording in self.recordings.read()}.values()
        with ExitStack() as stack:
            files = {name: stack.enter_context(open_scores(self.scores[name].path)) for name in mix}
            layouts = {name: file.layout for name, file in files.items()}
            scored = (
                (audio, mixed({name: file.blocks(audio) for name, file in files.items()}, layouts, mix))
                for audio in progress(distinct, len(distinct), "files")
            )
            write_scores(output, mixed_layout(layouts), scored)

    def cost(self) -> Cost:
        return Cost(500, 1 + self.recordings.total("seconds") / 50_000 + len(self.recordings.indices) / 1000)
