"""The main path: updates and summaries become real entries of the program's own list.

That is only safe while nothing else reads the list, so every use of it must be accounted for.
"""

import ast
from collections.abc import Iterator, Sequence
from typing import TypeGuard

from codemods.analysis.conversations import Conversation
from codemods.analysis.fingerprints import fingerprint
from codemods.analysis.flow import aliases, next_aliases, origins
from codemods.analysis.modules import module_of
from codemods.analysis.places import constructions
from codemods.analysis.proof import doubts_about_messages
from codemods.analysis.replies import Echo, entry_echoes, reply_behind
from codemods.analysis.symbols import is_self, own_members, subclasses
from codemods.analysis.syntax import (
    Def,
    Loop,
    assigned,
    block_of,
    called_name,
    class_of,
    contains,
    end,
    entry,
    function_of,
    integer,
    is_store,
    keyword,
    last_name,
    lineage,
    loops_around,
    method_call,
    own_nodes,
    parameters,
    parent,
    start,
    statement_of,
    string,
    subscript_of,
)
from codemods.analysis.variables import dominates, is_augmented, variable_of
from codemods.analysis.wording import fixed_paragraphs, is_own_wording
from codemods.rewrite.draft import Draft, Obstacle, Preparation
from codemods.rewrite.guards import guard_blanking, guard_cut, guard_summary
from codemods.rewrite.ledgers import platform_option, write_mark
from codemods.rewrite.requests import require_preparable
from codemods.rewrite.style import code_of, style_of
from codemods.rewrite.summaries import instructions_of, summariser_code
from codemods.rewrite.uploads import upload_at_source
from codemods.rules.marking import missing_marks
from codemods.rules.rule import Cause, Need
from codemods.runtime.support import runs_check
from codemods.settings import Compaction, OnMismatch, Settings

NOT_IN_PLACE = {
    Need.CLEAR_THINKING: "thinking is pruned by hand",
    Need.CONTEXT: "a turn is sent with more than is kept of it",
    Need.WHOLE_REPLY: "thinking that is sent back needs a guard against unseen edits",
    Need.FLOOR: "messages are edited",
    Need.LEDGER: "its requests cannot be proved append-only",
}
SHORTENING = (Need.COMPACTION, Need.SERVER_SUMMARY, Need.CLEAR_RESULTS)


def by_prefix(
    draft: Draft, conversation: Conversation, causes: Sequence[Cause], settings: Settings
) -> None:
    for cause in causes:
        if cause.need in NOT_IN_PLACE:
            raise Obstacle(cause.node, NOT_IN_PLACE[cause.need])
        if cause.need is Need.UPLOADS:
            upload_at_source(draft, cause.node, conversation, settings)
        for mark in missing_marks(cause, conversation) if cause.need is Need.TOOL_UPDATES else ():
            write_mark(draft, mark)
    needs = {cause.need for cause in causes}
    if needs == {Need.UPLOADS}:
        _require_proof(conversation, [])
        return

    birth = _birth(conversation)
    history, prefix = code_of(birth), _name_beside(birth)
    options = list(_options(conversation, settings, needs))
    shortening = [cause for cause in causes if cause.need in SHORTENING]
    if len(shortening) > 1:
        raise Obstacle(shortening[1].node, "more than one thing shortens the history")
    accounted: list[ast.AST] = []
    results_kept = None
    for cause in shortening:
        if cause.need is Need.COMPACTION:
            accounted = [guard_cut(draft, cause.node, conversation, history, prefix)]
        elif cause.need is Need.CLEAR_RESULTS:
            accounted, results_kept = guard_blanking(draft, cause.node, conversation, prefix)
        elif needs - {Need.SERVER_SUMMARY, Need.UPLOADS}:
            raise Obstacle(cause.node, "updates in the list would bring its summaries forward")
        else:
            branch = guard_summary(draft, cause.node, history, prefix)
            accounted = [branch, *summariser_code(branch)]
            options += _instructions(draft, birth, instructions_of(branch, conversation))
    _require_private(conversation, birth, accounted)
    _require_one_model(conversation)
    _require_proof(conversation, accounted)

    for statement, echo in _echo_statements(conversation, history, accounted):
        updates = _updates(conversation, echo)
        draft.insert_before(statement, f"{history}.extend({prefix}.{updates})")
    style, statement = style_of(birth), statement_of(birth)
    room = style.room_after(f"{style.indent(statement)}{prefix} = ")
    made = style.call(draft.helper(birth, "Prefix"), options, style.indent(statement), room)
    draft.insert_after(statement, f"{prefix} = {made}")
    for request in conversation.requests:
        require_preparable(request)
        draft.preparations[request] = Preparation(prefix, results_kept)


