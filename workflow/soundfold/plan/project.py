"""A config's tasks, each planned when it is first needed."""

from pathlib import Path

from soundfold.config.task import Config
from soundfold.data.catalogue import Catalogue
from soundfold.data.loading import load_catalogue
from soundfold.errors import InputError, unknown
from soundfold.layout import STORE
from soundfold.plan.graph import Result, Results
from soundfold.plan.memo import remembered
from soundfold.plan.models import ModelPlan
from soundfold.plan.results import TaskPlan
from soundfold.progress import log


class Project:
    def __init__(self, config: Config, *, cores: int = 1) -> None:
        self.config, self.cores = config, cores

    @remembered
    def catalogue(self, name: str) -> Catalogue:
        if name not in self.config.tasks:
            raise InputError(unknown("task", name, self.config.tasks))
        catalogue = load_catalogue(
            self.config.tasks[name], memory=Path(STORE, "memory", name), downloads=self.config.downloads
        )
        for notice in catalogue.notices:
            log.info(f"{name}: note: {notice}")
        return catalogue

    @remembered
    def plan(self, name: str) -> TaskPlan:
        catalogue, store = self.catalogue(name), str(self.config.feature_store or f"{STORE}/features")
        return TaskPlan(ModelPlan(self.config.tasks[name], catalogue, feature_store=store, cores=self.cores))

    @remembered
    def results(self, task: str) -> Results:
        return self.plan(task).results()

    @remembered
    def result(self, task: str, name: str) -> Result:
        results = self.results(task)
        if name not in results:
            raise InputError(f"{task}: {unknown('result', name, results)}")
        return results[name]()
