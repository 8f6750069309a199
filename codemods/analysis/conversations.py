"""Groups requests into conversations: one history, and everything that touches it."""

import ast
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from codemods.analysis.echoing import (
    PLAIN_REPLIES,
    is_opaque,
    keeps_text_apart,
    lets_thinking_out,
    sends_thinking_back,
)
from codemods.analysis.flow import Value, aliases, origins
from codemods.analysis.grouping import connected
from codemods.analysis.histories import Derivation, Entry, Send, leading_to
from codemods.analysis.lifetime import Lifetime
from codemods.analysis.lists import grows, is_fresh, is_kept
from codemods.analysis.modules import module_of
from codemods.analysis.parts import parts_of
from codemods.analysis.places import are_linked
from codemods.analysis.replies import Echo, entry_echoes, stored_echoes
from codemods.analysis.requests import Request, request_at
from codemods.analysis.symbols import callees, callers
from codemods.analysis.syntax import (
    Def,
    Function,
    called_name,
    contains,
    distinct,
    entry,
    function_of,
    loops_around,
    own_nodes,
    parent,
    receiver_of,
    statement_of,
)
from codemods.analysis.variation import Variation


class Conversation:
    def __init__(self, sends: list[Send], others: Sequence[Request] = ()) -> None:
        """`others` are all the requests of the run."""
        self.sends = sends
        self._others = others
        self._views: dict[ast.AST, bool] = {}
        self.requests = distinct(send.request for send in sends)
        self.lists = distinct(node for send in sends for node in send.lists)
        self.roots = distinct(root for send in sends for root in send.roots)
        self.derivations: list[Derivation] = distinct(d for s in sends for d in s.derivations)
        self.entries: list[Entry] = distinct(entry for send in sends for entry in send.entries)

    @cached_property
    def is_stored(self) -> bool:
        """Whether the history is loaded or received from outside the program's memory."""
        return not self.is_followed or not all(map(is_fresh, self.roots))

    @property
    def is_saved(self) -> bool:
        """Whether the program itself loads it, so that it may outlive the process."""
        return any(not is_fresh(root) and not isinstance(root, ast.arg) for root in self.roots)

    @property
    def is_provider_layer(self) -> bool:
        """Whether it only converts and sends what callers out of sight hand it."""
        return self.is_received and any(derivation.loop for derivation in self.derivations)

    @property
    def is_received(self) -> bool:
        return any(isinstance(home, ast.arg) for home in self.homes)

    @cached_property
    def is_followed(self) -> bool:
        """Whether each request's `messages` could be traced at all."""
        return all(send.is_followed and send.lists for send in self.sends)

    @cached_property
    def homes(self) -> list[ast.AST]:
        """The roots that live longest."""
        roots = [root for root in self.roots if root not in self.restarts]
        roots = [root for root in roots if is_kept(root) or not is_fresh(root)] or roots
        return [r for r in roots if not any(self._outlives(other, r) for other in roots)] or roots

    def _outlives(self, root: ast.AST, part: ast.AST) -> bool:
        """Whether `part` is made again and again for one history that `root` holds."""
        if root is part or not is_fresh(part) or not grows(root):
            return False
        if not set(aliases(root)).isdisjoint(aliases(part)):
            return False  # either may be the history
        sends = [send for send in self.sends if root in send.roots and part in send.roots]
        return (
            bool(sends)
            and Lifetime([root], sends).repeats(sends[0].lists[part])
            and not Lifetime([part], sends).repeats(sends[0].lists[root])
        )

    @cached_property
    def restarts(self) -> list[ast.AST]:
        """Displays that replace the history each round, such as `[question, reply, results]`."""
        sending = {node for request in self.requests for node in leading_to(request.call)}
        return [
            root
            for root in self.roots
            if isinstance(root, ast.List)
            and len(self.roots) > 1
            and sending.intersection(loops_around(root))
            and any(any(entry_echoes(Entry(Value(item), root))) for item in root.elts)
        ]

    @cached_property
    def lone_rounds(self) -> list[ast.AST]:
        """Displays that send only a loop's latest round, as in `log + [reply, results]`."""
        found: list[ast.AST] = []
        for request in self.requests:
            loops = loops_around(request.call)[:1]
            inside = [e for e in self.entries if any(contains(x, e.message.node) for x in loops)]
            echoed = distinct(e.into for e in inside if any(entry_echoes(e)) and not e.converted)
            if all(
                isinstance(parent(made), ast.BinOp) and len(aliases(made)) == 1 for made in echoed
            ):
                sums = (made for made in echoed if contains(request.call, made))
                found += (made for made in sums if request in self._producers_in(made))
        return found

    def _producers_in(self, display: ast.AST) -> set[Request]:
        return {
            request for echo in self.echoes if echo.into is display for request in echo.producers
        }

    @cached_property
    def uses(self) -> list[ast.AST]:
        """Every expression that may be one of the lists."""
        return distinct(alias for made in self.lists for alias in aliases(made))

    @cached_property
    def converters(self) -> set[ast.AST | None]:
        return {function_of(derivation.made) for derivation in self.derivations}

    @cached_property
    def parts(self) -> list[ast.AST]:
        return parts_of([*self.lists, *self.result_lists], self.converters)

    @cached_property
    def result_lists(self) -> list[ast.AST]:
        """Lasting lists that hold on to the tool results of the history."""
        messages = (m for added in self.entries for m in origins(added.message))
        contents = (m.at(c) for m in messages if (c := entry(m.node, "content")))
        made = distinct(o.node for content in contents for o in origins(content))
        results = [m for m in made if isinstance(m, ast.List | ast.ListComp)]
        calls = (parent(alias) for blocks in results for alias in aliases(blocks))
        keepers = (receiver_of(call) for call in calls if called_name(call) == "extend")
        found = (o.node for keeper in keepers if keeper for o in origins(Value(keeper)))
        return [node for node in distinct(found) if is_kept(node) and node not in self.lists]

    @cached_property
    def echoes(self) -> list[Echo]:
        added = (entry for entry in self.entries if not entry.converted)
        found = [echo for entry in added for echo in entry_echoes(entry)]
        if self.is_stored:
            known = {echo.cause for echo in found}
            stored = stored_echoes(self.nodes_near_requests)
            found += (e for e in stored if e.cause not in known and self._is_own(e))
        if not found:
            converted = (entry for entry in self.entries if entry.converted)
            found = [echo for entry in converted for echo in entry_echoes(entry)]
        return list({(echo.cause, echo.form, echo.into): echo for echo in found}.values())

    def _is_own(self, echo: Echo) -> bool:
        return any(producer in self.requests for producer in echo.producers)

    def answers(self, echo: Echo) -> bool:
        """Whether the reply is to one of its own requests, or to one that opens it."""
        own = [*self.requests, *(send.request for send in self.openers)]
        return all(producer in own for producer in echo.producers)

    @cached_property
    def nodes_near_requests(self) -> list[ast.AST]:
        functions: list[ast.AST] = []
        for send in self.sends:
            above = leading_to(send.calls[-1])
            functions += (function_of(call) or _top(call) for call in send.calls)
            functions += (node for node in above if isinstance(node, Function))
        nodes = [node for function in distinct(functions) for node in own_nodes(function)]
        calls = (node for node in nodes if isinstance(node, ast.Call))
        helpers = distinct(f for call in calls for f in callees(call) if f not in functions)
        return nodes + [node for helper in helpers for node in own_nodes(helper)]

    @cached_property
    def openers(self) -> list[Send]:
        """Requests with a list of their own whose reply this history replays."""
        whole = (echo for echo in self.echoes if echo.replays)
        producers = distinct(request for echo in whole for request in echo.producers)
        here = {function_of(request.call) for request in self.requests}
        return [
            Send(r) for r in producers if r not in self.requests and function_of(r.call) in here
        ]

    @property
    def is_multi_turn(self) -> bool:
        if self.is_stored or self.echoes or self.opaque_entries:
            return True
        return any(map(is_kept, self.roots))

    @cached_property
    def lifetime(self) -> Lifetime:
        return Lifetime(self.homes, self.sends)

    @cached_property
    def variation(self) -> Variation:
        return Variation(self.lifetime, is_strict=True)

    @cached_property
    def opaque_entries(self) -> list[Entry]:
        """The messages that may be replies, in a form that was not seen."""
        return [added for added in self.entries if not added.converted and is_opaque(added)]

    @cached_property
    def has_unseen_thinking(self) -> bool:
        """Whether thinking may reach a request by some way other than a known echo."""
        if not self.is_followed:
            return True
        is_opaque = self.is_stored or bool(self.opaque_entries)
        if any(request.transport not in PLAIN_REPLIES for request in self.requests):
            is_text = all(map(keeps_text_apart, self.requests))
            return is_opaque or any(echo.replays or not is_text for echo in self.echoes)
        if is_opaque and any(map(lets_thinking_out, [*self.requests, *self._near])):
            return True
        if any(echo.replays for echo in self.echoes) or not (is_opaque or self.echoes):
            return False
        # What looks like text alone is checked from the other end too.
        is_rebuilt = any(added.converted for added in self.entries)
        return any(
            sends_thinking_back(request) or (is_rebuilt and lets_thinking_out(request))
            for request in self.requests
        )

    @property
    def _near(self) -> list[Request]:
        """The other requests whose replies may end up in the same store."""
        modules = {module_of(node) for node in (*self.lists, *(r.call for r in self.requests))}
        others = (request for request in self._others if request not in self.requests)
        return [r for r in others if any(are_linked(module_of(r.call), m) for m in modules)]

    @cached_property
    def replay(self) -> Lifetime | None:
        """The span over which thinking is sent back: all of the history's life, a turn, or none."""
        if self.has_unseen_thinking:
            return self.lifetime
        whole = [echo for echo in self.echoes if echo.replays]
        if not whole:
            return None
        into = distinct(echo.into for echo in whole)
        spans = [made for made in into if made is not None and self._is_throwaway(made)]
        return Lifetime(spans, self.sends, one_turn=True) if spans == into else self.lifetime

    def descendants(self, starts: Iterable[ast.AST]) -> list[ast.AST]:
        """These lists, and those made from them or filled from them."""
        found = list(starts)
        for made in found:
            uses = set(aliases(made))
            derived = (d.made for d in self.derivations if d.source.node in uses)
            found += (node for node in distinct(derived) if node not in found)
        return found

    def is_view(self, made: ast.AST) -> bool:
        """Whether a list is built for sending and then dropped, not kept or written back."""
        if made not in self._views:
            lists = self.descendants([made])
            own_sources = {d.source.node for d in self.derivations if d.made is made}
            feeds_itself = any(not own_sources.isdisjoint(aliases(node)) for node in lists)
            self._views[made] = not feeds_itself and not any(
                n in self.homes or is_kept(n) for n in lists
            )
        return self._views[made]

    def _is_throwaway(self, made: ast.AST) -> bool:
        """Whether a list holds one turn only: it is neither kept nor saved."""
        is_saved = any(echo.into is None and echo.replays for echo in self.echoes)
        is_unnamed = len(aliases(made)) == 1 and not isinstance(parent(made), ast.BinOp)
        if is_saved or is_unnamed or _is_handed_on(made):
            return False
        is_loaded = made in self.homes and not is_fresh(made) and not is_kept(made)
        return is_loaded or self.is_view(made)


