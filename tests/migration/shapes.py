"""The field survey's shapes, as parts that combine into one runnable chat with a tool loop.

`HISTORY` stands for the list, however the program reaches it.
"""

import re
import textwrap
from dataclasses import dataclass, field

TEMPLATE = """\
import asyncio
import copy
import json
import os
import sys
from collections import defaultdict, deque

import anthropic

MODEL = os.environ["MODEL"]
CAP = 7
BASE = "You are a careful assistant."
READ = {"name": "read", "description": "Read.", "input_schema": {"type": "object"}}
EDIT = {"name": "edit", "description": "Edit.", "input_schema": {"type": "object"}}
notes = []
$client
$top


def text_of(response):
    return "".join(block.text for block in response.content if block.type == "text")


$function


$async def main():
    $owner
    for line in map(str.strip, sys.stdin):
        if line.startswith("/note"):
            notes.append(line[6:])
            $on_note
        else:
            print($await $turn)


$run
"""
TURN = """\
$async def turn($parameters):
    $fetch
    $before_turn
    $ask
    $before_loop
    while True:
        $before_request
        $request
        $after_request
        $echo
        calls = [block for block in response.content if block.type == "tool_use"]
        if not calls:
            break
        results = []
        for call in calls:
            output = f"{call.name} {call.id}: " + "data " * 60
            results.append({"type": "tool_result", "tool_use_id": call.id, "content": output})
        $before_results
        $work.append({"role": "user", "content": results})
        $after_round
    $after_turn
    return text_of(response)
"""
DEFAULTS = {
    "client": "client = anthropic.Anthropic()",
    "run": "main()",
    "new": "[]",
    "ask": 'HISTORY.append({"role": "user", "content": text})',
    "request": "response = $await client.messages.create($arguments)",
    "arguments": "model=MODEL, max_tokens=512, system=$system, tools=$tools, messages=$view",
    "system": "BASE",
    "tools": "[READ]",
    "view": "$work",
    "work": "HISTORY",
    "echo": '$work.append({"role": "assistant", "content": response.content})',
}


@dataclass
class Shape:
    rule: str | None
    slots: dict[str, str] = field(default_factory=dict)
    calls: bool | None = None  # whether it needs tool calls, or cannot stand them


def shape(rule=None, calls=None, **slots):
    return Shape(rule, {k: textwrap.dedent(v).strip("\n") for k, v in slots.items()}, calls)


