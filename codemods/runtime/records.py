"""Finds the request that a reply answered: in this process, or in a lasting store."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from . import sealing
from .content import digest
from .sending import log
from .stores import Store, open_store
from .transcript import Transcript, Whereabouts
from .turns import Turn

MEMORY = 64_000_000  # bytes of records that a process keeps, roughly
STORE_PAUSE = 5.0  # seconds for which a store that failed is left alone


class Damaged(Exception):
    pass


@dataclass(eq=False)
class Record:
    key: str  # a digest of the reply's secret
    conversation: str
    transcript: Transcript
    stored: sealing.Stored | None = None  # None while no store has it in this format
    weight: int = 0

    @cached_property
    def turns(self) -> list[Turn]:
        entries = self.transcript.entries
        return [
            e.turn for e in entries if e.turn and e.whereabouts is Whereabouts.SHOWN
        ]


@dataclass
class _Conversation:
    used: float = 0.0
    records: dict[str, Record] = field(default_factory=dict)


class Records:
    def __init__(self, store: Store | None, expiry: float) -> None:
        self.is_lasting = store is not None
        self._store, self._expiry = store, expiry
        self._conversations: dict[str, _Conversation] = {}  # the longest idle first
        self._by_key: dict[str, Record] = {}
        self._room = MEMORY
        self._lock = threading.Lock()
        self._paused_until = 0.0

    def load(self, secret: str) -> Record | None:
        key = digest(secret)
        known = self._by_key.get(key)
        is_paused = time.monotonic() < self._paused_until
        if not self._store or is_paused or (known and not known.stored):
            return known
        try:
            # Asked even for what is known: another process may have deleted it.
            found = self._store.find(key)
            if known or not found:
                return known if found else None
            conversation, sealed = found
            rows = _Rows(self._store, conversation, {key: sealed})
            transcript, stored = sealing.unseal(key, secret, rows, self._known)
        except (ValueError, LookupError, TypeError) as error:
            raise Damaged(repr(error)) from None
        except Exception as error:  # each store has its own
            self._pause(error)
            return known
        # An older format expires by itself, so what follows it starts a conversation.
        conversation = conversation if stored else uuid.uuid4().hex
        return self._remember(Record(key, conversation, transcript, stored), None)

    def save(
        self, secret: str, sent: Transcript, parent: Record | None, is_whole: bool
    ) -> None:
        conversation = parent.conversation if parent else uuid.uuid4().hex
        record = Record(digest(secret), conversation, sent)
        try:
            if self._store and time.monotonic() >= self._paused_until:
                base = parent.stored if parent else None
                sealed, stored = sealing.seal(record.key, secret, sent, base, is_whole)
                self._store.put(conversation, record.key, sealed)
                record.stored = stored
        except Exception as error:
            self._pause(error)
        self._remember(record, parent)

    def forget(self, secrets: Iterable[str]) -> None:
        for key in map(digest, secrets):
            if self._store and (found := self._store.find(key)):
                self._store.delete(found[0])
            with self._lock:
                if known := self._by_key.get(key):
                    for record in self._conversations.pop(
                        known.conversation
                    ).records.values():
                        self._release(record)

    def _known(self, key: str) -> sealing.Stored | None:
        record = self._by_key.get(key)
        return record.stored if record else None

    def _remember(self, record: Record, parent: Record | None) -> Record:
        entries = record.transcript.entries
        new = set(entries).difference(parent.transcript.entries if parent else ())
        record.weight = 2_000 + 24 * len(entries) + sum(e.weight for e in new)
        with self._lock:
            if record.key in self._by_key:
                return record
            kept = self._conversations.pop(record.conversation, None) or _Conversation()
            self._conversations[record.conversation] = kept
            kept.used = now = time.time()
            kept.records[record.key] = self._by_key[record.key] = record
            self._room -= record.weight
            while len(self._by_key) > 1:
                name, oldest = next(iter(self._conversations.items()))
                if self._room >= 0 and oldest.used > now - self._expiry:
                    break
                self._release(oldest.records.pop(next(iter(oldest.records))))
                if not oldest.records:
                    del self._conversations[name]
        return record

    def _release(self, record: Record) -> None:
        self._room += self._by_key.pop(record.key).weight

    def _pause(self, error: Exception) -> None:
        self._paused_until = time.monotonic() + STORE_PAUSE
        log.warning("The ledger's store failed; requests go on without it: %r", error)


class _Rows(dict[str, bytes]):
    """A conversation's rows, fetched in one step if an ancestor is needed."""

    def __init__(
        self, store: Store, conversation: str, first: dict[str, bytes]
    ) -> None:
        super().__init__(first)
        self._store, self._conversation = store, conversation

    def __missing__(self, key: str) -> bytes:
        rows = self._store.records(self._conversation)
        self.update(rows)
        return rows[key]


@cache
def records_in(store: str, expiry: float) -> Records:
    """One for each store, so that all the ledgers of a process share what they know."""
    return Records(open_store(store, expiry), expiry)
