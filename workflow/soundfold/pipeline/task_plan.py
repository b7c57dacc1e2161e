"""A task's jobs from held-out scores to tables, the report and bundles."""

import os
from collections import Counter, defaultdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from soundfold.core.digests import digest, file_digest
from soundfold.core.errors import InputError, unknown
from soundfold.core.layout import usage_file
from soundfold.core.recordings import TRAIN
from soundfold.core.source import PACKAGE
from soundfold.evaluation.report.templates import BASE
from soundfold.features.encoders import licences
from soundfold.io.listing import NameIndex
from soundfold.models.head import Head
from soundfold.pipeline.rows import TRAINING_COLUMNS, Selection, Split, halved, random_frame_split, up_to_round
from soundfold.pipeline.stage import Job, Product, Stage, with_all_needs
from soundfold.pipeline.stages.bundle import PackBundle
from soundfold.pipeline.stages.evaluation import (
    CompareProtocols,
    Decide,
    Evaluate,
    FoldScores,
    WriteReport,
    WriteSubmission,
)
from soundfold.pipeline.stages.features import ExportData
from soundfold.pipeline.stages.rounds import CompareRounds
from soundfold.pipeline.stages.verdicts import GiveVerdicts
from soundfold.pipeline.training_plan import TrainingPlan, planned_once

MOST_ROUNDS = 5  # in the comparison, as each that is not in the store has to be trained
REPORT_TEMPLATE = "evaluation/report/page.html"