def _options(conversation: Conversation, settings: Settings, needs: set[Need]) -> Iterator[str]:
    literal = style_of(conversation.homes[0]).literal
    summarises = needs & {Need.COMPACTION, Need.SERVER_SUMMARY}
    if summarises and settings.compaction is not Compaction.AUTO:
        yield f"compaction={literal(settings.compaction.value)}"
    if platform := platform_option(conversation.requests[0], settings):
        yield f"platform={literal(platform)}"
    if settings.on_mismatch is OnMismatch.ERROR:
        yield f"on_mismatch={literal('error')}"
    if Need.PROMPT_UPDATES in needs:
        prompts = [value for send in conversation.sends for value in send.argument("system")]
        if is_own_wording(prompts):
            yield "own_wording=True"
        elif (count := fixed_paragraphs(prompts, conversation)) is not None:
            yield f"fixed_paragraphs={count}"


def _require_proof(conversation: Conversation, accounted: Sequence[ast.AST]) -> None:
    for doubt in doubts_about_messages(conversation):
        if not any(contains(code, doubt.node) for code in accounted):
            raise Obstacle(doubt.node, doubt.why)


def _instructions(draft: Draft, near: ast.AST, wording: str) -> list[str]:
    if not wording:
        return []
    style, name = style_of(near), "SUMMARY_INSTRUCTIONS"
    text = style.long_literal(wording, style.room_after(f"{name} = "))
    return [f"instructions={draft.constant(near, name, text)}"]


def _updates(conversation: Conversation, echo: Echo) -> str:
    """Unless the model is a known id, only its reply can say whether it runs the check."""
    models = (value for send in conversation.sends for value in send.argument("model"))
    names = [string(origin.node) for value in models for origin in origins(value)]
    if names and all(name and runs_check(name) is not None for name in names):
        return "updates"
    reply = reply_behind(echo.cause)
    if not isinstance(reply, ast.Name) or statement_of(reply) is not statement_of(
        echo.content.node
    ):
        raise Obstacle(echo.content.node, "the response is out of reach where it is stored")
    return f"updates_before({reply.id})"


def _birth(conversation: Conversation) -> ast.AST:
    """The target that first gets the list: a variable, or `self.x` in `__init__`."""
    first = conversation.requests[0].call
    if conversation.is_stored or conversation.openers or conversation.restarts:
        raise Obstacle(first, "the history is not one list in memory")
    for home in sorted(conversation.homes, key=start):
        targets = [alias for alias in aliases(home) if assigned(alias) is home]
        if not isinstance(home, ast.List) or len(targets) != 1:
            continue
        target, function = targets[0], function_of(home)
        if isinstance(target, ast.Attribute):
            is_first = last_name(function) == "__init__" and parent(statement_of(home)) is function
            is_first = is_first and _takes_new_attribute(parent(parent(statement_of(home))))
        elif isinstance(target, ast.Name) and variable_of(target).scope is (
            function or module_of(home).tree
        ):
            uses = (use for use in conversation.uses if function_of(use) is function)
            is_first = all(dominates(target, use) for use in uses if start(use) > end(home))
        else:
            is_first = False
        if is_first and not isinstance(parent(statement_of(home)), ast.ClassDef):
            return target
    raise Obstacle(first, "the list has no single place of birth")


def _takes_new_attribute(owner: ast.ClassDef) -> bool:
    """Whether no relative may have the name, and no instance is saved, copied or listed."""
    if owner.bases or owner.decorator_list or subclasses(owner) or _has_slots(owner):
        return False
    selves = [parameters(method)[0] for method in owner.body if _is_method(method)]
    made = constructions(owner)
    uses = [use for instance in (*made, *selves) for use in aliases(instance)]
    return bool(made) and all(map(_stays_in_sight, uses))


def _has_slots(owner: ast.ClassDef) -> bool:
    return any(last_name(member) == "__slots__" for member in own_members(owner))


def _is_method(statement: ast.stmt) -> TypeGuard[Def]:
    return isinstance(statement, Def) and any(map(is_self, parameters(statement)))


def _stays_in_sight(instance: ast.AST) -> bool:
    outer = parent(instance)
    if isinstance(outer, ast.Attribute):
        return outer.attr != "__dict__"
    if isinstance(instance, ast.arg) or is_store(instance):
        return isinstance(instance, ast.arg | ast.Name)
    is_received = any(isinstance(later, ast.arg) for later in next_aliases(instance))
    return is_received or isinstance(outer, ast.Assign | ast.AnnAssign)


