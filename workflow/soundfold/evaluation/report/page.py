"""Putting the report together."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from soundfold.config.task import Report, Scoring
from soundfold.core.recordings import TRAIN, Catalogue, Found, Recording
from soundfold.core.spans import length
from soundfold.data import summary
from soundfold.evaluation import verdicts as judging
from soundfold.evaluation.blocks import time_blocks
from soundfold.evaluation.measures import HeldOut
from soundfold.evaluation.report import charts, paper
from soundfold.evaluation.report.excerpts import data_url, excerpt
from soundfold.evaluation.report.mistakes import Mistake, worst_mistakes
from soundfold.evaluation.report.scores import Scores, lower_is_better, meaning, title
from soundfold.evaluation.report.style import save
from soundfold.evaluation.report.templates import rendered
from soundfold.evaluation.report.timeline import View, timeline, whole_scores
from soundfold.evaluation.tables import missed_targets, read_frame
from soundfold.evaluation.verdicts import in_ten
from soundfold.features.encoders import NOT_COMMERCIAL
from soundfold.inference.weighing import Choice
from soundfold.io.listing import NameIndex
from soundfold.io.tables import as_events
from soundfold.metrics.bootstrap import FEWEST_GROUPS
from soundfold.models.learner import Fitted

TIMELINES = 2
EVENTS_IN_A_TIMELINE = 30
MOST_TABLE_ROWS = 600


class Picture(NamedTuple):
    url: str
    caption: str


@dataclass
class Page:
    folder: Path
    name: str
    catalogue: Catalogue
    scoring: Scoring
    settings: Report
    scores: Scores
    systems: dict[str, HeldOut]

    def write(
        self,
        template: str,
        *,
        verdicts: Path,
        rounds: Path | None,
        weights: dict[str, list[Path]],
        choices: dict[str, dict[str, Choice]],
        protocols: Path | None,
        provenance: dict[str, Any],
    ) -> None:
        """Write report.html and its figures into the folder."""
        scores, catalogue, recordings = self.scores, self.catalogue, self.catalogue.recordings
        distribution = list(summary.distribution(catalogue))
        facts = {
            "files": len({each.name for each in recordings}),
            "hours": sum(length(each.reviewed) for each in recordings) / 3600,
            "groups": len({each.group for each in self.tested}),
            "blocks": len(time_blocks(catalogue.kind, self.tested)),
            "train_and_test": any(each.fold == TRAIN and each.round is None for each in recordings),
            "time_blocks": any(each.is_time_block for each in recordings),
            "on_verdicts": all(each.round and each.weak for each in self.tested),
        }
        synthetic = " (synthetic audio)" if catalogue.dataset == "demo" else ""
        caption = f"Held-out scores on {catalogue.dataset}{synthetic}, with 95 % bootstrap intervals over "
        caption += "blocks of time." if facts["blocks"] else "groups."
        (self.folder / "figures").mkdir(parents=True)
        (self.folder / "figures/table.md").write_text(paper.markdown(scores, caption), encoding="utf-8")
        (self.folder / "figures/table.tex").write_text(paper.latex(scores, caption), encoding="utf-8")

        table = read_frame(verdicts)
        own = table[table["system"] == self.examined]
        html = rendered(
            template,
            {"shown": paper.shown, "metric": title, "meaning": meaning, "in_ten": in_ten},
            verdicts=own.to_dict("records"),
            rounds=read_frame(rounds).to_dict("records") if rounds else [],
            judging=judging,
            thresholds=list(self._thresholds(own)),
            page=self,
            facts=facts,
            choices=choices,
            restricted=[terms for terms in provenance["licences"] if NOT_COMMERCIAL in terms],
            fewest_groups=FEWEST_GROUPS,
            lower_is_better=lower_is_better,
            overview=self._picture("systems", charts.systems_chart(scores), "The systems side by side."),
            classes=[row for row in distribution if row[1] == summary.EVERY_FOLD],
            by_fold=[row for row in distribution if row[1] != summary.EVERY_FOLD][:MOST_TABLE_ROWS],
            lengths=list(self._lengths()),
            details=[*self._breakdowns(), *self._curves(), *self._learning(weights)],
            grid=read_frame(protocols).to_numpy().tolist() if protocols else [],
            timelines=list(self._timelines()),
            mistakes={
                sort: [(each, excerpt(each.recording.audio, each.span, with_clip=self.settings.audio)) for each in own]
                for sort, own in self.mistakes.items()
            },
            provenance=provenance,
        )
        (self.folder / "report.html").write_text(html, encoding="utf-8")

    @cached_property
    def tested(self) -> list[Recording]:
        """The recordings that have held-out predictions and a reference."""
        return [each for each in self.catalogue.recordings if each.is_tested]

    @property
    def missed_targets(self) -> list[str]:
        """The tuning targets that did not hold on the held-out data."""
        targets = {name: system.target for name, system in self.systems.items()}
        return list(missed_targets(self.scores.table("metrics_by_class.tsv"), targets, self.scoring))

    @property
    def examined(self) -> str:
        """The system whose timelines and mistakes are shown."""
        return self.settings.system or self.scores.drawn[0]

    @cached_property
    def found(self) -> list[list[Found]]:
        """Its detections in each tested recording."""
        return self.systems[self.examined].found(self.tested)

    @cached_property
    def mistakes(self) -> dict[str, list[Mistake]]:
        """Its worst ones of each sort."""
        return worst_mistakes(
            self.scores.kind, self.tested, self.found, self.catalogue.classes, self.scoring, self.settings.mistakes
        )

    @cached_property
    def _by_class(self) -> dict[str, dict[str, dict[str, float]]]:
        return self.scores.by("class")

    def _picture(self, name: str, figure: Figure, caption: str) -> Picture:
        save(figure, self.folder / "figures" / name, ("png", "pdf"), dpi=150)
        return Picture(data_url("image/png", (self.folder / f"figures/{name}.png").read_bytes()), caption)

    def _lengths(self) -> Iterator[Picture]:
        lengths = defaultdict(list)
        for recording in self.catalogue.recordings:
            for onset, offset, label in recording.timed_events:
                lengths[label].append(offset - onset)
        if lengths:
            caption = f"How long the labelled {self.catalogue.kind.name} are."
            yield self._picture("lengths", charts.length_chart(lengths), caption)

    def _breakdowns(self) -> Iterator[Picture]:
        scores = self.scores
        for what in ("class", "fold", "group"):
            values = (self._by_class if what == "class" else scores.by(what))[scores.headline]
            chart = charts.spread_chart if what == "group" and len(values) > charts.MOST_ROWS else charts.dot_chart
            if len(values) > 1:
                metric = title(scores.headline)
                yield self._picture(f"by_{what}", chart(values, scores.drawn, metric), f"{metric} by {what}.")
        confusions = scores.table("confusion.tsv")
        if len(rows := confusions[confusions["system"] == self.examined]):
            caption = f"What {self.examined} takes each class for, in percent."
            yield self._picture("confusion", charts.confusion_chart(rows, self.catalogue.classes), caption)

    def _thresholds(self, verdicts: pd.DataFrame) -> Iterator[Picture]:
        rows = self.scores.table("thresholds.tsv")
        if classes := sorted(verdicts[verdicts["references"] > 0].nlargest(charts.MOST_PANELS, "references")["class"]):
            commonest = f", for the {len(classes)} commonest classes" if len(verdicts) > len(classes) else ""
            caption = f"What another threshold on the confidence would give{commonest}. thresholds.tsv has the figures."
            yield self._picture(
                "thresholds", charts.threshold_chart(rows[rows["system"] == self.examined], classes), caption
            )

    def _curves(self) -> Iterator[Picture]:
        if (rows := self.scores.table("precision_recall.tsv")).empty:
            return
        by_class, kind, systems = self._by_class, self.scores.kind, self.scores.drawn
        prefix = kind.metric_prefix
        recall = by_class[prefix + ("accuracy" if kind.exclusive else "recall")]
        precision = by_class[f"{prefix}precision"]
        ranked = by_class["average_precision"]
        classes = sorted(
            sorted(ranked, key=lambda label: ranked[label].get(systems[0], math.inf))[: charts.MOST_PANELS]
        )
        points = {
            (system, label): (recall[label][system], precision[label][system])
            for system in systems
            for label in classes
        }
        stretches = "frames" if kind.exclusive else f"stretches of {self.scoring.segment_seconds:g} s"
        items = stretches if kind.timed else "files"
        weakest = f", for the {len(classes)} weakest classes" if len(classes) < len(ranked) else ""
        caption = (
            f"Precision and recall of {items} as the threshold moves{weakest}. A marker shows where each system works."
        )
        yield self._picture("precision_recall", charts.precision_recall_chart(rows, points, systems, classes), caption)

    def _learning(self, weights: dict[str, list[Path]]) -> Iterator[Picture]:
        histories = {
            system: own
            for system in self.scores.drawn
            if (own := list(filter(None, map(_history, weights.get(system, ())))))
        }
        if histories:
            yield self._picture(
                "learning", charts.learning_chart(histories), "The loss during training, a line for each model."
            )

    def _timelines(self) -> Iterator[Picture]:
        rows = {each.name: row for row, each in reversed(list(enumerate(self.tested)))}
        names = NameIndex(rows)
        asked = [rows[name] for typed in self.settings.files if (name := names.find(typed, "report.files"))]
        busiest = sorted(rows.values(), key=lambda row: (self.tested[row].weak, -len(self.tested[row].events), row))
        for count, row in enumerate(asked or busiest[:: max(1, len(busiest) // (TIMELINES + 1))][:TIMELINES], 1):
            recording = self.tested[row]
            system = self.systems[self.examined]
            layout, scores = whole_scores(system.scores[recording.fold], recording.audio)
            rules = system.rules[recording.fold].by_class(layout.classes)
            figure = timeline(recording, _view(recording), layout, scores, as_events(self.found[row]), rules)
            yield self._picture(
                f"timeline_{count}", figure, f"{recording.name}, held out, as {self.examined} hears it."
            )


def _view(recording: Recording) -> View:
    """From the first reviewed moment, for at most a minute or as many events as can be told apart."""
    start, events = recording.reviewed[0][0], recording.timed_events
    start = max(start, events[0].onset - 10) if events else start
    crowded = events[EVENTS_IN_A_TIMELINE].onset if len(events) > EVENTS_IN_A_TIMELINE else math.inf
    end = min(recording.reviewed[-1][1], start + 60, max(crowded, start + 0.1))
    return View(
        start if start < end else recording.reviewed[0][0], end, 0, 11025 if recording.audio.rate <= 48000 else math.inf
    )


def _history(path: Path) -> list[dict[str, float]]:
    return Fitted.load(path).weights.facts.get("history", [])
