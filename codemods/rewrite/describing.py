"""Puts a cause and the decision about it into words."""

import ast
import re
import textwrap

from codemods.analysis.conversations import Conversation
from codemods.analysis.histories import Send
from codemods.analysis.modules import locate
from codemods.analysis.symbols import callers
from codemods.analysis.syntax import function_of, is_store, last_name, statement_of
from codemods.findings import Finding, Location
from codemods.rewrite.planning import Decision
from codemods.rewrite.route_steps import steps_on
from codemods.rules.rule import Cause, Need, Rule
from codemods.settings import Compaction, Settings

LEDGER_COST = "updates are stored beside the conversation and put back by an SDK middleware"
FLOOR = "sends this edit as it is, and leaves out only the thinking that it spoils"
FLOOR_COST = "that thinking is lost each time the edit is made"
THRESHOLD_COST = (
    "threshold compaction cannot start below 50,000 tokens, so each request grows to at least "
    "that, however small the old window was"
)
MAX_QUOTE = 60


def title_of(conversation: Conversation) -> str:
    call = conversation.requests[0].call
    name = last_name(function_of(call))
    return f"{locate(call).path.name}:{call.lineno}" + (f", in {name}()" if name else "")


def describe(rule: Rule, cause: Cause, decision: Decision, settings: Settings) -> list[Finding]:
    """One finding for each request that the cause reaches."""
    fix, remedy, cost = decision.fix, rule.remedy, _cost(rule, cause, settings)
    if decision.draft and cause.node in decision.draft.floored:
        remedy, cost = FLOOR, FLOOR_COST
    if cause.need is Need.LEDGER and fix == "ledger":
        cost = LEDGER_COST
    elif fix == "ledger":
        remedy, cost = (
            f"installs the ledger, because {decision.reason}; it {remedy}",
            f"{LEDGER_COST}; {cost}",
        )
    elif fix == "manual":
        remedy, cost = decision.reason, ""
    findings = []
    for send in {send.request: send for send in reversed(cause.sends)}.values():
        request = locate(send.request.call)
        words = {"code": _quoted(cause.node), "request": f"{request.path.name}:{request.line}"}
        findings.append(
            Finding(
                rule=rule.name,
                cause=locate(cause.node),
                request=request,
                severity="error" if cause.fails else "warning",
                fix=fix,
                message=cause.message,
                remedy=remedy,
                cost=cost,
                steps=tuple(
                    step.format(**words) for step in steps_on(send.request.transport, rule.steps)
                )
                if fix == "manual"
                else (),
                trail=_trail(cause.node, send),
            )
        )
    return findings


def _cost(rule: Rule, cause: Cause, settings: Settings) -> str:
    if cause.need is Need.COMPACTION and settings.compaction is Compaction.THRESHOLD:
        return THRESHOLD_COST
    if cause.need is Need.PROMPT_UPDATES and re.search("sonnet-5-5", settings.model or ""):
        return f"{rule.cost}; this model is reported to ignore some system messages, so test it"
    return rule.cost


def _quoted(node: ast.AST) -> str:
    shown = statement_of(node) if is_store(node) else node
    code = locate(shown).code if isinstance(shown, ast.stmt) else ast.unparse(shown)
    return textwrap.shorten(code, MAX_QUOTE, placeholder=" ...")


def _trail(cause: ast.AST, send: Send) -> tuple[Location, ...]:
    """The calls that lead from the cause's function to the request."""
    calls = list(reversed(send.calls[1:]))
    here = function_of(cause)
    if here is not None and here not in map(function_of, send.calls):
        on_path = set(map(function_of, send.calls))
        calls = [*[call for call in callers(here) if function_of(call) in on_path][:1], *calls]
    return tuple(map(locate, calls))
