"""Programs whose shape the generator cannot make: several files, storage, other transports."""

import pytest

from tests.migration.harness import ALL, FLOOR, prove

HEAD = """
import os, sys
import anthropic

MODEL = os.environ["MODEL"]
client = anthropic.Anthropic()
TOOL = {"name": "read", "description": "Read.", "input_schema": {"type": "object"}}
"""
LINES = [f"question {n}" for n in range(12)]
LEDGERED = {
    "S6: notes hoisted to the top": (
        "system-rebuilt",
        ALL,
        """
log = []
for n, line in enumerate(sys.stdin):
    if n % 4 == 1:
        log.append({"role": "system", "content": f"Note {n}."})
    log.append({"role": "user", "content": line})
    extra = [m["content"] for m in log if m["role"] == "system"]
    reply = client.messages.create(
        model=MODEL,
        max_tokens=9,
        system="\\n\\n".join(["Help.", *extra]),
        messages=[m for m in log if m["role"] != "system"],
    )
    log.append({"role": "assistant", "content": reply.content})
""",
    ),
    "T5: tools restored after each turn": (
        "tools-edited",
        ALL,
        """
class Agent:
    def __init__(self):
        self.specs, self.log = [TOOL], []

    def turn(self, line):
        saved = self.specs
        self.specs = self.specs + [{**TOOL, "name": f"remote_{len(self.log) % 3}"}]
        try:
            self.log.append({"role": "user", "content": line})
            reply = client.messages.create(
                model=MODEL, max_tokens=9, tools=self.specs, messages=self.log
            )
            self.log.append({"role": "assistant", "content": reply.content})
        finally:
            self.specs = saved

agent = Agent()
for line in sys.stdin:
    agent.turn(line)
""",
    ),
    "H8: a new list each round": (
        "history-truncated",
        FLOOR,
        """
question = {"role": "user", "content": "Work."}
log = [question]
for line in sys.stdin:
    reply = client.messages.create(model=MODEL, max_tokens=9, messages=log)
    log = [
        question,
        {"role": "assistant", "content": reply.content},
        {"role": "user", "content": line},
    ]
""",
    ),
    "H8: only the latest round on top of the history": (
        "history-truncated",
        FLOOR,
        """
log = []
for line in sys.stdin:
    log.append({"role": "user", "content": f"{line}, and use tools"})
    reply = client.messages.create(model=MODEL, max_tokens=9, tools=[TOOL], messages=log)
    while reply.stop_reason == "tool_use":
        done = [{"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": "ok"}]
        latest = {"role": "assistant", "content": reply.content}
        reply = client.messages.create(
            model=MODEL,
            max_tokens=9,
            tools=[TOOL],
            messages=log + [latest, {"role": "user", "content": done}],
        )
    log.append({"role": "assistant", "content": reply.content[-1].text})
""",
    ),
    "M3: a message inserted at the head": (
        "message-edited",
        FLOOR,
        """
log = []
for line in sys.stdin:
    log.append({"role": "user", "content": line})
    if len(log) == 3:
        log.insert(0, {"role": "user", "content": "You are the lead."})
    reply = client.messages.create(model=MODEL, max_tokens=9, messages=log)
    log.append({"role": "assistant", "content": reply.content})
""",
    ),
    "A7: a stream assembled by hand": (
        "reply-altered",
        FLOOR,
        """
log = []
for line in sys.stdin:
    log.append({"role": "user", "content": line})
    out = []
    for event in client.messages.create(model=MODEL, max_tokens=9, messages=log, stream=True):
        if event.type == "content_block_start":
            out.append(event.content_block.to_dict())
        elif event.type == "content_block_delta" and event.delta.type == "text_delta":
            out[-1]["text"] += event.delta.text
    log.append({"role": "assistant", "content": out})
    print(out[-1]["text"])
""",
    ),
}
STORED_AS_TEXT = {
    "H3: a limit in SQL, and a text column": (
        {"history-truncated", "reply-altered"},
        """
def answer(db, user_id):
    query = "SELECT role, text FROM log WHERE user = ? ORDER BY id DESC LIMIT 9"
    rows = db.execute(query, [user_id])
    log = [{"role": role, "content": text} for role, text in reversed(rows.fetchall())]
    reply = client.messages.create(model=MODEL, max_tokens=9, messages=log)
    db.execute("INSERT INTO log VALUES (?, ?, ?)", (user_id, "assistant", reply.content[-1].text))
""",
    ),
    "H4: the chat platform is the store": (
        {"history-truncated", "reply-altered"},
        """
async def on_message(room):
    log = [
        {"role": "assistant" if m.is_bot else "user", "content": m.text}
        async for m in room.history(limit=20)
    ]
    reply = client.messages.create(model=MODEL, max_tokens=9, messages=log)
    await room.send(reply.content[-1].text)
""",
    ),
}
MANUAL = {
    "a reply that comes through a typed retry helper": (
        {"reply-altered"},
        """
from collections.abc import Callable

def retry(attempt: Callable[[], object]):
    return attempt()

log = []
for line in sys.stdin:
    log.append({"role": "user", "content": line})

    def attempt():
        return client.messages.create(model=MODEL, max_tokens=9, messages=log)

    log.append({"role": "assistant", "content": retry(attempt).content[-1].text})
""",
    ),
    "raw HTTP": (
        {"history-truncated"},
        """
import requests
log = []
for line in sys.stdin:
    log.append({"role": "user", "content": line})
    body = {"model": MODEL, "max_tokens": 9, "messages": log[-9:]}
    reply = requests.post(URL + "/v1/messages", json=body, headers={"anthropic-version": "x"})
    log.append({"role": "assistant", "content": reply.json()["content"]})
""",
    ),
    "LiteLLM": (
        {"history-truncated", "reply-altered"},
        """
import litellm
log = []
for line in sys.stdin:
    log.append({"role": "user", "content": line})
    reply = litellm.completion(model=MODEL, messages=log[-9:])
    log.append({"role": "assistant", "content": reply.choices[0].message.content})
""",
    ),
    "LangChain": (
        {"history-truncated"},
        """
from langchain_anthropic import ChatAnthropic
model, log = ChatAnthropic(model=MODEL), []
for line in sys.stdin:
    log.append(("user", line))
    log.append(model.invoke(log[-9:]))
""",
    ),
}
AGENT = f"""{HEAD}
from IMPORT import trim

def main():
    log = []
    for line in sys.stdin:
        log.append({{"role": "user", "content": line}})
        log = trim(log)
        reply = client.messages.create(model=MODEL, max_tokens=9, messages=log)
        log.append({{"role": "assistant", "content": reply.content}})
"""
TRIM = "def trim(log):\n    return [message for message in log[-3:]]\n"


