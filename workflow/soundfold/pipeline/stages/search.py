"""Search by example, with the embedding shared out among jobs."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from soundfold.config.survey import Survey
from soundfold.core.answers import Answers
from soundfold.core.files import atomic, write_text
from soundfold.core.machine import Cost
from soundfold.core.progress import log
from soundfold.core.recordings import Answer
from soundfold.features.encoders import Encoder
from soundfold.features.kept import Embedded, KeptEmbeddings
from soundfold.features.store import folder_name
from soundfold.features.types import AnyExtractor
from soundfold.pipeline.rows import Selection
from soundfold.pipeline.stage import BatchStage, Product, Stage, Step
from soundfold.pipeline.stages.new_audio import guessed_seconds
from soundfold.survey.search import USUAL_TOP, embedded, write_search


@dataclass(frozen=True, kw_only=True, eq=False)
class KeepsEmbeddings(Stage):
    extractor: AnyExtractor
    channel: int | None
    store: Product
    lenders: list[str]

    @property
    def kept(self) -> KeptEmbeddings:
        """Where the embeddings lie."""
        folder = f"{self.store.path}/{folder_name(self.extractor)}"
        return KeptEmbeddings.shared(folder, self.extractor, tuple(self.lenders))

    def embedded(self, path: str) -> Embedded | str:
        """A file, or its problem."""
        assert isinstance(self.extractor, Encoder)
        return embedded(self.kept.folder, self.extractor, tuple(self.lenders), path, self.channel)


@dataclass(frozen=True, kw_only=True, eq=False)
class EmbedAudio(KeepsEmbeddings, BatchStage):
    """The embeddings of each recording go to the store of features. Its outputs only mark that they were tried."""

    files: dict[str, str]  # by the mark's name, the audio's path

    rule, verb = "embed", "embed with"
    unhashed: ClassVar[tuple[str, ...]] = ("files", "lenders")

    def outputs(self) -> list[str]:
        return [f"{self.path}/{name}" for name in self.files]

    def steps(self, path: str) -> list[Step]:
        return [(f"{path}/{name}", partial(self._embed, audio, Path(path, name))) for name, audio in self.files.items()]

    def cost(self) -> Cost:
        return Cost(self.extractor.memory_mb, 2 + sum(map(guessed_seconds, self.files.values())) / self.extractor.speed)

    def _embed(self, audio: str, mark: Path) -> None:
        self.embedded(audio)
        write_text(mark, "")


@dataclass(frozen=True, kw_only=True, eq=False)
class SearchAudio(KeepsEmbeddings):
    """The places that sound most like the examples, as a folder of tables."""

    recordings: Selection  # the examples
    embeddings: Product
    names: dict[str, tuple[str, str]]  # by the recording's name, its path and its mark's name
    answers: list[Answer]
    settings: Survey

    rule, verb = "search", "search by example with"
    unhashed: ClassVar[tuple[str, ...]] = ("lenders",)

    def run(self, output: Path) -> None:
        examples = self.recordings.read()
        files = {name: (path, self.embedded(path)) for name, (path, _) in self.names.items()}
        with atomic(output) as folder:
            totals = write_search(
                folder, examples, files, self.kept, Answers(self.answers), top=USUAL_TOP, settings=self.settings
            )
        log.info(totals)

    def cost(self) -> Cost:
        return Cost(500 + self.extractor.memory_mb, 10 + len(self.names) / 200)
