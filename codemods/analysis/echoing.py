"""Whether a reply's thinking can get back to the API at all. In doubt, it can."""

import ast
from dataclasses import replace

from codemods.analysis.flow import origins
from codemods.analysis.histories import Entry
from codemods.analysis.memo import remembered
from codemods.analysis.modules import module_of
from codemods.analysis.replies import entry_echoes, lacks_thinking
from codemods.analysis.requests import Request, Transport
from codemods.analysis.syntax import entry, parent, string
from codemods.analysis.uses import Depth, Kind, Reach, uses_of

PLAIN_REPLIES = (Transport.SDK, Transport.HTTP)  # their replies have the API's own shape
CHAT_THINKING_FIELDS = ("thinking_blocks", "reasoning_details", "provider_specific_fields")


def is_opaque(added: Entry) -> bool:
    """Whether this message may be a reply whose way into the history was not seen."""
    for message in origins(added.message):
        if any(entry_echoes(replace(added, message=message))):
            continue
        role, content = entry(message.node, "role"), entry(message.node, "content")
        roles = {string(known.node) for known in origins(message.at(role))} if role else {None}
        is_plain = content is not None and lacks_thinking(message.at(content))
        if not (roles <= {"user", "system"} or is_plain):
            return True
    return False


def keeps_text_apart(request: Request) -> bool:
    """Whether thinking comes in fields beside `content`, which the program never names."""
    module = module_of(request.call)
    is_named = any(module.project.mentions_near(module, name) for name in CHAT_THINKING_FIELDS)
    return request.transport in (Transport.LITELLM, Transport.OPENAI) and not is_named


def lets_thinking_out(request: Request) -> bool:
    """Whether its thinking is saved, or handed to code that cannot be followed."""
    return any(kind not in (Kind.SENT, Kind.CHANGED) for kind in _fates(request))


def sends_thinking_back(request: Request) -> bool:
    return Kind.SENT in _fates(request)


@remembered
def _fates(request: Request) -> list[Kind]:
    if request.counts_only:
        return []
    reply: ast.AST = request.call
    # A runner, or a connection's `getresponse`, hands the reply over somewhere else.
    is_direct = request.call.func is request.method and request.transport is not Transport.HTTP
    if not is_direct and isinstance(parent(reply), ast.Expr):
        return [Kind.ESCAPED]
    return [use.kind for use in uses_of(Reach(reply, Depth.MESSAGE, for_thinking=True))]
