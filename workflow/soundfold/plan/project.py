"""A config's tasks, each planned when it is first needed."""

from soundfold.config.task import Config
from soundfold.data.catalogue import Catalogue
from soundfold.data.loading import load_catalogue
from soundfold.errors import InputError, NotDownloaded, unknown
from soundfold.layout import STORE, memory
from soundfold.plan.graph import Result, Results
from soundfold.plan.memo import remembered
from soundfold.plan.models import ModelPlan
from soundfold.plan.names import named_results
from soundfold.plan.task import TaskPlan
from soundfold.progress import log


class Project:
    def __init__(self, config: Config, *, cores: int = 1, executing: bool = False) -> None:
        """Only an `executing` run downloads data and remembers folds. Looking changes nothing."""
        self.config, self.cores, self.executing = config, cores, executing

    @remembered
    def catalogue(self, name: str) -> Catalogue:
        if name not in self.config.tasks:
            raise InputError(unknown("task", name, self.config.tasks))
        task, downloads = self.config.tasks[name], self.config.downloads
        catalogue = load_catalogue(task, memory=memory(name), downloads=downloads, executing=self.executing)
        for notice in (*catalogue.notices, *catalogue.caveats):
            log.info(f"{name}: note: {notice}")
        return catalogue

    @remembered
    def plan(self, name: str) -> TaskPlan:
        catalogue, store = self.catalogue(name), str(self.config.feature_store or f"{STORE}/features")
        return TaskPlan(ModelPlan(self.config.tasks[name], catalogue, feature_store=store, cores=self.cores))

    @remembered
    def results(self, task: str) -> Results:
        return named_results(self.plan(task))

    @remembered
    def result(self, task: str, name: str) -> Result:
        try:
            results = self.results(task)
        except NotDownloaded as waiting:
            log.info(f"{task}: {waiting}")
            return Result("")
        if name not in results:
            raise InputError(f"{task}: {unknown('result', name, results)}")
        return results[name]()

    def source_of(self, task: str, name: str) -> str:
        """The product that a result would be copied from, or "" if the config leads to no such result."""
        try:
            return self.result(task, name).source
        except InputError:
            return ""
