"""OpenAI's SDK, when it is pointed at a service that offers Claude."""

from collections.abc import Iterator

from codemods.analysis.handing import calls_of
from codemods.analysis.modules import Module
from codemods.analysis.prefilter import names_claude_model
from codemods.analysis.syntax import last_name, parent
from codemods.analysis.transports import Request, Transport
from codemods.analysis.vendors import names_only_claude


def find(module: Module) -> Iterator[Request]:
    resources = module.attributes.get("completions", ())
    if not resources or not names_claude_model(module.source.raw):
        return
    for method in map(parent, resources):
        if last_name(method) in ("create", "stream", "parse"):
            for call in calls_of(method):
                request = Request(call, Transport.OPENAI, method)
                # Most such calls go to OpenAI, so here an unknown model is not taken for Claude.
                if names_only_claude(request.argument("model")):
                    yield request
