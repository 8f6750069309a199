"""The edits that mend one conversation, before they are applied."""

import ast
from dataclasses import dataclass, field

from codemods.analysis.helpers import helper_named
from codemods.analysis.modules import Module, locate, module_of
from codemods.analysis.requests import Request
from codemods.analysis.syntax import statement_of
from codemods.rewrite.splicing import LINE_BELOW, REMOVED, Change, Render
from codemods.rewrite.style import code_of, style_of


class Obstacle(Exception):
    """Why a conversation cannot be rewritten this way."""

    def __init__(self, node: ast.AST, reason: str) -> None:
        place = locate(node)
        super().__init__(f"{reason} ({place.path.name}:{place.line})")


@dataclass
class Preparation:
    """What a request's `prepare` call needs. Conversations that share a request add to it."""

    policies: dict[str, dict[str, str]] = field(default_factory=dict)  # helper -> its keywords
    keeps_reply: bool = False
    platform: str | None = None
    in_place: bool = False  # it must not run ahead of its statement
    owner: str | None = None  # the `Prefix` whose method it is
    edits: ast.expr | None = None  # how many tool results that `Prefix` has the server keep

    def absorb(self, other: "Preparation") -> None:
        for helper, keywords in other.policies.items():
            own = self.policies.setdefault(helper, dict(keywords))
            cuts_off = "cuts" in own and "cuts" in keywords
            own |= keywords
            if not cuts_off:
                own.pop("cuts", None)
        self.keeps_reply |= other.keeps_reply
        self.in_place |= other.in_place
        self.platform = self.platform or other.platform
        self.owner, self.edits = other.owner, other.edits


@dataclass
class LedgerSetup:
    is_lasting: bool = False
    platforms: set[str] = field(default_factory=set)


class Draft:
    def __init__(self) -> None:
        self.ledgers: dict[Module, LedgerSetup] = {}
        self.changes: dict[tuple[ast.AST, str], Change] = {}
        self.preparations: dict[Request, Preparation] = {}
        self.helpers: dict[Module, dict[str, str]] = {}  # helper -> its name in that module
        self.constants: dict[Module, dict[str, str]] = {}  # name -> value, put below the imports
        self._variables: dict[ast.stmt, list[str]] = {}

    def absorb(self, other: "Draft") -> None:
        self.changes |= other.changes
        for request, preparation in other.preparations.items():
            self.preparations.setdefault(request, Preparation()).absorb(preparation)
        for own, theirs in ((self.helpers, other.helpers), (self.constants, other.constants)):
            for module, names in theirs.items():
                own.setdefault(module, {}).update(names)

    @property
    def modules(self) -> set[Module]:
        nodes = (*(node for node, _ in self.changes), *(r.call for r in self.preparations))
        return set(map(module_of, nodes))

    def change(self, node: ast.AST, purpose: str, render: Render) -> None:
        """Two conversations that want the same change to one node get it once."""
        require_editable(node)
        self.changes[node, purpose] = Change(node, render)

    def replace(self, node: ast.AST, code: str) -> None:
        self.change(node, "replace", lambda _: code)

    def extend(self, node: ast.AST, suffix: str) -> None:
        self.change(node, suffix, lambda code: code + suffix)

    def wrap(self, node: ast.AST, helper: str, *leading: str) -> None:
        name = self.helper(node, helper)
        self.change(node, helper, lambda code: style_of(node).call_at(node, name, *leading, code))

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


def _own_indent(statement: ast.stmt) -> str:
    style = style_of(statement)
    if not style.stands_alone(statement):
        raise Obstacle(statement, "several statements share a line")
    return style.indent(statement)


def require_editable(node: ast.AST) -> None:
    module = module_of(node)
    if module.path not in module.project.contents:
        raise Obstacle(node, "part of the conversation is outside the given paths")
