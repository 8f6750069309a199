"""An image or document given by URL in a history that is sent again."""

import ast
from collections.abc import Iterator

from codemods.analysis.conversations import Conversation
from codemods.analysis.modules import module_of
from codemods.analysis.replies import makeup
from codemods.analysis.syntax import entry, string
from codemods.rules.rule import Cause, Need, Rule

# The string "url" as a value, not as a key. Without one there is nothing to trace.
URL_TYPE = r"""url["'](?<=["']url.)(?!\s*[:\]])"""


def find(conversation: Conversation) -> Iterator[Cause]:
    module = module_of(conversation.requests[0].call)
    if not module.project.mentions_near(module, URL_TYPE):
        return
    nodes = [step.node for step in makeup(*(added.message for added in conversation.entries))]
    for node in nodes:
        if (
            isinstance(node, ast.Dict | ast.Call)
            and string(entry(node, "type")) == "url"
            and entry(node, "url")
        ):
            message = "a file is sent by URL, and its bytes can change between requests"
            fails = conversation.replay is not None
            yield Cause(node, message, Need.UPLOADS, fails, conversation.sends)


RULE = Rule(
    name="url-file",
    summary="An image or document is sent by URL in a history that is replayed",
    why=(
        "The API fetches the URL for every request and checks the bytes. A dashboard, camera or "
        "edited document spoils all later thinking, and a link that expires fails the request."
    ),
    becomes=(
        "The file is downloaded and uploaded once, then sent by `file_id`; on Bedrock and Vertex "
        "it is inlined. A download that fails or is refused leaves the URL as it was."
    ),
    remedy="uploads the file once and sends its file_id",
    cost="your process downloads the file; "
    "uploads are stored in your workspace until they expire, and are not ZDR eligible",
    steps=(
        "Download the URL in `{code}` once, upload it with `client.files.upload`, and store the "
        "`file_id` source in the history.",
    ),
    example="url_files",
    find=find,
)
