"""The stand-in on a loopback port, or behind a mock transport."""

import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import TYPE_CHECKING, Any, Self

from codemods.standin.api import Api
from codemods.standin.script import Outcome, Replies

if TYPE_CHECKING:
    import httpx2

_PLATFORMS = ("", "BEDROCK_", "BEDROCK_MANTLE_", "VERTEX_", "FOUNDRY_", "AWS_", "GOOGLE_CLOUD_")
_KEYS = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "ANTHROPIC_AWS_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
)


class StandIn(Api):
    """`with StandIn() as api:` serves on 127.0.0.1. `transport()` needs no `with`."""

    def __init__(
        self,
        script: Replies = None,
        model: str | None = None,
        *,
        port: int = 0,
        old_account: bool = False,
        context_window: int | None = None,
        summaries: Iterable[Outcome] = (),
    ) -> None:
        super().__init__(
            script,
            model,
            old_account=old_account,
            context_window=context_window,
            summaries=summaries,
        )
        self._port = port

    def __enter__(self) -> Self:
        self._server = _Server(self, self._port)
        self._port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._port}"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point an SDK here, on every platform."""
        urls = {f"ANTHROPIC_{platform}BASE_URL": self.url for platform in _PLATFORMS}
        return urls | dict.fromkeys(_KEYS, "stand-in")

    def transport(self) -> "httpx2.MockTransport":
        import httpx2

        def handle(request: httpx2.Request) -> httpx2.Response:
            answer = self.respond(request.method, str(request.url), request.headers, request.read())
            return httpx2.Response(answer.status, headers=answer.headers, content=answer.data)

        return httpx2.MockTransport(handle)


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, api: Api, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.api = api


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def _serve(self) -> None:
        headers = {name.lower(): ",".join(self.headers.get_all(name, ())) for name in self.headers}
        response = self.server.api.respond(self.command, self.path, headers, self._read_body())
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(response.data)))
        self.end_headers()
        self.wfile.write(response.data)

    do_GET = do_POST = do_DELETE = _serve

    def _read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, format: str, *args: Any) -> None:
        """Exchanges are the log."""
