"""Pretrained encoders: their frames, their files and their downloads."""

import hashlib
import io
import logging
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import RATE, SHARED, event_data, sound, soundfold, write_config
from graphs import TONES, described, levels, onnx_encoder, tflite_encoder
from soundfold.core.errors import InputError
from soundfold.core.threads import on_threads
from soundfold.features.encoders.files import FOLDER_VARIABLE, cache_folder, located
from soundfold.features.encoders.windowed import Described, Perch
from soundfold.features.encoders.yamnet import Yamnet
from soundfold.features.types import PUBLISHED
from soundfold.io.graphs import TfliteGraph
from soundfold.pipeline.experiments import parse_task

BEEP = np.s_[..., [0, len(TONES)]]


def ready(file, **changes):
    return located(Described(**described(file, **changes)), None, fetch=False)


def frames_of(encoder, samples, cuts=()):
    return np.concatenate(list(encoder.extract(np.split(samples, sorted(cuts)), encoder.filters())))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return onnx_encoder(tmp_path_factory.mktemp("graph") / "tiny.onnx")


@given(count=st.integers(1, 40_000), cuts=st.lists(st.integers(0, 40_000), max_size=4))
def test_each_hop_has_the_window_around_it_however_short_or_cut_the_audio(tiny, count, cuts):
    samples = sound(5)[:count]
    padded = np.pad(samples, (400, 1600))
    expected = [levels(padded[start : start + 1600]) for start in range(0, count, 800)]
    np.testing.assert_allclose(frames_of(ready(tiny), samples, cuts), expected, atol=1e-4)


def test_a_tflite_file_is_cut_at_the_tensor_that_is_named(tiny, tmp_path):
    file, samples = tflite_encoder(tmp_path / "tiny.tflite"), sound(1, [(0.3, 0.6, "hum")])
    np.testing.assert_allclose(frames_of(ready(file), samples), frames_of(ready(tiny), samples), atol=1e-4)
    with pytest.raises(InputError, match="embedding"):
        ready(file, output="embeding")


@pytest.mark.parametrize("playback", [0.05, 1, 16])
def test_playback_brings_other_pitches_into_the_band_and_keeps_the_times(tiny, playback):
    encoder = ready(tiny, playback=playback)
    assert encoder.rate == RATE / playback
    loud = np.flatnonzero(np.exp(frames_of(encoder, sound(3, [(1, 2, "beep")]))[BEEP]).sum(axis=1) > 3)
    times = encoder.clock.time(loud[0]), encoder.clock.time(loud[-1] + 1)
    assert times == pytest.approx((playback, 2 * playback), abs=1.01 * encoder.clock.hop_seconds)


def test_an_encoder_is_known_by_its_bytes_and_not_its_place(tiny, tmp_path):
    same, other = onnx_encoder(tmp_path / "copy.onnx"), onnx_encoder(tmp_path / "other.onnx", rate=9000)
    assert ready(tiny).identity() == ready(same).identity() != ready(other).identity()


@pytest.mark.parametrize(
    ("changes", "words"), [({"output": "logits"}, "embedding, powers"), ({"window_ms": 300}, "2,400 samples")]
)
def test_a_description_that_does_not_fit_the_file_is_refused_while_planning(tiny, changes, words):
    with pytest.raises(InputError, match=words):
        ready(tiny, **changes)


@pytest.mark.parametrize(
    ("name", "features", "words"),
    [
        ("yamnet", {"hop_ms": 2000}, "at most 975"),
        ("yamnet", {"sample_rate": 44100}, "works at 16000 Hz"),
        ("whisper", {"hop_ms": 50}, "multiple of 20"),
        ("birdnet", {"playback": 0.001}, "out of range"),
    ],
)
def test_settings_that_an_encoder_cannot_meet_are_refused(name, features, words):
    task = {"kind": "clips", "data": {"root": "."}, "systems": [name], "settings": {name: {"features": features}}}
    with pytest.raises(InputError, match=words):
        parse_task("t", task)


