"""Files named by URL, pinned by the ledger's policy or by `upload_url`."""

import asyncio
import time
from datetime import datetime
from unittest.mock import Mock

import pytest

from codemods.runtime.files import UploadUrls
from codemods.runtime.uploads import upload_url, upload_url_async
from codemods.standin import StandIn
from tests.runtime.loop import (
    MODEL,
    OLD_MODEL,
    Chat,
    LedgerChat,
    call,
    client_for,
    link,
    results,
    tool,
)

HOUR = 3600


def lives(api):
    """The hours that each upload has left."""
    ends = [datetime.fromisoformat(upload.expires_at) for upload in api.files.values()]
    return [round((end.timestamp() - time.time()) / HOUR) for end in ends]


@pytest.mark.parametrize("platform", ["anthropic", "bedrock"])
def test_each_url_is_fetched_once(ledger_chat, site, platform):
    chat = ledger_chat([[call("a")]], [UploadUrls()], tools=[tool("a")], platform=platform)
    files = [link(f"{site.url}/a"), link(f"{site.url}/pdf", "document")]
    chat.history.append({"role": "user", "content": files})
    chat.history.append(results(chat.ask(), [link(f"{site.url}/b")]))
    chat.ask()
    chat.say("and?")
    assert len(site.hits) == 3
    assert len(chat.api.files) == (3 if platform == "anthropic" else 0)
    assert site.url not in chat.sent
    assert chat.kept_all_thinking()


@pytest.mark.parametrize(("path", "uploads"), [("live", 2), ("fixed", 1)])
def test_a_url_named_again_shows_its_present_bytes(site, path, uploads):
    chat = LedgerChat(None, [UploadUrls()])
    for _ in range(2):
        chat.say([link(f"{site.url}/{path}")])
    assert len(chat.api.files) == uploads
    assert chat.kept_all_thinking()


def test_equal_bytes_go_once_for_each_account(site):
    api, policy = StandIn(), UploadUrls(expiry=2 * HOUR)
    for n, key in enumerate(["ann", "ann", "bob"]):
        chat = LedgerChat(None, [policy], api=api, client_options={"api_key": key})
        chat.say([link(f"{site.url}/fixed{n}")])
    assert lives(api) == [2, 2]


def test_a_conversation_that_outlasts_its_upload_backs_off(ledger_chat, site):
    chat = ledger_chat(None, [UploadUrls(expiry=HOUR)])
    chat.say([link(f"{site.url}/fixed")])
    chat.api.clock = lambda: time.time() + 2 * HOUR
    chat.say("and now?")
    chat.say("and now?")
    assert site.url in chat.sent
    assert (len(chat.refusals), chat.last.thinking_replayed) == (1, 1)


def test_thinking_bound_to_a_url_keeps_it(site):
    before = Chat()
    before.say([link(f"{site.url}/fixed")])
    chat = LedgerChat(None, [UploadUrls()], api=before.api)
    chat.history = before.history
    chat.say("more")
    assert not chat.api.files
    assert chat.kept_all_thinking()


@pytest.mark.parametrize("path", ["fixed", "fixed.html"])
def test_what_cannot_be_pinned_goes_as_a_url(site, monkeypatch, caplog, path):
    if path == "fixed":
        monkeypatch.delenv("APPEND_ONLY_ALLOW_HOSTS")
    chat = LedgerChat(None, [UploadUrls()])
    chat.say([link(f"{site.url}/{path}?token=hush")])
    chat.say("more")
    assert site.url in chat.sent
    assert len(caplog.records) == 1
    assert "hush" not in caplog.text


@pytest.mark.parametrize(("platform", "kind"), [("anthropic", "file"), ("vertex", "base64")])
def test_upload_url_gives_a_source_that_never_changes(site, platform, kind):
    chat = Chat(platform=platform)
    source = upload_url(chat.client, f"{site.url}/live", model=MODEL)
    chat.say([{"type": "image", "source": source}])
    chat.say("more")
    assert source["type"] == kind
    assert chat.kept_all_thinking()


def test_upload_url_reuses_an_upload_only_while_most_of_its_life_is_left(site, monkeypatch):
    api = StandIn()
    client, url = client_for(api), f"{site.url}/fixed"
    first = upload_url(client, url, model=MODEL)
    assert upload_url(client_for(api), f"{url}/again", model=MODEL) == first
    assert lives(api) == [90 * 24]
    later = time.time() + 30 * 24 * HOUR
    monkeypatch.setattr(time, "time", lambda: later)
    assert upload_url(client, url, model=MODEL) != first


def test_upload_url_async(site):
    api = StandIn()
    client = client_for(api, is_async=True)
    source = asyncio.run(upload_url_async(client, f"{site.url}/a", model=MODEL, expiry=HOUR))
    assert list(api.files) == [source["file_id"]]
    assert lives(api) == [1]


def test_upload_url_fetches_nothing_for_an_old_model_or_a_fake(site):
    for client, model in [(client_for(StandIn()), OLD_MODEL), (Mock(), MODEL)]:
        assert upload_url(client, site.url, model=model) == {"type": "url", "url": site.url}
    assert not site.hits
