"""The helper files of this release, and which of them need which."""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from codemods.files.stamp import STAMP_FILE, Stamp, digest

VERSION = "0.2.0"
RUNTIME = Path(__file__).parent.parent / "runtime"


@cache
def sources() -> dict[str, bytes]:
    """Each helper file by name. A copy's `__init__.py` is generated, so it is not among them."""
    paths = sorted(RUNTIME.glob("*.py"))
    return {path.name: path.read_bytes() for path in paths if path.name != STAMP_FILE}


@cache
def stamp() -> Stamp:
    return Stamp(VERSION, {name: digest(content) for name, content in sources().items()})


def package(wanted: Iterable[str]) -> dict[str, bytes]:
    """The files of a copy that has the `wanted` ones, and all that those import."""
    files = {STAMP_FILE: stamp().as_file()}
    pending = sorted(wanted)
    for name in pending:
        if name in sources() and name not in files:
            files[name] = sources()[name]
            pending += _siblings(name)
    return files


@cache
def names_in(file: str) -> frozenset[str]:
    """What can be imported from a helper file."""
    names: set[str] = set()
    for statement in _tree(file).body if file in sources() else ():
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(statement.name)
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                names.add(name)
            case ast.ImportFrom():
                names.update(alias.asname or alias.name for alias in statement.names)
    return frozenset(names)


@cache
def _siblings(file: str) -> list[str]:
    modules: list[str] = []
    for node in ast.walk(_tree(file)):
        if isinstance(node, ast.ImportFrom) and node.level:
            modules += [node.module] if node.module else [alias.name for alias in node.names]
    return [f"{module}.py" for module in modules]


@cache
def _tree(file: str) -> ast.Module:
    return ast.parse(sources()[file])
