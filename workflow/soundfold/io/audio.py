"""Audio files as streams of mono float32 blocks, so that length never limits them."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from soundfold.core.errors import InputError, not_installed
from soundfold.core.recordings import Audio
from soundfold.io import ffmpeg
from soundfold.io.long_wav import Samples, start_of_uncounted_samples

BLOCK_SAMPLES = 2**19
MOST_CHANNELS = 256
# libsndfile cuts or pads some MP3 files without a word, so FFmpeg reads these.
FFMPEG_SUFFIXES = (".mp3", ".m4a", ".mp4", ".aac")
CUT_OFF = re.compile(r"^\s*(?:data|SSND|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)  # in libsndfile's log
UNKNOWN_SIZES = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 2**32))  # what a header says while it streams
LEAST_OF_THE_MEAN = 0.02  # of the power that the mean of unrelated channels has


class Stream(NamedTuple):
    rate: int
    channels: int
    blocks: Iterator[np.ndarray]  # each [samples, channels]
    damage: list[str]  # what is wrong with a file that can still be read; whole once the blocks are
    position: int = 0  # the sample that they start at
    samples: int = 0  # of the whole file, where its header vouches for them


class Shape(NamedTuple):
    rate: int
    channels: int
    samples: int
    damage: str = ""


def read_blocks(
    path: str | Path, *, rate: int, channel: int | None = None, damage: list[str] | None = None
) -> Iterator[np.ndarray]:
    """Blocks at `rate`, of the mean of all channels or of `channel`, counted from 1. It adds to `damage`."""
    with _opened(path) as stream:
        blocks = _checked(stream.blocks, path)
        if channel or stream.channels == 1:
            yield from resampled((mono(block, channel, path) for block in blocks), stream.rate, rate)
        else:
            yield from resampled(_means(blocks, path), stream.rate, rate)
        if damage is not None and stream.damage:
            damage.append(_damaged(path, stream))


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


def read_part(audio: Audio, start: float, end: float, *, rate: int | None = None) -> np.ndarray:
    """A span of a recording, which may itself be an excerpt of its file. By default at its own rate."""
    shift = audio.start or 0
    return read_span(audio.path, shift + start, shift + end, rate=rate or audio.rate, channel=audio.channel)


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
    with _opened(path) as stream:
        samples = stream.samples or sum(map(len, _checked(stream.blocks, path)))
        return Shape(stream.rate, stream.channels, samples, _damaged(path, stream))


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


def _means(blocks: Iterable[np.ndarray], path: str | Path) -> Iterator[np.ndarray]:
    """Refuses channels that cancel, as those of a wrongly wired microphone do."""
    powers = np.zeros(2)
    for block in blocks:
        mean, first = mono(block, None, path), mono(block[::16], 1, path)
        powers += (
            block.shape[1] * np.square(mean[::16], dtype=np.float64).sum(),
            np.square(first, dtype=np.float64).sum(),
        )
        yield mean
    if powers[0] < LEAST_OF_THE_MEAN * powers[1]:
        raise InputError(
            f"{path}: its channels are in opposite phase, and their mean is near silence. Save one channel alone, or "
            "train with data.channel: 1."
        )


def _damaged(path: str | Path, stream: Stream) -> str:
    return f"{path}: {' and '.join(stream.damage)}." if stream.damage else ""


def _has_last_sample(file: soundfile.SoundFile) -> bool:
    try:
        return 0 < file.frames < 2**62 and file.seek(file.frames - 1) >= 0 and len(file.read(1)) == 1
    except soundfile.LibsndfileError:
        return False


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
def _opened(path: str | Path, *, seek: float = 0, block_samples: int = BLOCK_SAMPLES) -> Iterator[Stream]:
    """Seeks only where that is exact; what FFmpeg reads always starts at 0."""
    try:
        with ExitStack() as stack:
            file = None
            if not str(path).lower().endswith(FFMPEG_SUFFIXES):
                with suppress(soundfile.LibsndfileError):
                    file = stack.enter_context(soundfile.SoundFile(os.fsencode(path)))
            if (
                file is not None
                and soundfile.check_format("RAW", file.subtype)
                and (start := start_of_uncounted_samples(path))
            ):
                samples, form = (
                    stack.enter_context(Samples(path, start)),
                    (file.samplerate, file.channels, file.subtype),
                )
                file = stack.enter_context(soundfile.SoundFile(samples, "r", *form, "LITTLE", "RAW"))
            if file is not None and _has_last_sample(file):
                yield _by_libsndfile(file, path, seek, block_samples)
            elif file is not None and not file.frames and file.format.startswith("WAV"):
                yield Stream(file.samplerate, file.channels, iter(()), [])
            else:
                damage: list[str] = []
                rate, channels, blocks = stack.enter_context(ffmpeg.decoded(path, damage))
                if file is not None and 0 < file.frames < 2**62:
                    damage.append(f"ends before the {file.frames / file.samplerate:.2f} s that its header says")
                yield Stream(rate, _allowed(channels, path), blocks, damage)
    except ModuleNotFoundError as error:
        raise InputError(not_installed(error, f"{path}: is damaged or in a format that")) from None
    except (OSError, ValueError) as error:
        raise _unreadable(path, f"not readable as audio ({getattr(error, 'strerror', None) or error})") from None


def _by_libsndfile(file: soundfile.SoundFile, path: str | Path, seek: float, block_samples: int) -> Stream:
    # NumPy scales integers faster than libsndfile does.
    dtype = "int16" if file.subtype == "PCM_16" else "float32"
    size = min(block_samples, BLOCK_SAMPLES // max(1, _allowed(file.channels, path) // 2))
    position, damage = file.seek(min(round(seek * file.samplerate), file.frames - 1)), []
    sizes = [(int(said), int(real)) for said, real in CUT_OFF.findall(file.extra_info)]
    if any(said > real + 2 and not any(said in own for own in UNKNOWN_SIZES) for said, real in sizes):
        damage.append(f"is cut off: it ends at {file.frames / file.samplerate:.2f} s, before its header says")

    def blocks() -> Iterator[np.ndarray]:
        reached = position
        try:
            while len(block := file.read(size, dtype, always_2d=True)):
                reached += len(block)
                yield block
        except soundfile.LibsndfileError:  # it stops at a damaged frame, and FFmpeg goes on
            with ffmpeg.decoded(path, damage) as (_, _, others):
                for block in others:
                    yield from [block[max(0, reached) :]] if reached < len(block) else []
                    reached -= len(block)
            damage[:] = damage or ["is damaged"]

    vouched = 0 if file.subtype in ("FLOAT", "DOUBLE") else file.frames
    return Stream(file.samplerate, file.channels, blocks(), damage, position, vouched)
