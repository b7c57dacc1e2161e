"""A task's jobs from held-out scores to tables, the report, bundles and new audio."""

import dataclasses
import os
from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from soundfold.config.survey import Predict, Survey
from soundfold.config.task import Alien
from soundfold.core.digests import digest, file_digest
from soundfold.core.errors import InputError, some, unknown
from soundfold.core.layout import memory, usage_file
from soundfold.core.progress import log
from soundfold.core.recordings import TRAIN
from soundfold.core.source import PACKAGE
from soundfold.data.sources.folder.recordings import alien_recordings
from soundfold.evaluation.report.templates import BASE
from soundfold.features.encoders import licences
from soundfold.io.identity import same_sound
from soundfold.io.listing import NameIndex
from soundfold.models.head import Head
from soundfold.pipeline.rows import TRAINING_COLUMNS, Rows, Selection, Split, halved, random_frame_split
from soundfold.pipeline.stage import Job, Product, Stage, identity_of, with_all_needs
from soundfold.pipeline.stages.bundle import PackBundle
from soundfold.pipeline.stages.evaluation import CompareProtocols, Decide, Evaluate, WriteReport, WriteSubmission
from soundfold.pipeline.stages.features import ExportData
from soundfold.pipeline.stages.new_audio import AnalyseAudio, CollectDetections, ExamineAlien, guessed_seconds
from soundfold.pipeline.stages.verdicts import GiveVerdicts
from soundfold.pipeline.training_plan import TrainingPlan, batches, planned_once
from soundfold.survey import page as survey_page
from soundfold.survey.analysis import find_audio, next_attempt, outcome_name
from soundfold.survey.outputs import warn_if_it_names_anything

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
        shown = {name: self.as_trained(next(iter(self.splits.values())), name) for name in task.systems}
        copies = {copy for names in task.repeats.values() for copy in names[1:]}
        splits = [*self.splits.values(), self.all_data]
        keys = {"preset", "kind", "data", "folds", "scoring", "systems"}
        stage = WriteReport(
            **self._judged(),
            audio=self.audio,
            metrics=self.metrics,
            verdicts=self.verdicts,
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
            template=_template(REPORT_TEMPLATE),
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

    def alien(self, alien: Alien, name: str) -> Product:
        """The final model's figures and scores for the recordings under `alien.root`."""
        task = self.task
        recordings = alien_recordings(task, alien.root, self.classes, memory(task.name) / "audio.json")
        sound = same_sound([each.audio for each in (*self.all_data.trained, *recordings)], memory(task.name))
        heard = {sound[each.audio.digest] for each in self.all_data.trained}
        if familiar := [each.name for each in recordings if each.reviewed and sound[each.audio.digest] in heard]:
            log.info(f"{task.name}: note: not scored as alien data, since the model trains on them: {some(familiar)}.")
            recordings = [each._replace(reviewed=()) if each.name in familiar else each for each in recordings]
        stage = ExamineAlien(
            recordings=Rows(recordings).select(),
            **self._final_model(name),
            name=name,
            alien=alien.model_copy(update={"root": Path(alien.root.name)}),
            scoring=task.scoring,
        )
        return self._alone(stage, name)

    def detections(self, settings: Predict, name: str) -> Product:
        """What the final model finds in the recordings under `predict.root`."""
        settings.check(self.task.kind.foreground(self.classes))
        warn_if_it_names_anything(self.task.kind, self.classes)
        audio, analysis = find_audio([settings.root]), partial(AnalyseAudio, **self._final_model(name))
        folder = self.job({name: analysis(files={})}).product(name)
        names = {
            file: os.path.basename(next_attempt(f"{folder.path}/{outcome_name('', path)}"))
            for file, path in audio.items()
        }
        jobs = [
            self.job(
                {name: analysis(files={names[file]: audio[file] for file in batch})}, name, part=f"{len(batch)} files"
            )
            for batch in batches(list(audio), list(map(guessed_seconds, audio.values())), self.cores)
        ]
        stage = CollectDetections(
            outcomes=dataclasses.replace(folder, jobs=jobs),
            names={file: (path, names[file]) for file, path in audio.items()},
            form=settings.format,
            settings=Survey(**settings.model_dump(include=set(Survey.model_fields))),
            template=_template(survey_page.TEMPLATE),
            classes=self.task.kind.foreground(self.classes),
            top_hz=max(member.features.top_hz for member in self.members(self.all_data, name).values()),
            bands=dict(self.catalogue.bands),
            channel=self.task.data.channel,
        )
        return self._alone(stage, name)

    def _alone(self, stage: Stage, system: str = "", split: str = "") -> Product:
        return self.job({system: stage}, system, split).product(system)

    def _member_models(self, split: Split, name: str) -> dict[str, list[Product]]:
        return {member: list(self.models(split, member).values()) for member in self.task.members(name)}

    def _final_model(self, name: str) -> dict[str, Any]:
        """Its bundle, known by what it does. New held-out scores, which the bundle records, change no detection."""
        split, decision = self.all_data, self.task.systems[name].decision
        deeds = [*self._member_models(split, name).values(), self.weights(split, name), self.tuned(split, name)]
        known_by, members = digest(identity_of([deeds, decision]), self.task.data.channel), self.members(split, name)
        return {
            "bundle": dataclasses.replace(self.bundle(split, name), digest=known_by),
            "extractor": [member.features for member in members.values()],
            "learner": [member.model for member in members.values()],
        }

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


def _template(name: str) -> Product:
    return Product(name, digest(*(file_digest(PACKAGE / each) for each in (name, BASE))))


def _without_folders(value: Any) -> Any:
    """With only the last part of each path, as the page gets passed on."""
    if isinstance(value, dict):
        return {key: _without_folders(child) for key, child in value.items() if child is not None}
    return value.name if isinstance(value, Path) else value
