"""Installs the ledger where a conversation's client is made, and marks what may come back."""

import ast
from collections.abc import Sequence

from codemods.analysis.clients import constructors_of, sdk_classes
from codemods.analysis.conversations import Conversation
from codemods.analysis.flow import Value, origins
from codemods.analysis.helpers import ledger_behind
from codemods.analysis.marks import Mark
from codemods.analysis.migrated import ledger_on, ledgers_of, policies_given, policies_in
from codemods.analysis.modules import module_of
from codemods.analysis.requests import Request
from codemods.analysis.syntax import distinct, function_of, start, string
from codemods.rewrite.draft import Draft, LedgerSetup, Obstacle, require_editable
from codemods.rewrite.style import code_of, style_of
from codemods.rules.marking import missing_marks
from codemods.rules.rule import Cause, Need
from codemods.runtime.support import platform_of
from codemods.settings import Compaction, OnMismatch, Settings

NEED_NO_MARK = (Need.PROMPT_UPDATES, Need.TOOL_UPDATES, Need.LEDGER)
UNMARKED_POLICIES = {Need.UPLOADS: "UploadUrls", Need.CLEAR_THINKING: "ClearThinking"}
# These save an object with all that it holds, out of the analysis's sight.
OBJECT_STORES = ("pickle", "shelve", "dill", "joblib", "jsonpickle")
LONGEST_QUOTED_REMINDER = 60


def by_ledger(
    draft: Draft, conversation: Conversation, causes: Sequence[Cause], settings: Settings
) -> None:
    places = _places(conversation)
    setup = _setup(conversation, places, settings)
    for cause in causes:
        marks = missing_marks(cause, conversation)
        if reminder := _reminder(cause, places):
            setup.policies["KeepContext"], marks = [], []
            setup.reminders.append(reminder)
        elif cause.need is Need.CLEAR_THINKING and "bedrock" in setup.platforms:
            pass  # it is reported to refuse the rule, and pruning is safe without one
        elif cause.need in UNMARKED_POLICIES:
            setup.policies[UNMARKED_POLICIES[cause.need]] = []
        elif not marks and cause.need not in NEED_NO_MARK:
            draft.floored.add(cause.node)
        for mark in marks:
            write_mark(draft, mark)
            setup.policies |= {mark.policy: []} if mark.policy else {}
    if "Compaction" in setup.policies and settings.compaction is not Compaction.AUTO:
        setup.policies["Compaction"] = [("style", settings.compaction.value)]
    _assign(draft, places, setup)


def add_recovery(draft: Draft, conversation: Conversation, settings: Settings) -> None:
    if settings.on_mismatch is OnMismatch.RECOVER:
        _assign(draft, _places(conversation), LedgerSetup(only_recovers=True))


def _places(conversation: Conversation) -> list[ast.expr]:
    """The ledgers that are there already, and the clients that need one."""
    places: list[ast.expr] = []
    for request in conversation.requests:
        clients = constructors_of(request) or request.clients
        places += ledgers_of(request) or [ledger_on(client) or client for client in clients]
    return distinct(places)


def _setup(conversation: Conversation, places: list[ast.expr], settings: Settings) -> LedgerSetup:
    module = module_of(conversation.requests[0].call)
    is_pickled = any(module.project.mentions_near(module, rf"{name}\b") for name in OBJECT_STORES)
    platforms = {platform_of(name) for place in places for name in sdk_classes(place)}
    return LedgerSetup(
        # Replies that arrive by an unseen way may come from an earlier process.
        is_lasting=conversation.is_stored or conversation.has_unseen_thinking or is_pickled,
        platforms={settings.platform.value} if settings.platform else platforms,
        fails_on_mismatch=settings.on_mismatch is OnMismatch.ERROR,
    )


def _assign(draft: Draft, places: list[ast.expr], setup: LedgerSetup) -> None:
    for place in places:
        require_editable(place)
        ledger = ledger_behind(place)
        if ledger and policies_in(ledger).issuperset(setup.policies):
            continue
        given = policies_given(ledger) if ledger else None
        if given is not None and not isinstance(given, ast.List):
            raise Obstacle(given, "the ledger's policies are listed elsewhere")
        own = draft.ledgers.setdefault(module_of(place), LedgerSetup())
        own.absorb(setup)
        own.places.append(place)
        for helper in [*setup.policies, *([] if ledger else [_class_of(setup)])]:
            draft.helper(place, helper)


