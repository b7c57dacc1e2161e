"""Local jobs as forks of one server, so that a run imports each library once. A short job is mostly imports.

Snakemake still starts and watches a process for each job. That one only waits for the fork, which ends when it does.
"""

import atexit
import contextlib
import importlib
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Sequence

from soundfold.core.machine import ONE_THREAD


def start_server(job_command: Sequence[str]) -> list[str]:
    """Start one that ends with this process, and give the command for its jobs. Forking is safe on Linux only."""
    with socket.socket(socket.AF_UNIX) as listening:
        listening.bind("")  # Linux picks a name, which is no file
        listening.listen(1024)
        command, descriptor = [*job_command, "forks"], listening.fileno()
        server = subprocess.Popen(
            [*command, str(descriptor)], stdin=subprocess.PIPE, pass_fds=[descriptor], env=os.environ | ONE_THREAD
        )
        atexit.register(server.communicate)  # closes its input, and waits for it
        return [*command, listening.getsockname()[1:].decode()]


def main(place: str, *arguments: str) -> None:
    """With the worker's arguments, have the server at that address run the job. Without, be the server."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the forks too, which tidy up
    if not arguments:
        _serve(socket.socket(fileno=int(place)))
    with socket.socket(socket.AF_UNIX) as fork:
        fork.connect(f"\0{place}")
        fork.sendall(json.dumps([arguments, dict(os.environ)]).encode() + b"\n")
        status = fork.recv(1)
    sys.exit(status[0] if status else "soundfold: the job was killed. It may have run out of memory.")


def _serve(server: socket.socket) -> None:
    from soundfold.pipeline import worker

    worker.tune_memory()
    running: list[int] = []
    while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
        running = [pid for pid in running if not os.waitpid(pid, os.WNOHANG)[0]]
        with server.accept()[0] as client, client.makefile("rb") as lines:
            _, user, _ = struct.unpack("3I", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user != os.geteuid() or not (request := lines.readline()):
                continue
            arguments, environment = json.loads(request)
            with open(arguments[0], "rb") as spec:
                for library in json.loads(spec.readline())["libraries"]:
                    importlib.import_module(library)
            if pid := os.fork():
                running.append(pid)
            else:
                server.close()
                os.environ.update(environment)
                threading.Thread(target=_end_with, args=[client], daemon=True).start()
                status = worker.run_job(*arguments)
                with contextlib.suppress(BrokenPipeError):
                    client.send(bytes([status]))
                os._exit(0)
    server.close()
    for pid in running:
        os.waitpid(pid, 0)
    os._exit(0)


def _end_with(client: socket.socket) -> None:
    client.recv(1)
    os.kill(os.getpid(), signal.SIGTERM)
