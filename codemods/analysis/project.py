"""The files of a run, and which of them are worth parsing for a name."""

import ast
import copy
import os
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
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
BUDGET = 400_000  # the steps that one request or conversation may take
SHARED_BUDGET = 800_000  # for all those of a large service
LEAST_SHARE = 12_000
CROWD = 32  # requests; with more, each gets only the least share
NEARBY = 30_000  # bytes: enough for the small imports that hold settings and prompts
# What reading costs, in the budget's steps. It is charged whether or not it was done before.
PARSED_BYTES_A_STEP = 20
SEARCHED_FILES_A_STEP = 2


@dataclass(eq=False)
class Scope:
    """Files to search. Results are kept by its identity."""

    paths: list[str]
    is_large: bool


class Surroundings:
    """The little that is read from one module, with answers that rest on no more than that."""

    def __init__(self) -> None:
        self.memo = Memo()
        self._sizes: dict[str, int] = {}

    def admits(self, path: str, size: int) -> bool:
        if sum(self._sizes.values()) + size <= NEARBY:
            self._sizes[path] = size
        return path in self._sizes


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
        self._sharers = Counter[str]()  # by large service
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
        self._surroundings: dict[Module, Surroundings] = defaultdict(Surroundings)
        self._confined_to: Surroundings | None = None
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
        size = len(self.contents.get(path, b""))
        if self._confined_to is None:
            self._charge(path, size // PARSED_BYTES_A_STEP)
        elif not self._confined_to.admits(path, size):
            return None
        return self.module(path)

    def share_budget(self, paths: Iterable[str]) -> None:
        """Takes a path for each piece of work that is about to start."""
        services = (self._service(path) for path in paths)
        self._sharers = Counter(root for root in services if self._scope(root).is_large)

    def is_crowded(self, module: Module) -> bool:
        """Whether its service is large and full of requests, as a framework is."""
        return self._sharers[self._service(module.path)] > CROWD

    def _service(self, path: str) -> str:
        return self.imports.root_of(os.path.dirname(path))

    @contextmanager
    def budget(self, module: Module, *, parts: int = 1) -> Iterator[None]:
        """For one piece of work that starts in this module, or for one of its equal parts."""
        steps = BUDGET
        if self.is_crowded(module):
            steps = LEAST_SHARE
        elif sharers := self._sharers[self._service(module.path)]:
            steps = min(max(SHARED_BUDGET // sharers // parts, LEAST_SHARE), BUDGET)
        outer, self._paid_for = self._paid_for, {module.path}
        try:
            with self.memo.budget(steps):
                yield
        finally:
            self._paid_for = outer

    @contextmanager
    def nearby(self, module: Module, steps: int = UNLIMITED) -> Iterator[None]:
        """Only this module and a few small imports are read, and nothing is searched for."""
        here = self._surroundings[module]
        outer, self._confined_to = self._confined_to, here
        try:
            with here.memo.in_use(), here.memo.budget(steps):
                yield
        finally:
            self._confined_to = outer

    def _charge(self, reading: Hashable, steps: int) -> None:
        if reading not in self._paid_for:
            self.memo.spend(steps)
            self._paid_for.add(reading)

    def _matching(self, scope: Scope, pattern: str) -> list[str]:
        self._charge((scope, pattern), len(scope.paths) // SEARCHED_FILES_A_STEP)
        return self._mentioning(scope, pattern)

    def users(self, home: Module, pattern: str, *, imported: bool = False) -> Iterator[Module]:
        """The modules that match `pattern` and may use something of `home`, itself first.

        A member can be used on an injected object, without an import; a global cannot.
        """
        yield home
        if self._confined_to:
            return
        scope = self._scope(os.path.dirname(home.path))
        paths = self._matching(scope, pattern)
        if imported or len(paths) > DISTINCTIVE:
            paths = self._importers(scope, pattern).get(home.path, [])
            paths = sorted(paths, key=lambda path: self.imports.reached_from(path)[home.path])
        yield from filter(None, (self.follow(p) for p in paths if p != home.path))

    def providers(self, user: Module, pattern: str) -> Iterator[list[Module]]:
        """The modules that may define something for `user`: itself, its imports, the others."""
        yield [user]
        if self._confined_to:
            return
        for scope in (self._imported(user.path), self._scope(os.path.dirname(user.path))):
            candidates = self._matching(scope, pattern)
            if len(candidates) > MAX_GUESSES:
                return
            yield list(filter(None, map(self.follow, candidates)))

    def mentions_near(self, module: Module, pattern: str) -> bool:
        """Whether the module's service, or anything that it imports, has this pattern."""
        return bool(
            re.search(pattern.encode(), module.source.raw)
            or self._mentioning(self._imported(module.path), pattern)
            or self._mentioning(self._scope(os.path.dirname(module.path)), pattern)
        )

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
        search = re.compile(pattern.encode(errors="surrogateescape")).search
        return [
            path
            for path in scope.paths
            if (first := contents[path].find(needle)) >= 0 and search(contents[path], first)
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
