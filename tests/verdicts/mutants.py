"""Makes random programs: an append-only loop, with an edit or two that may spoil it."""

import random
import re
import textwrap
from dataclasses import dataclass
from string import Template

HEADER = """\
import copy
import json
import operator

import anthropic

client = anthropic.Anthropic()


def tool(name):
    return {"name": name, "description": "Does it.", "input_schema": {"type": "object"}}

"""
ARGUMENTS = 'model="claude-opus-5-6", max_tokens=99, system=$system, tools=$tools, messages=$sent'
PROMPT = '[{"type": "text", "text": "Be brief."}]'
TOOLS = '[tool("read"), tool("write")]'
MOMENTS = ("at_start", "before_request", "after_request", "at_end")


@dataclass(frozen=True)
class Layout:
    """A clean loop. Each `$moment` is a line at which an edit may go."""

    source: str
    history: str = "messages"
    system: str = "system"
    tools: str = "tools"


LAYOUTS = {
    "script": Layout(f"""
        messages, system, tools = [], {PROMPT}, {TOOLS}
        for turn in range(5):
            $at_start
            messages.append({{"role": "user", "content": f"question {{turn}}"}})
            $before_request
            reply = client.messages.create({ARGUMENTS})
            $after_request
            messages.append({{"role": "assistant", "content": $echo}})
            $at_end
    """),
    "parameters": Layout(f"""
        def ask(messages, system, tools, turn):
            $at_start
            messages.append({{"role": "user", "content": f"question {{turn}}"}})
            $before_request
            with client.messages.stream({ARGUMENTS}) as stream:
                reply = stream.get_final_message()
            $after_request
            messages.append({{"role": "assistant", "content": $echo}})
            $at_end

        def main():
            log, prompt, offered = [], {PROMPT}, {TOOLS}
            for number in range(5):
                ask(log, prompt, offered, number)

        main()
    """),
    "attributes": Layout(
        f"""
        class Chat:
            def __init__(self):
                self.turns = []
                self.prompt = {PROMPT}
                self.offered = {TOOLS}

            def add(self, role, content):
                self.turns.append({{"role": role, "content": content}})

            def ask(self, turn):
                $at_start
                self.add("user", f"question {{turn}}")
                $before_request
                reply = client.messages.create({ARGUMENTS})
                $after_request
                self.add("assistant", $echo)
                $at_end

        chat = Chat()
        for number in range(5):
            chat.ask(number)
        """,
        history="self.turns",
        system="self.prompt",
        tools="self.offered",
    ),
    "per user": Layout(
        f"""
        CHATS = {{}}
        SETUP = {{"system": {PROMPT}, "tools": {TOOLS}}}

        def ask(user, turn):
            CHATS.setdefault(user, [])
            $at_start
            CHATS[user].append({{"role": "user", "content": f"question {{turn}}"}})
            $before_request
            reply = client.messages.create({ARGUMENTS})
            $after_request
            CHATS[user].append({{"role": "assistant", "content": $echo}})
            $at_end

        for number in range(5):
            ask("ann", number)
        """,
        history="CHATS[user]",
        system='SETUP["system"]',
        tools='SETUP["tools"]',
    ),
    "tool loop": Layout(f"""
        def solve():
            messages = [{{"role": "user", "content": "use tools"}}]
            system, tools = {PROMPT}, {TOOLS}
            for turn in range(5):
                $before_request
                reply = client.messages.create({ARGUMENTS})
                $after_request
                messages.append({{"role": "assistant", "content": $echo}})
                $at_end
                results = [
                    {{"type": "tool_result", "tool_use_id": block.id, "content": "ok"}}
                    for block in reply.content
                    if block.type == "tool_use"
                ]
                messages.append({{"role": "user", "content": results or "use tools"}})
                $at_start

        solve()
    """),
}


@dataclass(frozen=True)
class Subject:
    """Ways to reach something, and things to do to `$it`."""

    paths: tuple[str, ...]
    changes: tuple[str, ...]
    moments: tuple[str, ...] = MOMENTS


