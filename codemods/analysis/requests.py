"""Finds the calls that reach Claude, by every route."""

import ast
from collections.abc import Callable, Iterable
from contextlib import suppress

from codemods.analysis.memo import BudgetSpent
from codemods.analysis.modules import Module, module_of
from codemods.analysis.prefilter import may_hand_on_resource
from codemods.analysis.routes import agents, bedrock, http, litellm, openai, sdk
from codemods.analysis.symbols import callees
from codemods.analysis.syntax import distinct, own_nodes, start
from codemods.analysis.transports import Request, Transport

__all__ = ["Request", "Transport", "asks_claude", "request_at", "requests_in"]

ROUTES = (sdk.find, http.find, bedrock.find, litellm.find, openai.find, agents.find)


def request_at(node: ast.AST) -> Request | None:
    if type(node) is not ast.Call:
        return None
    module = module_of(node)
    requests_in(module)
    request: Request | None = module.project.request_by_call.get(node)
    return request


def asks_claude(code: ast.AST, wrappers: int = 2) -> bool:
    """Whether the code makes a request, itself or through a few wrappers."""
    calls = [node for node in own_nodes(code) if isinstance(node, ast.Call)]
    wrapped = (function for call in calls for function in callees(call)) if wrappers else ()
    return any(map(request_at, calls)) or any(asks_claude(f, wrappers - 1) for f in wrapped)


def requests_in(module: Module) -> list[Request]:
    """Those whose method this module names. The call itself may be in another."""
    project = module.project
    if module.path not in project.requests:
        found = distinct(request for route in ROUTES for request in _find(route, module))
        project.requests[module.path] = sorted(found, key=lambda request: start(request.call))
        for request in found:
            project.request_by_call.setdefault(request.call, request)
    return project.requests[module.path]


def _find(route: Callable[[Module], Iterable[Request]], module: Module) -> list[Request]:
    project = module.project

    def in_full() -> list[Request] | None:
        with suppress(BudgetSpent, RecursionError), project.budget(module, parts=len(ROUTES)):
            return list(route(module))
        return None

    def nearby() -> list[Request]:
        with project.nearby(module):
            return list(route(module))

    # A framework's files nearly always spend the budget, so there the cheap look comes first.
    # But one request in sight may not hide another whose URL, body or call is far away.
    may_be_split = route is http.find or (
        route is sdk.find and may_hand_on_resource(module.source.raw)
    )
    if project.is_crowded(module) and not may_be_split:
        return nearby() or in_full() or []
    found = in_full()
    return nearby() if found is None else found
