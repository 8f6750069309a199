"""The ledger as an SDK middleware.

What each request sent is recorded under its reply's signature. The program's history
brings that signature back, so no conversation can find another's records.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from .content import Json, wire
from .engine import Engine
from .records import Records, records_in
from .sdk import Middleware, SdkChannel, is_from_sdk, takes_middleware, with_only
from .sending import finish, log
from .stores import EXPIRY, full_name
from .support import platform_of
from .transcript import Policy
from .turns import secret_of

Client = TypeVar("Client")
_PATHS = ("/v1/messages", "/v1/messages/count_tokens")


class Ledger(Middleware):
    """`expiry` is how many seconds a conversation's records outlast its last reply."""

    def __init__(
        self,
        store: str = "sqlite",
        policies: Iterable[Policy] = (),
        on_mismatch: Literal["recover", "error"] = "recover",
        on_transformations: Callable[[list[Json]], object] | None = None,
        platform: str | None = None,
        expiry: float = EXPIRY,
    ) -> None:
        if on_mismatch not in ("recover", "error"):
            raise ValueError(f"on_mismatch is recover or error, not {on_mismatch!r}")
        self._store, self._expiry, self._platform = store, expiry, platform
        self._options = list(policies), on_mismatch == "error", on_transformations
        self._records()  # a store that is misnamed should show at once

    def install(self, client: Client) -> Client:
        """The client with this ledger. A test's fake is handed back as it is."""
        if not takes_middleware(client):
            if is_from_sdk(client):
                log.warning("The ledger is off: it needs anthropic 0.108 or later.")
            return client
        # A request does not name its platform on an older SDK, or for a subclass.
        ledger = copy.copy(self)
        ledger._platform = self._platform or platform_of(client)
        installed: Client = with_only(client, ledger, Ledger)
        return installed

    def forget(self, messages: Iterable[Any]) -> None:
        """Deletes the records of the conversation that these messages are from.

        Unlike a request, this raises if the store cannot be reached.
        """
        self._records().forget(filter(None, map(secret_of, wire(messages))))

    def handle(self, request: Any, call_next: Any) -> Any:
        if not _is_for_messages(request):
            return call_next(request)
        return finish(self._exchange(request, call_next, is_async=False))

    async def handle_async(self, request: Any, call_next: Any) -> Any:
        if not _is_for_messages(request):
            return await call_next(request)
        return await self._exchange(request, call_next, is_async=True)

    async def _exchange(self, request: Any, call_next: Any, is_async: bool) -> Any:
        platform = self._platform or platform_of(str(request.headers.get("user-agent")))
        channel = SdkChannel(request, call_next, platform, is_async)
        engine = Engine(self._records(), *self._options)
        return await engine.exchange(
            request.json, channel, "count_tokens" in request.url
        )

    def _records(self) -> Records:
        # Looked up late, since a program may load its environment after its imports.
        return records_in(full_name(self._store), self._expiry)


def _is_for_messages(request: Any) -> bool:
    is_addressed = request.url.partition("?")[0] in _PATHS
    return (
        is_addressed and isinstance(request.json, dict) and "messages" in request.json
    )
