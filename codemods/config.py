"""Settings from `[tool.appendonly]` in pyproject.toml, with command-line flags on top."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

from codemods.files.paths import relative, upward
from codemods.settings import Compaction, OnMismatch, Platform, Settings, UsageError


def load_settings(start: Path, **flags: Any) -> Settings:
    """The settings for a run on `start`. `flags` are named like the fields of Settings."""
    values = _configured(start)
    given = _checked({name.replace("_", "-"): flag for name, flag in flags.items()})
    # Excluding one more folder must not expose those that the project protects.
    given["exclude"] = values.get("exclude", ()) + given.get("exclude", ())
    values["ignore"] = values.get("ignore", frozenset()) - given.get("select", frozenset())
    return Settings(**values | given)


def _configured(start: Path) -> dict[str, Any]:
    for folder in upward(start.resolve()):
        path = folder / "pyproject.toml"
        try:
            if (table := _table(path)) is not None:
                return _checked(table)
        except OSError as error:
            raise UsageError(f"{relative(path)}: {error.strerror}") from None
        except (UsageError, ValueError, RecursionError) as error:
            raise UsageError(f"{relative(path)}: {error}") from None
    return {}


def _table(path: Path) -> dict[str, Any] | None:
    raw = path.read_bytes() if path.is_file() else b""
    # Without NULs, so that a UTF-16 file is refused below rather than passed over.
    if b"appendonly" not in raw.replace(b"\0", b""):
        return None

    import tomllib

    try:
        tools = tomllib.loads(raw.decode("utf-8-sig")).get("tool")
    except UnicodeDecodeError:
        raise UsageError("TOML must be saved as UTF-8") from None
    table = tools.get("appendonly") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise UsageError("tool.appendonly must be a table")
    return table


def _checked(table: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in _READERS:
            raise UsageError(f"unknown setting {key!r}; the settings are {', '.join(_READERS)}")
        try:
            values[key.replace("-", "_")] = _READERS[key](value)
        except ValueError as expected:
            raise UsageError(f"{key} must be {expected}, not {value!r}") from None
    return values


def _model(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("a model ID")
    return value.strip()


def _requirement(value: object) -> str:
    from packaging.requirements import InvalidRequirement, Requirement

    expected = ValueError("a requirement for your build of the helpers, as in NAME==VERSION")
    if not isinstance(value, str) or not value.isprintable():
        raise expected
    try:
        name = Requirement(value).name.lower()
    except InvalidRequirement:
        raise expected from None
    # A wheel's file name is also a valid name, which pip would look for on an index.
    if name == "anthropic" or name.endswith((".whl", ".tar.gz", ".zip")):
        raise expected
    return value.strip()


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _choice(choices: Iterable[StrEnum], value: object) -> StrEnum:
    for choice in choices:
        if choice == value:
            return choice
    raise ValueError(f"one of {', '.join(choices)}")


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        raise ValueError("a list of strings")
    return tuple(value)


def _rule_names(value: object) -> frozenset[str]:
    return frozenset(name for item in _strings(value) for name in item.replace(",", " ").split())


_READERS: dict[str, Callable[[object], object]] = {
    "model": _model,
    "platform": partial(_choice, Platform),
    "compaction": partial(_choice, Compaction),
    "on-mismatch": partial(_choice, OnMismatch),
    "select": _rule_names,
    "ignore": _rule_names,
    "errors-only": _switch,
    "exclude": _strings,
    "runtime": _requirement,
}