SUBJECTS = [
    Subject(
        ("$history",),
        (
            "del $it[:2]",
            "del $it[1:3]",
            "$it[:] = $it[2:]",
            "$it.pop(0); $it.pop(0)",
            "$it.remove($it[0])",
            "$it.__delitem__(slice(2))",
            "operator.delitem($it, slice(2))",
            '$it.insert(0, {"role": "user", "content": "A note."})',
            '$it[:0] = [{"role": "user", "content": "A note."}]',
            '$it[0] = {"role": "user", "content": "Other words."}',
            "$it[0], $it[2] = $it[2], $it[0]",
            '$it.sort(key=lambda message: message["role"], reverse=True)',
            'for old in $it[:1]: old["content"] = "Gone."',
            '[old.update(content="Gone.") for old in $it if old["role"] == "user"]',
            '$it.append({"role": "user", "content": "And be kind."})',
            "$it.pop()",
        ),
    ),
    Subject(
        (
            "$history[0]",
            "$history[-1]",
            "$history[-2]",
            "$history[:1][0]",
            "list($history)[0]",
            "[*$history][0]",
            "copy.copy($history)[0]",
            "copy.deepcopy($history)[0]",
            "next(iter($history))",
            "list(reversed($history))[-1]",
            'max($history, key=lambda message: message["role"])',
            '[message for message in $history if message["role"] == "user"][0]',
        ),
        (
            '$it["content"] = "Gone."',
            '$it["content"] = [{"type": "text", "text": "Gone."}]',
            '$it["content"] = $it["content"][:1]',
            '$it["content"] *= 2',
            '$it.update(content="Gone.")',
            '$it.__setitem__("content", "Gone.")',
            'dict.update($it, content="Gone.")',
        ),
    ),
    Subject(
        ('$history[1]["content"]', '$history[1].get("content")'),
        ("del $it[0]", '$it.append({"type": "text", "text": "P.S."})', "$it.reverse()"),
    ),
    Subject(
        ("reply.content",),
        ("del $it[0]", '$it[0].signature = ""', '$it[1].text += "!"', "$it.reverse()"),
        moments=("after_request", "at_end"),
    ),
    Subject(
        ("$system",),
        (
            '$it.append({"type": "text", "text": "Be kind."})',
            '$it[0]["text"] += " Be kind."',
            '$it[0].update(text="Be kind.")',
            '$it[:] = [{"type": "text", "text": "Be kind."}]',
        ),
    ),
    Subject(
        ("$tools",),
        (
            "del $it[1:]",
            '$it.append(tool(f"tool_{len($it)}"))',
            '$it[0]["description"] = "Does more."',
            '$it[0]["input_schema"].update(properties={"path": {"type": "string"}})',
            'for each in $it: each["description"] += " Take care."',
        ),
    ),
]
READS = ("print(len($it))", "print($it)", "size = len(str($it))", "assert $it")
REBINDINGS = (
    "$history = $history[2:]",
    "$history = list($history)",
    '$system = [{"type": "text", "text": f"It is turn {turn}."}]',
    "$tools = $tools[:1]",
)
GUARDS = ("turn == 2", "turn >= 2", "len($history) > 3")

