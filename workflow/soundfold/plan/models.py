"""The jobs from audio to trained models. Each digest covers exactly what its product depends on."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from soundfold.config.features import Features
from soundfold.config.system import Model, System
from soundfold.config.task import Task
from soundfold.data.catalogue import Audio, Catalogue
from soundfold.data.spans import length
from soundfold.data.survey import fitted_features
from soundfold.digests import digest, file_digest, source_digest
from soundfold.files import check_size
from soundfold.layout import feature_file, stored
from soundfold.plan import costs
from soundfold.plan.graph import Job, Made, Rows
from soundfold.plan.memo import remembered
from soundfold.plan.splits import Split

MOST_FILES_IN_BATCH = 1000
LEAST_SECONDS_IN_BATCH, MOST_SECONDS_IN_BATCH = 300, 20 * 3600
Classes = tuple[str, ...]
Item = TypeVar("Item")


class Part(NamedTuple):
    """One trained model of a system."""

    classes: Classes
    made: Made


class ModelPlan:
    def __init__(self, task: Task, catalogue: Catalogue, *, feature_store: str, cores: int) -> None:
        self.task, self.catalogue, self.feature_store, self.cores = task, catalogue, feature_store, cores
        self.rows = Rows(catalogue.recordings)
        self.family_of = {name: family for family, names in task.families.items() for name in names}

    def folder(self, features: Features) -> str:
        return f"{self.feature_store}/{_features_digest(features)}"

    @cached_property
    def render_jobs(self) -> list[Job]:
        generated = {each.audio.path: row for row, each in enumerate(self.rows.recordings) if each.audio.recipe}
        # Mixtures over one background follow each other, so that it is decoded once.
        order = sorted(
            generated.values(), key=lambda row: str((self.rows.recordings[row].audio.recipe or {}).get("background"))
        )
        return [
            Job(
                "render",
                f"{self.task.name}: render {len(batch)} files",
                {self._audio(row).path: {"recording": row} for row in batch},
                self.rows,
                **costs.rendering(list(map(self._audio, batch))),
            )
            for batch in self._batches(order)
        ]

    @remembered
    def feature_jobs(self, features: Features) -> list[Job]:
        folder, jobs = self.folder(features), []
        distinct = {each.audio.digest: row for row, each in enumerate(self.rows.recordings)}
        for batch in self._batches(list(distinct.values())):
            products = {feature_file(folder, self._audio(row).digest): {"recording": row} for row in batch}
            title = f"{self.task.name}: {features.type} features of {len(batch)} files"
            cost = costs.extracting(sum(self._audio(row).seconds for row in batch))
            jobs.append(Job("features", title, products, self.rows, {"features": features}, self.render_jobs, **cost))
        return jobs

    @remembered
    def normalizer(self, split: Split, features: Features, per_class: bool) -> Made:
        classes = list(self.catalogue.classes) if per_class else []
        frames = [(each.audio.digest, each.reviewed, each.sample, per_class and each.classes) for each in split.trained]
        path = stored(
            "normalizer", digest(_features_digest(features), classes, frames, source_digest("stages.normalizer")), ".h5"
        )
        shared = self.reading(features) | {"recordings": split.training, "per_class": classes}
        title = f"{self.task.name}: {features.type} normalizer, {split.title}"
        cost = costs.extracting(sum(each.audio.seconds for each in split.trained) / 4)
        return Made(path, Job("normalizer", title, {path: {}}, split.rows, shared, self.feature_jobs(features), **cost))

    @remembered
    def system(self, split: Split, name: str) -> System:
        """With its features fitted to this split's training data, if they are to follow from the data."""
        system = self.task.systems[name]
        return (
            system.model_copy(update={"features": fitted_features(system.features, split.trained)})
            if system.fit_features
            else system
        )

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
            seconds = sum(length(split.rows.recordings[row].reviewed) for row in rows)
            for name in names:
                system = self.system(split, name)
                normalizer = self.normalizer(split, system.features, system.per_class)
                source = (source_digest("stages.train", f"models.{system.model.type}"), _identity(system.model))
                path = stored(
                    "train", digest(content, self.task.kind, _features_digest(system.features), source), ".h5"
                )
                job.products[path] = self.reading(system.features) | {
                    "normalizer": normalizer.path,
                    "model": system.model,
                }
                job.needs = [*job.needs, normalizer.job, *self.feature_jobs(system.features)]
                cost = costs.training(system, seconds, len(classes))
                job.mem_mb, job.seconds = max(job.mem_mb, cost["mem_mb"]), job.seconds + cost["seconds"]
                parts[name].append(Part(classes, Made(path, job)))
        return parts

    def _class_sets(self, family: str) -> dict[Classes, list[str]]:
        sets: dict[Classes, list[str]] = defaultdict(list)
        everything = self.catalogue.classes
        for name in self.task.families[family]:
            system = self.task.systems[name]
            for classes in [(label,) for label in everything] if system.per_class else [everything]:
                sets[classes].append(name)
        return sets

    def reading(self, features: Features) -> dict[str, object]:
        return {"features": features, "folder": self.folder(features)}

    def title(self, verb: str, family: str, split: Split, classes: Classes) -> str:
        only = f", {classes[0]}" if classes != self.catalogue.classes else ""
        return f"{self.task.name}: {verb} {family}, {split.title}{only}"

    def _audio(self, row: int) -> Audio:
        return self.rows.recordings[row].audio

    def _batches(self, rows: list[int]) -> Iterable[Sequence[int]]:
        return batches(rows, [self._audio(row).seconds for row in rows], self.cores)


def _features_digest(features: Features) -> str:
    return digest(features, source_digest("stages.features"))


def _identity(model: Model) -> object:
    """Someone's own model is known by its file's content, not by where that lies."""
    if model.type != "own":
        return model
    check_size(model.file)
    return model.model_dump(exclude={"file"}), file_digest(model.file)


def batches(items: Sequence[Item], seconds: Sequence[float], cores: int) -> list[list[Item]]:
    """Runs of about equal length: enough to keep the cores busy, few enough that start-up does not count."""
    total = sum(seconds)
    count = max(
        min(cores, total // LEAST_SECONDS_IN_BATCH), total / MOST_SECONDS_IN_BATCH, len(items) / MOST_FILES_IN_BATCH, 1
    )
    runs, reached = defaultdict(list), 0.0
    for item, own in zip(items, seconds, strict=True):
        runs[int((reached + own / 2) / total * math.ceil(count))].append(item)
        reached += own
    return [
        run[start : start + 2 * MOST_FILES_IN_BATCH]
        for run in runs.values()
        for start in range(0, len(run), 2 * MOST_FILES_IN_BATCH)
    ]
