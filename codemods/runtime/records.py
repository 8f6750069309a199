"""Finds the request that a reply answered: in this process, or in a lasting store."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from . import sealing
from .content import canonical, digest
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

    @cached_property
    def turns(self) -> list[Turn]:
        entries, shown = self.transcript.entries, Whereabouts.SHOWN
        return [e.turn for e in entries if e.turn and e.whereabouts is shown]


@dataclass
class _Conversation:
    used: float = 0.0
    weight: int = 0  # of all its records, since they share their messages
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
        self._can_seal = True

    def load(self, secret: str) -> Record | None:
        key = digest(secret)
        with self._lock:
            self._drop_expired()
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
        except ImportError:
            self._stop_sealing()
            return None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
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
            if (
                self._store
                and self._can_seal
                and time.monotonic() >= self._paused_until
            ):
                base = parent.stored if parent else None
                sealed, stored = sealing.seal(record.key, secret, sent, base, is_whole)
                self._store.put(conversation, record.key, sealed)
                record.stored = stored
        except ImportError:
            self._stop_sealing()
        except Exception as error:
            self._pause(error)
        self._remember(record, parent)

    def forget(self, secrets: Iterable[str]) -> None:
        for key in map(digest, secrets):
            with self._lock:
                if known := self._by_key.get(key):
                    self._drop(known.conversation)
            if self._store and (found := self._store.find(key)):
                self._store.delete(found[0])
                with self._lock:
                    self._drop(found[0])

    def _known(self, key: str) -> sealing.Stored | None:
        record = self._by_key.get(key)
        return record.stored if record else None

    def _remember(self, record: Record, parent: Record | None) -> Record:
        with self._lock:
            if record.key in self._by_key:
                return record
            self._drop_expired()
            self._add(record, parent)
            while self._room < 0:
                longest_idle = next(iter(self._conversations))
                self._drop(longest_idle)
                if longest_idle == record.conversation:  # it fills the memory alone
                    self._add(record, None)
                    break
        return record

    def _add(self, record: Record, parent: Record | None) -> None:
        kept = self._conversations.pop(record.conversation, None) or _Conversation()
        self._conversations[record.conversation] = kept
        is_counted = parent is not None and parent.key in kept.records
        weight = _weight(record, parent if is_counted else None)
        kept.records[record.key] = self._by_key[record.key] = record
        kept.used = time.time()
        kept.weight += weight
        self._room -= weight

    def _drop_expired(self) -> None:
        while self._conversations:
            name, longest_idle = next(iter(self._conversations.items()))
            if longest_idle.used > time.time() - self._expiry:
                return
            self._drop(name)

    def _drop(self, conversation: str) -> None:
        if kept := self._conversations.pop(conversation, None):
            self._room += kept.weight
            for key in kept.records:
                del self._by_key[key]

    def _stop_sealing(self) -> None:
        if self._can_seal:
            self._can_seal = False
            log.warning(
                "The ledger's records stay in memory, and end with this process: "
                "a lasting store needs the cryptography package."
            )

    def _pause(self, error: Exception) -> None:
        self._paused_until = time.monotonic() + STORE_PAUSE
        log.warning("The ledger's store failed; requests go on without it: %r", error)


def _weight(record: Record, parent: Record | None) -> int:
    """Roughly the bytes of memory that a record takes beyond its parent's."""
    entries, opening = record.transcript.entries, record.transcript.opening
    earlier = parent.transcript.entries if parent else []
    if entries[: len(earlier)] == earlier:
        new = entries[len(earlier) :]
    else:
        new = list(set(entries).difference(earlier))
    weight = 2_000 + 24 * len(entries) + sum(entry.weight for entry in new)
    if not parent or parent.transcript.opening.fields is not opening.fields:
        weight += len(canonical(opening.fields))
    return weight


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
