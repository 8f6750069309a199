"""The classes whose objects each have a history of their own, so that none is swapped in one."""

import ast
from collections.abc import Iterator, Sequence

from codemods.analysis.births import is_own, is_shared
from codemods.analysis.flow import GETTERS, aliases
from codemods.analysis.lists import is_fresh
from codemods.analysis.places import constructions
from codemods.analysis.symbols import Instance, inheritance, resolve
from codemods.analysis.syntax import called_name, class_of


class Holders:
    def __init__(self, roots: Sequence[ast.AST]) -> None:
        own = [root for root in roots if is_fresh(root)]
        each = [_holding(root) for root in own or roots]
        self._kinds = set.intersection(*each) if each else set()
        self._bases = {base for kind in self._kinds for base in inheritance(kind)}
        # A new object that looks its history up, or loads it, goes on with an old one.
        self.start_anew = len(own) == len(roots) and not any(map(_is_looked_up, roots))

    def include(self, owner: ast.AST) -> bool:
        if is_own(owner) and class_of(owner) in self._bases:
            return True
        return not self._kinds.isdisjoint(kinds_of(owner))


def _is_looked_up(root: ast.AST) -> bool:
    """Whether an object may take the list from a table."""
    found = (
        use
        for use in aliases(root)
        if isinstance(use, ast.Subscript) or called_name(use) in GETTERS
    )
    return any(isinstance(later, ast.Attribute) for use in found for later in aliases(use))


def kinds_of(node: ast.AST) -> set[ast.ClassDef]:
    """The program's classes that this may be an object of, with their bases."""
    return {base for kind in _classes(node) for base in inheritance(kind)}


def _classes(node: ast.AST) -> Iterator[ast.ClassDef]:
    return (symbol.of for symbol in resolve(node) if isinstance(symbol, Instance))


def _holding(root: ast.AST) -> set[ast.ClassDef]:
    """Those that make the list, and those that make one of them as a part of themselves."""
    kinds = list(_makers(root))
    for kind in kinds:
        wholes = (whole for call in constructions(kind) for whole in _stored_on(call))
        kinds += (whole for whole in wholes if whole not in kinds)
    return set(kinds)


def _makers(root: ast.AST) -> Iterator[ast.ClassDef]:
    if not is_shared(root):
        yield from filter(None, [class_of(root)])
        yield from _stored_on(root)


def _stored_on(made: ast.AST) -> Iterator[ast.ClassDef]:
    """What is first given a name can be handed to any number of objects."""
    uses = aliases(made)
    is_named = any(isinstance(use, ast.Name) for use in uses[1:2])
    for use in uses if not is_shared(made) else ():
        for kind in _classes(use.value) if isinstance(use, ast.Attribute) else ():
            if not is_named or kind is class_of(made):
                yield kind
