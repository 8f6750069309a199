"""Conversations that each release stored go on, judged by the stand-in.

The files in first_release/ (format 1) and version_2/ never change. Each was written by its own
release's ledger, running `stored_programs`.
"""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import redis

from codemods.runtime import clearing, compaction, context, prompts
from codemods.runtime.ledger import Ledger
from codemods.standin import StandIn
from tests.runtime import stored_programs
from tests.runtime.loop import client_for, in_force, restart

RELEASES = ["first_release", "version_2"]
MARKS = SimpleNamespace(**vars(clearing) | vars(compaction) | vars(context) | vars(prompts))


class Resumed:
    def __init__(self, release, name, store):
        folder = Path(__file__).with_name(release)
        load(folder / "ledger.sql", store)
        stored = json.loads((folder / "conversations.json").read_text())[name]
        self.history, self.turns = stored["history"], stored["turns"]
        self.replayed_before = stored["replayed"]
        self.name, self.api = name, StandIn(stored_programs.script(name))
        self.ledger = Ledger(store, stored_programs.policies(name, MARKS))
        self.client = self.ledger.install(client_for(self.api, stored_programs.platform(name)))

    def go_on(self):
        restart()
        stored_programs.turn(self.name, self.turns, self.history, self.client, MARKS)
        self.turns += 1
        assert not any(exchange.refused for exchange in self.api.exchanges)
        return self.api.exchanges[-1]


def load(dump, store):
    is_file = store.startswith("sqlite")
    path = store.removeprefix("sqlite:///") if is_file else ":memory:"
    if is_file:
        Path(path).parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(dump.read_text())
        db.execute("UPDATE conversations SET used = ?", (time.time(),))  # or they would expire
        rows = db.execute("SELECT key, conversation, record FROM records").fetchall()
    if not is_file:  # spelt out, since these names are part of the format
        with redis.Redis.from_url(store) as server:
            for key, conversation, record in rows:
                server.hset(f"append_only:{conversation}", key, record)
                server.set(f"append_only:reply:{key}", conversation)


@pytest.mark.parametrize("name", stored_programs.POLICIES)
@pytest.mark.parametrize("release", RELEASES)
def test_a_stored_conversation_goes_on_with_its_thinking(release, name, lasting_store, caplog):
    chat = Resumed(release, name, lasting_store)
    for later in range(1, 5):
        n, exchange = chat.turns, chat.go_on()
        assert in_force(exchange) - {stored_programs.REMINDER} == {"You help.", f"Step {n}."}
        assert set(exchange.view.tools) == {"a", f"t{n // 2}"}
        if "window" in name:
            assert exchange.thinking_replayed >= 2
        else:
            assert exchange.thinking_replayed == chat.replayed_before + later
    assert not caplog.records


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("place", [0, 8, 10])
def test_a_deletion_behind_the_limit_is_noticed(release, place, database):
    chat = Resumed(release, "held window", f"sqlite:///{database}")
    del chat.history[place : place + 2]
    sent = str(chat.go_on().body)
    assert f"question {place // 2}." not in sent and "Summary" not in sent


@pytest.mark.parametrize("release", RELEASES)
def test_cutting_an_earlier_question_short_is_no_splice(release, database):
    chat = Resumed(release, "spliced", f"sqlite:///{database}")
    chat.history[2]["content"] = "question"
    assert "question 1." not in str(chat.go_on().body)


def test_results_that_the_first_release_had_cleared_stay_out_of_view(database):
    chat = Resumed("first_release", "blanked", f"sqlite:///{database}")
    seen = str(chat.go_on().view.messages)
    assert "result 1." not in seen and "result 4." in seen


def test_plain_records_are_not_built_on_and_can_be_forgotten(database):
    chat = Resumed("first_release", "updates", f"sqlite:///{database}")
    plain = "SELECT count(*) FROM records WHERE typeof(record) = 'text'"
    with closing(sqlite3.connect(database)) as db:
        (before,) = db.execute(plain).fetchone()
        chat.go_on()
        chat.ledger.forget(chat.history[:2])
        assert db.execute(plain).fetchone() == (before - 5,)
    assert chat.go_on().thinking_replayed == 6
