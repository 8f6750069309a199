"""The guards on a download. Only the test's own server is ever reached."""

import socket

import pytest

from codemods.runtime import download as limits
from codemods.runtime.download import download


def test_a_private_host_must_be_allowed_by_name(site, monkeypatch):
    assert download(f"{site.url}/fixed") == b"\x89PNG"
    monkeypatch.delenv("APPEND_ONLY_ALLOW_HOSTS")
    with pytest.raises(ValueError, match="private"):
        download(f"{site.url}/fixed")
    assert len(site.hits) == 1


def test_the_address_that_was_checked_is_the_one_used(site, monkeypatch):
    resolve, asked = socket.getaddrinfo, []

    def fake(host, *arguments, **options):
        asked.append(host)
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", fake)
    monkeypatch.setenv("APPEND_ONLY_ALLOW_HOSTS", "files.example")
    assert download(f"http://files.example:{site.server_port}/fixed") == b"\x89PNG"
    assert asked.count("files.example") == 1


def test_an_error_page_is_no_file(site):
    with pytest.raises(ValueError, match="404"):
        download(f"{site.url}/gone")


def test_a_redirect_is_checked_too(site):
    with pytest.raises(ValueError, match="private"):
        download(f"{site.url}/moved?to=http://localhost:{site.server_port}/a")
    assert len(site.hits) == 1
    assert download(f"{site.url}/moved?to=/fixed") == b"\x89PNG"


def test_limits(site, monkeypatch):
    with monkeypatch.context() as small, pytest.raises(ValueError, match="larger"):
        small.setattr(limits, "MAX_BYTES", 3)
        download(f"{site.url}/a")
    with pytest.raises(ValueError, match="redirects"):
        download(f"{site.url}/moved")
    with pytest.raises(ValueError, match="only http"):
        download("ftp://127.0.0.1/a")
    monkeypatch.setattr(limits.time, "monotonic", iter(range(0, 10_000, 20)).__next__)
    with pytest.raises(ValueError, match="seconds"):
        download(f"{site.url}/a")


@pytest.mark.parametrize("address", ["10.0.0.1", "169.254.0.1", "::1", "::ffff:10.0.0.1"])
def test_private_addresses_are_refused_before_connecting(monkeypatch, address):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (address, 0))])
    monkeypatch.setattr(
        socket, "create_connection", lambda *_, **__: pytest.fail("it would connect")
    )
    with pytest.raises(ValueError, match="private"):
        download("https://files.example/a")
