import sys
from functools import cache

import librosa
import numpy as np
import pytest
import python_speech_features
from hypothesis import given
from hypothesis import strategies as st

import soundfold
from builders import SHARED, event_data, finished, make, needs_shared, quick, sound, write_config
from soundfold.core.clock import Clock
from soundfold.features.librosa_types import Chroma, ConstantQ, Pcen
from soundfold.features.mel import LogMel, Mfcc
from soundfold.features.speech import SpeechMfcc
from soundfold.io.audio import read_blocks
from soundfold.models.normalizer import fit_normalizer

EVERY_TYPE = [LogMel(), Mfcc(), SpeechMfcc(), LogMel(background_frames=40), Pcen(), Chroma()]
filters_of = cache(lambda settings: settings.filters())


def extract(blocks, settings):
    return settings.extract(blocks, filters_of(settings))


def features(samples, settings, cuts=()):
    return np.concatenate(list(extract(np.split(samples, sorted(cuts)), settings)))


@needs_shared
def test_features_agree_with_the_official_baseline():
    audio = SHARED / "office-events/speech/speech001.flac"
    mel, mfcc = (
        np.concatenate(list(extract(read_blocks(audio, rate=44100), settings))) for settings in (LogMel(), Mfcc())
    )
    for name, ours in (("log_mel", mel), ("mfcc", mfcc[:, :20]), ("mfcc_delta", mfcc[:, 20:40])):
        np.testing.assert_allclose(ours, np.loadtxt(SHARED / f"official-features/{name}.tsv"), atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("rate", "hop_ms", "window_ms", "low_hz"), [(44100, 20, 40, 0), (22050, 10, 25, 1200), (8000, 20, 32, 50)]
)
def test_log_mel_and_mfcc_agree_with_librosa(rate, hop_ms, window_ms, low_hz):
    samples = sound(2.005, [(0.5, 1, "beep")], rate=rate)
    samples[-rate // 2 :] *= 1e-9  # far enough below the peak to meet the MFCC's floor
    options = {"sample_rate": rate, "hop_ms": hop_ms, "window_ms": window_ms, "low_hz": low_hz}
    settings = LogMel(**options)
    mel = librosa.feature.melspectrogram(
        y=samples, sr=rate, n_fft=settings.fft, win_length=settings.window, hop_length=settings.hop,
        n_mels=40, fmin=low_hz, power=1, window="hamming", pad_mode="reflect",
    )  # fmt: skip
    np.testing.assert_allclose(features(samples, settings), np.log(mel + 2**-52).T, atol=1e-3)
    static = librosa.feature.mfcc(S=librosa.power_to_db(mel), n_mfcc=20)
    delta = librosa.feature.delta(static, mode="nearest")
    expected = np.vstack([static[1:], delta, librosa.feature.delta(delta, mode="nearest")]).T
    np.testing.assert_allclose(features(samples, Mfcc(keep_first=False, **options)), expected, atol=1e-3)


@pytest.mark.parametrize("settings", EVERY_TYPE, ids=repr)
@given(st.integers(1, 9000), st.lists(st.integers(0, 9000), max_size=12))
def test_blocks_of_a_short_file_give_what_one_pass_gives(settings, length, cuts):
    samples = sound(length / 44100, rate=44100) * np.linspace(1e-6, 1, length, dtype=np.float32)
    whole = features(samples, settings)
    np.testing.assert_allclose(features(samples, settings, cuts), whole, atol=1e-3)
    assert whole.shape[1] == settings.size
    if settings.type != "speech_mfcc":
        assert len(whole) == 1 + length // 882


@pytest.mark.parametrize("settings", EVERY_TYPE, ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_the_seams_of_a_long_file_do_not_show(settings, seed, monkeypatch):
    monkeypatch.setattr("soundfold.features.mel.FRAMES_PER_BLOCK", 100)
    rng = np.random.default_rng(seed)
    settings = settings.model_copy(update={"sample_rate": 8000})
    samples = sound(20, seed=seed) * np.repeat(rng.uniform(0.01, 10, 200), 800).astype(np.float32)
    blocks = list(extract(np.split(samples, np.sort(rng.integers(len(samples), size=40))), settings))
    assert len(blocks) > 3  # so there are seams, also in the deltas and the background
    monkeypatch.setattr("soundfold.features.mel.FRAMES_PER_BLOCK", 10**6)
    monkeypatch.setattr("soundfold.core.streams.WORK_PER_OVERLAP", 10**6)
    np.testing.assert_allclose(np.concatenate(blocks), features(samples, settings), atol=1e-3)


def test_pcen_chroma_and_constant_q_in_blocks_agree_with_librosa_in_one_pass():
    samples = sound(40, [(start, start + 0.4, "hum") for start in range(40)])
    cuts, stft = range(7001, len(samples), 7001), {"sr": 8000, "hop_length": 160, "pad_mode": "reflect"}
    mel = librosa.feature.melspectrogram(
        y=samples, n_fft=512, win_length=320, window="hamming", n_mels=40, power=1, **stft
    )
    expected = librosa.pcen(mel * 2**31, sr=8000, hop_length=160).T
    np.testing.assert_allclose(features(samples, Pcen(sample_rate=8000), cuts), expected, atol=1e-3)
    expected = librosa.feature.chroma_stft(y=samples, n_fft=1024, win_length=800, tuning=0, **stft).T
    np.testing.assert_allclose(features(samples, Chroma(sample_rate=8000), cuts), expected, atol=1e-3)
    settings = ConstantQ(sample_rate=8000)
    blocks = list(extract(np.split(samples, cuts), settings))
    expected = np.abs(librosa.cqt(samples, sr=8000, hop_length=160, fmin=settings.low_hz, n_bins=settings.size)).T
    assert len(blocks) > 3
    # librosa's resampling pads the end by an amount that depends on the length that it is given.
    np.testing.assert_allclose(np.exp(np.concatenate(blocks))[:-1], expected[:-1], atol=5e-3)
    assert features(samples[:1], settings).shape == (1, settings.size)


@pytest.mark.parametrize("name", ["pcen", "cqt", "chroma"])
def test_librosas_features_go_from_a_config_to_a_bundle(tmp_path, name):
    event_data(tmp_path / "data")
    settings = quick(gmm={"features": {"type": name}})
    write_config(tmp_path, t={"kind": "events", "data": {"root": "data"}, "systems": ["gmm"], "settings": settings})
    model = soundfold.load(make(tmp_path, "t", "folds/test/gmm/model"))
    assert [each.label for each in model.predict(sound(3, [(1, 2, "hum")], seed=50))] == ["hum"]


def test_a_bundle_keeps_its_filters_and_needs_no_librosa(tmp_path):
    event_data(tmp_path / "data")
    write_config(tmp_path, t={"kind": "events", "data": {"root": "data"}, "systems": ["gmm"], "settings": quick()})
    bundle = make(tmp_path, "t", "folds/test/gmm/model")
    program = "import sys, soundfold; sys.modules['librosa'] = None; "
    program += f"print(soundfold.load({str(bundle)!r}).predict('data/01.wav'))"
    assert "hum" in finished([sys.executable, "-c", program], tmp_path)


@pytest.mark.parametrize(("step", "length", "fft"), [(10, 25, 2048), (40, 100, 8192), (80, 200, 16384)])
@pytest.mark.parametrize("count", [1, 1103, 1104, 4410, 4410 + 1764, 221_042])
def test_thesis_features_equal_python_speech_features(step, length, fft, count):
    samples = sound(5.0123, [(1, 2, "hum")], rate=44100)[:count]
    samples[100_000:130_000] = 0
    expected = python_speech_features.mfcc(samples.astype(float), 44100, length / 1000, step / 1000, nfft=fft)
    ours = features(samples, SpeechMfcc(hop_ms=step, window_ms=length), range(7001, len(samples), 7001))
    np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_thesis_features_follow_their_settings_even_with_empty_bands():
    samples = sound(1, [(0.2, 0.6, "hum")])
    options = {"bands": 60, "coefficients": 20, "low_hz": 50, "high_hz": 1500, "lifter": 0, "energy": False}
    ours = features(samples, SpeechMfcc(sample_rate=8000, pre_emphasis=0.5, **options))
    expected = python_speech_features.mfcc(
        samples.astype(float), 8000, 0.025, 0.01, 20, 60, 256, 50, 1500, 0.5, 0, False
    )
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_the_last_samples_of_a_long_window_count():
    settings, samples = SpeechMfcc(hop_ms=80, window_ms=200), sound(0.2, rate=44100)
    changed = samples.copy()
    changed[-3] = 1
    assert np.abs(features(samples, settings) - features(changed, settings)).max() > 0.1


@pytest.mark.parametrize("settings", EVERY_TYPE, ids=repr)
def test_digital_silence_stays_finite(settings):
    values = features(np.zeros(9000, np.float32), settings)
    normalizer = fit_normalizer([values], settings.size)
    assert np.isfinite(values).all()
    np.testing.assert_allclose(normalizer.apply(values), 0, atol=1e-2)


def test_the_normalizer_equals_numpy_on_a_stream():
    values = np.random.default_rng(0).normal(-300, 2, (5000, 3)).astype(np.float32)
    values[:, 1] = 7
    normalizer = fit_normalizer(np.split(values, [1, 1, 700]), 3)
    np.testing.assert_allclose(normalizer.mean, values.mean(axis=0, dtype=float), rtol=1e-6)
    np.testing.assert_allclose(
        normalizer.std, np.where([1, 0, 1], values.std(axis=0, ddof=1, dtype=float), 1), rtol=1e-6
    )


def test_a_click_after_an_hour_is_within_one_hop_when_the_hop_is_no_whole_number():
    settings, click = LogMel(sample_rate=22050, hop_ms=10, window_ms=10.1, bands=1), np.zeros(22050, np.float32)
    click[0] = 1
    blocks = [np.zeros(22050 * 10, np.float32)] * 360 + [click]
    loudest = np.concatenate(list(extract(blocks, settings))).argmax()
    assert abs(settings.clock.time(loudest) - 3600) <= 0.01


def test_a_time_on_a_frame_boundary_is_on_it():
    assert Clock(44100, 882).touched(0.58, 0.72) == (29, 36)
    assert Clock(44100, 882).touched(0.1, 0.14) == (5, 7)