STORES = {
    "global": shape(
        top="history = $new",
        parameters="text",
        fetch="global history",
        turn="turn(line)",
        history="history",
    ),
    "parameter": shape(
        owner="chat = $new",
        parameters="history, text",
        turn="turn(chat, line)",
        history="history",
    ),
    "attribute": shape(
        function="""
            class Agent:
                def __init__(self):
                    self.history: list = $new

                $method
        """,
        owner="agent = Agent()",
        parameters="self, text",
        turn="agent.turn(line)",
        history="self.history",
    ),
    "per-user": shape(
        top="chats = defaultdict(lambda: $new)",
        parameters="user_id, text",
        turn='turn("ann", line)',
        history="chats[user_id]",
    ),
}
ASYNC = {
    "async": "async",
    "await": "await",
    "client": "client = anthropic.AsyncAnthropic()",
    "run": "asyncio.run(main())",
}
REQUESTS = {
    "create": shape(),
    "async": shape(**ASYNC),
    "beta": shape(
        request='response = client.beta.messages.create($arguments, betas=["files-api-2025-04-14"])'
    ),
    "parse": shape(request="response = client.messages.parse($arguments)"),
    "stream": shape(
        request="""
            with client.messages.stream($arguments) as stream:
                for chunk in stream.text_stream:
                    print(chunk, end="")
                response = stream.get_final_message()
        """
    ),
    "async stream": shape(
        **ASYNC,
        request="""
            async with client.beta.messages.stream($arguments) as stream:
                response = await stream.get_final_message()
        """,
    ),
    "raw": shape(
        request="""
            raw = client.messages.with_raw_response.create($arguments)
            response = raw.parse()
        """
    ),
    "kwargs": shape(
        request="""
            arguments = dict($arguments)
            arguments["metadata"] = {"user_id": "ann"}
            response = client.messages.create(**arguments)
        """
    ),
    "to_thread": shape(
        **ASYNC | {"client": DEFAULTS["client"]},
        request="response = await asyncio.to_thread(client.messages.create, $arguments)",
    ),
    "lambda": shape(
        top="""
            def retry(attempt):
                try:
                    return attempt()
                except anthropic.RateLimitError:
                    return attempt()
        """,
        request="response = retry(lambda: client.messages.create($arguments))",
    ),
    "alias": shape(
        request="""
            api = client.beta.messages if os.environ.get("BETA") else client.messages
            response = api.create($arguments)
        """
    ),
    "wrapper": shape(
        top="""
            def send(system, tools, messages):
                return client.messages.create(
                    model=MODEL, max_tokens=512, system=system, tools=tools, messages=messages
                )
        """,
        request="response = send($system, $tools, $view)",
    ),
    "count_tokens": shape(
        request="""
            client.messages.count_tokens(model=MODEL, system=$system, tools=$tools, messages=$view)
            response = client.messages.create($arguments)
        """
    ),
}
MAKE_PROMPT = """
    def make_prompt():
        return BASE + "\\n\\nRemember " + " and ".join(notes or ["nothing"])
"""
PROMPTS = {
    "S1": shape(
        "system-rebuilt", top=MAKE_PROMPT, before_loop="prompt = make_prompt()", system="prompt"
    ),
    "S2": shape("system-rebuilt", system='"Use these. {docs}".format(docs=notes[-2:])'),
    "S3": shape(
        "system-rebuilt",
        system='[{"type": "text", "text": BASE}, {"type": "text", "text": f"Mode {len(notes)}"}]',
    ),
    "S4": shape(
        "system-rebuilt",
        before_loop="""
            prompt = BASE
            if notes:
                prompt += f"\\n\\nThe latest note is {notes[-1]}"
        """,
        system="prompt",
    ),
    "S5": shape(
        "system-rebuilt",
        top=MAKE_PROMPT + '\n\n    config = {"prompt": BASE}',
        on_note='config["prompt"] = make_prompt()',
        system='config["prompt"]',
    ),
    "each round": shape(
        "system-rebuilt",
        calls=True,
        before_loop="prompt = BASE",
        after_round='prompt = f"{BASE}\\n\\nYou last called {calls[0].id}"',
        system="prompt",
    ),
}
TOOLS = {
    "T1": shape(
        "tools-edited",
        calls=True,
        before_loop="specs = [READ]",
        after_round="specs = [READ, EDIT]",
        tools="specs",
    ),
    "T2": shape(
        "tools-edited",
        top="plugins = [READ]",
        on_note='plugins.append({**EDIT, "name": f"plugin_{len(notes)}"})',
        tools="plugins",
    ),
    "T3": shape("tools-edited", tools="[READ] + ([EDIT] if len(notes) % 2 else [])"),
    "T4": shape(
        "tools-edited",
        calls=True,
        before_loop="rounds = 0",
        after_round="rounds += 1",
        tools="[] if rounds else [READ]",
    ),
    "reworded": shape("tools-edited", tools='[{**READ, "description": f"Read {len(notes)}."}]'),
}
SUMMARISE = """
    def digest(older):
        response = anthropic.Anthropic().messages.create(
            model="claude-sonnet-4-5",
            max_tokens=256,
            messages=[{"role": "user", "content": f"Summarise: {len(older)} messages"}],
        )
        return text_of(response)


    def shrink(log):
        older, newer = log[:-4], log[-4:]
        opening = {"role": "user", "content": digest(older)}
        return [opening, {"role": "assistant", "content": "Noted."}, *newer]
"""
CUTS = {
    "H1": shape(
        "history-truncated",
        calls=False,
        before_loop="""
            if len(HISTORY) > CAP:
                HISTORY = HISTORY[-CAP:]
        """,
    ),
    "H2": shape("history-truncated", calls=False, view="$work[-CAP:]"),
    "H5": shape(
        "history-truncated",
        calls=False,
        before_loop="""
            while len(HISTORY) > CAP:
                HISTORY.pop(0)
        """,
    ),
    "H5 in pairs, after the reply": shape(
        "history-truncated",
        calls=False,
        after_turn="""
            if len(HISTORY) > CAP:
                del HISTORY[:2]
        """,
    ),
    "H5 by size": shape(
        "history-truncated",
        calls=False,
        before_loop="""
            while sum(len(m["role"]) for m in HISTORY) > 45:
                del HISTORY[:2]
        """,
    ),
    "H6": shape("history-truncated", calls=False, new="deque(maxlen=CAP)", view="list($work)"),
    "H7": shape(
        "history-truncated",
        calls=False,
        before_loop="""
            if len(HISTORY) > CAP + 2:
                HISTORY[:] = HISTORY[:2] + HISTORY[-CAP:]
        """,
    ),
    "at a turn's start": shape(
        "history-truncated",
        top="""
            def trim(log):
                starts = [at for at, m in enumerate(log) if isinstance(m["content"], str)]
                starts = [at for at in starts if log[at]["role"] == "user"]
                if len(starts) > 3:
                    del log[: starts[-3]]
        """,
        before_loop="trim(HISTORY)",
    ),
    "C1": shape(
        "history-summarized",
        calls=False,
        top=SUMMARISE,
        before_turn="""
            if len(HISTORY) > 10:
                HISTORY[:] = shrink(HISTORY)
        """,
    ),
    "C1 by clear and extend": shape(
        "history-summarized",
        calls=False,
        top=SUMMARISE,
        after_turn="""
            if len(HISTORY) > 10:
                shorter = shrink(HISTORY)
                HISTORY.clear()
                HISTORY.extend(shorter)
        """,
    ),
}
BLANKING = {
    "R1": shape(
        "tool-results-edited",
        calls=True,
        top="""
            def drop_old(log):
                lists = [m["content"] for m in log if m["role"] == "user"]
                found = [b for blocks in lists if isinstance(blocks, list) for b in blocks]
                found = [block for block in found if block["type"] == "tool_result"]
                for block in found[:-2]:
                    block["content"] = "(dropped)"
        """,
        before_request="drop_old($work)",
    ),
    "R3": shape(
        "tool-results-edited",
        calls=True,
        before_request="""
            for message in $work[:-4]:
                if message["role"] == "user" and isinstance(message["content"], list):
                    for block in message["content"]:
                        if block["type"] == "tool_result":
                            block["content"] = block["content"][:20]
        """,
    ),
    "R4": shape(
        "tool-results-edited",
        calls=True,
        top="""
            def shorten(message):
                if message["role"] != "user" or isinstance(message["content"], str):
                    return message
                blocks = [
                    {**b, "content": "(dropped)"} if b["type"] == "tool_result" else b
                    for b in message["content"]
                ]
                return {**message, "content": blocks}
        """,
        before_turn="HISTORY[:] = [shorten(message) for message in HISTORY]",
    ),
    "thinking pruned": shape(
        "tool-results-edited",
        before_turn="""
            for message in HISTORY[2:-2]:
                if message["role"] == "assistant":
                    message["content"] = [b for b in message["content"] if b.type != "thinking"]
        """,
    ),
}
CONTEXT = {
    "M1": shape(
        "message-edited",
        before_loop="at = len($work) - 1",
        before_request="""
            view = list($work)
            view[at] = {**$work[at], "content": f"Notes: {notes}\\n" + $work[at]["content"]}
        """,
        view="view",
    ),
    "M2": shape(
        "message-edited",
        calls=False,
        ask='question = {"role": "user", "content": f"Sources: {notes}\\n\\n{text}"}',
        view="$work + [question]",
        after_request='HISTORY.append({"role": "user", "content": text})',
    ),
    "reminder": shape(
        "message-edited",
        calls=False,
        top='REMINDER = "Keep each answer short."',
        before_request='$work.append({"role": "user", "content": REMINDER})',
        after_request="$work.pop()",
    ),
    "first message": shape(
        "message-edited",
        view='[{"role": "user", "content": f"My notes so far are {notes}"}] + $work',
    ),
    "U1": shape(
        "url-file",
        ask="""
            content = [{"type": "text", "text": text}]
            if "1" in text:
                source = {"type": "url", "url": os.environ["CHART_URL"]}
                content.append({"type": "image", "source": source})
            HISTORY.append({"role": "user", "content": content})
        """,
    ),
}
ECHOES = {
    "A1": shape(
        "reply-altered",
        calls=False,
        echo='$work.append({"role": "assistant", "content": response.content[0].text})',
    ),
    "A2": shape(
        "reply-altered",
        calls=False,
        echo='$work.append({"role": "assistant", "content": text_of(response).strip()})',
    ),
    "A3": shape(
        "reply-altered",
        calls=True,
        before_loop="work = list(HISTORY)",
        work="work",
        after_turn='HISTORY.append({"role": "assistant", "content": text_of(response)})',
    ),
    "A4": shape(
        "reply-altered",
        echo="""
            kept = []
            for block in response.content:
                if block.type == "text":
                    kept.append({"type": "text", "text": block.text})
                elif block.type == "tool_use":
                    call = {"id": block.id, "name": block.name, "input": block.input}
                    kept.append({"type": "tool_use", **call})
            $work.append({"role": "assistant", "content": kept})
        """,
    ),
    "A5": shape(
        "reply-altered",
        echo="""
            kept = [block for block in response.content if block.type != "thinking"]
            $work.append({"role": "assistant", "content": kept})
        """,
    ),
    "A6": shape(
        "reply-altered",
        echo="""
            keys = ("type", "text", "id", "name", "input")
            kept = [{k: v for k, v in b.to_dict().items() if k in keys} for b in response.content]
            $work.append({"role": "assistant", "content": kept})
        """,
    ),
}
READERS = {
    "length": shape(after_turn="print(len(HISTORY))"),
    "last": shape(after_turn='print(HISTORY[-1]["role"])'),
    "display": shape(
        after_turn="""
            for message in HISTORY:
                if isinstance(message["content"], str) and message["role"] == "user":
                    print(message["content"][:12].upper() if "use" in message["content"] else "")
        """
    ),
    "isinstance": shape(
        after_request="print(sum(type(b).__name__.endswith('TextBlock') for b in response.content))"
    ),
    "stop_reason": shape(after_request='assert response.stop_reason in ("end_turn", "tool_use")'),
}
STAND_INS = ("(dropped)",)
JOINED = ("top", "before_turn", "before_loop", "before_request", "after_request", "after_turn")


