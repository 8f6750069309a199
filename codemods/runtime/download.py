"""Fetches a public URL, within limits."""

from __future__ import annotations

import ipaddress
import os
import socket
import time
from typing import Any

MAX_BYTES = 20_000_000
MAX_SECONDS = 30.0
MAX_REDIRECTS = 5


def download(url: str) -> bytes:
    """The bytes at a public http(s) URL. Raises ValueError past a limit."""
    from anthropic import DefaultHttpxClient  # the program may also run without the SDK

    deadline = time.monotonic() + MAX_SECONDS
    for _ in range(MAX_REDIRECTS + 1):
        # The SDK's own class, since its releases depend on different HTTP packages.
        with DefaultHttpxClient(
            timeout=max(deadline - time.monotonic(), 0.01),
            follow_redirects=False,
            trust_env=False,
        ) as http:
            target = http.build_request("GET", url).url
            # Connecting to the address that was checked leaves DNS no second answer.
            address = target.copy_with(host=_checked_address(target))
            headers = {"Host": target.netloc.decode(), "Accept-Encoding": "identity"}
            tls = {"sni_hostname": target.raw_host.decode()}
            with http.stream("GET", address, headers=headers, extensions=tls) as reply:
                if not reply.has_redirect_location:
                    return _read(reply, deadline)
                url = str(target.join(reply.headers["location"]))
    raise ValueError("it redirects too often")


def _read(response: Any, deadline: float) -> bytes:
    if not response.is_success:
        raise ValueError(f"the server answered {response.status_code}")
    data = bytearray()
    for chunk in response.iter_raw():
        data += chunk
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
        if time.monotonic() > deadline:
            raise ValueError(f"it took more than {MAX_SECONDS:g} seconds")
    return bytes(data)


def _checked_address(url: Any) -> str:
    if url.scheme not in ("http", "https"):
        raise ValueError("only http and https are downloaded")
    found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    addresses = sorted(
        (ipaddress.ip_address(info[4][0]) for info in found), key=lambda a: a.version
    )
    allowed = (
        os.environ.get("APPEND_ONLY_ALLOW_HOSTS", "").lower().replace(",", " ").split()
    )
    for address in () if url.host in allowed else addresses:
        plain = getattr(address, "ipv4_mapped", None) or address
        if not plain.is_global or plain.is_multicast or plain.is_reserved:
            raise ValueError(
                f"{url.host} is private, and not in APPEND_ONLY_ALLOW_HOSTS"
            )
    return str(addresses[0])
