"""Where records are kept: who can read them, when they go, and what a failure costs."""

import gc
import logging
import sqlite3
import sys
import time
import tracemalloc
from contextlib import closing

import pytest
import redis

from codemods.runtime import records, sealing
from codemods.runtime.compaction import Compaction
from codemods.runtime.ledger import Ledger
from codemods.runtime.stores import EXPIRY, open_store
from tests.runtime.loop import OLD_MODEL, LedgerChat, restart, tool

DAY = 24 * 3600


def rows_in(store):
    """Each key with its conversation and record, oldest first in SQLite."""
    if store.startswith("sqlite"):
        with closing(sqlite3.connect(store.removeprefix("sqlite:///"))) as db:
            return db.execute("SELECT key, conversation, record FROM records").fetchall()
    with redis.Redis.from_url(store) as server:
        return [
            (key.decode(), name.decode().partition(":")[2], record)
            for name in server.scan_iter(_type="hash")
            for key, record in server.hgetall(name).items()
        ]


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by some days."""

    def move(days):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + days * DAY)

    return move


def test_a_conversation_outlives_its_process(lasting_store, caplog):
    chat = LedgerChat(store=lasting_store, restarts=True).talk(range(5))
    assert chat.kept_all_thinking()
    assert chat.in_force == {"Prompt 4."}
    assert not caplog.records


def test_cut_messages_are_remembered_until_summarised(lasting_store, caplog):
    chat = LedgerChat(store=lasting_store, restarts=True, keep=5)
    for n in range(20):
        assert chat.talk([n]).last.thinking_replayed >= min(n, 2)
    assert chat.summaries
    assert not caplog.records


def test_an_old_model_creates_no_store(database):
    LedgerChat(store="sqlite", model=OLD_MODEL).talk()
    assert not database.parent.exists()


def test_the_environment_names_the_store_even_after_the_ledger_is_made(monkeypatch, database):
    chat = LedgerChat(restarts=True)
    monkeypatch.setenv("APPEND_ONLY_STORE", "sqlite")
    assert chat.talk().kept_all_thinking()
    assert {path.stat().st_mode & 0o077 for path in database.parent.iterdir()} == {0}


def test_an_unknown_store_is_named_without_its_password():
    with pytest.raises(ValueError, match="unknown store 'postgres':") as raised:
        Ledger("postgres://me:hush@127.0.0.1/db")
    assert "hush" not in str(raised.value)


def test_records_hold_no_readable_text_and_no_key_to_it(lasting_store):
    chat = LedgerChat(store=lasting_store, keep=3, tools=[tool("lookup")]).talk(range(12))
    stored = repr(rows_in(lasting_store))
    signatures = [exchange.reply["content"][0]["signature"] for exchange in chat.replies]
    assert chat.summaries and len(rows_in(lasting_store)) == 12
    for text in ["question", "Answer", "Prompt", "lookup", "Summary", "claude", *signatures]:
        assert text not in stored


def test_a_record_does_not_grow_with_its_conversation(database):
    LedgerChat(store="sqlite").talk(range(30))
    sizes = [len(record) for *_, record in rows_in(f"sqlite:///{database}")]
    assert sizes[-1] < 1.2 * sizes[2]


def flipped(at):
    def damage(record):
        changed = bytearray(record)
        changed[at] ^= 1
        return bytes(changed)

    return damage


DAMAGE = {
    "version": flipped(0),
    "nonce": flipped(1),
    "text": flipped(30),
    "tag": flipped(-1),
    "cut short": lambda record: record[:-1],
    "cut to its version": lambda record: record[:1],
    "extended": lambda record: record + b"x",
    "read as version 1": lambda record: b"{" + record[1:],
    "empty object": lambda _: b"{}",
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("which", [0, 1, 2], ids=["first", "ancestor", "newest"])
def test_damage_is_detected_and_no_request_is_refused(database, damage, which, caplog):
    store = f"sqlite:///{database}"
    chat = LedgerChat(store=store, restarts=True).talk()
    key, conversation, record = rows_in(store)[which]
    open_store(store, EXPIRY).put(conversation, key, damage(record))
    chat.talk(range(3, 6))
    assert (chat.in_force, chat.last.thinking_replayed) == ({"Prompt 5."}, 2)
    assert ["damaged" in record.message for record in caplog.records] == [True]
    assert not chat.refusals


def test_a_record_under_another_key_is_not_read(lasting_store, caplog):
    LedgerChat(store=lasting_store).say("hi", system="For Ann.")
    ((anns_key, _, anns_record),) = rows_in(lasting_store)
    chat = LedgerChat(store=lasting_store, restarts=True).talk([0])
    ((key, conversation, _),) = [row for row in rows_in(lasting_store) if row[0] != anns_key]
    open_store(lasting_store, EXPIRY).put(conversation, key, anns_record)
    assert "Ann" not in chat.talk([1]).sent
    assert "damaged" in caplog.text
    assert not chat.refusals


def test_a_missing_ancestor_is_damage(database, caplog):
    chat = LedgerChat(store="sqlite", restarts=True).talk()
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("DELETE FROM records WHERE rowid = 1")
    assert chat.talk([3, 4]).last.thinking_replayed == 1
    assert "damaged" in caplog.text
    assert not chat.refusals


def test_a_file_that_is_no_database_fails_no_request(database, caplog):
    database.parent.mkdir()
    database.write_bytes(b"not a database" * 100)
    assert LedgerChat(store="sqlite").talk().kept_all_thinking()
    assert ["store failed" in record.message for record in caplog.records] == [True]


def test_a_full_store_is_made_whole_when_it_has_room_again(monkeypatch):
    monkeypatch.setattr(records, "STORE_PAUSE", 0)
    chat = LedgerChat(store="sqlite").talk([0, 1])
    db = chat.ledger._records()._store._db()
    db.execute("PRAGMA max_page_count = 1")
    chat.defaults["tools"] = [tool("a", "long " * 5000)]
    chat.talk([2, 3])
    assert db.execute("SELECT count(*) FROM records").fetchone() == (2,)
    db.execute("PRAGMA max_page_count = 100000")
    chat.talk([4])
    restart()
    assert chat.talk([5]).kept_all_thinking()


def test_redis_going_away(redis_server, caplog):
    chat = LedgerChat(store=redis_server.url).talk()
    redis_server.kill()
    redis_server.wait()
    assert chat.talk(range(3, 6)).kept_all_thinking()
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    with pytest.raises(redis.ConnectionError):
        chat.ledger.forget(chat.history)


@pytest.mark.parametrize("earlier", [0, 2], ids=["new", "begun with it"])
def test_without_cryptography_it_warns_once_and_goes_on_in_memory(
    lasting_store, earlier, monkeypatch, caplog
):
    monkeypatch.setattr(records, "STORE_PAUSE", 0)
    LedgerChat(store=lasting_store).talk([0])
    chat = LedgerChat(store=lasting_store).talk(range(earlier))
    restart()
    sealing._aes.cache_clear()
    monkeypatch.setitem(sys.modules, "cryptography.hazmat.primitives.ciphers.aead", None)
    assert chat.talk(range(2, 6)).last.thinking_replayed == 3
    assert sum("cryptography" in record.message for record in caplog.records) == 1
    assert "store failed" not in caplog.text
    assert len(rows_in(lasting_store)) == 1 + earlier


def test_forget_deletes_one_conversation_at_the_cost_of_one_retry(lasting_store):
    chat, other = (LedgerChat(store=lasting_store).talk() for _ in range(2))
    Ledger(lasting_store, expiry=DAY).forget(chat.history[-2:])  # as another process would
    assert len(rows_in(lasting_store)) == 3
    chat.talk(range(3, 6))
    assert (len(chat.refusals), chat.last.thinking_replayed) == (1, 2)
    assert "Prompt 0" not in chat.sent
    assert other.talk([3]).kept_all_thinking()


def test_forget_in_memory():
    chat = LedgerChat(keep=3).talk()
    assert "question 0" in chat.sent
    chat.ledger.forget(chat.history)
    assert "question 0" not in chat.talk([3]).sent


def test_forget_leaves_nothing_in_the_file(database):
    chat = LedgerChat(None, [Compaction()], store="sqlite").talk()
    stored = [record for *_, record in rows_in(f"sqlite:///{database}")]
    chat.ledger.forget(chat.history)
    left = b"".join(path.read_bytes() for path in database.parent.iterdir())
    assert stored and not any(record[:40] in left for record in stored)


@pytest.mark.parametrize("store", ["memory", "sqlite"])
def test_expiry_counts_from_the_last_reply(store, wait):
    idle, busy = (LedgerChat(store=store, options={"expiry": 3 * DAY}).talk() for _ in range(2))
    wait(days=2)
    busy.talk([3])
    wait(days=2)
    assert "Prompt 0" not in idle.talk([4]).sent
    assert busy.talk([4]).kept_all_thinking()


def test_a_short_expiry_does_not_wait_for_the_sweep(wait):
    chat = LedgerChat(store="sqlite", options={"expiry": 60}).talk()
    wait(days=120 / DAY)
    assert "Prompt 0" not in chat.talk([3]).sent


def test_programs_with_different_expiries_share_a_file(database, wait):
    brief, lasting = (
        LedgerChat(store="sqlite", options={"expiry": days * DAY}).talk() for days in (1, 90)
    )
    wait(days=60)
    brief.talk([3])
    assert lasting.talk([3]).kept_all_thinking()
    assert len(rows_in(f"sqlite:///{database}")) == 1 + 4


def test_redis_keys_expire(redis_server):
    LedgerChat(store=redis_server.url, options={"expiry": 500}).talk()
    with redis.Redis.from_url(redis_server.url) as server:
        lives = [server.ttl(key) for key in server.scan_iter()]
    assert lives and all(400 < life <= 500 for life in lives)


def one_shots_with_long_prompts(chat):
    for n in range(90):
        chat.history = []
        chat.say("hi", system=f"{n}" + "x" * 50_000)


def many_conversations_in_turn(chat):
    histories = [[] for _ in range(30)]
    for n in range(90):
        chat.history = histories[n % 30]
        chat.say(f"{n}" + "x" * 50_000)


def one_endless_conversation(chat):
    for n in range(90):
        del chat.history[:-4]
        chat.say(f"{n}" + "x" * 50_000)


@pytest.mark.parametrize(
    "traffic", [one_shots_with_long_prompts, many_conversations_in_turn, one_endless_conversation]
)
def test_the_memory_store_stays_bounded(traffic, monkeypatch):
    monkeypatch.setattr(records, "MEMORY", 1_000_000)
    chat = LedgerChat().talk()
    chat.api.on_exchange = lambda _: chat.api.exchanges.clear()
    tracemalloc.start()
    try:
        traffic(chat)
        gc.collect()
        with_records = tracemalloc.get_traced_memory()[0]
        restart()
        gc.collect()
        freed = with_records - tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert 0 < freed < 2 * records.MEMORY


def test_the_longest_idle_conversation_makes_room(monkeypatch):
    monkeypatch.setattr(records, "MEMORY", 100_000)
    idle, busy = LedgerChat().talk(), LedgerChat()
    assert busy.talk(range(40)).kept_all_thinking()
    assert "Prompt 0" not in idle.talk([3]).sent
