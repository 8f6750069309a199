"""Raises the project's pin of the SDK as far as migrated code needs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.version import Version

from codemods.files import manifests
from codemods.files.changes import FileChange
from codemods.files.manifests import (
    NOTED_PIN,
    ONLY_NOTED,
    REQUIREMENT,
    REQUIREMENT_LINE,
    ByHand,
    sdk_pins,
)
from codemods.files.paths import relative
from codemods.files.specifiers import raised


def raise_pin(
    edited: Iterable[Path], floor: str, within: Sequence[Path]
) -> tuple[list[FileChange], list[str]]:
    """Edits to the files that pin the SDK for `edited`, and notes on what is left to a person."""
    need = f"anthropic>={floor}"
    governing = [manifests.governing(folder) for folder in sorted({path.parent for path in edited})]
    paths = {path.resolve(): path for found in governing for path in found}
    changes, notes = [], []
    if not all(governing):
        notes.append(f"The migrated code needs {need}; no file that pins it was found.")
    for path in paths.values():
        try:
            change = _raise_in(path, floor)
            if change and not manifests.is_within(path, within):
                raise ByHand("is outside the given paths: raise its pin to")
            changes += [change] if change else []
        except ByHand as advice:
            notes.append(f"{relative(path)} {advice} {need}.")
    changed = {change.path for change in changes}
    for path in paths.values():
        is_stale = path in changed and path.name == "pyproject.toml"
        for note, locked in manifests.locks(path):
            if is_stale or Version(locked) < Version(floor):
                notes.append(note)
    return changes, list(dict.fromkeys(notes))


def _raise_in(path: Path, floor: str) -> FileChange | None:
    text, encoding = manifests.read(path)
    try:
        if path.name in ONLY_NOTED:
            pins = [pin["pipfile"] or pin["constraint"] for pin in NOTED_PIN.finditer(text)]
            if all(raised(pin, floor) == pin for pin in [*filter(None, pins)] or [""]):
                return None
            raise ByHand("is not edited: raise its pin to")
        if path.name == "pyproject.toml":
            new_text = _raise_in_pyproject(text, floor)
        else:
            new_text = REQUIREMENT_LINE.sub(lambda m: m["indent"] + _raised_pin(m, floor), text)
    except (ValueError, AttributeError, TypeError):
        raise ByHand("has a pin that could not be read: make sure that it gives") from None
    if new_text == text:
        return None
    if manifests.is_generated(path, text):
        raise ByHand("is generated or has hashes: compile it again with")
    before, after = (manifests.encode(each, encoding) for each in (text, new_text))
    return FileChange(path, before, after)


def _raised_pin(requirement: re.Match[str], floor: str) -> str:
    if requirement["url"]:
        raise ValueError(requirement[0])
    return requirement["name"] + raised(requirement["constraint"], floor)


def _raise_in_pyproject(text: str, floor: str) -> str:
    for old in dict.fromkeys(sdk_pins(text)):
        requirement = re.match(REQUIREMENT, old)
        new = _raised_pin(requirement, floor) if requirement else raised(old, floor)
        written = requirement[0] if requirement else old
        wanted = new + old[len(written) :]
        # The same string may be a keyword or another package's version: keep an edit only if
        # the parser sees it take effect.
        for spot in reversed(list(re.finditer(rf"""(?<=["']){re.escape(written)}""", text))):
            attempt = text[: spot.start()] + new + text[spot.end() :]
            if sdk_pins(attempt).count(wanted) > sdk_pins(text).count(wanted):
                text = attempt
    return text
