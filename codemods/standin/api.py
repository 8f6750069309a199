"""From an HTTP request to its response, with no socket involved."""

import json
import re
import time
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from codemods.standin import streaming, wire
from codemods.standin.errors import ApiError, Json, StandInError, TamperedThinking
from codemods.standin.exchange import Exchange
from codemods.standin.media import Media
from codemods.standin.messages import Call, Setup
from codemods.standin.models import find_model
from codemods.standin.script import Outcome, Replies, Script, Summarize, default_summary
from codemods.standin.uploads import Uploads

_FILES = re.compile(r"/v1/files(?:/(?P<id>[^/]+))?$")


class Response(NamedTuple):
    status: int
    content_type: str
    data: bytes

    @property
    def headers(self) -> dict[str, str]:
        # The short delay keeps a scripted 529 from slowing a test down.
        return {"content-type": self.content_type, "retry-after-ms": "1"}


def _json(body: Json, status: int = 200) -> Response:
    return Response(status, "application/json", json.dumps(body).encode())


class Api:
    def __init__(
        self,
        script: Replies = None,
        model: str | None = None,
        *,
        old_account: bool = False,
        context_window: int | None = None,
        summaries: Iterable[Outcome] = (),
    ) -> None:
        """`model` judges every request as if on that model.

        `old_account` lets mismatches through on the models that do so for older accounts.
        `context_window` replaces the model's own, in tokens.
        """
        self._model = None if model is None else find_model(model)
        if model is not None and self._model is None:
            raise ValueError(f"unknown model {model!r}")
        self._script = Script(script)
        self._summaries = iter(summaries)
        self._setup = Setup(model, old_account, context_window)
        self.clock: Callable[[], float] = time.time
        """The time by which uploads expire."""
        self._uploads = Uploads(lambda: self.clock())
        self._media = Media(self._uploads)
        self.urls = self._media.urls
        self.files = self._uploads.files
        self.exchanges: list[Exchange] = []
        self.summarize: Summarize = default_summary
        """Writes each summary that is not scripted. None is a failed compaction."""
        self.on_exchange: Callable[[Exchange], object] = lambda _: None
        """Called with each finished exchange, before its response is sent."""

    def play(self, script: Replies) -> None:
        """Answer from another script from now on."""
        self._script = Script(script)

    def play_summaries(self, outcomes: Iterable[Outcome]) -> None:
        """Give these to the next summary requests, and then go back to `summarize`."""
        self._summaries = iter(outcomes)

    def _next_summary(self, exchange: Exchange) -> Outcome:
        try:
            return next(self._summaries)
        except StopIteration:
            return self.summarize(exchange)

    def respond(self, method: str, url: str, headers: Mapping[str, str], data: bytes) -> Response:
        """Header names are in lower case."""
        path = urlsplit(url).path
        try:
            if method == "POST" and (found := wire.route(path)):
                return self._messages(
                    Exchange(path, {}, platform=found[0]), found[1], headers, data
                )
            if match := _FILES.search(path):
                return _json(self._files(method, match["id"], headers, data))
            raise ApiError(f"The stand-in does not serve {method} {path}.", 404)
        except ApiError as error:
            return _json(error.body(), error.status)

    def _files(
        self, method: str, file_id: str | None, headers: Mapping[str, str], data: bytes
    ) -> Json:
        if file_id is None and method == "POST":
            return self._uploads.add(headers.get("content-type", ""), data).metadata()
        if file_id is None:
            return {"data": [file.metadata() for file in self.files.values()], "has_more": False}
        upload = self._uploads.find(file_id)
        if method == "DELETE":
            del self.files[file_id]
            return {"id": file_id, "type": "file_deleted"}
        return upload.metadata()

    def _messages(
        self, exchange: Exchange, match: re.Match[str], headers: Mapping[str, str], data: bytes
    ) -> Response:
        exchange.model = self._model
        self.exchanges.append(exchange)
        try:
            wire.read_request(exchange, match, headers, data)
            return self._answer(exchange)
        except Exception as error:
            # A dropped connection would be retried, and would hide the cause.
            refusal = error if isinstance(error, ApiError) else None
            refusal = refusal or StandInError(f"The stand-in cannot read this request: {error!r}")
            exchange.status, exchange.error = refusal.status, refusal.message
            exchange.tampered |= isinstance(error, TamperedThinking)
            raise refusal from error
        finally:
            self.on_exchange(exchange)

    def _answer(self, exchange: Exchange) -> Response:
        call = Call(exchange, self._media, self._setup)
        if exchange.kind == "count_tokens":
            count = call.count_tokens()
            on_bedrock = exchange.platform == "bedrock"
            return _json({"inputTokens": count["input_tokens"]} if on_bedrock else count)
        if exchange.kind == "compaction":
            exchange.reply = call.summarize(self._next_summary)
        else:
            exchange.reply = call.reply(self._script, self._next_summary)
        if not exchange.body.get("stream"):
            return _json(exchange.reply)
        if exchange.platform == "bedrock":
            frames = streaming.aws_event_stream(exchange.reply)
            return Response(200, "application/vnd.amazon.eventstream", frames)
        return Response(200, "text/event-stream", streaming.server_sent_events(exchange.reply))
