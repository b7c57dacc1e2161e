"""The jobs that render audio and compute its features, in batches of files."""

from collections.abc import Sequence
from functools import cached_property

from soundfold.config.features import Features
from soundfold.data.catalogue import Audio
from soundfold.digests import digest, source_digest
from soundfold.layout import feature_file
from soundfold.plan import costs
from soundfold.plan.batches import batches
from soundfold.plan.graph import Arguments, Job
from soundfold.plan.memo import remembered
from soundfold.plan.rows import Rows


def features_digest(features: Features) -> str:
    return digest(features, source_digest("stages.features"))


class FeaturePlan:
    def __init__(self, task: str, rows: Rows, *, store: str, cores: int) -> None:
        self.task, self.rows, self.store, self.cores = task, rows, store, cores

    def folder(self, features: Features) -> str:
        return f"{self.store}/{features_digest(features)}"

    def reading(self, features: Features) -> Arguments:
        """What a later stage needs to find them."""
        return {"features": features, "folder": self.folder(features)}

    @cached_property
    def render_jobs(self) -> list[Job]:
        generated = {each.audio.path: row for row, each in enumerate(self.rows.recordings) if each.audio.recipe}
        # Mixtures over one background follow each other, so that it is decoded once.
        order = sorted(generated.values(), key=lambda row: str((self._audio(row).recipe or {}).get("background")))
        return [
            Job(
                "render",
                f"{self.task}: render {len(batch)} files",
                {self._audio(row).path: {"recording": row} for row in batch},
                self.rows,
                **costs.rendering(list(map(self._audio, batch))),
            )
            for batch in self._batches(order)
        ]

    @remembered
    def jobs(self, kinds: tuple[Features, ...]) -> list[Job]:
        """All `kinds` of one file follow each other, so that it is decoded once."""
        folders, jobs = list(map(self.folder, kinds)), []
        types = " and ".join(dict.fromkeys(features.type for features in kinds))
        distinct = {each.audio.digest: row for row, each in enumerate(self.rows.recordings)}
        for batch in self._batches(list(distinct.values())):
            products = {
                feature_file(folder, self._audio(row).digest): {"recording": row, "index": index}
                for row in batch
                for index, folder in enumerate(folders)
            }
            title = f"{self.task}: {types} features of {len(batch)} files"
            cost = costs.extracting(len(kinds) * sum(self._audio(row).seconds for row in batch))
            jobs.append(Job("features", title, products, self.rows, {"kinds": kinds}, self.render_jobs, **cost))
        return jobs

    def _audio(self, row: int) -> Audio:
        return self.rows.recordings[row].audio

    def _batches(self, rows: list[int]) -> Sequence[list[int]]:
        return batches(rows, [self._audio(row).seconds for row in rows], self.cores)
