"""What is chosen on audio that the models did not train on: an ensemble's weights, and decision settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from soundfold.config.base import NamedKind
from soundfold.config.decision import Decision, Tuning
from soundfold.config.task import Scoring
from soundfold.core.machine import Cost
from soundfold.core.progress import progress_log
from soundfold.core.recordings import Recording
from soundfold.features.store import FeatureStore
from soundfold.features.types import AnyExtractor
from soundfold.inference.calibration import calibrated
from soundfold.inference.decisions import write_rules
from soundfold.inference.tuning import Scored, tune_events, tune_segments, tune_tags
from soundfold.inference.weighing import Choice, weigh
from soundfold.models.learner import Fitted
from soundfold.models.mix import mixed, mixed_layout
from soundfold.models.scores import ScoreLayout, open_scores
from soundfold.models.types import AnyLearner
from soundfold.models.validation import split_validation
from soundfold.pipeline.rows import Classes, Selection
from soundfold.pipeline.stage import Product, Stage

MOST_FRAMES, MOST_VALUES, MOST_RECORDINGS = 2**21, 2**26, 3000  # to choose on; beyond these, a sample says as much


@dataclass(frozen=True, kw_only=True, eq=False)
class Chooses(Stage):
    """A fold's `model` scores its own validation data. The final model has none, and takes each fold's `scores`.

    Each field that is a dict goes by the member's name. A system that is no ensemble is its own only member.
    """

    recordings: Selection
    features: dict[str, Product]
    extractor: dict[str, AnyExtractor]
    learner: dict[str, AnyLearner]
    model: dict[str, list[Product]]
    scores: dict[str, dict[str, list[Product]]]
    kind: NamedKind
    classes: Classes
    scoring: Scoring

    def cost(self) -> Cost:
        share = 1 if self.scores else max(learner.validation for learner in self.learner.values())
        frames = min(self._frames_in(share * self.recordings.total("seconds")), MOST_FRAMES)
        return Cost(700 + 300 * len(self.learner), 2 + len(self.classes) * (0.1 + frames / 300_000))

    def scored(self, name: str) -> tuple[list[Scored], ScoreLayout]:
        """One member's scores, and the layout that its model for this split has."""
        parts = list(self._held_out(name) if self.scores else self._validation(name))
        layout = parts[0][1]._replace(classes=self.classes, clock=self.extractor[name].clock)
        return [each for own, _ in parts for each in own], layout

    def _validation(self, name: str) -> Iterator[tuple[list[Scored], ScoreLayout]]:
        learner, store = self.learner[name], FeatureStore(self.features[name].path, self.extractor[name])
        recordings = self.recordings.read()
        for product in self.model[name]:
            model = Fitted.load(product.path)
            scorer, seen = learner.validation_scorer(model), (each.seen_for(model.classes) for each in recordings)
            layout = ScoreLayout(model.classes, model.kind, scorer.log, store.extractor.clock)
            _, validation = split_validation([each for each in seen if each.classes], learner.validation, learner.seed)
            streams = ((each, scorer.score(store.blocks(each.audio))) for each in self._sample(validation))
            yield [Scored(each, layout, np.concatenate(list(blocks))) for each, blocks in streams], layout

    def _held_out(self, name: str) -> Iterator[tuple[list[Scored], ScoreLayout]]:
        tested = self._sample([each for each in self.recordings.read() if each.fold in self.scores[name]])
        for fold, products in self.scores[name].items():
            for product in products:
                with open_scores(product.path) as stored:
                    own = (each for each in tested if each.fold == fold and each.audio in stored)
                    yield [Scored(each, stored.layout, stored.whole(each.audio)) for each in own], stored.layout

    def _sample(self, recordings: list[Recording]) -> list[Recording]:
        frames = self._frames_in(sum(each.audio.seconds for each in recordings))
        excess = max(frames / MOST_FRAMES, frames * len(self.classes) / MOST_VALUES, len(recordings) / MOST_RECORDINGS)
        return split_validation(recordings, 1 / excess, 0)[1] if excess > 1 else recordings

    def _frames_in(self, seconds: float) -> float:
        return sum(extractor.clock.frames_in(seconds) for extractor in self.extractor.values())


@dataclass(frozen=True, kw_only=True, eq=False)
class Weigh(Chooses):
    """The weight of each member of an ensemble, for one split."""

    rule, verb, suffix = "weigh", "weigh", ".json"

    def run(self, output: Path) -> None:
        extractors = self.extractor
        scored = _by_recording({name: self.scored(name)[0] for name in extractors})
        hops = {name: extractor.clock.hop_seconds for name, extractor in extractors.items()}
        dearest_first = sorted(extractors, key=lambda name: extractors[name].speed) if self.scores else []
        choice = weigh(scored, hops, self.kind, self.scoring, dearest_first=dearest_first)
        progress_log.info(", ".join(f"{name} {weight:.2f}" for name, weight in choice.weights.items()))
        choice.write(output)


@dataclass(frozen=True, kw_only=True, eq=False)
class Tune(Chooses):
    """One system's decision settings for one split, and the calibration of its confidence."""

    weights: Product | None  # of an ensemble
    decision: Decision
    tuning: Tuning | None  # None keeps the configured settings

    rule, verb, suffix = "decide_tune", "tune", ".json"

    def run(self, output: Path) -> None:
        recordings = self.recordings.read()
        mix = Choice.read(self.weights.path).mix if self.weights else dict.fromkeys(self.learner, 1.0)
        members = {name: self.scored(name) for name in mix}
        scored = [_mixed(each, mix) for each in _by_recording({name: own for name, (own, _) in members.items()})]
        layout = mixed_layout({name: layout for name, (_, layout) in members.items()})
        rules, unproven = dict.fromkeys(self.classes, self.decision), list[str]()
        if self.tuning and self.kind.exclusive:
            rules = dict.fromkeys(self.classes, tune_segments(recordings, scored, self.decision, self.tuning))
        elif self.tuning:
            tune = partial(tune_events, recordings) if self.kind.timed else tune_tags
            rules, unproven = tune(scored, layout, self.decision, self.tuning, self.scoring)
        rules = calibrated(rules, recordings, scored, layout, self.scoring, tuned=bool(self.tuning))
        write_rules(output, rules, unproven)

    def libraries(self) -> tuple[str, ...]:
        return ("sklearn.linear_model",)


def _by_recording(scored: dict[str, list[Scored]]) -> list[dict[str, Scored]]:
    return [dict(zip(scored, members, strict=True)) for members in zip(*scored.values(), strict=True)]


def _mixed(members: dict[str, Scored], mix: dict[str, float]) -> Scored:
    layouts = {name: own.layout for name, own in members.items()}
    blocks = mixed({name: [own.scores] for name, own in members.items()}, layouts, mix)
    return Scored(next(iter(members.values())).recording, mixed_layout(layouts), np.concatenate(list(blocks)))