# Each hands `$it` on, under the name `$alias`, to `$rest`.
ROUTES = (
    "$alias = $it\n$rest",
    "$alias, _ = $it, None\n$rest",
    "$alias = $it or None\n$rest",
    "$alias = $it if turn else None\n$rest",
    '${alias}_box = {"held": $it}\n$alias = ${alias}_box["held"]\n$rest',
    "${alias}_box = []\n${alias}_box.append($it)\n$alias = ${alias}_box.pop()\n$rest",
    "$alias = (lambda: $it)()\n$rest",
    "if $alias := $it:\n    $rest",
    "for $alias in [$it]:\n    $rest",
    "for _, $alias in enumerate([$it]):\n    $rest",
    "def ${alias}_same(given):\n    return given\n$alias = ${alias}_same($it)\n$rest",
    "def ${alias}_each(given):\n    yield given\nfor $alias in ${alias}_each($it):\n    $rest",
    "def ${alias}_helper($alias):\n    $rest\n${alias}_helper($it)",
    "def ${alias}_helper(*, $alias):\n    $rest\n${alias}_helper($alias=$it)",
    "def ${alias}_helper($alias=$it):\n    $rest\n${alias}_helper()",
    "def ${alias}_helper(*given):\n    $alias = given[0]\n    $rest\n${alias}_helper($it)",
    "def ${alias}_helper($alias):\n    $rest\nlist(map(${alias}_helper, [$it]))",
    "def ${alias}_helper($alias):\n    $rest\nfor hook in [${alias}_helper]:\n    hook($it)",
    "class ${alias}_holder:\n"
    "    def __init__(this, given):\n        this.${alias}_held = given\n"
    "$alias = ${alias}_holder($it).${alias}_held\n$rest",
)
SENT = (
    "list($history)",
    "$history[:]",
    "copy.deepcopy($history)",
    "[dict(message) for message in $history]",
    "$history[-5:]",
    "$history[:1] + $history[1:][-2:]",
    '[*$history, {"role": "user", "content": "Be kind."}]',
    '[{"role": "user", "content": f"It is turn {turn}."}, *$history]',
    "[message for at, message in enumerate($history) if turn < 3 or at > 1]",
)
ECHOES = (
    "list(reply.content)",
    "[block.to_dict() for block in reply.content]",
    'json.loads(reply.to_json())["content"]',
    '[block for block in reply.content if block.type != "thinking"]',
    '[block for block in reply.content if block.type != "thinking" or turn != 1]',
    '[block.model_dump(exclude={"signature"}) for block in reply.content]',
    "reply.content[::-1]",
)


def fill(template, **values):
    """A value of several lines keeps the indentation of the line on which its name stands."""
    for name, value in values.items():
        for indent in re.findall(rf"(?m)^( *)\${name}$", template):
            template = template.replace(f"{indent}${name}", textwrap.indent(value, indent), 1)
    return Template(template).safe_substitute(values)


def loop(layout, edits=(), sent="$history", echo="reply.content"):
    """`edits` are pairs of a moment and the code to run at it."""
    source = textwrap.dedent(layout.source)
    for moment in MOMENTS:
        code = "\n".join(code for at, code in edits if at == moment)
        source = fill(source, **{moment: code}) if code else re.sub(rf" *\${moment}\n", "", source)
    source = fill(source, sent=sent, echo=echo)
    return HEADER + fill(source, history=layout.history, system=layout.system, tools=layout.tools)


def mutant(seed):
    chance = random.Random(seed)
    layout = chance.choice(list(LAYOUTS.values()))
    edits = [_edit(chance, number) for number in range(chance.choice([1, 1, 1, 2]))]
    sent = chance.choice(SENT) if chance.random() < 0.15 else "$history"
    echo = chance.choice(ECHOES) if chance.random() < 0.15 else "reply.content"
    return loop(layout, edits, sent, echo)


def _edit(chance, number):
    if chance.random() < 0.08:
        moment, code = chance.choice(MOMENTS), chance.choice(REBINDINGS)
    else:
        subject = chance.choice(SUBJECTS)
        moment = chance.choice(subject.moments)
        code = chance.choice(READS if chance.random() < 0.3 else subject.changes)
        for step in range(chance.choice([0, 1, 1, 2])):
            alias = f"alias_{number}_{step}"
            code = fill(chance.choice(ROUTES), alias=alias, rest=fill(code, it=alias))
        code = fill(code, it=chance.choice(subject.paths))
    return moment, fill("if $guard:\n    $code", guard=chance.choice(GUARDS), code=code)
