"""Pins the bytes behind an image or document URL, which the prefix check compares."""

from __future__ import annotations

import base64
import hashlib
import inspect
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from .content import Json, digest
from .download import download
from .recent import Recent
from .sending import blocking, finish, log
from .support import WITHOUT_FILES, platform_of, runs_check

Upload = Callable[[str, bytes, str, int], Awaitable[str]]

LONGEST_EXPIRY = 90 * 24 * 3600  # seconds; the most that the API allows
MAX_INLINE_IMAGE_BYTES = 3_750_000  # 5 MB as base64
_MAGIC = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
    "application/pdf": rb"%PDF",
}
_uploaded: Recent[tuple[str, float]] = Recent()  # an id, and until when to reuse it


def upload_url(
    client: Any,
    url: str,
    *,
    model: str,
    platform: str = "",
    expiry: int = LONGEST_EXPIRY,
) -> Any:
    """The `source` for a file. It stays a URL on a model without the check.

    A conversation that names the file fails once `expiry` seconds have passed.
    """
    return finish(_source(client, url, model, platform, expiry, is_async=False))


async def upload_url_async(
    client: Any,
    url: str,
    *,
    model: str,
    platform: str = "",
    expiry: int = LONGEST_EXPIRY,
) -> Any:
    """`upload_url`, for an async client."""
    return await _source(client, url, model, platform, expiry, is_async=True)


async def _source(
    client: Any, url: str, model: str, platform: str, expiry: int, is_async: bool
) -> Json:
    if not runs_check(model) or not hasattr(type(client), "post"):  # a test's fake
        return {"type": "url", "url": url}

    async def upload(name: str, data: bytes, kind: str, seconds: int) -> str:
        # Not `client.files`, which older releases of the SDK lack.
        stored = client.post(
            "/v1/files",
            cast_to=object,
            body={"expires_in_seconds": seconds},
            files=[("file", (name, data, kind))],
            options={"headers": {"Content-Type": "multipart/form-data"}},
        )
        return str((await stored if inspect.isawaitable(stored) else stored)["id"])

    account = [client.base_url, client.auth_headers]
    platform = platform or platform_of(client)
    return await pin(url, upload, account, platform, expiry, is_async)


async def pin(
    url: str,
    upload: Upload,
    account: object,
    platform: str,
    expiry: int,
    is_async: bool,
) -> Json:
    """A `file_id`, or base64 without a Files API, or the URL if that fails."""
    try:
        data = await blocking(is_async, download, url)
        kind = next((k for k, magic in _MAGIC.items() if re.match(magic, data)), None)
        if kind is None:
            raise ValueError("it is no image or PDF of a type that the API takes")
        if platform in WITHOUT_FILES:
            if kind.startswith("image") and len(data) > MAX_INLINE_IMAGE_BYTES:
                raise ValueError(f"it is larger than {MAX_INLINE_IMAGE_BYTES:,} bytes")
            encoded = base64.b64encode(data).decode()
            return {"type": "base64", "media_type": kind, "data": encoded}
        key = digest([account, expiry, hashlib.sha256(data).hexdigest()])
        known = _uploaded.get(key)
        if known is None or known[1] < time.time():
            file_id = await upload(kind.replace("/", "."), data, kind, expiry)
            known = file_id, time.time() + expiry / 10  # so most of its life is left
            _uploaded.put(key, known)
        return {"type": "file", "file_id": known[0]}
    except Exception as error:  # whatever went wrong, the URL works as it did before
        public = re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)  # no credentials in the log
        log.warning("%r is sent as a URL, as it could not be pinned: %s", public, error)
        return {"type": "url", "url": url}
