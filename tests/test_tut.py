"""The real download and reading code, on miniatures in TUT's layouts that a loopback server hands out."""

import hashlib
import io
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import soundfile
import yaml

from builders import RATE, copy_checkout, make, metric, quick, read_rows, snakemake, sound
from soundfold.core.errors import InputError
from soundfold.data.sources.tut import download, rare
from soundfold.io.downloads import TRIES

SCENES, RARE, STREET = "TUT-acoustic-scenes-2017", "TUT-rare-sound-events-2017", "TUT-sound-events-2017"
TONES = {"park": "beep", "cafe/restaurant": "hum", "car": "hum", "people walking": "beep"}
TONES |= dict(zip(rare.CLASSES, ("beep", "hum", "whistle"), strict=True))


def wav(name, seconds, events=()):
    samples = sound(seconds, [(*event[:2], TONES[event[2]]) for event in events], seed=list(name.encode()))
    soundfile.write(content := io.BytesIO(), np.stack([samples, samples], axis=1), RATE, "PCM_24", format="WAV")
    return {name: content.getvalue()}


def lines(rows):
    return "".join("\t".join(map(str, row)) + "\r\n" for row in rows).encode()


def scenes():
    clips = [(f"audio/x{n}_0_10.wav", ("park", "cafe/restaurant")[n % 2]) for n in range(8)]
    development = {"error.txt": lines([(clips[0][0], 0.25, 0.5, "audio_failure")])}
    for fold in range(4):
        development[f"evaluation_setup/fold{fold + 1}_evaluate.txt"] = lines(clips[2 * fold :][:2])
    tests = [(f"audio/{n}.wav", label) for n, label in enumerate(("park", "cafe/restaurant"))]
    evaluation = {
        "evaluation_setup/test.txt": lines(test[:1] for test in tests),
        "evaluation_setup/evaluate.txt": lines(tests),
        "evaluation_setup/map.txt": lines((f"audio/y{n}_0_10.wav", test[0]) for n, test in enumerate(tests)),
    }
    for files, rows in ((development, clips), (evaluation, tests)):
        for name, label in rows:
            files |= wav(name, 1, [(0, 1, label)])
    return development, evaluation


def rare_events():
    home = "data/source_data"
    development = {f"{home}/bgs/bg_screening.csv": b"file,crying,shards,shots\ndevtrain0.wav,x,,\n"}
    for subset in ("devtrain", "devtest"):
        beds = [{"filepath": f"audio/{subset}{n}.wav", "classname": "park", "classid": 1} for n in range(3)]
        events = {label: [{"audio_filename": f"{subset}.wav", "segment": (0.1, 1.1)}] for label in rare.CLASSES}
        development[f"{home}/cv_setup/bgs_{subset}.yaml"] = yaml.dump(beds).encode()
        development[f"{home}/cv_setup/events_{subset}.yaml"] = yaml.dump(events).encode()
        for bed in beds:
            development |= wav(f"{home}/bgs/{bed['filepath']}", 3)
        for label in rare.CLASSES:
            development |= wav(f"{home}/events/{label}/{subset}.wav", 1.2, [(0, 2, label)])
    home, evaluation = f"data/mixture_data/evaltest/{rare.SUBSETS['evaltest']}", {}
    for label in rare.CLASSES:
        rows = [(f"mixture_evaltest_{label}_000_ab.wav", 1.0, 2.0, label), (f"mixture_evaltest_{label}_001_cd.wav",)]
        evaluation[f"{home}/meta/event_list_evaltest_{label}.csv"] = lines(rows)
        for name, *event in rows:
            evaluation |= wav(f"{home}/audio/{name}", 3, [event] if event else [])
    return development, evaluation


