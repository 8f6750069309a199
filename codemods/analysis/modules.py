"""A parsed file, and the way from any node back to it."""

import ast
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from codemods.analysis.syntax import children
from codemods.files.discovery import HELPER_PACKAGE
from codemods.files.source import Source
from codemods.findings import Location

if TYPE_CHECKING:
    from codemods.analysis.project import Project
    from codemods.analysis.variables import Variable

_BINDERS = {
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef),
    *(ast.arg, ast.alias, ast.Global, ast.Nonlocal),
}


class Module:
    """A parsed file, with parents set and every identifier indexed."""

    def __init__(self, project: "Project", source: Source) -> None:
        self.project = project
        self.source = source
        self.path = str(source.path)
        self.tree = source.tree
        self.names: dict[str, list[ast.AST]] = defaultdict(list)
        self.attributes: dict[str, list[ast.Attribute]] = defaultdict(list)
        self.uses_helpers = HELPER_PACKAGE.encode() in source.raw
        self.imports: list[ast.alias] = []
        self.constants: list[ast.Constant] = []
        self.variables: dict[str, dict[ast.AST, Variable]] = {}  # filled name by name
        self.tree.__dict__["owner"] = self
        self._index()

    def _index(self) -> None:
        """The hottest loop of a run, so the commonest nodes have paths of their own."""
        names, attributes = self.names, self.attributes
        nodes: list[Any] = [self.tree]
        for node in nodes:
            kind = type(node)
            if kind is ast.Name:
                names[node.id].append(node)
            elif kind is ast.Attribute:
                attributes[node.attr].append(node)
                node.value.parent = node
                nodes.append(node.value)
            elif kind is ast.Constant:
                self.constants.append(node)
            else:
                if kind in _BINDERS:
                    self._index_binder(node)
                for child in children(node):
                    child.parent = node  # type: ignore[attr-defined]
                    nodes.append(child)

    def _index_binder(self, node: ast.AST) -> None:
        match node:
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                for name in names:
                    self.names[name].append(node)
            case ast.alias():
                self.imports.append(node)
                self.names[bound_name(node)].append(node)
            case _:
                self.names[bound_name(node)].append(node)


def bound_name(node: ast.AST) -> str:
    fields = node.__dict__
    name: str = fields.get("id") or fields.get("arg") or fields.get("asname") or fields["name"]
    return name.partition(".")[0]


def module_of(node: ast.AST) -> Module:
    fields = node.__dict__
    while "owner" not in fields:
        fields = fields["parent"].__dict__
    module: Module = fields["owner"]
    node.__dict__["owner"] = module
    return module


def locate(node: ast.AST) -> Location:
    return module_of(node).source.location(getattr(node, "lineno", 1))
