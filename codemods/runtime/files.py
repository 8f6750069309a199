"""Has the ledger send each file that the program names by URL as fixed bytes."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .content import Json, blocks
from .transcript import Draft, Policy
from .uploads import pin


@dataclass(frozen=True)
class UploadUrls(Policy):
    """Each URL is downloaded once, and sent as a `file_id` or as base64.

    Uploads expire after `expiry` seconds. A conversation that outlasts one backs off.
    """

    expiry: int = 30 * 24 * 3600

    async def prepare(self, draft: Draft) -> None:
        sources: Json = {}
        for at in reversed(range(len(draft.entries))):
            entry = draft.entries[at]
            if entry.has_thinking:
                break  # it is bound to all before it, as that was sent
            if not entry.turn or entry.instead:
                continue
            urls = _urls(entry.turn.message)
            for url in urls:
                sources[url] = sources.get(url) or await self._pin(url, draft)
            if urls:
                pinned = _with_sources(entry.turn.message, sources)
                draft.entries[at] = replace(entry, instead=pinned)

    async def _pin(self, url: str, draft: Draft) -> Json:
        channel = draft.channel
        account = channel.account() or id(self)
        return await pin(
            url,
            channel.upload,
            account,
            channel.platform,
            self.expiry,
            channel.is_async,
        )


def _url(block: Json) -> str | None:
    is_file = (
        block["type"] in ("image", "document") and block["source"]["type"] == "url"
    )
    return str(block["source"]["url"]) if is_file else None


def _urls(holder: Json) -> list[str]:
    """Those of a message or tool result."""
    urls = [url for block in blocks(holder) if (url := _url(block))]
    for result in blocks(holder, "tool_result"):
        urls += _urls(result)
    return urls


def _with_sources(holder: Json, sources: Json) -> Json:
    content = []
    for block in blocks(holder):
        if url := _url(block):
            block = {**block, "source": sources[url]}
        elif block["type"] == "tool_result" and _urls(block):
            block = _with_sources(block, sources)
        content.append(block)
    return {**holder, "content": content}