def write_mark(draft: Draft, mark: Mark) -> None:
    node, name = mark.node, draft.helper(mark.node, mark.helper)
    ahead = [code_of(mark.ahead)] if mark.ahead else []
    draft.wrap_in(node, name, ahead, mark.options)


def _reminder(cause: Cause, places: list[ast.expr]) -> ast.expr | None:
    """The operator's fixed text, if it can be named wherever a ledger is written."""
    text = cause.detail
    if cause.need is not Need.CONTEXT or not isinstance(text, ast.Name | ast.Constant):
        return None
    made = [origin.node for origin in origins(Value(text))]
    if len(made) != 1 or not string(made[0]) or any(map(_is_ledger, places)):
        return None
    if isinstance(text, ast.Constant):
        return text if len(code_of(text)) <= LONGEST_QUOTED_REMINDER else None
    is_in_reach = function_of(made[0]) is None and all(
        module_of(place) is module_of(text) is module_of(made[0]) and start(made[0]) < start(place)
        for place in places
    )
    return text if is_in_reach else None


def write_ledger(draft: Draft, setup: LedgerSetup) -> None:
    """One ledger for each module, with what all the conversations on its clients need."""
    for place in distinct(setup.places):
        if isinstance(place, ast.Call) and _is_ledger(place):
            _add_policies(draft, place, setup)
            continue
        style = style_of(place)
        name, arguments = draft.helper(place, _class_of(setup)), _arguments(draft, place, setup)
        if any(isinstance(reminder, ast.Name) for reminder in setup.reminders):
            ledger = f"{name}({', '.join(arguments)})"  # below the text that it names
        else:
            room = style.room_after("LEDGER = ")
            ledger = draft.constant(place, "LEDGER", style.call(name, arguments, "", room))
        draft.wrap_in(place, f"{ledger}.install", ())


def _arguments(draft: Draft, place: ast.expr, setup: LedgerSetup) -> list[str]:
    if setup.only_recovers:
        return []
    literal, arguments = style_of(place).literal, []
    if not setup.is_lasting:
        arguments.append(f"store={literal('memory')}")
    if policies := _policies(draft, place, setup):
        arguments.append(f"policies=[{', '.join(policies.values())}]")
    if setup.fails_on_mismatch:
        arguments.append(f"on_mismatch={literal('error')}")
    # Older SDKs do not tell a middleware which client it runs in.
    evident = {platform_of(name) for name in sdk_classes(place)}
    platforms = evident if evident and evident <= setup.platforms else setup.platforms
    if len(platforms) == 1 and platforms != {"anthropic"}:
        arguments.append(f"platform={literal(min(platforms))}")
    return arguments


def _policies(draft: Draft, near: ast.expr, setup: LedgerSetup) -> dict[str, str]:
    written = {}
    for policy, keywords in sorted(setup.policies.items()):
        options = [f"{name}={style_of(near).literal(value)}" for name, value in keywords]
        if policy == "KeepContext" and setup.reminders:
            options.append(f"reminders=[{', '.join(distinct(map(code_of, setup.reminders)))}]")
        written[policy] = f"{draft.helper(near, policy)}({', '.join(options)})"
    return written


def _add_policies(draft: Draft, ledger: ast.Call, setup: LedgerSetup) -> None:
    from codemods.rewrite.arguments import Call

    present, given = policies_in(ledger), policies_given(ledger)
    added = [code for name, code in _policies(draft, ledger, setup).items() if name not in present]
    if isinstance(given, ast.List) and given.elts:
        draft.extend(given.elts[-1], "".join(f", {code}" for code in added))
    elif given is not None:
        draft.replace(given, f"[{', '.join(added)}]")
    else:
        keyword = f"policies=[{', '.join(added)}]"
        draft.change(ledger, "policies", lambda code: Call(code).with_keyword(keyword))


def _is_ledger(place: ast.expr) -> bool:
    return ledger_behind(place) is place


def _class_of(setup: LedgerSetup) -> str:
    return "Recover" if setup.only_recovers else "Ledger"


def platform_option(request: Request, settings: Settings) -> str | None:
    """Only where a helper could not tell it from the client's class."""
    evident = {platform_of(name) for name in request.client_classes} or {"anthropic"}
    platform = settings.platform
    return platform.value if platform and evident != {platform.value} else None
