"""A place in the source where `fix` says what may come back."""

import ast
from dataclasses import dataclass


@dataclass(frozen=True)
class Mark:
    node: ast.AST  # the expression that the helper is wrapped around
    helper: str
    policy: str = ""  # which the ledger needs in order to honour it
    ahead: ast.AST | None = None  # an argument that goes before the expression
    options: tuple[str, ...] = ()  # keyword arguments, as code
