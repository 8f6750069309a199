"""Adds a requirement beside the project's pin of the SDK."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from codemods.files import manifests
from codemods.files.changes import FileChange
from codemods.files.manifests import ByHand
from codemods.files.paths import relative

# The rest of a requirement's line, with any lines that a backslash joins to it.
_REST_OF_LINE = re.compile(r"(?:\\\r?\n|[^\r\n])*")
_SDK_STRING = re.compile(r"""(["'])(?i:anthropic)(?![\w.-])(?:\\.|(?!\1).)*\1""")
_AFTER_ITEM = re.compile(r"(?P<comma>[ \t]*,)?[ \t]*(?:#[^\r\n]*)?(?=[\r\n])")
_NOTED_ENTRY = re.compile(r"""(?:^[ \t-]*|["'])([\w.-][^"'\n]*)""", re.M)
_POETRY_LINE = re.compile(r"""^(?P<indent>[ \t]*)["']?anthropic["']?[ \t]*=[^\r\n]*""", re.M)


def add_requirement(
    edited: Iterable[Path],
    requirement: str,
    within: Sequence[Path],
    pending: Mapping[Path, FileChange],
) -> tuple[list[FileChange], list[str]]:
    """Edits to the files that pin the SDK for `edited`, on top of those `pending`, and notes."""
    changes, notes = [], []
    paths: dict[Path, Path] = {}
    for folder in sorted({path.parent for path in edited}):
        # A constraints file installs nothing.
        found = [p for p in manifests.governing(folder) if not p.name.startswith("constraints")]
        paths |= {path.resolve(): path for path in found}
        if not found:
            notes.append(f"The migrated code needs {requirement}; add it to your requirements.")
    for path in paths.values():
        earlier = pending.get(path)
        raised = earlier.after if earlier else None
        text, encoding = manifests.decode(raised) if raised else manifests.read(path)
        try:
            new_text = _with_requirement(path, text, requirement)
            if new_text == text:
                continue
            if not manifests.is_within(path, within):
                raise ByHand("is outside the given paths: add")
        except ByHand as advice:
            notes.append(f"{relative(path)} {advice} {requirement}.")
            continue
        before = earlier.before if earlier else manifests.encode(text, encoding)
        changes.append(FileChange(path, before, manifests.encode(new_text, encoding)))
        if path.name == "pyproject.toml":
            notes += (note for note, _ in manifests.locks(path))
    return changes, notes


def _with_requirement(path: Path, text: str, requirement: str) -> str:
    wanted = Requirement(requirement)
    if path.name == "pyproject.toml":
        try:
            return _in_pyproject(text, requirement)
        except (ValueError, AttributeError, TypeError):
            raise ByHand("could not be edited: add") from None
    if path.name in manifests.ONLY_NOTED:
        if _is_among(wanted, _NOTED_ENTRY.findall(text)):
            return text
        raise ByHand("is not edited: add")
    if _is_among(wanted, text.removeprefix("\ufeff").splitlines()):
        return text
    if manifests.is_generated(path, text):
        raise ByHand("is generated or has hashes: compile it again with")
    pin = manifests.REQUIREMENT_LINE.search(text)
    rest = pin and _REST_OF_LINE.match(text, pin.start())
    assert rest, "the file was chosen for this line"
    return manifests.with_line(text, rest.end(), requirement)


def _is_among(wanted: Requirement, entries: Iterable[str]) -> bool:
    """Whether it is there already. The user's own pin of it stays, with a note if that differs."""
    for entry in entries:
        if _name_in(entry) == canonicalize_name(wanted.name):
            details = [wanted.url] if wanted.url else map(str, wanted.specifier)
            if all(detail in entry.replace(" ", "") for detail in details):
                return True
            raise ByHand(f"already names {wanted.name}: make sure that it gives")
    return False


def _name_in(entry: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", entry.strip(), maxsplit=1)[0])


def _in_pyproject(text: str, requirement: str) -> str:
    """Adds it to each list or table that installs the SDK."""
    wanted = Requirement(requirement)
    main, every = _installed_by(text)
    if _is_among(wanted, main):
        return text
    if not any("anthropic" in map(_name_in, entries) for entries in every):
        raise ValueError("the SDK is only constrained here")
    spots = [*_SDK_STRING.finditer(text)]
    if not (wanted.url or wanted.marker or wanted.extras):
        spots += _POETRY_LINE.finditer(text)
    for spot in sorted(spots, key=lambda spot: spot.start(), reverse=True):
        if spot.re is _SDK_STRING:
            attempt = _with_item(text, spot, requirement)
        else:
            constraint = str(wanted.specifier) or "*"
            line = f'{canonicalize_name(wanted.name)} = "{constraint}"'
            attempt = manifests.with_line(text, spot.end(), spot["indent"] + line)
        # The same text may be a keyword or a comment: keep an edit only if the parser sees it work.
        with suppress(ValueError):
            if _lacking(attempt, wanted) < _lacking(text, wanted):
                text = attempt
    if _lacking(text, wanted):
        raise ValueError("a pin is written in a form that has no simple neighbour")
    return text


def _with_item(text: str, pin: re.Match[str], requirement: str) -> str:
    """On a line of its own if the pin has one, else beside it."""
    item = json.dumps(requirement, ensure_ascii=False)  # TOML's strings are written the same way
    indent = text[text.rfind("\n", 0, pin.start()) + 1 : pin.start()]
    rest = _AFTER_ITEM.match(text, pin.end())
    if indent.strip() or not rest:
        return f"{text[: pin.end()]}, {item}{text[pin.end() :]}"
    if rest["comma"]:
        return manifests.with_line(text, rest.end(), f"{indent}{item},")
    text = manifests.with_line(text, rest.end(), indent + item)
    return f"{text[: pin.end()]},{text[pin.end() :]}"


def _lacking(pyproject: str, wanted: Requirement) -> int:
    """How many lists and tables install the SDK without it."""
    names = (set(map(_name_in, entries)) for entries in _installed_by(pyproject)[1])
    return sum("anthropic" in each and canonicalize_name(wanted.name) not in each for each in names)


def _installed_by(pyproject: str) -> tuple[list[str], list[list[str]]]:
    """What the project always installs, and the entries of each list and table."""
    document = manifests.parse_pyproject(pyproject)
    lists = manifests.requirement_lists(document)
    tables = [
        [f"{name} {constraint}" for name, constraint in table.items()]
        for table in manifests.poetry_tables(document)
    ]
    return lists[0] + tables[0], lists + tables
