"""Finds the source files under the given paths."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from codemods.files.installed import TOOL_FOLDERS, copies_in, is_installation
from codemods.files.paths import repository_root, upward
from codemods.files.suites import is_test
from codemods.findings import Search, Skipped
from codemods.settings import UsageError

if TYPE_CHECKING:
    from codemods.files.ignore import Patterns

HELPER_PACKAGE = "append_only"

_PYTHON = (".py", ".ipynb")
OTHER_SUFFIXES = (
    *(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"),
    *(".go", ".java", ".kt", ".scala", ".rb", ".cs", ".php"),
)
_EXCLUDE = "`--exclude` or the `exclude` setting"
_SOURCE = _PYTHON + OTHER_SUFFIXES
_NEVER_ENTERED = frozenset(
    {".git", ".hg", ".svn", ".bzr", ".jj", "__pycache__", ".ipynb_checkpoints"}
    | {HELPER_PACKAGE, *TOOL_FOLDERS}
)


@dataclass
class Tree:
    python: list[Path] = field(default_factory=list)
    tests: list[Path] = field(default_factory=list)  # Python files that are not in `python`
    other: list[Path] = field(default_factory=list)  # source files in other languages
    helper_folders: list[Path] = field(default_factory=list)  # they are not entered
    skipped: list[Skipped] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # those that were entered
    search: Search = field(default_factory=Search)  # filled only if `python` is empty


def discover(paths: Iterable[Path], exclude: Sequence[str] = ()) -> Tree:
    """List the files under `paths`. A path named outright is taken even if a pattern ignores it."""
    roots = [_resolve(path) for path in paths]
    walk = _Walk()
    for root in roots:
        if root.is_dir():
            walk.enter(str(root), _inherited_patterns(root), _exclusions(root, exclude))
        else:
            walk.files.add(str(root))
    walk.follow_links(roots)

    tree = Tree(skipped=[Skipped(Path(path), why) for path, why in sorted(walk.skipped.items())])
    tree.helper_folders = sorted(map(Path, walk.helper_folders))
    for file in sorted(walk.files, key=lambda file: file.split(os.sep)):
        path = Path(file)
        if "test" not in file or not _is_test_of_all(path, roots):
            (tree.other if file.endswith(OTHER_SUFFIXES) else tree.python).append(path)
        elif file.endswith(_PYTHON):
            tree.tests.append(path)
    tree.folders = walk.folders
    if not tree.python:
        tree.search = Search(tuple(roots), _hiders_of_python(walk))
    return tree


def _hiders_of_python(walk: "_Walk") -> tuple[Path | str, ...]:
    hiders: list[Path | str] = []
    for path, source in sorted(walk.hidden.items()):
        if source not in hiders and _holds_python(path):
            hiders.append(source)
    return tuple(hiders)


def _holds_python(path: str) -> bool:
    if not os.path.isdir(path):
        return path.endswith(_PYTHON)
    walk = _Walk()
    walk.enter(path, [], [], is_given=False)
    return any(file.endswith(_PYTHON) for file in walk.files)


def _is_test_of_all(path: Path, roots: list[Path]) -> bool:
    """Whether it is a test as seen from each given path that holds it."""
    above = [root for root in roots if path.is_relative_to(root)]
    return path not in above and all(is_test(path, root) for root in above)


class _Walk:
    def __init__(self) -> None:
        self.files: set[str] = set()
        self.links: set[str] = set()
        self.helper_folders: set[str] = set()
        self.skipped: dict[str, str] = {}
        self.folders: list[str] = []
        self.hidden: dict[str, Path | str] = {}  # each with the source of its pattern

    def enter(
        self,
        root: str,
        inherited: list["Patterns"],
        excluded: list["Patterns"],
        *,
        is_given: bool = True,
    ) -> None:
        pending = [(root, inherited)]
        copies: set[str] = set()
        while pending:
            folder, patterns = pending.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = {entry.name: entry for entry in listing}
            except OSError as error:
                self.skipped[folder] = f"cannot list the folder: {error.strerror}"
                continue
            if is_installation(entries) and not (is_given and folder == root):
                continue
            self.folders.append(folder)
            copies |= copies_in(folder, entries)
            if ".git" in entries:
                patterns = _read_patterns(folder, ".git/info/exclude")
            if ".gitignore" in entries:
                patterns = _read_patterns(folder, ".gitignore") + patterns
            if HELPER_PACKAGE in entries:
                self.helper_folders.add(entries[HELPER_PACKAGE].path)
            in_force = excluded + patterns
            for name, entry in entries.items():
                if entry.path in copies:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if name not in _NEVER_ENTERED and not self._hides(entry.path + "/", in_force):
                        pending.append((entry.path, patterns))
                elif name.endswith(_SOURCE) and not self._hides(entry.path, in_force):
                    if entry.is_symlink():
                        self.links.add(entry.path)
                    elif entry.is_file():
                        self.files.add(entry.path)

    def _hides(self, path: str, nearest_first: list["Patterns"]) -> bool:
        for patterns in nearest_first:
            verdict = patterns.verdict(path)
            if verdict:
                self.hidden[path] = patterns.source
            if verdict is not None:
                return verdict
        return False

    def follow_links(self, roots: list[Path]) -> None:
        """Take each linked file that stays inside the roots and is not known by another name."""
        seen = set(self.files)
        for link in sorted(self.links):
            target = os.path.realpath(link)
            if target in seen or not os.path.isfile(target):
                continue
            seen.add(target)
            if any(Path(target).is_relative_to(root) for root in roots):
                self.files.add(link)
            elif link.endswith(_PYTHON):
                self.skipped[link] = "links to a file outside the given paths"


def _resolve(path: Path) -> Path:
    if not os.path.exists(path):
        raise UsageError(f"{path}: no such file or folder")
    if not (os.path.isdir(path) or os.path.isfile(path)):
        raise UsageError(f"{path}: not a regular file or folder")
    return Path(os.path.realpath(path))


def _inherited_patterns(root: Path) -> list["Patterns"]:
    repository = repository_root(root)
    if repository is None:
        return []
    files = [(folder, ".gitignore") for folder in upward(root)[1:]]
    files.append((repository, ".git/info/exclude"))
    return [each for folder, name in files for each in _read_patterns(str(folder), name)]


def _exclusions(root: Path, exclude: Sequence[str]) -> list["Patterns"]:
    """The patterns, taken from the working directory and from each project folder above `root`."""
    if not exclude:
        return []
    here = Path.cwd()
    bases = [each for each in upward(root) if each == here or (each / "pyproject.toml").is_file()]
    return [_patterns(str(base), exclude, _EXCLUDE) for base in bases or [root]]


def _read_patterns(folder: str, name: str) -> list["Patterns"]:
    file = Path(folder, name)
    try:
        text = file.read_text("utf-8-sig", "surrogateescape")
    except OSError:
        return []
    return [_patterns(folder, text.split("\n"), file)]


def _patterns(folder: str, lines: Sequence[str], source: Path | str) -> "Patterns":
    from codemods.files.ignore import Patterns  # slow to import, and one file needs none

    return Patterns(folder, lines, source)
