import hashlib
import http.server
import threading
import time

import datasets
import pytest

from manyturn import ManyturnError, sources

BODY = b"1 hi\thello|hey\n2 bye\tbye\n"


@pytest.fixture
def upstream(monkeypatch, tmp_path):
    """A loopback server that stands in for permuted bAbI's upstream."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *arguments):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.statuses, server.body = 0, [], BODY
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    files = dict.fromkeys(sources.pins()["permuted_babi"]["files"], hashlib.sha256(BODY).hexdigest())
    monkeypatch.setitem(
        sources.pins(), "permuted_babi", {"url": f"http://127.0.0.1:{server.server_port}/", "files": files}
    )
    monkeypatch.setattr(sources, "cache_folder", lambda: tmp_path / "downloads")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    server.load = lambda cache="a": datasets.load_dataset("permuted_babi", cache_dir=str(tmp_path / cache))
    server.kept = lambda: [path for path in (tmp_path / "downloads").rglob("*") if path.is_file()]
    yield server
    server.shutdown()
    server.server_close()


def test_download_happens_once(upstream):
    assert upstream.load()["test_oov"][0]["answers"] == [["hello", "hey"], ["bye"]]
    assert list(upstream.load("b")) == ["train", "validation", "test", "test_oov"]
    assert upstream.requests == 4


def test_a_busy_server_is_tried_again(upstream, monkeypatch):
    monkeypatch.setattr(sources, "RETRY_SECONDS", (0, 0))
    upstream.statuses = [429, 503]
    assert len(upstream.load()) == 4
    assert upstream.requests == 6


@pytest.mark.parametrize(("status", "requests"), [(503, 3), (404, 1)])
def test_a_refusal_shows_its_status(upstream, monkeypatch, status, requests):
    monkeypatch.setattr(sources, "RETRY_SECONDS", (0, 0))
    upstream.statuses = [status] * 5
    with pytest.raises(ManyturnError, match=f"HTTP {status}"):
        upstream.load()
    assert (upstream.requests, upstream.kept()) == (requests, [])


def test_wrong_checksum_keeps_nothing(upstream):
    upstream.body = BODY.upper()
    with pytest.raises(ManyturnError, match="checksum"):
        upstream.load()
    assert upstream.kept() == []


@pytest.mark.parametrize("has_checksum", [True, False])
def test_cut_connection_keeps_nothing_and_a_retry_works(upstream, has_checksum):
    pin = sources.pins()["permuted_babi"]
    pin["files"] = pin["files"] if has_checksum else dict.fromkeys(pin["files"])
    upstream.body = BODY[:15]
    with pytest.raises(ManyturnError, match="cannot download"):
        upstream.load()
    assert upstream.kept() == []
    upstream.body = BODY
    assert len(upstream.load()["train"][0]["user"]) == 2


def test_no_network_fails_quickly_and_names_the_alternatives(upstream):
    upstream.shutdown()
    upstream.server_close()
    started = time.monotonic()
    with pytest.raises(ManyturnError, match=r"data_dir.*MANYTURN_DATA.*generated"):
        upstream.load()
    assert time.monotonic() - started < 10


def test_a_missing_folder_is_never_passed_over(upstream, monkeypatch, tmp_path):
    monkeypatch.setenv("MANYTURN_DATA", str(tmp_path))
    with pytest.raises(ManyturnError, match="from MANYTURN_DATA"):
        upstream.load()
    assert upstream.requests == 0


def test_pins_match_the_real_files(real_data):
    folders = {
        "permuted_babi": "permuted_babi",
        "dialog_babi": "dialog_babi",
        "nlupp": "nlupp",
        "multiwoz_db": "multiwoz/db",
    }
    for source, folder in folders.items():
        for name, checksum in sources.pins()[source]["files"].items():
            assert hashlib.sha256((real_data / folder / name).read_bytes()).hexdigest() == checksum
