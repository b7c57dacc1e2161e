import struct

import av
import numpy as np
import pytest
import soundfile
import soxr

from builders import sound, write_audio
from soundfold.core.errors import InputError
from soundfold.io.audio import measure, read_blocks, read_span, read_whole

SAMPLES = np.round(sound(2, [(1, 1.5, "hum")], rate=48000) * 128) / 128  # exact even in 8 bits


def encode(path, codec, container_options=None, title="", **options):
    with av.open(str(path), "w", options=container_options or {}) as container:
        stream = container.add_stream(codec, 48000, options, layout="mono")
        container.metadata["title"] = stream.metadata["title"] = title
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
    assert measure(tmp_path / name) == (48000, 1, len(SAMPLES), "")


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


@pytest.mark.parametrize("fault", ["empty", "header only", "length 0", "text", "text.mp3", "NaN", "channels"])
def test_broken_audio_is_refused_by_name(tmp_path, fault):
    path = write_audio(tmp_path / "broken.wav")
    content = path.read_bytes()
    if fault == "NaN":
        soundfile.write(path, np.append(SAMPLES, np.nan), 48000, "FLOAT")
    elif fault == "channels":
        soundfile.write(path, np.zeros((10, 300)), 48000)
    else:
        path = path.with_suffix(".mp3") if "mp3" in fault else path
        zero = content[:40] + struct.pack("<I", 0) + content[44:]
        broken = {"empty": b"", "header only": content[:44], "length 0": zero}
        path.write_bytes(broken.get(fault, b"not audio at all\n" * 100))
    for read in (measure, lambda path: read_whole(path, rate=8000)):
        with pytest.raises(InputError, match="broken"):
            read(path)


def with_sizes(wav, riff, data):
    return wav[:4] + struct.pack("<I", riff) + wav[8:40] + struct.pack("<I", data) + wav[44:]


def with_length(flac, samples):
    return flac[:18] + (int.from_bytes(flac[18:26]) >> 36 << 36 | samples).to_bytes(8) + bytes(16) + flac[42:]


@pytest.mark.parametrize(
    ("suffix", "change", "share", "damage"),
    [
        ("wav", lambda wav: with_sizes(wav, 36, 0), 1, ""),
        ("wav", lambda wav: with_sizes(wav, 0, 0), 1, ""),
        ("wav", lambda wav: with_sizes(wav, 20036, 20000), 1, ""),
        ("wav", lambda wav: with_sizes(wav, 2**32 - 1, 2**32 - 1), 1, ""),
        ("wav", lambda wav: wav + b"guan" + struct.pack("<I", 9000) + b"x" * 9000, 1, ""),
        ("wav", lambda wav: wav + b"ID3" + b"x" * 9000, 1, ""),
        ("wav", lambda wav: wav[: len(wav) // 2], 0.5, "cut off"),
        ("aiff", lambda aiff: aiff[: len(aiff) // 2], 0.5, "cut off"),
        ("flac", lambda flac: with_length(flac, 0), 1, ""),
        ("flac", lambda flac: flac[:-200], 0.97, "ends before"),
    ],
)
def test_all_that_a_recorder_left_is_read_and_real_damage_is_noted(tmp_path, suffix, change, share, damage):
    soundfile.write(path := tmp_path / f"a.{suffix}", SAMPLES, 48000, "PCM_16")
    path.write_bytes(change(path.read_bytes()))
    samples, shape = read_whole(path, rate=48000), measure(path)
    assert shape.samples == len(samples) == pytest.approx(share * len(SAMPLES), rel=0 if share == 1 else 0.03)
    np.testing.assert_array_equal(samples, SAMPLES[: len(samples)])
    assert (damage in shape.damage, bool(damage)) == (True, bool(shape.damage))


@pytest.mark.parametrize("size", [2**32 + 2**20, 2**32 - 1], ids=["wrapped", "saturated"])
def test_a_wav_past_4_gb_is_read_whole(tmp_path, size):
    """The file is sparse."""
    soundfile.write(path := tmp_path / "a.wav", np.zeros((1, 8)), 48000, "PCM_32", format="WAV")
    head, whole = path.read_bytes()[:44], 2**32 + 2**20
    with open(path, "wb") as file:
        file.write(with_sizes(head, min(size + 36, 2**32 - 1) if size < 2**32 else size % 2**32 + 36, size % 2**32))
        file.seek(44 + whole - 32)
        file.write(struct.pack("<8i", *[2**30] * 8))
    assert read_span(path, whole // 32 / 48000 - 1, 10**6, rate=48000)[-2:].tolist() == [0, 0.5]
    assert measure(path) == (48000, 8, whole // 32, "")


@pytest.mark.parametrize("suffix", ["mp3", "flac"])
def test_after_a_bad_packet_the_times_are_still_right(tmp_path, suffix):
    path, damage = tmp_path / f"a.{suffix}", []
    encode(path, "libmp3lame") if suffix == "mp3" else soundfile.write(path, SAMPLES, 48000)
    content = path.read_bytes()
    at = len(content) // 4
    path.write_bytes(content[:at] + bytes(26) + content[at:])
    samples = np.concatenate(list(read_blocks(path, rate=48000, damage=damage)))
    assert onset_of_tone(samples[36000:], 48000) == pytest.approx(0.25, abs=0.03)
    assert suffix == "mp3" or np.abs(samples[:48000]).max() < 0.17  # an MP3's frame has no checksum
    assert "is damaged" in damage[0]


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "flac"), ("a.mov", "pcm_s16le"), ("a.wv", "wavpack")])
def test_video_containers_and_rarer_formats_are_decoded(tmp_path, name, codec):
    encode(path := tmp_path / name, codec)
    np.testing.assert_allclose(read_whole(path, rate=48000), SAMPLES, atol=1e-4)


def test_channels_that_cancel_are_refused(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.stack([SAMPLES, -SAMPLES], axis=1), 48000)
    with pytest.raises(InputError, match="opposite phase"):
        read_whole(path, rate=48000)
    np.testing.assert_array_equal(read_whole(path, rate=48000, channel=1), SAMPLES)


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.mkv", "flac"), ("a.mp3", "libmp3lame")])
def test_a_title_that_is_not_utf8_does_no_harm(tmp_path, name, codec):
    encode(path := tmp_path / name, codec, title="Mesange")
    clean, content = read_whole(path, rate=48000), path.read_bytes()
    assert b"Mesange" in content
    path.write_bytes(content.replace(b"Mesange", "Mésange".encode("latin-1")))
    np.testing.assert_array_equal(read_whole(path, rate=48000), clean)
