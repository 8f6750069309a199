"""A `Channel` through the Anthropic SDK's middleware chain.

This is the only file that touches members outside the SDK's public interface: a
request's `options`, a response's `iter_bytes`, and a client's middleware chain.
"""

from __future__ import annotations

import copy
import json
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any

from .content import Json
from .sending import blocking, finish, with_betas

if TYPE_CHECKING:
    from anthropic import Middleware as Middleware
else:
    try:
        from anthropic import Middleware
    except ImportError:  # the SDK may be one of several that a program can use
        Middleware = None
    if not isinstance(Middleware, type):  # or a test may have put a fake in its place
        Middleware = object

_DATA_LINE = re.compile(rb"^data:(.*)", re.MULTILINE)
_CREDENTIALS = ("authorization", "x-api-key", "anthropic-workspace-id")


class Refused(Exception):
    def __init__(self, status_code: int, text: str) -> None:
        super().__init__(f"{status_code} {text}")
        self.status_code = status_code


def is_from_sdk(value: object) -> bool:
    return type(value).__module__.partition(".")[0] == "anthropic"


def takes_middleware(client: object) -> bool:
    """False for a fake, even one that subclasses a client and skips its constructor."""
    is_client = hasattr(type(client), "with_middleware")
    return is_client and isinstance(getattr(client, "middleware", None), tuple)


def with_only(client: Any, middleware: Any, kind: type) -> Any:
    """The client with this middleware, in place of any earlier one of that kind."""
    others = [each for each in client.middleware if not isinstance(each, kind)]
    if _is_as_made(client) or not hasattr(client, "_build_middleware_chain"):
        return client.copy(middleware=[*others, middleware])
    # A copy would call a subclass's constructor, and lose what was patched onto it.
    client._middleware = (*others, middleware)
    client._middleware_chain = client._build_middleware_chain()
    return client


def _is_as_made(client: Any) -> bool:
    if not (is_from_sdk(client) and is_from_sdk(client.messages)):
        return False
    return {"create", "stream"}.isdisjoint(vars(client.messages))


class SdkChannel:
    def __init__(self, request: Any, call_next: Any, platform: str, is_async: bool):
        self.platform, self.is_async = platform, is_async
        self._request, self._call_next = request, call_next

    async def send(self, body: Json, betas: frozenset[str]) -> Any:
        return await self._forward(self._changed(body, betas))

    async def refusal(self, response: Any) -> tuple[int, str] | None:
        http = getattr(response, "http_response", None)  # None from another middleware
        if http is None or http.is_success:
            return None
        return http.status_code, (await self._read(http)).decode(errors="replace")

    async def ask(self, body: Json, betas: frozenset[str]) -> Json:
        return await self._answer(self._changed(body, betas))

    async def upload(self, name: str, data: bytes, kind: str, expiry: int) -> str:
        request = self._changed({"expires_in_seconds": expiry}, frozenset())
        request.options.url = "/v1/files"
        request.options.files = [("file", (name, data, kind))]
        request.options.headers = {
            **request.headers,
            "Content-Type": "multipart/form-data",
        }
        return str((await self._answer(request))["id"])

    def account(self) -> object:
        """None on an SDK that does not show a middleware the client's credentials."""
        headers = {name.lower(): value for name, value in self._request.headers.items()}
        return [headers[name] for name in _CREDENTIALS if name in headers] or None

    async def watch(
        self, response: Any, notice: Callable[[Json], Awaitable[bool]]
    ) -> None:
        http = getattr(response, "http_response", None)
        if http is None:
            return
        is_stream = "event-stream" in http.headers.get("content-type", "")
        if http.is_closed and not is_stream:
            await _pass_on(http.content, notice)
            return
        events = _Events(is_stream, notice)
        if http.is_closed:  # it has been read already
            await events.feed(http.content, is_last=True)
            return
        read, read_async = http.iter_bytes, http.aiter_bytes

        def iter_bytes(chunk_size: int | None = None) -> Iterator[bytes]:
            del http.iter_bytes, http.aiter_bytes
            for chunk in read(chunk_size):
                finish(events.feed(chunk, is_last=False))
                yield chunk
            finish(events.feed(b"", is_last=True))

        async def aiter_bytes(chunk_size: int | None = None) -> AsyncIterator[bytes]:
            del http.iter_bytes, http.aiter_bytes
            async for chunk in read_async(chunk_size):
                await events.feed(chunk, is_last=False)
                yield chunk
            await events.feed(b"", is_last=True)

        http.iter_bytes, http.aiter_bytes = iter_bytes, aiter_bytes

    def _changed(self, body: Json, betas: frozenset[str]) -> Any:
        """Like `request.copy(...)`, without its deep copy of the old body."""
        request = copy.copy(self._request)
        request.options = copy.copy(request.options)
        request.options.json_data = body
        if betas:
            request.options.headers = with_betas(request.headers, betas)
        return request

    async def _forward(self, request: Any) -> Any:
        response = self._call_next(request)
        return await response if self.is_async else response

    async def _read(self, http: Any) -> bytes:
        return bytes(await http.aread() if self.is_async else http.read())

    async def _answer(self, request: Any) -> Json:
        request.stream, request.stream_cls = False, None
        response = await self._forward(request)
        if refusal := await self.refusal(response):
            if refusal[0] == 529:  # these requests are below the SDK's own back-off
                await blocking(self.is_async, time.sleep, 0.5)
            raise Refused(*refusal)
        answer: Json = json.loads(await self._read(response.http_response))
        return answer


class _Events:
    """Turns a response's bytes into events. One that is no stream is a single event."""

    def __init__(self, is_stream: bool, notice: Callable[[Json], Awaitable[bool]]):
        self._is_stream, self._notice = is_stream, notice
        self._pending = bytearray()
        self._is_done = False

    async def feed(self, chunk: bytes, is_last: bool) -> None:
        if self._is_done:
            return
        self._pending += chunk
        if not (is_last or self._is_stream):
            return
        end = len(self._pending) if is_last else self._pending.rfind(b"\n") + 1
        complete, self._pending = bytes(self._pending[:end]), self._pending[end:]
        for data in _DATA_LINE.findall(complete) if self._is_stream else [complete]:
            self._is_done = self._is_done or await _pass_on(data, self._notice)


async def _pass_on(data: bytes, notice: Callable[[Json], Awaitable[bool]]) -> bool:
    try:
        event = json.loads(data)
    except ValueError:  # the SDK reports what is malformed
        return False
    return isinstance(event, dict) and await notice(event)