def test_perch_hears_each_window_at_one_level_without_its_mean(tmp_path):
    onnx_encoder(tmp_path / "perch.onnx", 160_000, rate=32000, values=1536)
    encoder, samples = located(Perch(), tmp_path, fetch=False), sound(15, [(6, 7, "beep")], rate=32000)
    frames = frames_of(encoder, samples)
    window = samples[120_000:280_000] - samples[120_000:280_000].mean()
    assert frames.shape == (6, 1536)
    np.testing.assert_allclose(frames[2, :10], levels(0.25 * window / np.abs(window).max(), 32000), atol=1e-3)
    np.testing.assert_allclose(frames_of(encoder, samples / 8 + 0.1)[1:-1], frames[1:-1], atol=1e-3)


def real(name):
    """The published encoder, if its file is at hand."""
    folder = SHARED / "encoders"
    encoder = located(PUBLISHED[name], folder if folder.is_dir() else None, fetch=False)
    if not encoder.file:
        pytest.skip(f"no file for {name}: try 'soundfold download {name}'")
    return encoder


def chirp(seconds, rate):
    time = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(0).normal(0, 0.01, len(time))
    return (0.2 * np.sin(2 * np.pi * (200 + 300 * time) * time) + noise).astype(np.float32)


@pytest.mark.parametrize("seconds", [3, 0.7])
@pytest.mark.parametrize(("name", "tensor"), [("yamnet", 115), ("birdnet", 545)])
def test_an_embedding_is_that_of_the_whole_file_in_litert(name, tensor, seconds):
    from ai_edge_litert.interpreter import Interpreter

    encoder = real(name)
    window = np.pad(chirp(seconds, encoder.rate), (0, encoder.window))[: encoder.window]
    whole = Interpreter(str(encoder.file), experimental_preserve_all_tensors=True)
    whole.allocate_tensors()
    source = whole.get_input_details()[0]
    whole.set_tensor(source["index"], window.reshape(source["shape"]))
    whole.invoke()
    scale, zero = whole.get_tensor_details()[tensor]["quantization"]
    expected = (whole.get_tensor(tensor).astype(np.float32) - zero) * (scale or 1)
    # LiteRT's plain and fast kernels round integers differently, by a step or two.
    found = encoder.network(encoder.filters())(window)
    np.testing.assert_allclose(found.ravel(), expected.ravel(), atol=3 * scale + 1e-3)


@pytest.mark.parametrize("hop_ms", [240, 333])
def test_yamnet_in_an_earlier_bundle_gives_the_same_embeddings(hop_ms):
    """Those hold its graph from the samples on, which is called for each window."""
    encoder = real("yamnet").model_copy(update={"hop_ms": hop_ms})
    earlier, samples = {"graph": TfliteGraph(np.fromfile(encoder.file, np.uint8)).cut(target=115)}, chirp(9, 16000)
    with on_threads(2):
        found = frames_of(encoder, samples)
    assert np.abs(found - np.concatenate(list(encoder.extract([samples], earlier)))).mean() < 1e-3


def test_whisper_gives_what_transformers_does():
    """From WhisperModel.encoder of transformers 5.27: the outputs of layers 2 to 4, joined."""
    encoder = real("whisper")
    expected = [[-0.2361, -8.573, 0.0165], [0.3289, -0.4892, -0.4151], [0.2855, -0.5234, -0.8609]]
    found = encoder.network(encoder.filters())(np.tile(chirp(2, 16000), 15))
    np.testing.assert_allclose(found[::500, ::400], expected, atol=5e-3)


