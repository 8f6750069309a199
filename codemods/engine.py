"""One run from paths to findings and plans: discover, analyse, apply the rules, plan."""

import ast
import gc
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from codemods.analysis.conversations import Conversation, conversations_of
from codemods.analysis.grouping import connected
from codemods.analysis.histories import Send, sends_of
from codemods.analysis.modules import Module, locate, module_of
from codemods.analysis.prefilter import may_call_claude
from codemods.analysis.project import MAX_REACH, Project
from codemods.analysis.requests import requests_in
from codemods.analysis.syntax import distinct, start, statement_of
from codemods.files.changes import Changes
from codemods.files.discovery import discover
from codemods.files.other_languages import uses_sdk
from codemods.files.paths import relative
from codemods.findings import Report, Skipped, in_order
from codemods.rewrite.describing import describe, title_of
from codemods.rewrite.draft import Draft
from codemods.rewrite.planning import Decision, decide, decide_alone
from codemods.rewrite.refreshing import stale_copies
from codemods.rewrite.rendering import Plan, obstacle_to, render
from codemods.rewrite.supply import Supply
from codemods.rules import RULES, model_refuses, stale_helpers
from codemods.rules.mended import still_open
from codemods.rules.model_refuses import names_of_model, refusals
from codemods.rules.rule import Cause, Rule
from codemods.settings import Settings, UsageError

IGNORE_COMMENT = re.compile(r"#\s*appendonly:\s*ignore\[([^\]]*)\]")
CUT_SHORT = (
    f"its requests were followed through only {MAX_REACH // 1000} KB of other files, "
    "as the service is large; give the folders that matter instead"
)
RECURSION_LIMIT = 6000
MODEL_ID = re.compile(r"[\w.:/-]*claude-(?:(?:opus|sonnet|haiku|fable|mythos)-\d|\d)[\w.:@-]*")


@dataclass(frozen=True)
class Verdict:
    rule: Rule
    cause: Cause
    decision: Decision
    is_optional: bool = False  # only reported: the decision is what `--no-errors-only` would do


Verdicts = list[Verdict]


@dataclass
class Migration:
    report: Report
    plans: list[Plan]
    paths: Sequence[Path]
    supply: Supply

    def changes(self, plans: Sequence[Plan] | None = None) -> Changes:
        with _room_to_work():
            return render(self.plans if plans is None else plans, self.supply, self.paths)


def examine(
    paths: Sequence[Path],
    settings: Settings,
    progress: Callable[[int, int], None] | None = None,
    *,
    prefilter: Callable[[bytes], bool] = may_call_claude,
) -> Migration:
    _validate(settings)
    paths = [Path(os.path.abspath(path)) for path in paths]
    tree = discover(paths, settings.exclude)
    project = Project(tree, paths)
    report = Report(
        files=project.file_count, not_covered=list(filter(uses_sdk, tree.other)), search=tree.search
    )
    seeds = [path for path, content in project.contents.items() if prefilter(content)]
    with _room_to_work():
        sends = _sends_in(filter(None, map(project.module, seeds)))
        conversations = conversations_of(sends)
        supply = Supply(project, settings.runtime)
        verdicts: dict[Conversation, Verdicts] = {}
        for done, conversation in enumerate(conversations, 1):
            with _working_on(module_of(conversation.requests[0].call)):
                verdicts[conversation] = _supplied(_decide(conversation, settings), supply)
            if progress:
                progress(done, len(conversations))
        if settings.model:
            _move(verdicts, settings, settings.model)
        plans = [
            _plan(conversation, own, settings, report) for conversation, own in verdicts.items()
        ]
        plans = [*_refreshes(supply, settings, report), *(p for p in plans if p.draft.modules)]
    report.requests = [locate(request.call) for request in distinct(send.request for send in sends)]
    report.findings = in_order(report.findings)
    unfinished = dict.fromkeys(project.cut_short, CUT_SHORT) | project.unreadable
    report.skipped = tree.skipped + [Skipped(Path(p), why) for p, why in sorted(unfinished.items())]
    return Migration(report, plans, paths, supply)


def _sends_in(modules: Iterable[Module]) -> list[Send]:
    sends: list[Send] = []
    for module in modules:
        with _working_on(module):
            sends += [send for request in requests_in(module) for send in sends_of(request)]
    return sends


def _validate(settings: Settings) -> None:
    if settings.model is not None and not MODEL_ID.fullmatch(settings.model):
        raise UsageError(f"unknown model {settings.model!r}; give an id such as claude-opus-5-6")
    if unknown := sorted((settings.select | settings.ignore) - RULES.keys()):
        raise UsageError(f"unknown rule {unknown[0]!r}; the rules are {', '.join(RULES)}")


@contextmanager
def _room_to_work() -> Iterator[None]:
    """Trees are deep, and full of cycles that the collector would walk again and again."""
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


