"""The jobs from features to trained models. Each digest covers exactly what its product depends on."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from soundfold.config.features import Features
from soundfold.config.system import FrameLearner, Model, System
from soundfold.config.task import Task
from soundfold.data.catalogue import Catalogue
from soundfold.data.resolution import fitted_features, within_common_band
from soundfold.digests import digest, file_digest, source_digest
from soundfold.files import check_size
from soundfold.layout import stored
from soundfold.plan import costs
from soundfold.plan.features import FeaturePlan, features_digest
from soundfold.plan.graph import Job, Made
from soundfold.plan.memo import remembered
from soundfold.plan.rows import Rows
from soundfold.plan.splits import Classes, Split, all_data_split, fold_split


class Part(NamedTuple):
    """One trained model of a system."""

    classes: Classes
    made: Made


class ModelPlan:
    def __init__(self, task: Task, catalogue: Catalogue, *, feature_store: str, cores: int) -> None:
        self.task, self.catalogue, self.rows = task, catalogue, Rows(catalogue.recordings)
        self.features = FeaturePlan(task.name, self.rows, store=feature_store, cores=cores)
        self.splits = {fold: fold_split(self.rows, fold) for fold in catalogue.folds}
        self.all_data = all_data_split(self.rows)
        self.family_of = {name: family for family, names in task.families.items() for name in names}

    @cached_property
    def users(self) -> dict[Features, list[str]]:
        """The features that cross-validation needs, and the systems that use each."""
        users = defaultdict(list)
        for name in filter(self.is_trained, self.task.systems):
            for features in dict.fromkeys(self.system(split, name).features for split in self.splits.values()):
                users[features].append(name)
        return dict(users)

    def feature_jobs(self, features: Features) -> list[Job]:
        """They also compute the task's other features at that sample rate."""
        alike = tuple(other for other in self.users if other.sample_rate == features.sample_rate)
        return self.features.jobs(alike if features in alike else (features,))

    @remembered
    def normalizer(self, split: Split, features: Features, per_class: bool) -> Made:
        classes = list(self.catalogue.classes) if per_class else []
        frames = list(map(split.rows.frames(per_class).__getitem__, split.training))
        path = stored(
            "normalizer", digest(features_digest(features), classes, frames, source_digest("stages.normalizer")), ".h5"
        )
        shared = self.features.reading(features) | {"recordings": split.training, "per_class": classes}
        title = f"{self.task.name}: {features.type} normalizer, {split.title}"
        cost = costs.extracting(sum(each.audio.seconds for each in split.trained) / 4)
        return Made(path, Job("normalizer", title, {path: {}}, split.rows, shared, self.feature_jobs(features), **cost))

    @remembered
    def system(self, split: Split, name: str) -> System:
        """With its features fitted to this split's training data. The final model sets no validation data aside."""
        system = self.task.systems[name]
        features = within_common_band(system.features, split.trained, free_rate=system.fit_features)
        if system.fit_features:
            features = fitted_features(features, split.trained)
        model = system.model.model_copy(update={"validation": 0.0}) if split is self.all_data else system.model
        return system.model_copy(update={"features": features, "model": model})

    def is_trained(self, name: str) -> bool:
        return self.task.systems[name].model.type != "scores"

    def weights(self, split: Split, name: str) -> list[Part]:
        return self._trained(split, self.family_of[name])[name]

    @remembered
    def _trained(self, split: Split, family: str) -> dict[str, list[Part]]:
        parts = defaultdict(list)
        for classes, names in self._class_sets(family).items():
            rows, content = split.training_for(classes)
            shared = {"recordings": rows, "classes": classes, "kind": self.task.kind}
            job = Job("train", self.title("train", family, split, classes), {}, split.rows, shared)
            seconds = sum(map(split.rows.reviewed_seconds.__getitem__, rows))
            for name in names:
                system = self.system(split, name)
                normalizer = self.normalizer(split, system.features, system.per_class)
                source = (source_digest("stages.train", f"models.{system.model.type}"), _identity(system.model))
                stopped = self._stopped_early(name, classes) if split is self.all_data else []
                inputs = content, features_digest(system.features), [made.path for made in stopped]
                path = stored("train", digest(inputs, self.task.kind, source), ".h5")
                job.products[path] = self.features.reading(system.features) | {
                    "normalizer": normalizer.path,
                    "model": system.model,
                    "epochs_from": [made.path for made in stopped],
                }
                job.needs = [*job.needs, normalizer.job, *self.feature_jobs(system.features)]
                job.needs += [made.job for made in stopped]
                cost = costs.training(system, seconds, len(classes))
                job.mem_mb, job.seconds = max(job.mem_mb, cost["mem_mb"]), job.seconds + cost["seconds"]
                parts[name].append(Part(classes, Made(path, job)))
        return parts

    def _stopped_early(self, name: str, classes: Classes) -> list[Made]:
        """The folds' models, if early stopping chose how long they trained."""
        model = self.task.systems[name].model
        if not isinstance(model, FrameLearner) or not model.validation or model.epochs <= model.stop_after_epoch + 1:
            return []
        return [made for split in self.splits.values() for own, made in self.weights(split, name) if own == classes]

    def _class_sets(self, family: str) -> dict[Classes, list[str]]:
        sets: dict[Classes, list[str]] = defaultdict(list)
        everything = self.catalogue.classes
        for name in self.task.families[family]:
            system = self.task.systems[name]
            for classes in [(label,) for label in everything] if system.per_class else [everything]:
                sets[classes].append(name)
        return sets

    def title(self, verb: str, family: str, split: Split, classes: Classes) -> str:
        only = f", {classes[0]}" if classes != self.catalogue.classes else ""
        return f"{self.task.name}: {verb} {family}, {split.title}{only}"


def _identity(model: Model) -> object:
    """Someone's own model is known by its file's content, not by where that lies."""
    if model.type != "own":
        return model
    check_size(model.file)
    return model.model_dump(exclude={"file"}), file_digest(model.file)
