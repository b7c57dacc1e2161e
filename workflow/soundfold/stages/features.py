"""One audio file's features."""

from pathlib import Path

from soundfold.config.features import Features
from soundfold.data.catalogue import Recording
from soundfold.digests import audio_digest, file_digest
from soundfold.errors import InputError
from soundfold.features.extract import extract_file
from soundfold.features.store import new_hdf5, write_frames


def compute_features(product: Path, *, recording: Recording, features: Features) -> None:
    audio = recording.audio
    with new_hdf5(product) as file:
        write_frames(file, "features", extract_file(audio.path, features, channel=audio.channel))
        file.attrs.update(settings=features.model_dump_json(), hop_seconds=features.hop / features.sample_rate)
        # A job can wait in a queue for hours. Features under the digest of other bytes would stay wrong for good.
        if not audio.recipe and audio_digest(file_digest(audio.path), audio.channel) != audio.digest:
            raise InputError(f"{audio.path}: changed after the run was planned. Run the same command again.")