@contextmanager
def _working_on(module: Module) -> Iterator[None]:
    module.project.start_from(module)
    try:
        yield
    except RecursionError:
        module.project.unreadable[module.path] = "its code nests too deeply to analyse"


def _decide(conversation: Conversation, settings: Settings) -> Verdicts:
    found = (
        (rule, cause) for rule in RULES.values() if rule.find for cause in rule.find(conversation)
    )
    rules = {cause: rule for rule, raised in found if (cause := still_open(raised, conversation))}
    wanted = [cause for cause, rule in rules.items() if _is_wanted(rule, cause.node, settings)]
    due = [cause for cause in wanted if cause.fails or settings.mends_warnings]

    def verdicts_on(causes: list[Cause]) -> Iterator[Verdict]:
        for decision in decide(conversation, causes, list(rules), settings):
            for cause in decision.causes:
                yield Verdict(rules[cause], cause, decision)

    verdicts = list(verdicts_on(due))
    if due != wanted:
        # Mending the warnings too may take another kind of fix, so it is planned on its own.
        warnings = (each for each in verdicts_on(wanted) if each.cause not in due)
        verdicts += (replace(each, is_optional=True) for each in warnings)
    return verdicts


def _supplied(verdicts: Verdicts, supply: Supply) -> Verdicts:
    """A fix whose helpers cannot be had is left to a person."""
    drafts = {verdict.decision.draft for verdict in verdicts}
    obstacles = {draft: obstacle_to(draft, supply) for draft in drafts if draft}
    result = []
    for verdict in verdicts:
        reason = verdict.decision.draft and obstacles[verdict.decision.draft]
        result.append(_left_to_a_person(verdict, reason) if reason else verdict)
    return result


def _refreshes(supply: Supply, settings: Settings, report: Report) -> Iterator[Plan]:
    is_wanted = partial(_is_wanted, stale_helpers.RULE, settings=settings)
    for folder, finding in stale_copies(supply, is_wanted):
        report.findings.append(finding)
        if finding.fix != "manual":
            yield Plan(relative(folder), [finding], Draft(), refreshes=folder)


def _move(verdicts: dict[Conversation, Verdicts], settings: Settings, model: str) -> None:
    """Moves multi-turn conversations, and whatever shares their constant, unless one would fail."""
    rule = model_refuses.RULE
    for group in connected(list(verdicts), _model_names):
        if not any(conversation.is_multi_turn for conversation in group):
            continue
        found = [
            (conversation, Verdict(rule, cause, decide_alone(cause, settings)))
            for conversation in group
            for cause in refusals(conversation, model)
        ]
        decided = [verdict for _, verdict in found]
        decided += (verdict for conversation in group for verdict in verdicts[conversation])
        is_stuck = any(each.cause.fails and each.decision.draft is None for each in decided)
        for conversation, verdict in found:
            if is_stuck and verdict.decision.draft:
                verdict = _left_to_a_person(verdict, "the errors that need a person come first")
            if _is_wanted(rule, verdict.cause.node, settings):
                verdicts[group[0] if verdict.decision.draft else conversation].append(verdict)


def _left_to_a_person(verdict: Verdict, reason: str) -> Verdict:
    return replace(verdict, decision=Decision("manual", [verdict.cause], reason=reason))


def _model_names(conversation: Conversation) -> Iterator[ast.AST]:
    return (node for send in conversation.sends for node in names_of_model(send))


def _plan(
    conversation: Conversation, verdicts: Verdicts, settings: Settings, report: Report
) -> Plan:
    plan = Plan(title_of(conversation), [], Draft())
    for verdict in verdicts:
        decision = verdict.decision
        findings = describe(verdict.rule, verdict.cause, decision, settings)
        if verdict.is_optional:
            report.findings += (replace(finding, is_optional=True) for finding in findings)
            continue
        report.findings += findings
        plan.findings += (finding for finding in findings if finding.fix != "manual")
        if decision.draft is not None:
            plan.draft.absorb(decision.draft)
    return plan


def _is_wanted(rule: Rule, node: ast.AST, settings: Settings) -> bool:
    if rule.name in settings.ignore or (settings.select and rule.name not in settings.select):
        return False
    return not _is_ignored(rule, node)


def _is_ignored(rule: Rule, node: ast.AST) -> bool:
    """By a comment on the cause's line, on its statement's first line, or on the line above."""
    lines, first = module_of(node).source.lines, start(statement_of(node))[0]
    above = lines[first - 2] if first > 1 and lines[first - 2].lstrip().startswith("#") else ""
    comments = IGNORE_COMMENT.findall(
        "\n".join([lines[start(node)[0] - 1], lines[first - 1], above])
    )
    return rule.name in re.findall(r"[\w-]+", " ".join(comments))
