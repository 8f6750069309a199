"""Renames what a program defines, and leaves the names that it shares with other code."""

import ast
import builtins
import io
import itertools
import sqlite3
from collections import deque
from pathlib import Path

from anthropic.types import Message, TextBlock, ThinkingBlock, ToolUseBlock

Function = ast.FunctionDef | ast.AsyncFunctionDef
MISLEADING = (
    *("summary", "forget_oldest", "MAX_HISTORY", "SYSTEM_PROMPT", "timestamp", "delete_account"),
    *("limit", "compact", "load", "reset", "history", "reminder", "username", "logger", "cache"),
    *("trim", "constant", "response", "thinking", "redact", "now", "mock", "token_budget"),
    *("messages", "tools", "client", "clear", "deepcopy", "debug", "save", "session_id"),
)
FOUND_BY_NAME = ("__", "test_", "do_")  # by Python, pytest and `http.server`
SDK_METHODS = ("create", "stream", "count_tokens", "parse")


def _library_members():
    """With no types to go by, `x.content` or `x.pop` may be a library's."""
    members = {"beta", *SDK_METHODS}
    for kind in (list, dict, set, str, deque, Path, io.StringIO, sqlite3.Connection):
        members.update(dir(kind))
    for model in (Message, TextBlock, ThinkingBlock, ToolUseBlock):
        members.update(model.model_fields, dir(model))
    return members


LIBRARY_MEMBERS = _library_members()


def meaningless():
    return (f"n{number}" for number in itertools.count())


def misleading():
    yield from MISLEADING
    for number in itertools.count(2):
        yield from (f"{word}_{number}" for word in MISLEADING)


def renamed(sources, new_names):
    """`sources` are texts by path. The result is laid out as `ast.unparse` does."""
    trees = {path: ast.parse(text) for path, text in sources.items()}
    modules = {part for path in sources for part in Path(path).with_suffix("").parts}
    places = _Program(trees.values(), modules).places()
    old_names = sorted({_name_at(*place) for place in places})
    taken = {name for tree in trees.values() for name in _names_in(tree)}
    unused = (name for name in new_names if name not in taken)
    new_name = dict(zip(old_names, unused, strict=False))
    for place in places:
        _set_name(*place, new_name[_name_at(*place)])
    return {path: ast.unparse(tree) + "\n" for path, tree in trees.items()}


def _name_at(node, field):
    return node.names[field] if isinstance(field, int) else getattr(node, field)


def _set_name(node, field, name):
    if isinstance(field, int):
        node.names[field] = name
    else:
        setattr(node, field, name)


def _names_in(tree):
    for node in ast.walk(tree):
        for field in ("id", "attr", "arg", "name", "asname"):
            yield getattr(node, field, None)


def _last_name(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _first_name(node):
    while isinstance(node, ast.Attribute | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", None)


class _Program:
    def __init__(self, trees, modules):
        self.modules = modules
        self.nodes = [node for tree in trees for node in ast.walk(tree)]
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.imported = {
            (node.asname or node.name).partition(".")[0]
            for node in self.nodes
            if isinstance(node, ast.alias) and not self._is_own_import(node)
        }
        self.variables, self.members = self._defined()

    def places(self):
        """Each is a node and its field, or a position in a `global` statement."""
        found = []
        for node in self.nodes:
            if isinstance(node, ast.Global | ast.Nonlocal):
                found += [(node, at) for at, n in enumerate(node.names) if n in self.variables]
            for field in ("id", "attr", "arg", "name", "asname"):
                if getattr(node, field, None) in self._own_names(node, field):
                    found.append((node, field))
        return found

    def _defined(self):
        variables, members, fixed = set(), set(), set(dir(builtins))
        for node in self.nodes:
            match node:
                case ast.Attribute(attr=name, ctx=ast.Store(), value=ast.Name(id="self")):
                    members.add(name)
                case ast.Name(id=name, ctx=ast.Store()) | ast.ClassDef(name=name):
                    (members if self._is_in_class(node) else variables).add(name)
                case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                    (members if self._is_in_class(node) else variables).add(name)
                case ast.arg(arg=name) | ast.ExceptHandler(name=str(name)):
                    variables.add(name)
                case ast.alias(asname=str(name)) | ast.MatchAs(name=str(name)):
                    variables.add(name)
                case ast.alias(name=name) if not self._is_own_import(node):
                    fixed.add(name.partition(".")[0])
                case ast.Call(func=ast.Name(id="getattr" | "setattr" | "hasattr")):
                    fixed.update(n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
        fixed.update(name for name in variables | members if name.startswith(FOUND_BY_NAME))
        if members.intersection(SDK_METHODS):  # it stands in for a client
            members.discard("messages")
        return variables - fixed, members - fixed - LIBRARY_MEMBERS

    def _own_names(self, node, field):
        """The program's names of the kind that stands in this field."""
        if isinstance(node, ast.Attribute):
            return self._own_attributes(node)
        if isinstance(node, ast.keyword):
            return self._own_keywords(self.parents[node])
        if isinstance(node, ast.alias) and field == "name":
            return self.variables if self._is_own_import(node) else set()
        return self.members if self._is_in_class(node) else self.variables

    def _own_attributes(self, node):
        if _last_name(node.value) in self.modules:  # or an object of the same name
            return self.variables | self.members
        is_sdk_resource = getattr(self.parents[node], "attr", None) in SDK_METHODS
        if _first_name(node) in self.imported or (node.attr == "messages" and is_sdk_resource):
            return set()
        return self.members

    def _own_keywords(self, call):
        called, names = _last_name(getattr(call, "func", None)), set()
        for node in self.nodes:
            if not isinstance(node, Function | ast.ClassDef) or node.name != called:
                continue
            for inner in ast.walk(node):
                if isinstance(inner, ast.arg) and inner.arg in self.variables:
                    names.add(inner.arg)
                elif self._is_in_class(inner) and _last_name(inner) in self.members:
                    names.add(inner.id)
        return names

    def _is_in_class(self, node):
        """Whether it defines a method or a field."""
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            node = self.parents[node]
        elif not isinstance(node, Function | ast.ClassDef):
            return False
        return isinstance(self.parents[node], ast.ClassDef)

    def _is_own_import(self, alias):
        statement = self.parents[alias]
        if not isinstance(statement, ast.ImportFrom):
            return False
        return statement.level > 0 or statement.module.partition(".")[0] in self.modules