def street():
    events, development = [(0.5, 2.0, "car"), (1.0, 2.5, "car"), (3.0, 4.5, "people walking")], {}
    for fold in range(1, 5):
        name = f"audio/street/a{fold}.wav"
        development[f"evaluation_setup/street_fold{fold}_test.txt"] = lines([(name, "street")])
        development[f"evaluation_setup/street_fold{fold}_evaluate.txt"] = lines(
            (name, "street", *each) for each in events
        )
        development |= wav(name, 6, events)
    evaluation = {
        "evaluation_setup/street_test.txt": lines(
            [("audio/street/b1.wav", "street"), ("audio/street/b2.wav", "street")]
        ),
        "meta/street/b1.ann": lines(events),
        "meta/street/b2.ann": b"",
    }
    return development, evaluation | wav("audio/street/b1.wav", 6, events) | wav("audio/street/b2.wav", 6)


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


class Server(ThreadingHTTPServer):
    """`faults` names, for an archive, what goes wrong in its next transfers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.archives, self.faults, self.requests = {}, {}, Counter()
        self.registry = {
            "url": f"http://127.0.0.1:{self.server_port}/{{record}}/{{archive}}",
            "mixtures_per_class": 8,
            "sets": {},
        }

    def offer(self, stem, files):
        parts = {"meta": {}, "audio": {}}
        for name, data in files.items():
            parts["audio" if name.endswith(".wav") else "meta"][f"{stem}/{name}"] = data
        self.registry["sets"][stem] = {"record": 1, "parts": {}}
        for part, members in parts.items():
            content = self.archives[f"{stem}.{part}.zip"] = zipped(members)
            self.registry["sets"][stem]["parts"][part] = {
                "bytes": len(content),
                "md5": hashlib.md5(content).hexdigest(),
            }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.requests[name] += 1
        content, fault = self.server.archives[name], (self.server.faults.get(name) or [None]).pop(0)
        self.send_response(404 if fault == "missing" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write({"cut": content[:100], "corrupt": content[::-1]}.get(fault, content))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    server = Server()
    for stem, sets in ((SCENES, scenes()), (RARE, rare_events()), (STREET, street())):
        for suffix, files in zip(("development", "evaluation"), sets, strict=True):
            server.offer(f"{stem}-{suffix}", files)
    for module in (download, rare):
        monkeypatch.setattr(module, "registry", lambda: server.registry)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)


def configure(folder, dataset, data=None, **top):
    task = {"systems": ["gmm"], "settings": quick(), "data": data or {}}
    config = {"dataset": dataset, "tasks": dict.fromkeys(("task1", "task2", "task3"), task), **top}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


def test_all_six_sets_go_from_download_to_metrics_and_submissions(server, tmp_path):
    configure(tmp_path, "tut")
    development = {task: make(tmp_path, task, "metrics.tsv") for task in ("task1", "task2", "task3")}
    assert metric(development["task1"], "gmm", "accuracy") == 1
    assert metric(development["task3"], "gmm", "segment_f1") > 0.8
    assert read_rows(development["task2"])[0]["dataset"] == f"{RARE}-development"
    by_class = {
        (row["class"], row["metric"]): row["value"]
        for row in read_rows(development["task3"].with_name("metrics_by_class.tsv"))
    }
    assert by_class["car", "event_references"] == "8"  # overlapping, as published
    recipes = read_rows(make(tmp_path, "task2", "recipes.tsv"))
    assert sum("gunshot" in row["file"] for row in recipes) == 16
    assert {row["file"].split("_")[2] for row in recipes if "devtrain0" in row["background"]} == {
        "glassbreak",
        "gunshot",
    }

    configure(tmp_path, "tut-challenge")
    submissions = {task: make(tmp_path, task, "submission/gmm.txt").read_text().splitlines() for task in development}
    assert submissions["task1"] == ["audio/0.wav\tpark", "audio/1.wav\tcafe/restaurant"]
    assert len({line.split("\t")[0] for line in submissions["task2"]}) == 6
    assert {len(line.split("\t")) for line in submissions["task2"]} <= {1, 4}
    assert [line.split("\t")[::3] for line in submissions["task3"]] == [
        ["audio/street/b1.wav", "car"],
        ["audio/street/b1.wav", "people walking"],
    ]
    for task in development:
        assert read_rows(make(tmp_path, task, "metrics.tsv"))[0]["dataset"].endswith("-evaluation")
    assert set(server.requests.values()) == {1}


def test_the_switch_on_the_command_line(server, tmp_path):
    checkout, target = copy_checkout(tmp_path / "checkout"), "results/task1/metrics.tsv"
    (checkout / "workflow/soundfold/data/sources/tut/sets.yaml").write_text(yaml.safe_dump(server.registry))
    configure(tmp_path, "demo")
    switch = ("--config", "dataset=tut-challenge")
    assert "GB to download" in snakemake(tmp_path, target, "-n", *switch, checkout=checkout)
    assert not server.requests
    output = snakemake(tmp_path, target, *switch, checkout=checkout)
    assert output.index("non-commercial") < output.index("downloading")
    assert (tmp_path / "results/task1/submission/gmm.txt").exists()


def test_a_copy_on_disk_needs_no_network_nor_references(server, tmp_path):
    for name, content in server.archives.items():
        if name.startswith(SCENES):
            zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path / "copy")
    (tmp_path / f"copy/{SCENES}-evaluation/evaluation_setup/evaluate.txt").unlink()
    configure(tmp_path, "tut-challenge", tut_root="copy")
    assert read_rows(make(tmp_path, "task1", "metrics.tsv")) == []
    assert make(tmp_path, "task1", "submission/gmm.txt").read_text().startswith("audio/0.wav\tpark")

    hours = []
    for mask in (False, True):
        configure(tmp_path, "tut", {"mask_errors": mask}, tut_root="copy")
        hours.append(float(read_rows(make(tmp_path, "task1", "class_distribution.tsv"))[1]["hours"]))
    assert (hours[0] - hours[1]) * 3600 == pytest.approx(0.25, abs=0.01)
    assert metric(make(tmp_path, "task1", "metrics.tsv"), "gmm", "accuracy") == 1
    assert not server.requests


@pytest.mark.parametrize(
    ("fault", "tries", "message"),
    [("cut", TRIES, "could not be downloaded"), ("missing", 1, "404"), ("corrupt", 2, "md5")],
)
def test_a_failed_part_is_retried_and_never_counts_as_finished(server, no_waiting, tmp_path, fault, tries, message):
    stem = f"{STREET}-development"
    server.faults[f"{stem}.audio.zip"] = [fault] * tries
    with pytest.raises(InputError, match=message):
        download.obtain(stem, tmp_path, fetch=True)
    assert not list(tmp_path.rglob("*.wav"))
    assert len(list(download.obtain(stem, tmp_path, fetch=True).rglob("*.wav"))) == 4
    assert server.requests == {f"{stem}.meta.zip": 1, f"{stem}.audio.zip": tries + 1}
    assert [path.name for path in tmp_path.iterdir()] == [stem]


def test_a_member_that_escapes_its_folder_is_refused(server, tmp_path):
    server.offer("set", {"fine.txt": b"", "../../../escaped.txt": b""})
    with pytest.raises(InputError, match="would escape its folder"):
        download.obtain("set", tmp_path / "a/b/downloads", fetch=True)
    assert not list(tmp_path.rglob("*.txt"))


def test_the_draw_gives_the_published_onsets():
    """The first rows of TUT's event_list_devtest_babycry.csv: each event's onset and length."""
    published = [(0.881473155, 1.84), (4.644176637, 0.78), (7.232925726, 2.04), None, (0.147975111, 1.24), None]
    draws = rare.draw(np.random.RandomState(rare.SEED), events=42, backgrounds=277, count=500)
    assert sum(each.event is not None for each in draws) == 250
    for drawn, row in zip(draws, published, strict=False):
        assert drawn.event is None if row is None else drawn.position * (30 - row[1]) == pytest.approx(row[0])
