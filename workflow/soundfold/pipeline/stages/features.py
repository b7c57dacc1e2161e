"""From recipes to audio, and from audio to features and their statistics."""

from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import ClassVar

import soundfile

from soundfold.config.base import NamedKind
from soundfold.core.digests import digest
from soundfold.core.files import atomic, link_or_copy
from soundfold.core.layout import feature_file
from soundfold.core.machine import Cost
from soundfold.core.recordings import Audio, Recording
from soundfold.data.sources.mixtures.recipes import render
from soundfold.features.store import FILTERS, FeatureStore, folder_name
from soundfold.features.types import AnyExtractor
from soundfold.io.annotations.textgrid import write_textgrid
from soundfold.io.tables import write_table
from soundfold.models.normalizer import write_normalizers
from soundfold.pipeline.rows import Classes, Selection
from soundfold.pipeline.stage import BatchStage, Product, Stage, Step


@dataclass(frozen=True, kw_only=True, eq=False)
class Render(BatchStage):
    """Generated audio. Each file's path is a digest of its recipe."""

    files: list[Audio]

    rule, verb = "render", "render"

    def outputs(self) -> list[str]:
        return [audio.path for audio in self.files]

    def steps(self, path: str) -> list[Step]:
        return [(audio.path, partial(_write_rendered, audio)) for audio in self.files]

    def cost(self) -> Cost:
        longest = max(each.seconds * each.rate for each in self.files)
        return Cost(700 + 60 * longest / 2**20, sum(each.seconds for each in self.files) / 150)


@dataclass(frozen=True, kw_only=True, eq=False)
class ExtractFeatures(BatchStage):
    """One HDF5 for each audio file, named after its content."""

    files: list[Audio]
    audio: Product  # stands for the rendering, if there is any
    extractor: AnyExtractor
    store: Product
    lenders: list[str]  # other stores

    rule, verb = "features", "features for"
    unhashed: ClassVar[tuple[str, ...]] = ("files", "store", "lenders")

    @cached_property
    def digest(self) -> str:
        """Unless it was forced, the name that a search gives the same features."""
        name = folder_name(self.extractor)
        return digest(name, self.forced, self.audio.digest) if self.forced or self.audio.digest else name

    @cached_property
    def path(self) -> str:
        return f"{self.store.path}/{self.digest}"

    def outputs(self) -> list[str]:
        return [f"{self.path}/{FILTERS}", *(feature_file(self.path, audio.digest) for audio in self.files)]

    def steps(self, path: str) -> list[Step]:
        store = FeatureStore(path, self.extractor, self.lenders)
        files = [(feature_file(path, audio.digest), partial(store.compute, audio)) for audio in self.files]
        return [(f"{path}/{FILTERS}", store.write_filters), *files]

    def cost(self) -> Cost:
        seconds = sum(each.seconds for each in self.files) / self.extractor.speed + len(self.files) / 500
        return Cost(self.extractor.memory_mb, 2 + seconds)


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadsFeatures(Stage):
    recordings: Selection
    features: Product
    extractor: AnyExtractor

    @property
    def store(self) -> FeatureStore:
        """Where its features lie."""
        return FeatureStore(self.features.path, self.extractor)


@dataclass(frozen=True, kw_only=True, eq=False)
class FitNormalizer(ReadsFeatures):
    """One split's feature statistics: a row for each set of classes that is trained apart."""

    per_class: Classes

    rule, verb, suffix = "normalizer", "normalizer for", ".h5"

    def run(self, output: Path) -> None:
        write_normalizers(output, self.recordings.read(), self.store, self.per_class)

    def cost(self) -> Cost:
        return Cost(500, 1 + self.recordings.total("seconds") / 20_000 + len(self.recordings.indices) / 1000)


@dataclass(frozen=True, kw_only=True, eq=False)
class ExportData(Stage):
    """Generated audio as an ordinary data folder, to listen to or to use elsewhere."""

    recordings: Selection
    audio: Product
    kind: NamedKind

    rule, verb = "export", "export the audio"

    def run(self, output: Path) -> None:
        recordings, kind = self.recordings.read(), self.kind
        with atomic(output) as folder:
            for recording in recordings:
                path = folder / recording.name
                path.parent.mkdir(parents=True, exist_ok=True)
                link_or_copy(recording.audio.path, path)
                if kind.timed and kind.exclusive:
                    write_textgrid(path.with_suffix(".TextGrid"), recording.events, seconds=recording.audio.seconds)
            files = (
                (each.name, "" if kind.timed else _labels(each), each.group, each.fold, ";".join(each.classes or ()))
                for each in recordings
            )
            write_table(folder / "files.tsv", ("file", "label", "group", "fold", "classes"), files)
            if kind.detects_events:
                events = ((each.name, *event) for each in recordings for event in each.events or [("", "", "")])
                write_table(folder / "events.tsv", ("file", "onset", "offset", "label"), events)


def _labels(recording: Recording) -> str:
    return ";".join(event.label for event in recording.events)


def _write_rendered(audio: Audio) -> None:
    content = BytesIO()  # so that a full disk is Python's error, not libsndfile's
    soundfile.write(content, render(audio), audio.rate, "PCM_24", format="WAV")
    with atomic(Path(audio.path)) as temporary:
        temporary.write_bytes(content.getbuffer())