def _name_beside(birth: ast.AST) -> str:
    """`prefix` or `self.prefix`, unless that is taken, by the program or by another history."""
    module, own = module_of(birth), last_name(birth)
    scope = (
        class_of(birth) if isinstance(birth, ast.Attribute) else function_of(birth)
    ) or module.tree
    taken: dict[str, str] = scope.__dict__.setdefault("prefixes", {})
    private = "_" if own.startswith("_") else ""
    for name in (f"{private}prefix", f"{own}_prefix", f"{own}_append_only_prefix"):
        in_use = (
            module.attributes.get(name)
            if isinstance(birth, ast.Attribute)
            else module.names.get(name)
        )
        if not in_use and taken.setdefault(name, own) == own:
            break
    return code_of(birth).removesuffix(own) + name


def _require_private(
    conversation: Conversation, birth: ast.AST, accounted: Sequence[ast.AST]
) -> None:
    sent = {value.node for send in conversation.sends for value in send.argument("messages")}
    for use in (*conversation.uses, *sent):
        is_received = isinstance(use, ast.arg) and any(
            function_of(code) is function_of(use) for code in accounted[1:]
        )
        if (
            is_received
            or any(contains(code, use) for code in accounted)
            or (use in conversation.homes and isinstance(use, ast.List))
        ):
            continue
        if not _is_same_place(use, birth) or not (use in sent or _is_blind_use(use)):
            raise Obstacle(use, "other code reads the list")
    for request in conversation.requests:
        if request.counts_only or keyword(request.call, "messages") is None:
            raise Obstacle(request.call, "the list is not passed as it is")


def _is_same_place(use: ast.AST, birth: ast.AST) -> bool:
    if isinstance(birth, ast.Attribute):
        return class_of(use) is class_of(birth) and code_of(use) == code_of(birth)
    return isinstance(use, ast.Name) and variable_of(use) is variable_of(birth)


def _is_blind_use(use: ast.AST) -> bool:
    """Whether this works the same with more entries in the list."""
    call, item = method_call(use), subscript_of(use)
    if call is not None:
        takes_back = any(isinstance(node, ast.ExceptHandler) for node in lineage(call))
        name = called_name(call)
        return name in ("append", "extend", "clear") or (
            name == "pop" and takes_back and not call.args and _pops_once(call)
        )
    if item is not None:
        return integer(item.slice) == -1 and isinstance(item.ctx, ast.Load)
    if is_store(use):  # a reset
        return is_augmented(use) or isinstance(assigned(use), ast.List)
    return isinstance(parent(use), ast.If | ast.UnaryOp)


def _pops_once(pop: ast.Call) -> bool:
    pops = [
        node
        for s in block_of(statement_of(pop))
        for node in own_nodes(s)
        if called_name(node) == "pop"
    ]
    return len(pops) == 1 and not isinstance(parent(statement_of(pop)), Loop)


def _require_one_model(conversation: Conversation) -> None:
    """An older model would refuse the entries that a newer one left in the list."""
    models = [send.argument("model") for send in conversation.sends]
    if len(set(map(fingerprint, models))) > 1 or any(map(conversation.variation.among, models)):
        raise Obstacle(conversation.requests[0].call, "the model can change")


def _echo_statements(
    conversation: Conversation, history: str, accounted: Sequence[ast.AST]
) -> Iterator[tuple[ast.stmt, Echo]]:
    """The statements that append a reply. Every other entry must clearly not be one."""
    for added in conversation.entries:
        message = added.message.node
        if any(contains(code, message) for code in accounted):
            continue
        if echo := next(entry_echoes(added), None):
            statement = statement_of(message)
            is_first = getattr(parent(message), "elts", [message])[0] is message
            repeats = [
                loop
                for loop in loops_around(statement)
                if not conversation.lifetime.sends_within(loop)
            ]
            if (
                not code_of(statement).startswith(history)
                or not is_first
                or any(not contains(loop, conversation.homes[0]) for loop in repeats)
            ):
                raise Obstacle(message, "the reply is stored in a roundabout way")
            yield statement, echo
        else:
            made = [origin.node for origin in origins(added.message)]
            if not all(
                string(entry(m, "role")) == "user" or string(entry(m, "content")) for m in made
            ):
                raise Obstacle(message, "it is unclear whether this is a reply")