def _is_handed_on(made: ast.AST) -> bool:
    """Whether the whole list goes to storage, or back to a caller that is out of sight."""
    return isinstance(made, ast.arg) or any(
        is_dumped(alias) or _is_handlers_answer(alias) for alias in aliases(made)
    )


def is_dumped(use: ast.AST) -> bool:
    call = parent(use)
    return isinstance(call, ast.Call) and getattr(call.func, "attr", "") in ("dump", "dumps")


def _is_handlers_answer(use: ast.AST) -> bool:
    """Whether a function that only a framework calls returns it, alone or in a response."""
    outer, function = parent(use), function_of(use)
    if not isinstance(outer, ast.Dict | ast.keyword | ast.Return) or request_at(parent(outer)):
        return False
    if not isinstance(statement_of(use), ast.Return) or not isinstance(function, Def):
        return False
    return bool(function.decorator_list) and not callers(function)


def _top(node: ast.AST) -> ast.AST:
    while parent(node) is not None:
        node = parent(node)
    return node


def conversations_of(sends: Sequence[Send]) -> list[Conversation]:
    """Sends that share a root are one conversation."""
    requests = distinct(send.request for send in sends)
    return [Conversation(group, requests) for group in connected(sends, _shared_lists)]


def _shared_lists(send: Send) -> Iterator[Hashable]:
    """A wrapper's own list is another one for each of its callers."""
    entered: list[ast.AST | None] = [function for function, _ in send.frames]
    for root in send.roots:
        is_wrappers = function_of(root) in entered and is_fresh(root) and not is_kept(root)
        yield (root, send.frames[entered.index(function_of(root)) :]) if is_wrappers else root
