"""The files of a run, and which of them are worth parsing for a name."""

import ast
import copy
import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from codemods.analysis.import_graph import ImportGraph
from codemods.analysis.memo import UNLIMITED, Memo
from codemods.analysis.modules import Module
from codemods.analysis.named_like_tests import imported_by_program
from codemods.files.discovery import Tree
from codemods.files.source import Source, Unreadable, read_bytes

# A name that more files mention than this says nothing about which object is meant.
DISTINCTIVE = 12
MAX_GUESSES = 6
LARGE_SERVICE = 1_500_000  # bytes of Python
# The steps that one request or conversation may take. A large service is mostly a framework,
# whose requests end as unproved however far they are followed.
BUDGET = 400_000
LARGE_SERVICE_BUDGET = 12_000
# What reading costs, in the budget's steps. It is charged whether or not it was done before.
PARSED_BYTES_A_STEP = 20
SEARCHED_FILES_A_STEP = 2


@dataclass(eq=False)
class Scope:
    """Files to search. Results are kept by its identity."""

    paths: list[str]
    is_large: bool


class Project:
    """Reads every file once, and parses one only when the analysis needs it."""

    def __init__(self, tree: Tree, tops: Sequence[Path]) -> None:
        self.helper_folders = tree.helper_folders
        self.contents: dict[str, bytes] = {}
        self.unreadable: dict[str, str] = {}
        folders = {str(top if top.is_dir() else top.parent) for top in tops}
        self._read(tree.python)
        without_tests = ImportGraph(self.contents, folders)
        self._read(imported_by_program(tree.tests, self.contents, without_tests))
        self.file_count = len(self.contents) + len(self.unreadable)
        self.imports = ImportGraph(self.contents, folders)
        self._paths = sorted(self.contents)
        self._start_afresh()

    def with_contents(self, edited: Mapping[str, bytes]) -> "Project":
        """The same files after some edits."""
        other = copy.copy(self)
        other.contents = {path: edited.get(path, old) for path, old in self.contents.items()}
        other.unreadable = {}
        other._start_afresh()
        return other

    def _start_afresh(self) -> None:
        self.memo = Memo()
        self._paid_for: set[Hashable] = set()
        self._is_alone = False
        self.requests: dict[str, list[Any]] = {}  # by file; each is found once, for its identity
        self.request_by_call: dict[ast.AST, Any] = {}
        # Caches live and die with the run.
        self.module = cache(self._parse)
        self._scope = cache(self._narrow)
        self._imported = cache(self._list_imported)
        self._mentioning = cache(self._search)
        self._importers = cache(self._group_by_import)

    def _read(self, paths: Sequence[Path]) -> None:
        for path in paths:
            try:
                self.contents[str(path)] = read_bytes(path)
            except Unreadable as error:
                self.unreadable[str(path)] = str(error)

    def _parse(self, path: str) -> Module | None:
        try:
            content = self.contents[path] if path in self.contents else read_bytes(Path(path))
            return Module(self, Source(Path(path), content))
        except Unreadable as error:
            if path in self.contents:
                self.unreadable[path] = str(error)
            return None

    def follow(self, path: str) -> Module | None:
        """A module that the analysis is led to."""
        if self._is_alone:
            return None
        self._charge(path, len(self.contents.get(path, b"")) // PARSED_BYTES_A_STEP)
        return self.module(path)

    @contextmanager
    def budget(self, module: Module) -> Iterator[None]:
        """For one piece of work that starts in this module."""
        steps = LARGE_SERVICE_BUDGET if self.is_in_large_service(module.path) else BUDGET
        outer, self._paid_for = self._paid_for, {module.path}
        try:
            with self.memo.budget(steps):
                yield
        finally:
            self._paid_for = outer

    @contextmanager
    def alone(self) -> Iterator[None]:
        """No other file is read. What is worked out this way is not kept."""
        was_alone, self._is_alone = self._is_alone, True
        try:
            with Memo().in_use(), self.memo.budget(UNLIMITED):
                yield
        finally:
            self._is_alone = was_alone

    def _charge(self, reading: Hashable, steps: int) -> None:
        if reading not in self._paid_for:
            self.memo.spend(steps)
            self._paid_for.add(reading)

    def _matching(self, scope: Scope, pattern: str) -> list[str]:
        if self._is_alone:
            return []
        self._charge((scope, pattern), len(scope.paths) // SEARCHED_FILES_A_STEP)
        return self._mentioning(scope, pattern)

    def users(self, home: Module, pattern: str, *, imported: bool = False) -> Iterator[Module]:
        """The modules that match `pattern` and may use something of `home`, itself first.

        A member can be used on an injected object, without an import; a global cannot.
        """
        yield home
        scope = self._scope(os.path.dirname(home.path))
        paths = self._matching(scope, pattern)
        if imported or len(paths) > DISTINCTIVE:
            paths = self._importers(scope, pattern).get(home.path, [])
            paths = sorted(paths, key=lambda path: self.imports.reached_from(path)[home.path])
        yield from filter(None, (self.follow(p) for p in paths if p != home.path))

    def providers(self, user: Module, pattern: str) -> Iterator[list[Module]]:
        """The modules that may define something for `user`: itself, its imports, the others."""
        yield [user]
        for scope in (self._imported(user.path), self._scope(os.path.dirname(user.path))):
            candidates = self._matching(scope, pattern)
            if len(candidates) > MAX_GUESSES:
                return
            yield list(filter(None, map(self.follow, candidates)))

    def mentions_near(self, module: Module, pattern: str) -> bool:
        """Whether the module's service, or anything that it imports, has this pattern."""
        imported = self._imported(module.path)
        scope = self._scope(os.path.dirname(module.path))
        return bool(self._mentioning(scope, pattern) or self._mentioning(imported, pattern))

    def is_in_large_service(self, path: str) -> bool:
        return self._scope(self.imports.root_of(os.path.dirname(path))).is_large

    def _list_imported(self, path: str) -> Scope:
        reached = self.imports.reached_from(path)
        return self._scope_of(sorted(p for p in reached if p != path and p in self.contents))

    def _narrow(self, folder: str) -> Scope:
        """The files that may use this folder's code: its service, or less of a large one."""
        if folder == self.imports.root_of(folder):
            ends = (folder.rstrip(os.sep) + os.sep + tail for tail in ("", "\U0010ffff"))
            first, last = (bisect_left(self._paths, end) for end in ends)
            return self._scope_of(self._paths[first:last])
        above = self._scope(os.path.dirname(folder))
        if not above.is_large:
            return above
        name = re.escape(os.path.basename(folder))
        imports_it = rf"{name}\b(?:(?<=from {name})|(?<=import {name})|(?<=\.{name})(?=\.| import))"
        importers = set(self._mentioning(above, imports_it))
        return self._scope_of(
            [p for p in above.paths if p in importers or p.startswith(folder + os.sep)]
        )

    def _scope_of(self, paths: list[str]) -> Scope:
        size = sum(len(self.contents[path]) for path in paths if path.endswith(".py"))
        return Scope(paths, is_large=size > LARGE_SERVICE)

    def _search(self, scope: Scope, pattern: str) -> list[str]:
        """Each pattern starts with a literal, which is quicker to look for."""
        literal = "".join(takewhile(lambda letter: letter.isalnum() or letter in "_ ", pattern))
        needle, contents = literal.encode(), self.contents
        paths = [path for path in scope.paths if needle in contents[path]]
        return [
            path
            for path in paths
            if re.search(pattern.encode(errors="surrogateescape"), contents[path])
        ]

    def _group_by_import(self, scope: Scope, pattern: str) -> dict[str, list[str]]:
        importers = defaultdict(list)
        for path in self._mentioning(scope, pattern):
            for file in self.imports.reached_from(path):
                importers[file].append(path)
        return importers


def used(name: str, *, as_member: bool = False) -> str:
    """The search pattern for a use of this name."""
    word = re.escape(name)
    return rf"{word}\b(?<=\.{word})" if as_member else rf"{word}\b"


def used_from_outside(member: str) -> str:
    """Not as a class's own, and not as the SDK's `client.messages.create`."""
    word = re.escape(member)
    return rf"{used(member, as_member=True)}(?<!self\.{word})(?!\.(?:create|stream)\()"