@pytest.mark.parametrize("name", ["yamnet", "whisper", "birdnet"])
def test_a_published_encoder_hears_a_sound_when_it_happens(name):
    encoder = real(name)
    quiet, loud = (
        frames_of(encoder, sound(12, events, rate=encoder.rate), [7777]) for events in ([], [(6, 9, "beep")])
    )
    change = (loud - quiet) @ (loud - quiet)[int(encoder.clock.frames_in(7.5))]
    changed = np.flatnonzero(change > 0.6 * change.max())
    assert len(loud) == np.ceil(encoder.clock.frames_in(12))
    assert encoder.clock.time(changed[0] + changed[-1] + 1) / 2 == pytest.approx(7.5, abs=encoder.clock.hop_seconds)
    assert frames_of(encoder, np.zeros(10, np.float32)).shape == (1, encoder.size)


MODEL = b"the bytes of a model"


@pytest.fixture
def offered(tmp_path, monkeypatch):
    """Makes yamnet's sources those of a loopback server. Each path has its answers in turn; the last repeats."""
    answers, asked = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            own = answers[self.path]
            body = own.pop(0) if len(own) > 1 else own[0]
            self.send_response(200 if body else 503)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def offer(**sources):
        urls = tuple(f"http://127.0.0.1:{server.server_port}/{name.replace('_', '#')}" for name in sources)
        answers.update({f"/{name.partition('_')[0]}": own for name, own in sources.items()})
        published = Yamnet.published._replace(sha256=hashlib.sha256(MODEL).hexdigest(), sources=urls)
        monkeypatch.setattr(Yamnet, "published", published)
        return asked

    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield offer
        server.shutdown()


def test_a_download_is_announced_retried_and_done_once(offered, caplog):
    asked = offered(model=[b"", MODEL])
    with caplog.at_level(logging.INFO, "soundfold"):
        planned = located(Yamnet(), None, fetch=False)
    assert (asked, planned.file) == ([], None)
    assert all(words in caplog.text for words in ("4 MB", "Apache 2.0"))
    first, second = (located(Yamnet(), None, fetch=True) for _ in range(2))
    assert (first, first.file.read_bytes(), first.identity()) == (second, MODEL, planned.identity())
    assert (asked, list(cache_folder().iterdir())) == (["/model"] * 2, [first.file])


def test_a_wrong_file_is_discarded_and_the_next_source_is_tried(offered):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("folder/member", MODEL)
    offered(first=[b"<html>"], archive_member=[packed.getvalue()])
    assert located(Yamnet(), None, fetch=True).file.read_bytes() == MODEL


def test_a_failed_download_says_how_to_go_on_and_leaves_nothing(offered):
    offered(down=[b""], wrong=[b"<html>"])
    with pytest.raises(InputError, match=f"(?s)503.*another file.*yamnet.tflite.*{FOLDER_VARIABLE}.*cnn works offline"):
        located(Yamnet(), None, fetch=True)
    assert list(cache_folder().iterdir()) == []


def test_a_file_in_a_named_folder_is_checked_and_never_replaced(offered, tmp_path, monkeypatch):
    asked, file = offered(model=[MODEL]), tmp_path / "yamnet.tflite"
    file.write_bytes(MODEL)
    assert located(Yamnet(), tmp_path, fetch=True).file == file
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    assert located(Yamnet(), None, fetch=True).file == file
    file.write_bytes(b"mine")
    with pytest.raises(InputError, match="not the model file"):
        located(Yamnet(), None, fetch=True)
    with pytest.raises(InputError, match="no such folder"):
        located(Yamnet(), tmp_path / "typo", fetch=True)
    assert (asked, file.read_bytes()) == ([], b"mine")


def test_the_download_command_finds_the_folder_that_the_config_names(tmp_path):
    file = onnx_encoder(tmp_path / "models/perch.onnx", 160_000, values=1536)
    write_config(
        tmp_path, t={"kind": "events", "data": {"root": str(event_data(tmp_path / "d"))}, "systems": ["perch"]}
    )
    (config := tmp_path / "config.yaml").write_text(f"encoders: models\n{config.read_text()}")
    assert soundfold(tmp_path, "download").strip() == str(file)
    assert "perch" in soundfold(tmp_path, "download", "pertch", ok=False)
