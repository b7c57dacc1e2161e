"""Decoding by FFmpeg, for what libsndfile cannot read: lossy formats, video, and streams of unknown length."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

SAMPLES_IN_A_BLOCK = 2**16
LEAST_GAP, LONGEST_GAP = 0.2, 60  # seconds. A smaller jump is a container's rounding, and a larger one no gap
NO_SOUND = (b"ID3", b"TAG", b"APETAGEX", bytes(4))  # what lies between joined files, and behind them


@contextmanager
def decoded(path: str | Path, damage: list[str]) -> Iterator[tuple[int, int, Iterator[np.ndarray]]]:
    """The rate, the channels, and blocks of [samples, channels]. Raises ValueError or OSError with the cause.

    What cannot be decoded becomes silence, so that later times stay right, and is told of in `damage`.
    """
    import av

    # A file object, and no protocols: neither a name nor a playlist in disguise can reach elsewhere.
    options = {"protocol_whitelist": "none"}
    try:
        with open(path, "rb") as file, av.open(file, "r", options=options) as container:
            if not container.streams.audio or not getattr(container.streams.audio[0].cctx, "rate", 0):
                raise ValueError("no audio track")
            track = container.streams.audio[0]
            codec = track.cctx
            if codec.name == "flac":  # else a damaged frame comes out as loud noise
                codec.options = {"err_detect": "crccheck+explode"}
            yield codec.rate, codec.channels, _blocks(container, track, damage)
    except av.FFmpegError as error:
        raise ValueError(error.strerror) from None


def _blocks(container: Any, track: Any, damage: list[str]) -> Iterator[np.ndarray]:
    import av

    codec = track.cctx
    converter = av.AudioResampler("fltp", codec.layout, codec.rate, frame_size=SAMPLES_IN_A_BLOCK)
    expected, reached, lost, spoilt = None, 0.0, False, list[float]()
    for packet in container.demux(track):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            lost = True
            spoilt += [] if bytes(packet).startswith(NO_SOUND) else [reached]
            continue
        for frame in frames:
            gap = 0 if expected is None or frame.time is None else frame.time - expected
            if (2 * track.time_base if lost or codec.name == "flac" else LEAST_GAP) < gap <= LONGEST_GAP:
                yield from (block.to_ndarray().T for block in converter.resample(None))
                yield np.zeros((round(gap * codec.rate), codec.channels), np.float32)
                converter = av.AudioResampler("fltp", codec.layout, codec.rate, frame_size=SAMPLES_IN_A_BLOCK)
                spoilt += [] if lost else [reached]
                reached += gap
            seconds, lost = frame.samples / frame.rate, False
            start = expected if frame.time is None else frame.time
            expected, reached = None if start is None else start + seconds, reached + seconds
            yield from (block.to_ndarray().T for block in converter.resample(frame))
    yield from (block.to_ndarray().T for block in converter.resample(None))
    if spoilt:
        damage.append(f"is damaged in {len(spoilt):,} place(s), first at {spoilt[0]:.2f} s, which count as silence")
