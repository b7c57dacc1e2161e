"""A task's jobs on new audio: its detections, a search by example, and alien data."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from soundfold.config.survey import Predict, Survey
from soundfold.config.task import Alien
from soundfold.core.digests import digest, state_digest
from soundfold.core.errors import some
from soundfold.core.layout import memory
from soundfold.core.progress import log
from soundfold.core.recordings import EXAMPLE, Answer, reviewed_events
from soundfold.data.sources.folder.examples import stretch
from soundfold.data.sources.folder.recordings import alien_recordings
from soundfold.io.identity import same_sound
from soundfold.pipeline.rows import Rows
from soundfold.pipeline.stage import Product, Stage, identity_of
from soundfold.pipeline.stages.new_audio import AnalyseAudio, CollectDetections, ExamineAlien, guessed_seconds
from soundfold.pipeline.stages.search import EmbedAudio, SearchAudio
from soundfold.pipeline.task_plan import TaskPlan, page_template
from soundfold.pipeline.training_plan import batches
from soundfold.survey import page as survey_page
from soundfold.survey.analysis import find_audio, next_attempt, outcome_name
from soundfold.survey.outcome import Detector
from soundfold.survey.outputs import warn_if_it_names_anything


class SurveyPlan(TaskPlan):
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
        settings.check(classes := self.task.kind.foreground(self.classes))
        warn_if_it_names_anything(self.task.kind, self.classes)
        audio = find_audio([settings.root])
        names = {file: os.path.basename(path) for file, path in self.outcomes(audio, name).items()}
        extractors = [member.features for member in self.members(self.all_data, name).values()]
        stage = CollectDetections(
            outcomes=self._for_each_file(self._analysis(name), audio, names, name),
            names={file: (path, names[file]) for file, path in audio.items()},
            answers=self._answers(audio),
            form=settings.format,
            settings=self._survey,
            template=page_template(survey_page.TEMPLATE),
            detector=Detector.of(
                "", classes, extractors, bands=dict(self.catalogue.bands), channel=self.task.data.channel
            ),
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
        marks = {file: state_digest("", path) for file, path in audio.items()}
        kept: dict[str, Any] = {
            "extractor": self.system(self.all_data, name).features,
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
