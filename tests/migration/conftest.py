import itertools
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.migration.harness import Program

collect_ignore = ["programs"]  # their tests are input


class Chart(ThreadingHTTPServer):
    """An image whose bytes differ each time that it is fetched."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ChartHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/chart.png"
        self.versions = itertools.count()

    def image(self):
        return b"\x89PNG\r\n\x1a\n%d" % next(self.versions)

    def serve_through(self, api):
        api.on_exchange = lambda _: api.urls.update({self.url: self.image()})
        api.on_exchange(None)
        return {"CHART_URL": self.url, "APPEND_ONLY_ALLOW_HOSTS": "127.0.0.1"}


class ChartHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.image())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def chart():
    with Chart() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def service(tmp_path):
    """Where a program goes, inside a repository of its own."""
    (tmp_path / ".git").mkdir()
    return tmp_path / "service"


@pytest.fixture
def program(service, chart):
    return partial(Program.of, service, chart=chart)
