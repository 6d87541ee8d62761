import hashlib
import io
import tarfile
import threading
import time
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from commonview.datasets import download
from commonview.datasets.locations import Source

CONTENT = b"0123456789" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


def archives():
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("file", CONTENT)
    with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
        entry = tarfile.TarInfo("folder/file")
        entry.size = len(CONTENT)
        archive.addfile(entry, io.BytesIO(CONTENT))
    return {"/zip": zipped.getvalue(), "/tgz": tarred.getvalue()}


@pytest.fixture
def server(monkeypatch):
    requests, stop = Counter(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests[self.path] += 1
            if self.path == "/silent":
                stop.wait(5)
                return
            if self.path == "/absent" or (self.path == "/flaky" and requests[self.path] == 1):
                self.send_error(503)
                return
            body = (archives() | {"/wrong": b"\n<!DOCTYPE html>", "/empty": b""}).get(
                self.path, CONTENT
            )
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:100] if self.path == "/truncated" else body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.5)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}", requests
        stop.set()
        httpd.shutdown()


@pytest.mark.parametrize(
    "places",
    [
        ["/good"],
        ["/flaky"],
        ["/zip#file"],
        ["/tgz#file"],
        ["/truncated", "/wrong", "/silent", "/good"],
    ],
)
def test_a_whole_copy_arrives(server, places, tmp_path):
    download.fetch(
        "set/file", Source(SHA256, tuple(server[0] + p for p in places)), tmp_path / "out"
    )
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]


@pytest.mark.parametrize(
    ("place", "sha256"),
    [
        ("/truncated", SHA256),
        ("/truncated", None),
        ("/wrong", SHA256),
        ("/absent", None),
        ("/zip#other", SHA256),
    ],
)
def test_a_failure_says_what_to_do_and_leaves_nothing(server, place, sha256, tmp_path):
    with pytest.raises(ValueError) as failure:
        download.fetch("set/file", Source(sha256, (server[0] + place,)), tmp_path / "out", "mirror")
    for fact in ("set/file", "mirror/set/file", server[0] + place, str(tmp_path / "out")):
        assert fact in str(failure.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "requests"), [(CONTENT, 0), (b"damaged", 1)], ids=["good", "damaged"]
)
def test_the_mirror_comes_first_if_its_copy_is_right(server, content, requests, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/file").write_bytes(content)
    download.fetch(
        "set/file", Source(SHA256, (server[0] + "/good",)), tmp_path / "out", str(tmp_path)
    )
    assert (tmp_path / "out").read_bytes() == CONTENT
    assert server[1].total() == requests


def test_without_a_hash_neither_a_web_page_nor_nothing_is_the_file(server, tmp_path):
    urls = [server[0] + place for place in ("/wrong", "/empty", "/good")]
    with pytest.raises(ValueError, match=r"(?s)a web page.*is empty"):
        download.fetch("set/file", Source(None, urls[:2]), tmp_path / "file")
    download.fetch("set/file", Source(None, urls), tmp_path / "file")
    (tmp_path / "usual").write_bytes(CONTENT)
    assert (tmp_path / "file").read_bytes() == CONTENT
    assert (tmp_path / "file").stat().st_mode == (tmp_path / "usual").stat().st_mode
