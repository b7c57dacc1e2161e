"""From trained models and decision settings to a bundle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from soundfold.config.base import NamedKind
from soundfold.core.errors import some
from soundfold.core.files import atomic
from soundfold.core.machine import Cost
from soundfold.core.progress import log
from soundfold.core.spans import length
from soundfold.features.encoders import licences
from soundfold.inference.bundle import Bundle
from soundfold.inference.decisions import Rules
from soundfold.inference.lowest_rate import lowest_rate
from soundfold.inference.manifest import Manifest, Member, weights_file, write_manifest
from soundfold.inference.weighing import Choice
from soundfold.inference.windows import usual_window
from soundfold.io.tables import as_events, read_own_table
from soundfold.models.learner import Fitted
from soundfold.models.systems import Ensemble, System
from soundfold.pipeline.rows import Classes, Selection
from soundfold.pipeline.stage import Product, Stage


@dataclass(frozen=True, kw_only=True, eq=False)
class PackBundle(Stage):
    """Trained weights and decision settings as a model bundle."""

    recordings: Selection
    audio: Product
    model: dict[str, list[Product]]  # by member
    weights: Product | None  # of an ensemble
    tuned: Product | None
    metrics: Product | None
    name: str
    system: System | Ensemble
    members: dict[str, System]
    kind: NamedKind
    classes: Classes
    channel: int | None
    bands: dict[str, tuple[float, float]]
    origin: dict[str, str]

    rule, verb = "bundle", "bundle"

    def run(self, output: Path) -> None:
        mix = Choice.read(self.weights.path).mix if self.weights else {self.name: 1.0}
        recordings, facts = self.recordings.read(), list[dict[str, Any]]()
        with atomic(output) as folder:
            for name in mix:
                features = self.members[name].features
                for number, product in enumerate(self.model[name]):
                    part = Fitted.load(product.path)
                    if features.pretrained and not number:
                        part = part._replace(filters=features.filters())
                    part.save(folder / weights_file(len(facts)))
                    facts.append(part.weights.facts)
            window = None if self.kind.timed else usual_window(self.kind, recordings)
            write_manifest(
                folder, manifest := self._manifest(mix, facts, self.system.decision.window_seconds or window)
            )
            bundle = Bundle(folder)
            rate = lowest_rate(
                lambda samples: as_events(bundle.predict(samples)), bundle.extractors, self.classes, recordings
            )
            hours = round(sum(length(each.reviewed) for each in recordings) / 3600, 4)
            trained_on = {**self.origin, "reviewed_hours": hours, **manifest.trained_on}
            # The channel comes last, as the excerpts are of that channel alone.
            rest = {"lowest_rate": rate, "channel": self.channel, "trained_on": trained_on}
            write_manifest(folder, manifest.model_copy(update=rest))

    def cost(self) -> Cost:
        extractors = [member.features for member in self.members.values()]
        return Cost(300 + sum(each.memory_mb for each in extractors), 4 + sum(1000 / each.speed for each in extractors))

    def _manifest(self, mix: dict[str, float], facts: list[dict[str, Any]], window: float | None) -> Manifest:
        rules = Rules(self.system.decision, Path(self.tuned) if self.tuned else None)
        if unproven := rules.unproven():
            log.info(f"the target could not be shown to hold for {some(unproven, 12)}, which were made stricter")
        rows = read_own_table(Path(self.metrics, "metrics.tsv")) if self.metrics else ()
        members = {name: Member(weight=weight, system=self.members[name]) for name, weight in mix.items()}
        return Manifest(
            name=self.name,
            kind=self.kind,
            classes=self.classes,
            bands=self.bands,
            system=self.system,
            members=members if self.weights else {},
            licences=licences(member.system.features for member in members.values()),
            decisions=dict(zip(self.classes, rules.by_class(self.classes, window), strict=True)),
            target_unproven=tuple(unproven),
            parts=len(facts),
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
        ).without_folders()