@pytest.mark.parametrize("name", LEDGERED)
def test_it_gets_the_ledger(program, name):
    rule, thinking, source = LEDGERED[name]
    proof = prove(program(HEAD + source, LINES), errors_only=rule == "reply-altered")
    assert rule in proof.rules
    assert (proof.fixes, proof.thinking) == ({"ledger"}, thinking)


@pytest.mark.parametrize("name", STORED_AS_TEXT)
def test_a_store_of_text_only_gets_warnings_and_its_limit_no_mark(program, name):
    rules, source = STORED_AS_TEXT[name]
    made = program(HEAD + source)
    original, findings = made.source, made.fix()
    assert {(finding.rule, finding.severity) for finding in findings} == {
        (rule, "warning") for rule in rules
    }
    assert made.source == original
    made.fix(errors_only=False)
    assert made.marks == set()


@pytest.mark.parametrize("name", MANUAL)
def test_it_is_left_to_a_person_with_steps(program, name):
    rules, source = MANUAL[name]
    made = program(HEAD + source)
    original, findings = made.source, made.fix(errors_only=False)
    assert {finding.rule for finding in findings} == rules
    assert all(finding.fix == "manual" and finding.steps for finding in findings)
    assert made.source == original


@pytest.mark.parametrize(
    ("folder", "memory", "agent"),
    [
        ("", "memory", "agent"),
        ("app/", ".memory", "app.agent"),
        ("app/", "app.memory", "app.agent"),
    ],
)
def test_the_helpers_are_importable_and_copied_once(program, folder, memory, agent):
    files = {
        "main.py": f"from {agent} import main\nmain()\n",
        f"{folder}agent.py": AGENT.replace("IMPORT", memory),
        f"{folder}memory.py": TRIM,
    }
    made = program(files, LINES)
    assert prove(made).after.summaries
    assert len(list(made.folder.rglob("append_only"))) == 1


@pytest.mark.parametrize(
    "reading",
    [
        "reply.content[0].text",
        'f"{reply.content[0].text}"',
        'reply.content[0].text if reply.content[0].type == "text" else "?"',
        '"?" if not hasattr(reply.content[0], "text") else reply.content[0].text',
        "reply.content[0].text, reply.content[0].citations",
        'reply.to_dict()["content"][0]["text"]',
    ],
)
def test_the_first_block_is_no_longer_taken_for_the_text(program, reading):
    question = {"role": "user", "content": "hi"}
    ask = f"client.messages.create(model=MODEL, max_tokens=9, messages=[{question}])"
    made = program(f"{HEAD}reply = {ask}\nprint({reading})\n")
    meant = made.run("claude-haiku-4-5").output
    assert [finding.rule for finding in made.fix()][:1] == ["first-block-text"]
    assert made.run().output == meant
