"""Warm workers for local runs.

Importing scikit-learn takes a second and torch another, while most jobs compute for less. So
one process per kind of job imports the libraries once and forks a fresh copy for each job. A
copy ends with its launcher, and the workers end with Snakemake.
"""

import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from commonview.jobs import launch

_PLAIN = [
    "sklearn.cluster",
    "sklearn.linear_model",
    "pandas",
    "pyarrow.parquet",
    "pyarrow.compute",
    "commonview.methods.base",
]
LIBRARIES = {
    "plain": _PLAIN,
    "deep": [*_PLAIN, "torch", "safetensors.torch", "tqdm"],
    "drawing": [*_PLAIN, "seaborn"],
}
_THREADS = ("OMP", "OPENBLAS", "MKL", "GOTO", "NUMEXPR")
_MAX_SOCKET_PATH = 100
_running: list[subprocess.Popen] = []


def start() -> None:
    """Start the workers on Linux, where forking is safe, unless COMMONVIEW_WORKERS is empty."""
    if (
        sys.platform != "linux"
        or os.environ.get(launch.WORKERS) == ""
        or len(tempfile.gettempdir()) + 30 > _MAX_SOCKET_PATH
    ):
        return
    folder = os.environ[launch.WORKERS] = tempfile.mkdtemp(prefix="commonview-")
    environment = os.environ | {f"{library}_NUM_THREADS": "1" for library in _THREADS}
    for kind in LIBRARIES:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(f"{folder}/{kind}")
            listener.listen(1024)
            command = launch.command("workers", "--listening", str(listener.fileno()))
            _running.append(
                subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=environment | {launch.WORKERS: ""},
                    pass_fds=[listener.fileno()],
                )
            )


def run(listening: int) -> None:
    """Serve jobs until Snakemake closes our standard input by ending."""
    listener = socket.socket(fileno=listening)
    address = Path(listener.getsockname())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    warm = False
    try:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            if not warm:
                gc.disable()
                for library in LIBRARIES[address.name]:
                    with suppress(Exception):  # the job will meet it again, and log it
                        import_module(library)
                gc.freeze()
                warm = True
            with listener.accept()[0] as launcher:
                if os.fork() == 0:
                    listener.close()
                    _serve(launcher)
    finally:
        shutil.rmtree(address.parent, ignore_errors=True)


def _serve(launcher: socket.socket) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for target, descriptor in enumerate(socket.recv_fds(launcher, 1, 3)[1]):
            os.dup2(descriptor, target)
        arguments, environment = json.loads(launcher.makefile("rb").readline())
        os.environ.update(environment)
        threading.Thread(target=lambda: (launcher.recv(1), os._exit(1)), daemon=True).start()
        launcher.sendall(bytes([launch.run(arguments)]))
    finally:
        os._exit(0)
