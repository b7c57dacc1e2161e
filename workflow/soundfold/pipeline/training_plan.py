"""A task's jobs from audio to trained models, their held-out scores and their decision settings."""

import dataclasses
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from soundfold.core.digests import digest, file_digest
from soundfold.core.recordings import Audio, Catalogue, Recording, foremost
from soundfold.core.threads import threads_for
from soundfold.data.unlabelled import FINAL_ONLY
from soundfold.features.store import stores_near
from soundfold.features.types import AnyExtractor
from soundfold.io.listing import find_score_tables
from soundfold.models.score_tables import ScoreTables
from soundfold.models.systems import Ensemble, System
from soundfold.pipeline.experiments import Experiment
from soundfold.pipeline.rows import TRAINING_COLUMNS, Classes, Rows, Selection, Split, all_data_split, fold_split
from soundfold.pipeline.stage import Job, Product, Stage
from soundfold.pipeline.stages.evaluation import FoldScores
from soundfold.pipeline.stages.features import ExtractFeatures, FitNormalizer, Render
from soundfold.pipeline.stages.models import ImportScores, MixScores, Predict, Train
from soundfold.pipeline.stages.tuning import Tune, Weigh

USUAL_MOST_FILES = 1000
MOST_FILES = 2000  # where short files lie together
LEAST_SECONDS, MOST_SECONDS = 300, 20 * 3600
LEAST_THREADED_SECONDS = 10
LONG_TRAINING_SECONDS = 30  # beside which the start of a job does not count


def planned_once[Method: Callable[..., Any]](method: Method) -> Method:
    """Like functools.cache, but kept on the instance, so that it goes when the plan goes."""

    @functools.wraps(method)
    def recall(self: object, *arguments: object) -> object:
        known = self.__dict__.setdefault(f"_{method.__name__}_by_arguments", {})
        if arguments not in known:
            known[arguments] = method(self, *arguments)
        return known[arguments]

    return cast(Method, recall)


