"""Where a ledger's records last: bytes under reply keys, grouped by conversation."""

from __future__ import annotations

import importlib
import os
import sqlite3
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

EXPIRY = 30 * 24 * 3600  # seconds, unless the program says otherwise
TIMEOUT = 2  # seconds


class Store(Protocol):
    def find(self, key: str) -> tuple[str, bytes] | None:
        """The conversation that the key belongs to, and its record."""

    def records(self, conversation: str) -> dict[str, bytes]: ...

    def put(self, conversation: str, key: str, record: bytes) -> None: ...

    def delete(self, conversation: str) -> None: ...


def full_name(store: str) -> str:
    """The store that the environment makes of this one."""
    store = os.environ.get("APPEND_ONLY_STORE") or store
    if store != "sqlite":
        return store
    state = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return f"sqlite:///{state}/append_only/ledger.sqlite3"


def open_store(name: str, expiry: float) -> Store | None:
    """None for "memory". `expiry` counts from a conversation's last reply."""
    if name == "memory":
        return None
    if name.startswith("sqlite:///"):
        return SqliteStore(name.removeprefix("sqlite:///"), expiry)
    if name.startswith(("redis://", "rediss://")):
        return RedisStore(name, expiry)
    raise ValueError(
        f"unknown store {name.partition(':')[0]!r}: "
        "use memory, sqlite, sqlite:///PATH or redis://HOST"
    )


class SqliteStore:
    """A file that only its owner can read, shared by the processes of one host."""

    _SCHEMA = """
        PRAGMA synchronous = NORMAL;
        PRAGMA secure_delete = ON;
        PRAGMA foreign_keys = ON;
        CREATE TABLE IF NOT EXISTS conversations (
            id TEXT PRIMARY KEY,
            used REAL
        ) WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS records (
            key TEXT PRIMARY KEY,
            conversation TEXT REFERENCES conversations ON DELETE CASCADE,
            record TEXT
        );
        CREATE INDEX IF NOT EXISTS by_conversation ON records (conversation);
    """

    def __init__(self, path: str, expiry: float) -> None:
        # Every row goes `EXPIRY` after its `used`, so another expiry shifts that.
        # Programs with different ones can then share a file.
        self._shift = expiry - EXPIRY
        self._path = Path(os.path.abspath(os.path.expanduser(path)))
        # By process, because a connection must not be used across a fork.
        self._connections: dict[int, sqlite3.Connection] = {}
        self._lock = threading.Lock()
        self._swept = 0.0

    def find(self, key: str) -> tuple[str, bytes] | None:
        query = (
            "SELECT conversation, CAST(record AS BLOB) FROM records "
            "JOIN conversations ON id = conversation WHERE key = ? AND used >= ?"
        )
        with self._lock:
            rows = self._db().execute(query, (key, time.time() - EXPIRY)).fetchall()
        return rows[0] if rows else None

    def records(self, conversation: str) -> dict[str, bytes]:
        query = "SELECT key, CAST(record AS BLOB) FROM records WHERE conversation = ?"
        with self._lock:
            return dict(self._db().execute(query, (conversation,)))

    def put(self, conversation: str, key: str, record: bytes) -> None:
        with self._lock, self._db() as db:
            db.execute(
                "INSERT INTO conversations VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET used = excluded.used",
                (conversation, time.time() + self._shift),
            )
            db.execute(
                "REPLACE INTO records VALUES (?, ?, ?)", (key, conversation, record)
            )

    def delete(self, conversation: str) -> None:
        with self._lock, self._db() as db:
            db.execute("DELETE FROM conversations WHERE id = ?", (conversation,))
            db.commit()
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the log holds a copy

    def _db(self) -> sqlite3.Connection:
        """This process's connection. Once an hour it deletes what has expired."""
        db = self._connections.get(os.getpid()) or self._connect()
        if time.time() > self._swept + 3600:
            self._swept = time.time()
            with db:
                oldest = time.time() - EXPIRY
                db.execute("DELETE FROM conversations WHERE used < ?", (oldest,))
        return db

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._path.exists():  # closing a file drops this process's locks on it
            self._path.touch(mode=0o600)
        db = sqlite3.connect(self._path, timeout=TIMEOUT, check_same_thread=False)
        with suppress(sqlite3.OperationalError):  # another process is doing the same
            db.execute("PRAGMA journal_mode = WAL")
        db.executescript(self._SCHEMA)
        self._connections[os.getpid()] = db
        return db


class RedisStore:
    """A hash for each conversation, and a pointer to it for each reply."""

    def __init__(self, url: str, expiry: float) -> None:
        self._expiry = max(int(expiry), 1)
        # By name, so that type checkers do not ask for a package that is not used.
        self._redis: Any = importlib.import_module("redis").Redis.from_url(
            url,
            socket_timeout=TIMEOUT,
            socket_connect_timeout=TIMEOUT,
        )

    def find(self, key: str) -> tuple[str, bytes] | None:
        conversation = (self._redis.get(f"append_only:reply:{key}") or b"").decode()
        record = conversation and self._redis.hget(f"append_only:{conversation}", key)
        return (conversation, record) if record else None

    def records(self, conversation: str) -> dict[str, bytes]:
        rows = self._redis.hgetall(f"append_only:{conversation}")
        return {key.decode(): record for key, record in rows.items()}

    def put(self, conversation: str, key: str, record: bytes) -> None:
        with self._redis.pipeline() as writes:
            writes.hset(f"append_only:{conversation}", key, record)
            writes.expire(f"append_only:{conversation}", self._expiry)
            writes.set(f"append_only:reply:{key}", conversation, ex=self._expiry)
            writes.execute()

    def delete(self, conversation: str) -> None:
        keys = map(bytes.decode, self._redis.hkeys(f"append_only:{conversation}"))
        self._redis.delete(
            f"append_only:{conversation}", *(f"append_only:reply:{k}" for k in keys)
        )