def render(*shapes):
    """The source of the program that has all these shapes. The first is a store."""
    slots = dict(DEFAULTS)
    for part in shapes:
        for name, code in part.slots.items():
            is_joined = name in slots and name in (*JOINED, "after_round", "on_note")
            gap = "\n\n\n" if name == "top" else "\n"
            slots[name] = slots[name] + gap + code if is_joined else code
    slots |= {"method": TURN} if "function" in slots else {"function": TURN}

    def fill(text):
        def replacement(match):
            code = fill(slots.get(match["name"], "") + "\n").rstrip("\n")
            if match["indent"] is not None:
                return textwrap.indent(code + "\n", match["indent"]) if code else ""
            return code + match["space"] if code else ""

        whole_line = r"(?:^(?P<indent> *)(?=\$\w+\n))?"
        return re.sub(
            whole_line + r"\$(?P<name>\w+)(?(indent)\n|(?P<space> ?))",
            replacement,
            text,
            flags=re.M,
        )

    source = fill(TEMPLATE).replace("HISTORY", slots["history"])
    if slots["history"] == "history" and "global" not in slots.get("fetch", ""):
        source = source.replace("history = history[", "history[:] = history[")
    return source


def lines_for(*shapes, turns=14):
    """What the user types."""
    calls = all(part.calls is not False for part in shapes)
    for number in range(turns):
        yield from [f"/note fact {number}"] * (number % 3 == 1)
        yield f"question {number}" + ", and use tools" * (calls and number % 3 == 0)
