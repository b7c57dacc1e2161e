"""Audio files as streams of mono float32 blocks, so that length never limits them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from soundfold.core.errors import InputError

BLOCK_SAMPLES = 2**18
MOST_CHANNELS = 256
# libsndfile cuts or pads some MP3 files without a word, so FFmpeg reads these.
FFMPEG_SUFFIXES = (".mp3", ".m4a", ".mp4", ".aac")


class Stream(NamedTuple):
    rate: int
    channels: int
    blocks: Iterator[np.ndarray]  # each [samples, channels]
    position: int = 0  # the sample that they start at


class Shape(NamedTuple):
    rate: int
    channels: int
    samples: int


def read_blocks(path: str | Path, *, rate: int, channel: int | None = None) -> Iterator[np.ndarray]:
    """Blocks at `rate`, of the mean of all channels or of `channel`, counted from 1."""
    with _opened(path) as stream:
        blocks = (mono(block, channel, path) for block in _checked(stream.blocks, path))
        yield from resampled(blocks, stream.rate, rate)


def read_whole(path: str | Path, *, rate: int, channel: int | None = None) -> np.ndarray:
    """A short file's mono samples at `rate`."""
    return np.concatenate(list(read_blocks(path, rate=rate, channel=channel)))


def read_span(path: str | Path, start: float, end: float, *, rate: int, channel: int | None = None) -> np.ndarray:
    """From `start` to `end` seconds, or as much of that as there is."""
    with _opened(path, seek=start) as stream:
        first, stop = (round(time * stream.rate) - stream.position for time in (start, end))
        parts, reached = [np.zeros(0, np.float32)], 0
        for block in _checked(stream.blocks, path):
            parts.append(mono(block[max(0, first - reached) : stop - reached], channel, path))
            if (reached := reached + len(block)) >= stop:
                break
    return np.concatenate(list(resampled([np.concatenate(parts)], stream.rate, rate)))


def read_opening(path: str | Path, samples: int, *, channel: int | None = None) -> np.ndarray:
    """The first `samples`, which must be far fewer than a block, at the file's own rate."""
    with _opened(path, block_samples=samples) as stream:
        return mono(next(_checked(stream.blocks, path))[:samples], channel, path)


def sample_rate(path: str | Path) -> int:
    """From the file's header."""
    with _opened(path) as stream:
        return stream.rate


def measure(path: str | Path) -> Shape:
    """The true length. A file is decoded only where its header cannot vouch for its samples."""
    if not _for_ffmpeg(path):
        with _explained(path), soundfile.SoundFile(os.fsencode(path)) as file:
            if file.subtype not in ("FLOAT", "DOUBLE") and _has_last_sample(file):
                return Shape(file.samplerate, _allowed(file.channels, path), file.frames)
    with _opened(path) as stream:
        return Shape(stream.rate, stream.channels, sum(map(len, _checked(stream.blocks, path))))


def mono(block: np.ndarray, channel: int | None, name: str | Path) -> np.ndarray:
    """One channel of [samples, channels], or their mean, as floats from -1 to 1."""
    channels = block.shape[1]
    if channel is not None and channel > channels:
        raise InputError(f"{name}: has {channels} channel(s), but channel {channel} is asked for.")
    chosen = [channel - 1] if channel else range(channels)
    total = block[:, chosen[0]].astype(np.float32)
    for index in chosen[1:]:
        total += block[:, index]
    full_scale = 2 ** (8 * block.itemsize - 1) if block.dtype.kind == "i" else 1
    total *= 1 / (full_scale * len(chosen))
    return total


def resampled(blocks: Iterable[np.ndarray], rate: float, new_rate: float) -> Iterator[np.ndarray]:
    """The blocks at another rate. Where they are cut makes no difference."""
    if rate == new_rate:
        yield from blocks
        return
    import soxr

    stream = soxr.ResampleStream(rate, new_rate, 1, dtype="float32")
    given = 0
    for block in blocks:
        result = stream.resample_chunk(block)
        given += len(result)
        yield result
    tail = stream.resample_chunk(np.zeros(0, np.float32), last=True)
    yield tail if given or len(tail) else np.zeros(1, np.float32)


def _for_ffmpeg(path: str | Path) -> bool:
    return str(path).lower().endswith(FFMPEG_SUFFIXES)


def _has_last_sample(file: soundfile.SoundFile) -> bool:
    if not 0 < file.frames < 2**62:
        return False
    file.seek(file.frames - 1)
    return len(file.read(1)) == 1


def _allowed(channels: int, path: str | Path) -> int:
    if channels > MOST_CHANNELS:
        raise InputError(f"{path}: has {channels} channels; the limit is {MOST_CHANNELS}. Split the file.")
    return channels


def _unreadable(path: str | Path, cause: str) -> InputError:
    return InputError(f"{path}: {cause}. Export the recording again, or leave it out.")


def _checked(blocks: Iterable[np.ndarray], path: str | Path) -> Iterator[np.ndarray]:
    empty = True
    for block in blocks:
        if block.dtype.kind == "f" and not np.isfinite(block).all():
            raise _unreadable(path, "holds samples that are not numbers (NaN or infinity)")
        empty = False
        yield block
    if empty:
        raise _unreadable(path, "holds no samples, or its header says so")


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".") if Path(path).exists() else "no such file"
        raise _unreadable(path, f"not readable as audio ({cause or 'damaged or cut off'})") from None


@contextmanager
def _opened(path: str | Path, *, seek: float = 0, block_samples: int = BLOCK_SAMPLES) -> Iterator[Stream]:
    """Seeks only where that is exact; FFmpeg's formats always start at 0."""
    if _for_ffmpeg(path):
        with _opened_by_ffmpeg(path) as stream:
            yield stream
        return
    with _explained(path), soundfile.SoundFile(os.fsencode(path)) as file:
        # NumPy scales integers faster than libsndfile does.
        dtype = "int16" if file.subtype == "PCM_16" else "float32"
        size = min(block_samples, BLOCK_SAMPLES // max(1, _allowed(file.channels, path) // 2))

        def blocks() -> Iterator[np.ndarray]:
            while len(block := file.read(size, dtype, always_2d=True)):
                yield block

        position = file.seek(min(round(seek * file.samplerate), file.frames - 1)) if seek else 0
        yield Stream(file.samplerate, file.channels, blocks(), position)


@contextmanager
def _opened_by_ffmpeg(path: str | Path) -> Iterator[Stream]:
    import av

    # PyAV 18, the last for Python 3.11, fails on tags that are not UTF-8 unless told; later ones lack the option.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) <= 18 else {}
    try:
        # A file object, and no protocols: neither a name nor a playlist in disguise can reach elsewhere.
        with (
            open(path, "rb") as file,
            av.open(file, "r", options={"protocol_whitelist": "none"}, **lenient) as container,
        ):
            if not container.streams.audio or not container.streams.audio[0].rate:
                raise _unreadable(path, "not readable as audio (no audio track)")
            track = container.streams.audio[0]
            converter = av.AudioResampler("fltp", track.layout, track.rate, frame_size=BLOCK_SAMPLES // 4)

            def blocks() -> Iterator[np.ndarray]:
                for frame in container.decode(track):
                    yield from (block.to_ndarray().T for block in converter.resample(frame))
                yield from (block.to_ndarray().T for block in converter.resample(None))

            yield Stream(track.rate, _allowed(track.channels, path), blocks())
    except (av.FFmpegError, OSError, ValueError) as error:
        raise _unreadable(path, f"not readable as audio ({getattr(error, 'strerror', error)})") from None
