"""What an earlier `fix` already installed for a request."""

import ast

from codemods.analysis.clients import client_makers, constructors_of
from codemods.analysis.flow import Value, items, origins
from codemods.analysis.helpers import LEDGERS, PREPARERS, helper_called, ledger_behind
from codemods.analysis.memo import remembered, settled
from codemods.analysis.modules import module_of
from codemods.analysis.requests import Request
from codemods.analysis.symbols import callers
from codemods.analysis.syntax import called_name, function_of, keyword, lineage, parent, receiver_of
from codemods.analysis.vocabulary import mentions


def has_prefix(request: Request) -> bool:
    """Whether the request's arguments come from a `Prefix`."""
    if not module_of(request.call).uses_helpers:
        return False
    spreads = (given.value for given in request.call.keywords if given.arg is None)
    made = (origin.node for spread in spreads for origin in origins(Value(spread)))
    return any(helper_called(node) in PREPARERS for node in made)


@remembered
def ledgers_of(request: Request) -> list[ast.Call]:
    """The `Ledger(...)` calls that serve it. None unless each of its clients has one."""
    for places in (request.clients, client_makers(request), constructors_of(request)):
        found = [ledger for place in places if (ledger := ledger_on(place))]
        if found and len(found) == len(places):
            return found
    return []


def ledger_on(client: ast.AST) -> ast.Call | None:
    """The ledger that is installed where a client is made or named."""
    for call in (client, parent(client)):
        if helper_called(call) == "install" and (ledger := receiver_of(call)):
            return ledger_behind(ledger)
    if not isinstance(client, ast.Call):
        return None
    given: list[ast.expr] = getattr(keyword(client, "middleware"), "elts", [])
    if called_name(client) == "with_middleware":
        given = client.args
    made = (origin.node for node in given for origin in origins(Value(node)))
    return next((n for n in made if isinstance(n, ast.Call) and helper_called(n) in LEDGERS), None)


def policies_given(ledger: ast.Call) -> ast.expr | None:
    return keyword(ledger, "policies") or next(iter(ledger.args[1:]), None)


def policies_in(ledger: ast.Call) -> set[str]:
    given = policies_given(ledger)
    listed = items(Value(given), None, outside=()) if given else []
    made = (origin.node for item in listed for origin in origins(item))
    return {helper_called(node) for node in made}


@settled(False)
def is_guarded(node: ast.AST) -> bool:
    """Whether this runs only where a `Prefix` has handed the work back to the program."""
    for outer in lineage(node):
        test = outer.test if isinstance(outer, ast.If | ast.While) else None
        if test is not None and mentions(test, "compacts", "is_checked"):
            return True
    function = function_of(node)
    calls = callers(function) if function else ()
    return bool(calls) and all(map(is_guarded, calls))
