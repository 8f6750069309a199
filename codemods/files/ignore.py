"""Gitignore patterns, matched against one entry of a top-down walk at a time.

pathspec translates each pattern. Its own matcher tries them one by one on every path, which
would cost more than the rest of a run, so they are joined into a few expressions here.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern


class _Pattern(NamedTuple):
    regex: str
    ignores: bool  # False after "!"
    by_name: bool  # it has no inner slash, so it applies at any depth


class Patterns:
    """The patterns of one ignore file, relative to `folder`. `source` is where they are from."""

    def __init__(self, folder: str, lines: Iterable[str], source: Path | str) -> None:
        self.source = source
        self._prefix_length = len(os.path.join(folder, ""))
        patterns = [pattern for line in lines if (pattern := _translate(line))]
        self._runs: list[tuple[bool, re.Pattern[str], re.Pattern[str]]] = []
        for ignores, group in groupby(reversed(patterns), lambda pattern: pattern.ignores):
            run = list(group)
            names = _any_of(pattern.regex for pattern in run if pattern.by_name)
            paths = _any_of(pattern.regex for pattern in run if not pattern.by_name)
            self._runs.append((ignores, names, paths))

    def verdict(self, path: str) -> bool | None:
        """Whether the last matching pattern ignores `path`. A folder's path ends in a slash."""
        path = path[self._prefix_length :].replace(os.sep, "/")
        name = path[path.rfind("/", 0, -1) + 1 :]
        for ignores, names, paths in self._runs:
            if names.fullmatch(name) or paths.fullmatch(path):
                return ignores
        return None


def _translate(line: str) -> _Pattern | None:
    # "a/**" covers what is inside a, and not a itself.
    spelled_out = re.sub(r"(^!?|/)\*\*(/?)\s*$", r"\1**/?*\2", line)
    spelled_out = re.sub(r"(^!?|/)\*(/?)\s*$", r"\1?*\2", spelled_out)
    with suppress(ValueError, re.error):  # git, too, passes over a malformed pattern
        regex, ignores = GitIgnoreBasicPattern.pattern_to_regex(spelled_out)
        if regex is not None and ignores is not None:
            if "[" in line:
                re.compile(regex)
            by_name = "/" not in spelled_out.rstrip().rstrip("/")
            return _Pattern(regex.removeprefix("^(?:.+/)?") if by_name else regex, ignores, by_name)
    return None


def _any_of(regexes: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(regexes))
