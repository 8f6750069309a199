"""A transcript as encrypted bytes.

A record holds what differs from its parent, and the parent's cipher key. Its own is
derived from its reply's secret, which only the program's history has.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from . import version_1
from .content import Json
from .transcript import Entry, Transcript, Whereabouts
from .turns import Turn
from .updates import Addition, Opening, Standing

Part = str | list[int]  # a line, or `[start, end]` for a run of the parent's

VERSION = b"\x02"
NONCE_BYTES = 12
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Stored(NamedTuple):
    """What a child needs in order to build on a record."""

    key: str
    cipher_key: bytes
    transcript: Transcript
    lines: list[str]  # one for each entry


def seal(
    key: str, secret: str, sent: Transcript, parent: Stored | None, is_whole: bool
) -> tuple[bytes, Stored]:
    """Without `is_whole`, the program's messages are stored as digests."""
    lines, parts = _lines_and_parts(sent.entries, parent, is_whole)

    opening = sent.opening
    header: Json = {"model": sent.model, "betas": sorted(opening.betas)}
    header |= {"warned": sent.has_warned, "overdue": sent.is_overdue}
    header["thinks_first"] = sent.thinks_first
    if parent and any(isinstance(part, list) for part in parts):
        header["parent"] = [parent.key, parent.cipher_key.hex()]
    inherited = parent.transcript.opening if parent and "parent" in header else None
    if not inherited or _lasting(inherited) != _lasting(opening):
        header["opening"] = _lasting(opening)

    plain = "\n".join([_encode(header), *map(str, parts)]).encode()
    cipher_key, nonce = _cipher_key(secret), os.urandom(NONCE_BYTES)
    sealed = VERSION + nonce + _aes()(cipher_key).encrypt(nonce, plain, key.encode())
    return sealed, Stored(key, cipher_key, sent, lines)


def unseal(
    key: str,
    secret: str,
    rows: Mapping[str, bytes],
    known: Callable[[str], Stored | None],
) -> tuple[Transcript, Stored | None]:
    """Raises ValueError or LookupError if a record is damaged or missing."""
    if rows[key].startswith(b"{"):
        return version_1.read(key, rows), None
    chain = []
    cipher_key, stored = _cipher_key(secret), None
    while stored is None:
        first, *parts = _decrypted(key, cipher_key, rows[key]).split("\n")
        header = json.loads(first)
        chain.append((key, cipher_key, header, parts))
        if "parent" not in header:
            break
        key, cipher_key = header["parent"][0], bytes.fromhex(header["parent"][1])
        stored = known(key)
    for key, cipher_key, header, parts in reversed(chain):
        stored = Stored(key, cipher_key, *_decoded(header, parts, stored))
    assert stored
    return stored.transcript, stored


def _cipher_key(secret: str) -> bytes:
    return hashlib.blake2b(
        secret.encode(), digest_size=32, person=b"append_only"
    ).digest()


@cache
def _aes() -> Any:
    # By name, so that type checkers do not ask for a package that is not used.
    return importlib.import_module("cryptography.hazmat.primitives.ciphers.aead").AESGCM


def _decrypted(key: str, cipher_key: bytes, sealed: bytes) -> str:
    if not sealed.startswith(VERSION):
        raise ValueError("its format is unknown")
    cipher, nonce = _aes()(cipher_key), sealed[1 : 1 + NONCE_BYTES]
    try:
        plain: bytes = cipher.decrypt(nonce, sealed[1 + NONCE_BYTES :], key.encode())
    except Exception:
        raise ValueError("it fails authentication") from None
    return plain.decode()


def _lasting(opening: Opening) -> list[Any]:
    return [opening.fields, opening.standing, opening.declared]


def _lines_and_parts(
    entries: list[Entry], parent: Stored | None, is_whole: bool
) -> tuple[list[str], list[Part]]:
    """A line for each entry, and the same with the parent's lines as ranges."""
    old_entries = parent.transcript.entries if parent else []
    old_lines = parent.lines if parent else []
    count = len(old_entries)
    if count and entries[:count] == old_entries:  # the usual case: nothing but growth
        added = [_line(entry, is_whole) for entry in entries[count:]]
        return old_lines + added, [[0, count], *added]
    known = dict(zip(old_entries, old_lines, strict=True))
    lines = [known.get(entry) or _line(entry, is_whole) for entry in entries]
    return lines, _as_ranges(lines, old_lines)


def _as_ranges(lines: list[str], old_lines: list[str]) -> list[Part]:
    places = {line: at for at, line in enumerate(old_lines)}
    parts: list[Part] = []
    for line in lines:
        run = parts[-1] if parts else None
        if isinstance(run, list) and old_lines[run[1] : run[1] + 1] == [line]:
            run[1] += 1
        else:
            parts.append([places[line], places[line] + 1] if line in places else line)
    return parts


def _line(entry: Entry, is_whole: bool) -> str:
    if addition := entry.addition:
        return _encode(
            {"addition": [addition.message, addition.standing, addition.data]}
        )
    assert entry.turn
    is_needed = is_whole and not entry.is_summarised
    fields = {
        "digests": [entry.turn.digest, entry.turn.thinking],
        "message": is_needed and entry.turn.message,
        "instead": entry.instead,
        "away": entry.whereabouts is not Whereabouts.SHOWN and entry.whereabouts.value,
        "bare": entry.is_bare,
        "summarised": entry.is_summarised,
        "notes": sorted(entry.notes),
    }
    return _encode({name: value for name, value in fields.items() if value})


def _entry(fields: Json) -> Entry:
    if "addition" in fields:
        message, standing, data = fields["addition"]
        return Entry(addition=Addition(message, standing and Standing(*standing), data))
    message = fields.get("message", {})
    return Entry(
        Turn(fields["digests"][0], fields["digests"][1], message, message),
        whereabouts=Whereabouts(fields.get("away", "shown")),
        instead=fields.get("instead"),
        is_bare=fields.get("bare", False),
        is_summarised=fields.get("summarised", False),
        notes=frozenset(fields.get("notes", ())),
    )


def _decoded(
    header: Json, parts: list[str], parent: Stored | None
) -> tuple[Transcript, list[str]]:
    entries, lines = [], []
    for part in parts:
        fields = json.loads(part)
        if parent and isinstance(fields, list):
            entries += parent.transcript.entries[slice(*fields)]
            lines += parent.lines[slice(*fields)]
        else:
            entries.append(_entry(fields))
            lines.append(part)
    if parent and "opening" not in header:
        opening = parent.transcript.opening
    else:
        fields, standing, declared = header["opening"]
        opening = Opening(fields, Standing(*standing), tuple(declared))
    opening = replace(opening, betas=frozenset(header["betas"]))
    flags = header["warned"], header["overdue"], header.get("thinks_first", False)
    return Transcript(opening, entries, header["model"], *flags), lines
