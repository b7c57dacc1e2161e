"""A task's jobs from held-out scores to tables, the report, bundles and new audio."""

import dataclasses
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from soundfold.config.survey import Predict, Survey
from soundfold.config.task import Alien
from soundfold.core.digests import digest, file_digest, state_digest
from soundfold.core.errors import InputError, some, unknown
from soundfold.core.layout import memory, usage_file
from soundfold.core.progress import log
from soundfold.core.recordings import EXAMPLE, TRAIN, Answer, reviewed_events
from soundfold.core.source import PACKAGE
from soundfold.data.sources.folder.examples import stretch
from soundfold.data.sources.folder.recordings import alien_recordings
from soundfold.evaluation.report.templates import BASE
from soundfold.features.encoders import licences
from soundfold.io.identity import same_sound
from soundfold.io.listing import NameIndex
from soundfold.models.head import Head
from soundfold.pipeline.rows import TRAINING_COLUMNS, Rows, Selection, Split, halved, random_frame_split, up_to_round
from soundfold.pipeline.stage import Job, Product, Stage, identity_of, with_all_needs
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
from soundfold.pipeline.stages.new_audio import AnalyseAudio, CollectDetections, ExamineAlien, guessed_seconds
from soundfold.pipeline.stages.rounds import CompareRounds
from soundfold.pipeline.stages.search import EmbedAudio, SearchAudio
from soundfold.pipeline.stages.verdicts import GiveVerdicts
from soundfold.pipeline.training_plan import TrainingPlan, batches, planned_once
from soundfold.survey import page as survey_page
from soundfold.survey.analysis import find_audio, next_attempt, outcome_name
from soundfold.survey.outputs import warn_if_it_names_anything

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
            splits = {fold: up_to_round(split, last) for fold, split in self.splits.items()}
            splits = self.splits if last == max(self.rounds) else splits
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
        audio = find_audio([settings.root])
        names = {file: os.path.basename(path) for file, path in self.outcomes(audio, name).items()}
        stage = CollectDetections(
            outcomes=self._for_each_file(self._analysis(name), audio, names, name),
            names={file: (path, names[file]) for file, path in audio.items()},
            answers=self._answers(audio),
            form=settings.format,
            settings=self._survey,
            template=_template(survey_page.TEMPLATE),
            classes=self.task.kind.foreground(self.classes),
            top_hz=max(member.features.top_hz for member in self.members(self.all_data, name).values()),
            bands=dict(self.catalogue.bands),
            channel=self.task.data.channel,
            blur=min(member.features.frame_seconds for member in self.members(self.all_data, name).values()),
        )
        return self._alone(stage, name)

    def outcomes(self, audio: Mapping[str, str], name: str) -> dict[str, str]:
        """Where `detections` keeps the outcome of each of these recordings."""
        folder = self.job({name: self._analysis(name)(files={})}).product(name).path
        return {file: next_attempt(f"{folder}/{outcome_name('', path)}") for file, path in audio.items()}

    def search(self, name: str) -> Product:
        """The places in the task's recordings that sound like its examples, or for want of any like its labels."""
        task, recordings = self.task, self.rows.recordings
        assert task.data.root
        examples = [each for each in recordings if each.round == EXAMPLE and each.weak] or [
            stretch(each.name, each.audio, event, holds=True, number=EXAMPLE)
            for each in recordings
            for event in reviewed_events(each.events, each)
        ]
        clips = {
            each.audio.path
            for each in examples
            if each.audio.start is None and each.reviewed == ((0, each.audio.seconds),)
        }
        audio = find_audio([task.predict.root if task.predict else task.data.root])
        audio = {file: path for file, path in audio.items() if path not in clips}
        extractor, marks = (
            self.system(self.all_data, name).features,
            {file: state_digest("", path) for file, path in audio.items()},
        )
        kept: dict[str, Any] = {
            "extractor": extractor,
            "channel": task.data.channel,
            "store": self.feature_store,
            "lenders": self.lenders,
        }
        stage = SearchAudio(
            **kept,
            recordings=Rows(examples).select(),
            embeddings=self._for_each_file(partial(EmbedAudio, **kept), audio, marks, name),
            names={file: (path, marks[file]) for file, path in audio.items()},
            answers=self._answers(audio),
            settings=self._survey,
        )
        return self._alone(stage, name)

    def _analysis(self, name: str) -> Callable[..., Stage]:
        return partial(AnalyseAudio, **self._final_model(name), stores=[self.feature_store.path, *self.lenders])

    def _for_each_file(
        self, stage: Callable[..., Stage], audio: Mapping[str, str], outputs: Mapping[str, str], name: str
    ) -> Product:
        """The folder that a batch stage fills, with one of `outputs` for each recording."""
        jobs = [
            self.job({name: stage(files={outputs[file]: audio[file] for file in own})}, name, part=f"{len(own)} files")
            for own in batches(list(audio), list(map(guessed_seconds, audio.values())), self.cores)
        ]
        return dataclasses.replace(self.job({name: stage(files={})}).product(name), jobs=self.sharing_cores(jobs))

    @property
    def _survey(self) -> Survey:
        return Survey(**self.task.predict.model_dump(include=set(Survey.model_fields)) if self.task.predict else {})

    def _answers(self, audio: Mapping[str, str]) -> list[Answer]:
        """The verdicts on these recordings, under their names."""
        names = {path: file for file, path in audio.items()}
        own = (each for each in self.catalogue.answers if each.file in names)
        return [each._replace(file=names[each.file], place=os.path.basename(each.place)) for each in own]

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
