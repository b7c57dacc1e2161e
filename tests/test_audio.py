import struct

import av
import numpy as np
import pytest
import soundfile
import soxr

from builders import sound, write_audio
from soundfold.core.errors import InputError
from soundfold.io.audio import measure, read_span, read_whole

SAMPLES = np.round(sound(2, [(1, 1.5, "hum")], rate=48000) * 128) / 128  # exact even in 8 bits


def encode(path, codec, container_options=None, **options):
    with av.open(str(path), "w", options=container_options or {}) as container:
        stream = container.add_stream(codec, 48000, options, layout="mono")
        if codec == "libmp3lame":
            stream.codec_context.qscale, stream.codec_context.global_quality = True, 400
        frame = av.AudioFrame.from_ndarray(SAMPLES[None], "fltp", "mono")
        frame.rate, frame.pts = 48000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


def onset_of_tone(samples, rate):
    return np.argmax(np.abs(samples) > 0.17) / rate


@pytest.mark.parametrize(
    ("name", "form", "subtype"),
    [
        *(("a.wav", "WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        ("a.WAV", "WAVEX", "PCM_24"),
        ("a.wav", "RF64", "PCM_16"),
        ("a.flac", "FLAC", "PCM_16"),
        ("a.aiff", "AIFF", "PCM_16"),
    ],
)
def test_lossless_copies_give_the_same_samples(tmp_path, name, form, subtype):
    soundfile.write(tmp_path / name, SAMPLES, 48000, subtype, format=form)
    np.testing.assert_array_equal(read_whole(tmp_path / name, rate=48000), SAMPLES)
    assert measure(tmp_path / name) == (48000, 1, len(SAMPLES))


@pytest.mark.parametrize("name", ["a.ogg", "a.opus", "a.mp3", "no xing header.mp3", "a.m4a"])
def test_lossy_formats_are_read_whole(tmp_path, name):
    path = tmp_path / name
    if path.suffix in (".ogg", ".opus"):
        soundfile.write(path, SAMPLES, 48000, "OPUS" if path.suffix == ".opus" else "VORBIS", format="OGG")
    else:
        encode(path, "aac" if path.suffix == ".m4a" else "libmp3lame", {"write_xing": "0"} if "xing" in name else {})
    samples = read_whole(path, rate=48000)
    assert measure(path).samples == len(samples) == pytest.approx(len(SAMPLES), abs=2500)
    assert onset_of_tone(samples, 48000) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("rate", [16000, 22050, 44100, 48000, 192000])
def test_any_rate_gives_the_same_times_and_blocks_equal_one_pass(tmp_path, monkeypatch, rate):
    monkeypatch.setattr("soundfold.io.audio.BLOCK_SAMPLES", 5000)
    path = write_audio(tmp_path / "a.wav", 2, [(1, 1.5, "hum")], rate=rate, subtype="FLOAT")
    samples = read_whole(path, rate=44100)
    np.testing.assert_allclose(samples, soxr.resample(soundfile.read(path, dtype="float32")[0], rate, 44100), atol=1e-6)
    assert onset_of_tone(samples, 44100) == pytest.approx(1, abs=0.002)
    np.testing.assert_array_equal(read_span(path, 0.5, 1.5, rate=rate), read_whole(path, rate=rate)[rate // 2 :][:rate])


def test_stereo_is_averaged_unless_a_channel_is_named(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.stack([SAMPLES, 0 * SAMPLES], axis=1), 48000)
    np.testing.assert_array_equal(read_whole(path, rate=48000), SAMPLES / 2)
    np.testing.assert_array_equal(read_whole(path, rate=48000, channel=1), SAMPLES)
    with pytest.raises(InputError, match="2 channel"):
        read_whole(path, rate=48000, channel=3)


@pytest.mark.parametrize(
    "fault", ["empty", "header only", "length 0", "text", "text.mp3", "NaN", "cut.flac", "channels"]
)
def test_broken_audio_is_refused_by_name(tmp_path, fault):
    path = write_audio(tmp_path / ("broken.flac" if "flac" in fault else "broken.wav"))
    content = path.read_bytes()
    if fault == "NaN":
        soundfile.write(path, np.append(SAMPLES, np.nan), 48000, "FLOAT")
    elif fault == "channels":
        soundfile.write(path, np.zeros((10, 300)), 48000)
    else:
        path = path.with_suffix(".mp3") if "mp3" in fault else path
        zero = content[:40] + struct.pack("<I", 0) + content[44:]
        broken = {"empty": b"", "header only": content[:44], "length 0": zero, "cut.flac": content[: len(content) // 2]}
        path.write_bytes(broken.get(fault, b"not audio at all\n" * 100))
    for read in (measure, lambda path: read_whole(path, rate=8000)):
        with pytest.raises(InputError, match="broken"):
            read(path)