class TaskPlan(TrainingPlan):
    @planned_once
    def predictions(self, name: str) -> Product:
        """The folder with a system's held-out detections."""
        return self._decision_job(self.family_of[name]).product(name)

    @cached_property
    def metrics(self) -> Product:
        """The folder of metric tables."""
        return self._alone(Evaluate(**self._judged(), repeats=self.task.repeats))

    @cached_property
    def verdicts(self) -> Product:
        """The table with each class's verdict. The light heads are trained once more for it, on half the labels."""
        task, halves = self.task, {fold: halved(split) for fold, split in self.splits.items()}
        heads = [name for name, own in task.learning.items() if isinstance(own.model, Head) and ".repeat" not in name]
        stage = GiveVerdicts(
            **self._judged(),
            metrics=self.metrics,
            halved={
                name: {fold: self.scores(split, name) for fold, split in halves.items()}
                for name in heads
                if task.scoring.threshold_free
            },
            unlisted=task.unlisted,
        )
        return self._alone(stage)

    @cached_property
    def rounds(self) -> dict[int, int]:
        """The latest rounds of review and the one before them, each with the stretches that it added."""
        counts = Counter(each.round or 0 for each in self.rows.recordings if each.reviewed)
        if len(counts) < 2 or not self.splits or not self.task.trained:
            return {}
        trainable = [last for last in sorted(counts) if all(self._can_train(own, last) for own in self.splits.values())]
        return {last: counts[last] for last in trainable[-MOST_ROUNDS:]}

    @cached_property
    def compared_rounds(self) -> Product:
        """The table of how the first system did after each round. Earlier runs have trained most of its models."""
        name, scores, tuned = self.task.trained[0], dict[str, FoldScores](), dict[str, dict[str, Product]]()
        for last in self.rounds:
            is_latest = last == max(self.rounds)
            splits = {fold: own if is_latest else up_to_round(own, last) for fold, own in self.splits.items()}
            scores[str(last)] = {fold: self.scores(split, name) for fold, split in splits.items()}
            tuned[str(last)] = {fold: own for fold, split in splits.items() if (own := self.tuned(split, name))}
        decision = self.task.systems[name].decision
        decide = partial(Decide, **self._sized(self._tested), decision=decision)
        stage = CompareRounds(
            **self._sized(self.rows.select()),
            predictions={
                last: self.predictions(name)
                if last == str(max(self.rounds))
                else self._alone(decide(scores=own, tuned=tuned[last]), name, f"after round {last}")
                for last, own in scores.items()
            },
            scores=scores,
            tuned=tuned,
            decisions=dict.fromkeys(scores, decision),
            targets=dict.fromkeys(scores),
            dataset=self.catalogue.dataset,
            kind=self.task.kind,
            scoring=self.task.scoring,
            name=name,
            added=list(self.rounds.values()),
        )
        return self._alone(stage)

    @cached_property
    def protocols(self) -> Product:
        """The thesis table."""
        split, names = random_frame_split(self.rows), self.task.families.get("thesis") or list(self.task.learning)
        stage = CompareProtocols(
            **self._sized(self.rows.select()),
            scores={name: self.fold_scores(name) for name in names},
            leaky_scores={name: self.scores(split, name) for name in names},
            systems={name: self.system(split, name) for name in names},
        )
        return self._alone(stage)

    @cached_property
    def report(self) -> Product:
        """The folder with the page and its figures."""
        self._check_report_choices()
        task, usage = self.task, defaultdict(list)
        for job in with_all_needs(self.metrics.jobs):
            usage[job.rule].append(usage_file(job.digest))
        shown = {name: self.as_trained(self.held_out[0], name) for name in task.systems}
        copies = {copy for names in task.repeats.values() for copy in names[1:]}
        splits = [*self.splits.values(), self.all_data]
        keys = {"preset", "kind", "data", "folds", "scoring", "systems"}
        stage = WriteReport(
            **self._judged(),
            audio=self.audio,
            metrics=self.metrics,
            verdicts=self.verdicts,
            rounds=self.compared_rounds if len(self.rounds) > 1 else None,
            protocols=self.protocols if "thesis" in task.families else None,
            model={
                name: [model for split in self.splits.values() for model in self.models(split, name).values()]
                for name in task.learning
            },
            weights={
                name: {split.title: product for split in splits if (product := self.weights(split, name))}
                for name in task.trained
                if name not in task.learning and name not in copies
            },
            unlisted=task.unlisted,
            licences=licences(system.features for system in task.learning.values()),
            template=page_template(REPORT_TEMPLATE),
            name=task.name,
            notices=[notice.replace(f"{task.data.root}{os.sep}", "") for notice in self.catalogue.notices],
            caveats=self.catalogue.caveats,
            report=task.report,
            settings=_without_folders(task.model_copy(update={"systems": shown}).model_dump(include=keys)),
            usage=usage,
        )
        return self._alone(stage)

    @planned_once
    def bundle(self, split: Split, name: str) -> Product:
        """A system's model for one split, ready for use. The final one also records the held-out scores."""
        stage = PackBundle(
            recordings=split.rows.select(split.training, TRAINING_COLUMNS),
            audio=self.audio,
            model=self._member_models(split, name),
            weights=self.weights(split, name),
            tuned=self.tuned(split, name),
            metrics=self.metrics if split is self.all_data else None,
            name=name,
            system=self.as_trained(split, name),
            members=self.members(split, name),
            kind=self.task.kind,
            classes=self.classes,
            channel=self.task.data.channel,
            bands=dict(self.catalogue.bands) if split is self.all_data else {},
            origin={"dataset": self.catalogue.dataset, "split": split.title},
        )
        return self._alone(stage, name, split.title)

    def submission(self, name: str) -> Product:
        """A system's predictions as DCASE2017 took them."""
        timed, rare = self.task.kind.timed, self.task.preset == "task2"
        return self._alone(
            WriteSubmission(predictions=self.predictions(name), with_times=timed, with_empty_files=rare), name
        )

    def exported_data(self) -> Product:
        """The generated audio as a data folder."""
        return self._alone(ExportData(recordings=self.rows.select(), audio=self.audio, kind=self.task.kind))

    def _alone(self, stage: Stage, system: str = "", split: str = "") -> Product:
        return self.job({system: stage}, system, split).product(system)

    def _can_train(self, split: Split, last: int) -> bool:
        """Whether the labels up to a round hold a class, and for a model that hears no other audio something else."""
        own = [each for each in split.trained if (each.round or 0) <= last]
        hears = all(self.task.learning[each].model.hears_unlabelled for each in self.task.members(self.task.trained[0]))
        contrast = (hears and self.catalogue.unlabelled) or any(not (each.weak and each.events) for each in own)
        return any(each.events for each in own) and (bool(contrast) or any(each.round is None for each in own))

    def _member_models(self, split: Split, name: str) -> dict[str, list[Product]]:
        return {member: list(self.models(split, member).values()) for member in self.task.members(name)}

    def _fold_tunings(self, name: str) -> dict[str, Product]:
        return {fold: tuned for fold, split in self.splits.items() if (tuned := self.tuned(split, name))}

    def _sized(self, recordings: Selection) -> dict[str, Any]:
        kind = self.task.kind
        return {
            "recordings": recordings,
            "classes": self.classes,
            "hop_seconds": min((extractor.clock.hop_seconds for extractor in self.users), default=0.02),
            "frame_bytes": 0 if not kind.timed else 40 if kind.exclusive else 200,
        }

    def _judged(self) -> dict[str, Any]:
        systems = self.task.systems
        return self._sized(self.rows.select()) | {
            "predictions": {name: self.predictions(name) for name in systems},
            "scores": {name: self.fold_scores(name) for name in systems},
            "tuned": {name: self._fold_tunings(name) for name in systems},
            "decisions": {name: system.decision for name, system in systems.items()},
            "targets": {name: system.target for name, system in systems.items()},
            "dataset": self.catalogue.dataset,
            "kind": self.task.kind,
            "scoring": self.task.scoring,
        }

    @cached_property
    def _tested(self) -> Selection:
        """What decisions use of the held-out recordings: no labels."""
        columns = ["name", "audio", "fold", "block", "classes", *([] if self.task.kind.timed else ["reviewed"])]
        return self.rows.select([row for row, each in enumerate(self.rows.recordings) if each.fold != TRAIN], columns)

    @planned_once
    def _decision_job(self, family: str) -> Job:
        stages = {
            name: Decide(
                **self._sized(self._tested),
                scores=self.fold_scores(name),
                tuned=self._fold_tunings(name),
                decision=self.task.systems[name].decision,
            )
            for name in self.task.families[family]
        }
        return self.job(stages, family)

    def _check_report_choices(self) -> None:
        chosen, place = self.task.report, f"tasks.{self.task.name}.report"
        if chosen.system and chosen.system not in self.task.systems:
            raise InputError(f"{place}.system: {unknown('system', chosen.system, self.task.systems)}")
        tested = [each.name for each in self.rows.recordings if each.is_tested]
        for typed in chosen.files:
            if not NameIndex(tested).find(typed, f"{place}.files"):
                raise InputError(f"{place}.files: {unknown('held-out file', typed, tested)}")


def page_template(name: str) -> Product:
    """Stands for a template of the package, with the one that they all share."""
    return Product(name, digest(*(file_digest(PACKAGE / each) for each in (name, BASE))))


def _without_folders(value: Any) -> Any:
    """With only the last part of each path, as the page gets passed on."""
    if isinstance(value, dict):
        return {key: _without_folders(child) for key, child in value.items() if child is not None}
    return value.name if isinstance(value, Path) else value
