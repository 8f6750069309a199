"""One run from paths to findings and plans: discover, analyse, apply the rules, plan."""

import ast
import gc
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from codemods.analysis.conversations import Conversation
from codemods.analysis.grouping import connected
from codemods.analysis.modules import locate
from codemods.analysis.prefilter import may_call_claude
from codemods.analysis.project import Project
from codemods.analysis.requests import requests_in
from codemods.analysis.syntax import distinct
from codemods.files.changes import Changes
from codemods.files.discovery import discover
from codemods.files.other_languages import uses_sdk
from codemods.files.paths import relative
from codemods.findings import FixKind, Report, Skipped, in_order
from codemods.judging import (
    Place,
    RuledOut,
    Verdict,
    conversations_in,
    has_errors,
    is_wanted,
    place_of,
    verdicts_on,
)
from codemods.rewrite.describing import describe, title_of
from codemods.rewrite.draft import Draft
from codemods.rewrite.planning import MENDED_ALONE, Decision, decide_alone
from codemods.rewrite.refreshing import stale_copies
from codemods.rewrite.rendering import Plan, obstacle_to, render
from codemods.rewrite.supply import Supply
from codemods.rules import RULES, model_refuses, stale_helpers
from codemods.rules.model_refuses import names_of_model, refusals
from codemods.settings import Settings, UsageError

RECURSION_LIMIT = 6000
MODEL_ID = re.compile(r"[\w.:/-]*claude-(?:(?:opus|sonnet|haiku|fable|mythos)-\d|\d)[\w.:@-]*")


Verdicts = list[Verdict]


@dataclass
class Migration:
    report: Report
    plans: list[Plan]
    paths: Sequence[Path]
    supply: Supply
    project: Project

    def changes(self, plans: Sequence[Plan] | None = None) -> Changes:
        return self._all_changes if plans is None else self._rendered(plans)

    @cached_property
    def _all_changes(self) -> Changes:
        return self._rendered(self.plans)

    def _rendered(self, plans: Sequence[Plan]) -> Changes:
        with _room_to_work(), self.project.memo.in_use():
            return render(plans, self.supply, self.paths)


def examine(
    paths: Sequence[Path],
    settings: Settings,
    progress: Callable[[int, int], None] | None = None,
    *,
    prefilter: Callable[[bytes], bool] = may_call_claude,
    checks_fixes: bool = True,
) -> Migration:
    """With `checks_fixes`, each fix is analysed in turn, and gives way if it does not pass."""
    _validate(settings)
    paths = [Path(os.path.abspath(path)) for path in paths]
    tree = discover(paths, settings.exclude)
    project = Project(tree, paths)
    found = Report(
        files=project.file_count, not_covered=list(filter(uses_sdk, tree.other)), search=tree.search
    )
    seeds = [path for path, content in project.contents.items() if prefilter(content)]
    with _room_to_work(), project.memo.in_use():
        project.share_budget(seeds)
        modules = list(filter(None, map(project.module, seeds)))
        project.share_budget([module.path for module in modules for _ in requests_in(module)])
        conversations = conversations_in(modules)
        requests = distinct(request for each in conversations for request in each.requests)
        found.requests = sorted(locate(request.call) for request in requests)
        ruled_out: dict[Place, set[FixKind]] = defaultdict(set)
        while True:
            supply, report = Supply(project, settings.runtime), replace(found, findings=[])
            verdicts = _verdicts(conversations, settings, supply, ruled_out, progress)
            plans = [_plan(each, own, settings, report) for each, own in verdicts.items()]
            plans = [*_refreshes(supply, settings, report), *(p for p in plans if p.draft.modules)]
            migration = Migration(report, plans, paths, supply, project)
            failed = _failed_fixes(migration, verdicts, settings) if checks_fixes else []
            if not failed:
                break
            for place, kind in failed:
                ruled_out[place].add(kind)
    report.findings = in_order(report.findings)
    unread = sorted(project.unreadable.items())
    report.skipped = tree.skipped + [Skipped(Path(path), why) for path, why in unread]
    return migration


def _verdicts(
    conversations: Sequence[Conversation],
    settings: Settings,
    supply: Supply,
    ruled_out: RuledOut,
    progress: Callable[[int, int], None] | None,
) -> dict[Conversation, Verdicts]:
    verdicts: dict[Conversation, Verdicts] = {}
    for done, conversation in enumerate(conversations, 1):
        verdicts[conversation] = _supplied(verdicts_on(conversation, settings, ruled_out), supply)
        if progress:
            progress(done, len(conversations))
    if settings.model:
        _move(verdicts, settings, settings.model)
    return verdicts


def _failed_fixes(
    migration: Migration, verdicts: dict[Conversation, Verdicts], settings: Settings
) -> list[tuple[Place, FixKind]]:
    """The requests that would still not be proved, or under the ledger, with the fix tried."""
    # A fix that could not be written is reported as skipped, and has no result to judge.
    planned = {finding for plan in migration.plans for finding in plan.findings}
    unwritten = {each.request for each in planned.difference(migration.changes().fixed)}
    tried: dict[Place, FixKind] = {}
    for conversation, own in verdicts.items():
        if any(locate(request.call) in unwritten for request in conversation.requests):
            continue
        for verdict in own:
            is_applied = verdict.decision.draft is not None and not verdict.is_optional
            if is_applied and verdict.cause.need not in MENDED_ALONE:
                tried |= dict.fromkeys(map(place_of, conversation.requests), verdict.decision.fix)
    if not tried:
        return []
    edited = {str(file.path): file.after or b"" for file in migration.changes().own_files}
    result = migration.project.with_contents(edited)
    with result.memo.in_use():
        modules = filter(None, map(result.module, distinct(path for path, _ in tried)))
        failing = [each for each in conversations_in(modules) if _is_tried(each, tried)]
        failing = [each for each in failing if has_errors(each, settings)]
        places = [place_of(request) for each in failing for request in each.requests]
    return [(place, tried[place]) for place in places if place in tried]


def _is_tried(conversation: Conversation, tried: Collection[Place]) -> bool:
    return any(place_of(request) in tried for request in conversation.requests)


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
    is_reported = partial(is_wanted, stale_helpers.RULE, settings=settings)
    for folder, finding in stale_copies(supply, is_reported):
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
            if is_wanted(rule, verdict.cause.node, settings):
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
