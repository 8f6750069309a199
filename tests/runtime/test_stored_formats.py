"""Stores that an earlier release wrote must still open. The files in version_1/ never change."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import anthropic
import httpx2
import pytest

from codemods.runtime.compaction import Compaction
from codemods.runtime.context import KeepContext
from codemods.runtime.ledger import Ledger

VERSION_1 = Path(__file__).with_name("version_1")
# For each conversation: the program's next request, and what the API had been sent before it.
CONVERSATIONS = json.loads((VERSION_1 / "conversations.json").read_text())
POLICIES = {"updates": [], "spliced": [KeepContext()], "summarised": [Compaction()]}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_version_1_conversation_goes_on_from_what_was_sent(name, tmp_path, caplog):
    with closing(sqlite3.connect(tmp_path / "old.db")) as db, db:
        db.executescript((VERSION_1 / "ledger.sql").read_text())
        db.execute("UPDATE conversations SET used = ?", (time.time(),))  # or they would expire
    sent = []
    transport = httpx2.MockTransport(lambda r: sent.append(r) or httpx2.Response(200, json={}))
    client = anthropic.Anthropic(
        base_url="http://127.0.0.1:9",
        api_key="key",
        http_client=httpx2.Client(transport=transport),
        middleware=[Ledger(f"sqlite:///{tmp_path}/old.db", POLICIES[name])],
    )
    stored = CONVERSATIONS[name]
    *earlier, question = stored["request"]["messages"]
    longer = question | {"content": question["content"] + " word" * 20}  # so no summary is due

    client.messages.create(**stored["request"] | {"messages": [*earlier, longer]})

    (request,) = sent
    body, prefix = json.loads(request.content), stored["prefix"]
    del body["messages"][len(prefix["messages"]) :]
    assert {part: body[part] for part in prefix} == prefix
    assert set(stored["betas"]) <= set(request.headers["anthropic-beta"].split(","))
    assert not caplog.records
