import shutil
import socket
import subprocess
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.runtime.loop import LedgerChat, PrefixChat, new_process


@pytest.fixture(autouse=True)
def own_process(tmp_path, monkeypatch):
    """No test sees the settings, records or marks of another."""
    for name in ("APPEND_ONLY_STORE", "APPEND_ONLY_MODELS", "APPEND_ONLY_ALLOW_HOSTS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    new_process()
    yield
    new_process()


@pytest.fixture(params=["memory", "restarted for each request"])
def ledger_chat(request):
    if request.param == "memory":
        return LedgerChat
    return partial(LedgerChat, store="sqlite", restarts=True)


@pytest.fixture(params=["Prefix", "ledger", "ledger restarted for each request"])
def new_chat(request):
    """For what both mechanisms must do."""
    if request.param == "Prefix":
        return PrefixChat
    if request.param == "ledger":
        return LedgerChat
    return partial(LedgerChat, store="sqlite", restarts=True)


@pytest.fixture
def database(tmp_path):
    """The file of the store that is named "sqlite"."""
    return tmp_path / "append_only" / "ledger.sqlite3"


@pytest.fixture
def redis_server(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        assert any("Ready to accept" in line for line in server.stdout)
        server.url = f"redis://127.0.0.1:{port}"
        yield server
        server.kill()


@pytest.fixture(params=["sqlite", "redis"])
def lasting_store(request, database):
    if request.param == "redis":
        return request.getfixturevalue("redis_server").url
    return f"sqlite:///{database}"


class _Changing(BaseHTTPRequestHandler):
    """Serves new bytes each time, unless the path has "fixed" in it."""

    def do_GET(self):
        self.server.hits.append(self.path)
        path, _, target = self.path.partition("?to=")
        data = b"\x89PNG"
        if "pdf" in path:
            data = b"%PDF"
        elif "html" in path:
            data = b"<html>"
        if "fixed" not in path:
            data += str(len(self.server.hits)).encode()
        self.send_response({"/moved": 302, "/gone": 404}.get(path, 200))
        self.send_header("location", target or self.path)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("APPEND_ONLY_ALLOW_HOSTS", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Changing) as server:
        server.hits, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
