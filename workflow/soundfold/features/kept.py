"""The embeddings of whole recordings that nobody has labelled, kept for the next search, training or model."""

import json
import os
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from soundfold.core.digests import audio_digest, state_digest
from soundfold.core.files import write_text
from soundfold.core.layout import feature_file
from soundfold.core.recordings import Audio
from soundfold.features.extractor import Extractor, Filters
from soundfold.features.store import FILTERS, FeatureStore
from soundfold.io.identity import inspect
from soundfold.io.recorders import Stamp, read_stamp


class Embedded(NamedTuple):
    audio: Audio
    damage: str
    stamp: Stamp


class KeptEmbeddings(FeatureStore):
    """It also knows each file by its path, size and times, so that a second look reads no audio."""

    @classmethod
    @cache
    def shared(cls, folder: str, extractor: Extractor, lenders: tuple[str, ...]) -> KeptEmbeddings:
        """One for each process, so that its network is read once."""
        return cls(folder, extractor, lenders)

    @cached_property
    def filters(self) -> Filters:
        if not os.path.exists(f"{self.folder}/{FILTERS}"):
            self.write_filters()
        return super().filters

    def known(self, path: str, channel: int | None) -> Embedded | None:
        """What `embed` gives, if it has nothing left to do."""
        own = self._noted(path, channel)
        return own if own and os.path.exists(feature_file(self.folder, own.audio.digest)) else None

    def embed(self, path: str, channel: int | None) -> Embedded:
        """Make sure that a file's embeddings are here."""
        if own := self.known(path, channel):
            return own
        note = self._note(path, channel)
        if not (own := self._noted(path, channel)):
            content, rate, _, samples, damage = inspect(path)
            audio = Audio(path, audio_digest(content, channel), samples / rate, rate, channel)
            own = Embedded(audio, damage, read_stamp(path))
        self.keep(own.audio)
        write_text(Path(self.folder, note), json.dumps(own))
        return own

    def keep(self, audio: Audio) -> None:
        """Compute the embeddings of some audio, unless they are here."""
        if not os.path.exists(feature_file(self.folder, audio.digest)):
            self.compute(audio)

    def _note(self, path: str, channel: int | None) -> str:
        return f"files/{state_digest(channel, path)}.json"

    def _noted(self, path: str, channel: int | None) -> Embedded | None:
        note = self._note(path, channel)
        if not (file := next(filter(os.path.exists, (f"{folder}/{note}" for folder in self.folders)), None)):
            return None
        audio, damage, stamp = json.loads(Path(file).read_bytes())
        return Embedded(Audio(*audio), damage, Stamp(*stamp))