def batches[Item](items: Sequence[Item], seconds: Sequence[float], cores: int) -> list[list[Item]]:
    """Runs of about equal length: enough to keep the cores busy, few enough that start-up does not count."""
    total = sum(seconds)
    count = math.ceil(max(min(cores, total // LEAST_SECONDS), total / MOST_SECONDS, len(items) / USUAL_MOST_FILES, 1))
    runs, reached = defaultdict(list), 0.0
    for item, own in zip(items, seconds, strict=True):
        runs[int((reached + own / 2) / total * count)].append(item)
        reached += own
    return [run[start : start + MOST_FILES] for run in runs.values() for start in range(0, len(run), MOST_FILES)]


class TrainingPlan:
    """Each method gives a product, and plans the jobs behind it when it is first asked for."""

    def __init__(
        self, task: Experiment, catalogue: Catalogue, *, feature_store: str, cores: int, forced: Mapping[str, str]
    ) -> None:
        """`forced` has, for each rule that has ever been forced, a mark of the latest time."""
        self.task, self.catalogue, self.cores, self.forced = task, catalogue, cores, forced
        self.feature_store, self.classes = Product(feature_store), catalogue.classes
        self.rows = Rows([self._rendered_anew(each) for each in catalogue.recordings])
        self.splits = {fold: fold_split(self.rows, fold) for fold in catalogue.folds}
        self.unlabelled = Rows(catalogue.unlabelled)
        self.all_data = all_data_split(self.rows)
        self.held_out = list(self.splits.values()) or [self.all_data]
        self.family_of = {name: family for family, names in task.families.items() for name in names}

    def job(self, stages: Mapping[str, Stage], system: str = "", split: str = "", part: str = "") -> Job:
        """A job of this task."""
        marked = {name: dataclasses.replace(own, forced=self.forced.get(own.rule, "")) for name, own in stages.items()}
        return Job(self.task.name, system, split, part, marked)

    def sharing_cores(self, jobs: list[Job]) -> list[Job]:
        """Batches of files. A long one, for which there are too few others, gets the cores that would be idle."""
        total = sum(job.cost.seconds for job in jobs) if len(jobs) < 2 * self.cores else 0
        for job in jobs if total > LEAST_THREADED_SECONDS else ():
            job.threads = threads_for(job.cost.seconds / total, self.cores)
        return jobs

    @planned_once
    def system(self, split: Split, name: str) -> System:
        """With its features fitted to this split's training data. The final model sets no validation data aside."""
        system = self.task.learning[name].fitted_to(foremost(split.trained))
        return system.with_model(validation=0.0) if split is self.all_data else system

    def members(self, split: Split, name: str) -> dict[str, System]:
        """Those of an ensemble, or else the system itself, as `system` gives them."""
        return {member: self.system(split, member) for member in self.task.members(name)}

    def as_trained(self, split: Split, name: str) -> System | Ensemble:
        """Any system's settings for this split."""
        return self.system(split, name) if name in self.task.learning else self.task.systems[name]

    @cached_property
    def audio(self) -> Product:
        """Stands for all the audio that the workflow renders."""
        generated = {each.audio.path: each.audio for each in self.rows.recordings if each.audio.recipe}
        # Mixtures over one background follow each other, so that it is decoded once.
        order = sorted(generated.values(), key=lambda audio: str((audio.recipe or {}).get("background")))
        jobs = [self.job({"": Render(files=batch)}, part=f"{len(batch)} files") for batch in self._batches(order)]
        return Product("", self.forced.get(Render.rule, "") if jobs else "", jobs)

    @cached_property
    def lenders(self) -> list[str]:
        """The stores of searches, whose embeddings are taken over."""
        return stores_near(*(each for each in [self.task.data.verdicts] if each and each.is_dir()))

    @cached_property
    def users(self) -> dict[AnyExtractor, list[str]]:
        """The features that cross-validation needs, and the systems that use each."""
        users = defaultdict(list)
        for name in self.task.learning:
            for extractor in dict.fromkeys(self.system(split, name).features for split in self.held_out):
                users[extractor].append(name)
        return dict(users)

    def features(self, extractor: AnyExtractor, name: str) -> Product:
        """The folder of features for the system `name`. Its jobs compute the task's others at that rate too."""
        alike = [other for other in self.users if other.rate == extractor.rate]
        if extractor not in alike:
            return self._extracted(self.rows, ((extractor, f"{name} on other data"),))[extractor]
        return self._extracted(self.rows, tuple((other, self._label(other)) for other in alike))[extractor]

    @planned_once
    def normalizer(self, split: Split, name: str) -> Product:
        """The feature statistics of one system on a split's training data."""
        system = self.system(split, name)
        for other in itertools.takewhile(name.__ne__, self.task.learning):
            if (own := self.system(split, other)).features == system.features and own.per_class == system.per_class:
                return self.normalizer(split, other)
        columns = ["audio", "reviewed", "sample", *(["classes"] if system.per_class else [])]
        stage = FitNormalizer(
            recordings=split.rows.select(split.training, columns),
            features=self.features(system.features, name),
            extractor=system.features,
            per_class=self.classes if system.per_class else (),
        )
        return self.job({name: stage}, name, split.title).product(name)

    def models(self, split: Split, name: str) -> dict[Classes, Product]:
        """A system's trained models, by the classes of each."""
        jobs = self._training_jobs(split, self.family_of[name])
        return {classes: job.product(name) for classes, job in jobs if name in job.stages}

    def scores(self, split: Split, name: str) -> list[Product]:
        """A system's frame scores for the split's held-out recordings."""
        if isinstance(system := self.task.systems[name], Ensemble):
            return [self._mixed(split, name)]
        if isinstance(system.model, ScoreTables):
            return [self._imported(split, name, system.model.folder)]
        return [job.product(name) for job in self._scoring_jobs(split, self.family_of[name]) if name in job.stages]

    def fold_scores(self, name: str) -> FoldScores:
        """Those of every fold."""
        return {fold: self.scores(split, name) for fold, split in self.splits.items()}

    def tuned(self, split: Split, name: str) -> Product | None:
        """Its decision settings and calibration, or None where no audio is left to choose them on."""
        return self._tuning_job(split, self.family_of[name]).product(name) if self._can_tune(split, name) else None

    @planned_once
    def weights(self, split: Split, name: str) -> Product | None:
        """Those of an ensemble's members, or None for any other system."""
        if not isinstance(self.task.systems[name], Ensemble):
            return None
        if (other := self._chosen_on(split)) is not split:
            return self.weights(other, name)
        return self.job({name: Weigh(**self._evidence(split, name))}, name, split.title).product(name)

    def _can_tune(self, split: Split, name: str) -> bool:
        if name not in self.task.trained:
            return False
        is_final = bool(self.splits) and self._chosen_on(split) is self.all_data
        return is_final or all(self.task.learning[member].model.validation for member in self.task.members(name))

    def _rendered_anew(self, recording: Recording) -> Recording:
        if not recording.audio.recipe or not (mark := self.forced.get(Render.rule)):
            return recording
        return recording._replace(audio=recording.audio._replace(path=f"{recording.audio.path[:-4]}-{mark}.wav"))

    def _batches(self, files: list[Audio]) -> list[list[Audio]]:
        return batches(files, [audio.seconds for audio in files], self.cores)

    def _label(self, extractor: AnyExtractor) -> str:
        """After its first user, and with a number if that system's folds need several."""
        name = self.users[extractor][0]
        number = [other for other, names in self.users.items() if names[0] == name].index(extractor)
        return f"{name} ({number + 1})" if number else name

    @planned_once
    def _extracted(self, rows: Rows, labelled: tuple[tuple[AnyExtractor, str], ...]) -> dict[AnyExtractor, Product]:
        distinct = list({each.audio.digest: each.audio for each in rows.recordings}.values())
        systems = " and ".join(dict.fromkeys(self.family_of[label.split()[0]] for _, label in labelled))
        jobs = []
        for batch in self._batches(distinct):
            extract = functools.partial(
                ExtractFeatures, audio=self.audio, store=self.feature_store, lenders=self.lenders
            )
            stages = {label: extract(files=batch, extractor=extractor) for extractor, label in labelled}
            jobs.append(self.job(stages, systems, part=f"{len(batch)} files"))
        self.sharing_cores(jobs)
        return {extractor: dataclasses.replace(jobs[0].product(label), jobs=jobs) for extractor, label in labelled}

    def _part(self, classes: Classes) -> str:
        return "" if classes == self.classes else classes[0]

    @planned_once
    def _training_jobs(self, split: Split, family: str) -> list[tuple[Classes, Job]]:
        """A family's short trainings share a job. A long one has its own, so that other cores can take it."""
        names_by_classes: dict[Classes, list[str]] = defaultdict(list)
        for name in filter(self.task.learning.__contains__, self.task.families[family]):
            for classes in (
                [(label,) for label in self.classes] if self.task.learning[name].per_class else [self.classes]
            ):
                names_by_classes[classes].append(name)
        jobs = []
        for classes, names in names_by_classes.items():
            recordings = split.rows.select(split.reviewed_for(split.training, classes), TRAINING_COLUMNS, classes)
            shares: dict[str, dict[str, Stage]] = defaultdict(dict)
            for name in names:
                stage = self._training(split, name, classes, recordings)
                shares[name if stage.cost().seconds > LONG_TRAINING_SECONDS else family][name] = stage
            jobs += [(classes, self.job(own, title, split.title, self._part(classes))) for title, own in shares.items()]
        return jobs

    def _training(self, split: Split, name: str, classes: Classes, recordings: Selection) -> Train:
        system, normalizer = self.system(split, name), self.normalizer(split, name)
        if system.per_class:
            # Its row follows from this class's recordings, so that a change to another class's retrains nothing.
            fitting = normalizer.jobs[0].first
            normalizer = dataclasses.replace(normalizer, digest=digest(fitting.code, fitting.forced))
        follows_folds = split is self.all_data and self.task.learning[name].model.stops_early
        features, unlabelled = self.features(system.features, name), None
        if system.model.hears_unlabelled and (unlabelled := self._unlabelled(split)):
            others = self._extracted(self.unlabelled, ((system.features, f"{name} on unlabelled audio"),))
            features = dataclasses.replace(features, jobs=[*features.jobs, *others[system.features].jobs])
        return Train(
            recordings=recordings,
            unlabelled=unlabelled,
            features=features,
            extractor=system.features,
            normalizer=normalizer,
            learner=system.model,
            kind=self.task.kind,
            classes=classes,
            fold_models=[self.models(fold, name)[classes] for fold in self.splits.values() if follows_folds],
        )

    @planned_once
    def _unlabelled(self, split: Split) -> Selection | None:
        """To train on audio of a held-out group would be a leak, even without its labels."""
        barred = {FINAL_ONLY, *(split.rows.recordings[row].fold for row in split.test)} if split.test else set()
        rows = [row for row, each in enumerate(self.unlabelled.recordings) if each.fold not in barred]
        return self.unlabelled.select(rows, ["audio", "reviewed"]) if rows else None

    @planned_once
    def _mixed(self, split: Split, name: str) -> Product:
        weights = self.weights(split, name)
        assert weights
        stage = MixScores(
            recordings=split.rows.select(split.reviewed_for(split.test, self.classes), ["audio"]),
            scores={member: self.scores(split, member)[0] for member in self.task.members(name)},
            weights=weights,
        )
        return self.job({name: stage}, name, split.title).product(name)

    @planned_once
    def _scoring_jobs(self, split: Split, family: str) -> list[Job]:
        jobs = []
        for classes, training in self._training_jobs(split, family):
            recordings, stages = split.rows.select(split.reviewed_for(split.test, classes), ["audio"]), {}
            for name in training.stages:
                system = self.system(split, name)
                stages[name] = Predict(
                    recordings=recordings,
                    features=self.features(system.features, name),
                    extractor=system.features,
                    model=training.product(name),
                    learner=system.model,
                )
            jobs.append(self.job(stages, training.system, split.title, training.part))
        return jobs

    @planned_once
    def _imported(self, split: Split, name: str, folder: Path) -> Product:
        tables = find_score_tables(folder, [split.rows.recordings[row].name for row in split.test])
        stage = ImportScores(
            recordings=split.rows.select(split.test, ["name", "audio"]),
            tables=[Product(path, file_digest(path)) for path in tables],
            kind=self.task.kind,
            classes=self.classes,
        )
        return self.job({name: stage}, name, split.title).product(name)

    @planned_once
    def _tuning_job(self, split: Split, family: str) -> Job:
        if (other := self._chosen_on(split)) is not split:
            return self._tuning_job(other, family)
        systems = {name: self.task.systems[name] for name in self.task.families[family]}
        stages = {
            name: Tune(
                **self._evidence(split, name), weights=self.weights(split, name), decision=own.decision, tuning=own.tune
            )
            for name, own in systems.items()
            if self._can_tune(split, name)
        }
        return self.job(stages, family, split.title)

    @cached_property
    def _scored_folds(self) -> list[str]:
        return sorted({each.fold for each in self.all_data.trained} & self.splits.keys())

    def _chosen_on(self, split: Split) -> Split:
        """A challenge without references has no held-out scores, and its one fold trains on all the data."""
        return self.held_out[0] if split is self.all_data and not self._scored_folds else split

    def _evidence(self, split: Split, name: str) -> dict[str, Any]:
        """The fields of a stage that chooses. A fold's model takes the place of the final model's held-out scores."""
        final, members = split is self.all_data and bool(self.splits), self.members(split, name)
        # The name of a system is no part of its work.
        keys = {member: member if member != name else "" for member in members}
        of_fold, of_final = ({}, keys) if final else (keys, {})
        return {
            "recordings": split.rows.select(split.training, [*TRAINING_COLUMNS, *(["fold"] if final else [])]),
            "features": {key: self.features(members[member].features, member) for member, key in of_fold.items()},
            "extractor": {key: members[member].features for member, key in keys.items()},
            "learner": {key: members[member].model for member, key in keys.items()},
            "model": {key: list(self.models(split, member).values()) for member, key in of_fold.items()},
            "scores": {
                key: {fold: self.scores(self.splits[fold], member) for fold in self._scored_folds}
                for member, key in of_final.items()
            },
            "kind": self.task.kind,
            "classes": self.classes,
            "scoring": self.task.scoring,
        }
