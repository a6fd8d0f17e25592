import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ood_core.datasets import downloads
from ood_core.errors import LensError

CONTENT = bytes(range(256)) * 1000
NAME = "set/data.bin"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"/cut": CONTENT[:999], "/other": CONTENT[::-1]}.get(self.path, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture
def source(monkeypatch, tmp_path):
    """`source(path)` points the one known file at our own server; None at a port of ours where nothing
    listens.
    """
    monkeypatch.delenv("OOD_LENS_DATA", raising=False)
    monkeypatch.setenv("OOD_LENS_DOWNLOADS", str(tmp_path / "downloads"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server, socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def point(path):
            url = f"http://127.0.0.1:{server.server_port if path else silent.getsockname()[1]}{path or '/'}"
            entry = downloads.Source(len(CONTENT), hashlib.sha256(CONTENT).hexdigest(), url)
            monkeypatch.setattr(downloads, "sources", lambda: {NAME: entry})
            return url

        yield point
        server.shutdown()


def test_a_download_reports_progress_and_happens_once(source):
    source("/whole")
    seen = []
    with downloads.reporting_to(lambda name, done, total: seen.append(done / total)):
        assert downloads.fetch(NAME).read_bytes() == CONTENT
    assert seen == sorted(seen)
    assert 0 < seen[0] < seen[-1] == 1
    source(None)
    assert downloads.fetch(NAME).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/other", "wrong hash"), ("/cut", "connection was cut"), (None, "cannot be reached"), ("/gone", "404")],
)
def test_a_failure_says_what_to_put_where_and_leaves_nothing(source, tmp_path, path, cause):
    url = source(path)
    with pytest.raises(LensError, match=cause) as error:
        downloads.fetch(NAME)
    assert url in str(error.value)
    assert str(tmp_path / "downloads" / NAME) in str(error.value)
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_a_local_folder_comes_first_and_is_checked(source, tmp_path, monkeypatch):
    source(None)
    monkeypatch.setenv("OOD_LENS_DATA", str(tmp_path))
    (tmp_path / "set").mkdir()
    (tmp_path / NAME).write_bytes(CONTENT)
    assert downloads.fetch(NAME) == tmp_path / NAME
    (tmp_path / NAME).write_bytes(b"else")
    with pytest.raises(LensError, match="hash differs"):
        downloads.fetch(NAME)
