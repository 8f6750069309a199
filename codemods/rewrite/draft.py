"""The edits that mend one conversation, before they are applied."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from codemods.analysis.helpers import helper_named
from codemods.analysis.modules import Module, locate, module_of
from codemods.analysis.requests import Request
from codemods.analysis.syntax import ancestors, children, end, start, statement_of
from codemods.rewrite.splicing import LINE_BELOW, REMOVED, Change, Render
from codemods.rewrite.style import code_of, style_of


class Obstacle(Exception):
    """Why a conversation cannot be rewritten this way."""

    def __init__(self, node: ast.AST, reason: str) -> None:
        place = locate(node)
        super().__init__(f"{reason} ({place.path.name}:{place.line})")


@dataclass(frozen=True)
class Preparation:
    """What a request's `prefix.prepare` call needs."""

    prefix: str
    results_kept: ast.expr | None = None  # how many tool results the server is to keep


@dataclass
class LedgerSetup:
    """What one module's ledger needs. The conversations on its clients add to it."""

    is_lasting: bool = False
    platforms: set[str] = field(default_factory=set)
    fails_on_mismatch: bool = False
    only_recovers: bool = False  # it is a safety net under a `Prefix`
    policies: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # with keywords
    reminders: list[ast.expr] = field(default_factory=list)
    places: list[ast.expr] = field(default_factory=list)  # clients, and ledgers that exist

    def absorb(self, other: "LedgerSetup") -> None:
        self.only_recovers = other.only_recovers and (self.only_recovers or not self.places)
        self.is_lasting |= other.is_lasting
        self.platforms |= other.platforms
        self.fails_on_mismatch |= other.fails_on_mismatch
        self.policies |= other.policies
        self.reminders += other.reminders
        self.places += other.places


class Draft:
    def __init__(self) -> None:
        self.changes: dict[tuple[ast.AST, str], Change] = {}
        self.preparations: dict[Request, Preparation] = {}
        self.ledgers: dict[Module, LedgerSetup] = {}
        self.floored: set[ast.AST] = set()  # causes that are obeyed at the cost of thinking
        self.helpers: dict[Module, dict[str, str]] = {}  # helper -> its name in that module
        self.constants: dict[Module, dict[str, str]] = {}  # name -> value, put below the imports
        self._variables: dict[ast.stmt, list[str]] = {}

    def absorb(self, other: "Draft") -> None:
        self.changes |= other.changes
        self.preparations |= other.preparations
        for module, setup in other.ledgers.items():
            self.ledgers.setdefault(module, LedgerSetup()).absorb(setup)
        for own, theirs in ((self.helpers, other.helpers), (self.constants, other.constants)):
            for module, names in theirs.items():
                own.setdefault(module, {}).update(names)

    @property
    def modules(self) -> set[Module]:
        nodes = (*(node for node, _ in self.changes), *(r.call for r in self.preparations))
        return {*map(module_of, nodes), *self.ledgers}

    def change(self, node: ast.AST, purpose: str, render: Render) -> None:
        """Two conversations that want the same change to one node get it once."""
        require_editable(node)
        self.changes[node, purpose] = Change(node, render)

    def replace(self, node: ast.AST, code: str) -> None:
        self.change(node, "replace", lambda _: code)

    def extend(self, node: ast.AST, suffix: str) -> None:
        self.change(node, suffix, lambda code: code + suffix)

    def wrap(self, node: ast.AST, helper: str, *leading: str) -> None:
        self.wrap_in(node, self.helper(node, helper), leading)

    def wrap_in(
        self, node: ast.AST, function: str, leading: Sequence[str], trailing: Sequence[str] = ()
    ) -> None:
        def render(code: str) -> str:
            arguments = [*leading, code, *trailing]
            if "\n" in code:
                return style_of(node).call_at(node, function, *arguments)
            return f"{function}({', '.join(arguments)})"

        self.change(node, function, render)
        self.fit(node)

    def fit(self, node: ast.AST) -> None:
        """Breaks the node's line, if its edits make that too long."""
        style, outer = style_of(node), _outermost_on_line(node)

        def render(code: str) -> str:
            from codemods.rewrite.layout import fitted

            return fitted(code, style, style.indent(outer), style.room(outer))

        if not any(isinstance(each, ast.JoinedStr) for each in ancestors(node)):
            self.changes[outer, "fit"] = Change(outer, render, is_last=True)

    def insert_before(self, statement: ast.stmt, line: str) -> None:
        indent = _own_indent(statement)
        self.change(statement, line, lambda code: f"{line}\n{indent}{code}")

    def insert_after(self, statement: ast.stmt, line: str) -> None:
        below = LINE_BELOW.format(_own_indent(statement) + line)
        self.change(statement, line, lambda code: code + below)

    def guard(self, statement: ast.stmt, test: str) -> None:
        inner = _own_indent(statement) + style_of(statement).step
        if "\n" in code_of(statement):
            raise Obstacle(statement, "the statement spans several lines")
        self.change(statement, test, lambda code: f"if {test}:\n{inner}{code}")

    def remove(self, statement: ast.stmt) -> None:
        style = style_of(statement)
        if style.has_comment(statement) or not style.stands_alone(statement):
            raise Obstacle(statement, "removing it would lose a comment")
        self.replace(statement, REMOVED)

    def helper(self, near: ast.AST, helper: str) -> str:
        """Imports a helper into the node's module, and gives its name there."""
        module = module_of(near)
        for alias in module.imports:
            if helper_named(alias) == helper:
                return alias.asname or helper
        prefixed = ("AppendOnly" if helper[0].isupper() else "append_only_") + helper
        name = style_of(near).unused_name(helper, prefixed)
        self.helpers.setdefault(module, {})[helper] = name
        return name

    def variable(self, near: ast.AST, name: str) -> str:
        """A name that neither the module nor this statement's other edits use."""
        taken = self._variables.setdefault(statement_of(near), [])
        taken.append(style_of(near).unused_name(name, taken=taken))
        return taken[-1]

    def constant(self, near: ast.AST, name: str, value: str) -> str:
        """Defines a constant in the node's module. Each differing value gets its own name."""
        taken: dict[str, str] = module_of(near).tree.__dict__.setdefault("constants", {})
        if value not in taken:
            taken[value] = style_of(near).unused_name(name, taken=taken.values())
        self.constants.setdefault(module_of(near), {})[taken[value]] = value
        return taken[value]


def _outermost_on_line(node: ast.AST) -> ast.AST:
    """The outermost bracket that has not already put this on a line of its own."""
    outermost, inner = node, node
    for outer in takewhile(lambda each: not isinstance(each, ast.stmt), ancestors(node)):
        is_item = isinstance(outer, ast.Call | ast.Dict | ast.List)
        if is_item and inner is not getattr(outer, "func", None):
            siblings = [each for each in children(outer) if each is not inner]
            keys = getattr(outer, "keys", ())
            lines = {line for each in siblings if each not in keys for line in _lines(each)}
            if start(inner)[0] not in {start(outer)[0], *lines}:
                break
        outermost, inner = outer if is_item else outermost, outer
    return outermost


def _lines(node: ast.AST) -> tuple[int, int]:
    return start(node)[0], end(node)[0]


def _own_indent(statement: ast.stmt) -> str:
    style = style_of(statement)
    if not style.stands_alone(statement):
        raise Obstacle(statement, "several statements share a line")
    return style.indent(statement)


def require_editable(node: ast.AST) -> None:
    module = module_of(node)
    if module.path not in module.project.contents:
        raise Obstacle(node, "part of the conversation is outside the given paths")
