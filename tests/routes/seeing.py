"""Finds the requests in a few files, with and without the program's own names."""

import ast
import builtins
import textwrap
from pathlib import Path

from codemods.analysis.prefilter import may_call_claude
from codemods.analysis.project import Project
from codemods.analysis.requests import Request, requests_in
from codemods.files.discovery import discover

Program = str | dict[str, str]


def write(folder: Path, program: Program, *, renamed: bool = False) -> Path:
    files = {"app.py": program} if isinstance(program, str) else program
    texts = {name: textwrap.dedent(text) for name, text in files.items()}
    for name, text in (_renamed(texts) if renamed else texts).items():
        (folder / name).write_text(text)
    return folder


def requests_under(folder: Path) -> list[Request]:
    project = Project(discover([folder]), [folder])
    seeds = [path for path, content in project.contents.items() if may_call_claude(content)]
    found = (request for path in seeds for request in requests_in(project.module(path)))
    return list(dict.fromkeys(found))


def sent(request: Request, name: str) -> list[str]:
    return [ast.unparse(value.node) for value in request.argument(name)]


def _renamed(texts: dict[str, str]) -> dict[str, str]:
    """Gives a meaningless name to everything that the program itself defines."""
    trees = {name: ast.parse(text) for name, text in texts.items()}
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    keywords = {node.arg for node in nodes if isinstance(node, ast.keyword)}
    own = sorted(set(map(_defined_name, nodes)) - {None, *keywords, *dir(builtins), "__init__"})
    new_names = {name: f"n{number}" for number, name in enumerate(own)}
    for node in nodes:
        for field in ("id", "arg", "attr", "name", "asname"):
            if getattr(node, field, None) in new_names:
                setattr(node, field, new_names[getattr(node, field)])
    return {name: ast.unparse(tree) + "\n" for name, tree in trees.items()}


def _defined_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.Attribute(attr=name, ctx=ast.Store()):
            return name
        case ast.arg(arg=name) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.AsyncFunctionDef(name=name) | ast.alias(asname=name):
            return name
    return None
