"""The smallest chat that takes commands, with a slot for each place where it can edit."""

import textwrap

LOOP = """
import itertools, os, sys
import anthropic

client = anthropic.Anthropic()
messages = []
{top}
for n, line in enumerate(sys.stdin):
    if line.startswith("/"):
        {command}
        continue
    messages.append({{"role": "user", "content": line}})
    {before}
    reply = client.messages.create(
        model=os.environ["MODEL"], max_tokens=9, system={system}, messages={view}
    )
    messages.append({{"role": "assistant", "content": {kept}}})
    {after}
"""
TURNS = [f"question {n}" for n in range(16)]


def loop(
    top="",
    command="pass",
    before="",
    system='f"Turn {n}."',
    view="messages",
    kept="reply.content",
    after="",
):
    return LOOP.format(**locals())


def in_loop(code):
    """Several lines, for `before` or `after`."""
    return textwrap.indent(textwrap.dedent(code), "    ").strip()
