"""Rendering one generated recording."""

import io
from pathlib import Path

import soundfile

from soundfold.data.catalogue import Recording
from soundfold.data.rendering import render
from soundfold.files import atomic


def render_audio(product: Path, *, recording: Recording) -> None:
    content = io.BytesIO()  # so that a full disk is Python's error, not libsndfile's
    soundfile.write(content, render(recording.audio), recording.audio.rate, "PCM_24", format="WAV")
    with atomic(product) as temporary:
        temporary.write_bytes(content.getbuffer())
