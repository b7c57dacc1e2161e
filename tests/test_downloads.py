"""Downloads go on where they broke off. The server is our own, on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from soundfold.core.errors import InputError
from soundfold.io.downloads import TRIES, download

CONTENT = bytes(range(256)) * 4096
PIECE = 2**16


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(dict(self.headers))
        start, fault = (
            int(self.headers.get("Range", "bytes=0-")[6:-1]),
            self.server.faults.pop(0) if self.server.faults else "",
        )
        rest = CONTENT[start:] if fault in ("", "cut") else b""
        self.send_response({"busy": 429, "down": 503}.get(fault, 206 if start else 200))
        self.send_header("Content-Length", str(len(rest)))
        self.send_header("Retry-After", "90" if fault == "busy" else "soon")
        self.end_headers()
        self.wfile.write(rest[:PIECE] if fault == "cut" else rest)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.pauses, server.url = [], [], f"http://127.0.0.1:{server.server_port}/part"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("time.sleep", server.pauses.append)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_it_resumes_for_as_long_as_bytes_arrive_and_waits_as_it_is_asked_to(server, tmp_path):
    server.faults = ["busy", *["cut"] * (TRIES + 2)]
    assert download(server.url, tmp_path / "part", md5=hashlib.md5(CONTENT).hexdigest()).read_bytes() == CONTENT
    assert [each.get("Range") for each in server.asked[2:]] == [f"bytes={n * PIECE}-" for n in range(1, TRIES + 3)]
    assert server.pauses[0] == 90
    assert server.asked[0]["User-Agent"].startswith("soundfold/")


def test_it_backs_off_and_a_later_call_goes_on_from_what_arrived(server, tmp_path):
    server.faults = ["cut", *["down"] * (TRIES - 1)]
    with pytest.raises(InputError, match="503"):
        download(server.url, tmp_path / "part")
    assert server.pauses == [2, 4, 8, 16, 32]
    assert download(server.url, tmp_path / "part").read_bytes() == CONTENT
    assert server.asked[-1]["Range"] == f"bytes={PIECE}-"
