"""The images and documents of a request, and the bytes behind them."""

import base64
import hashlib
import http.client
import ipaddress
from collections.abc import Iterator
from contextlib import closing
from urllib.parse import urlsplit

from codemods.standin.blocks import MEDIA, blocks_of
from codemods.standin.errors import ApiError, Json
from codemods.standin.exchange import Exchange
from codemods.standin.limits import Attachment
from codemods.standin.uploads import Uploads

_MEDIA_TYPES = {
    "image": ("image/jpeg", "image/png", "image/gif", "image/webp"),
    "document": ("application/pdf", "text/plain"),
}


class Media:
    def __init__(self, uploads: Uploads) -> None:
        self._uploads = uploads
        self.urls: dict[str, bytes] = {}

    def resolve(self, exchange: Exchange) -> list[Attachment]:
        """Check and load every image and document, and note what each URL serves now."""
        attachments = []
        served: dict[str, bytes] = {}
        for path, block in _media_blocks(exchange.body["messages"]):
            source = block["source"]
            _check_source(source["type"], path, exchange)
            media_type, data, base64_length = source.get("media_type"), b"", 0
            if source["type"] == "base64":
                data, base64_length = _decode(source["data"]), len(source["data"])
            elif source["type"] == "file":
                upload = self._uploads.read(source["file_id"])
                media_type, data = upload.mime_type, upload.data
            elif source["type"] == "url":
                url = source["url"]
                if url not in served:
                    served[url] = self._bytes(url, path)
                    exchange.fetched[url] = hashlib.sha256(served[url]).hexdigest()[:20]
                data = served[url]
            if media_type and media_type not in _MEDIA_TYPES[block["type"]]:
                raise ApiError(f"{media_type} is not supported in `{block['type']}` blocks")
            attachments.append(Attachment(path, block["type"], data, base64_length))
        return attachments

    def _bytes(self, url: str, path: str) -> bytes:
        if url in self.urls:
            return self.urls[url]
        try:
            return _download(url) if _on_loopback(url) else url.encode()
        except (OSError, ValueError, http.client.HTTPException) as error:
            message = f"Unable to download {url}: {error}"
            raise ApiError(message, code="media_download_failed", paths=[path]) from error


def _media_blocks(holders: list[Json], path: str = "messages") -> Iterator[tuple[str, Json]]:
    for i, holder in enumerate(holders):
        if holder.get("type") in MEDIA:
            yield f"{path}.{i}", holder
        elif "role" in holder or holder["type"] == "tool_result":
            yield from _media_blocks(blocks_of(holder), f"{path}.{i}.content")


def _check_source(kind: str, path: str, exchange: Exchange) -> None:
    if kind not in ("url", "file"):
        return
    if exchange.platform != "api":
        raise ApiError(f"{path}: {kind} sources are not supported on this platform")
    if exchange.kind == "count_tokens":
        raise ApiError(f"{kind.title()} sources are not supported in the token counting endpoint.")


def _decode(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        # Tests make do with a few letters, which count as an image of unknown size.
        return b""


def _on_loopback(url: str) -> bool:
    parts = urlsplit(url)
    try:
        local = (
            parts.hostname == "localhost" or ipaddress.ip_address(f"{parts.hostname}").is_loopback
        )
    except ValueError:
        return False
    return local and parts.scheme == "http"


def _download(url: str) -> bytes:
    # http.client uses no proxy and follows no redirect, so the request stays on loopback.
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(f"{parts.hostname}", parts.port or 80, 10)) as link:
        link.request("GET", parts._replace(scheme="", netloc="", fragment="").geturl() or "/")
        response = link.getresponse()
        if response.status != 200:
            raise OSError(f"status {response.status}")
        return response.read()
