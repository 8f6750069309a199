"""Only a size limit and the program's own wording may come back, and only on evidence."""

import textwrap

import pytest

from tests.migration.harness import ALL, FLOOR, IN_STEPS, prove
from tests.migration.loops import TURNS, in_loop, loop
from tests.migration.shapes import STAND_INS, STORES, lines_for, render, shape

WITH_COMMANDS = [*TURNS[:4], "/go", *TURNS[4:8], "/go", *TURNS[8:12]]
TEXT = '"".join(b.text for b in reply.content if b.type == "text")'
LIMITS = {
    "a negative slice": {"view": "messages[-5:]"},
    "a size from the environment": {
        "top": 'KEEP = int(os.environ.get("KEEP", 5))',
        "view": "messages[-KEEP:]",
    },
    "a start that is worked out": {"view": "messages[max(len(messages) - 5, 0) :]"},
    "a helper's slice": {
        "top": "def recent(log, count=5):\n    return log[-count:]",
        "view": "recent(messages)",
    },
    "a count, and a cut in pairs": {"before": "if len(messages) > 5:\n        del messages[:2]"},
    "a budget of characters": {
        "before": in_loop("""
            while sum(len(m["content"]) for m in messages if m["role"] == "user") > 1_300:
                del messages[:2]
        """)
    },
    "a limit that repairs its first message": {
        "before": in_loop("""
            del messages[:-6]
            while messages[0]["role"] != "user":
                messages.pop(0)
        """)
    },
    "a head that is kept": {
        "before": "if len(messages) > 7:\n        messages = messages[:2] + messages[-5:]"
    },
    "a limit beside a command that resets": {
        "command": "messages.clear()",
        "view": "messages[-3:]",
    },
}
NO_LIMITS = {
    "an expiry": {
        "top": "stamps = []",
        "before": in_loop("""
            while stamps and n - stamps[0] > 2:
                del stamps[0], messages[:2]
        """),
        "after": "stamps.append(n)",
    },
    "a count of what has not expired": {
        "top": "stamps = []",
        "before": in_loop("""
            fresh = [stamp for stamp in stamps if n - stamp < 3]
            del messages[: -2 * len(fresh) - 1]
        """),
        "after": "stamps.append(n)",
    },
    "a command": {"command": "del messages[:-2]"},
    "a command with a size test": {"command": "if len(messages) > 2: del messages[:-2]"},
    "a command that calls a helper": {
        "top": "def trim(log):\n    del log[:-2]",
        "command": "trim(messages)",
    },
    "a flag that a command sets": {
        "top": "forgets = False",
        "command": "forgets = True",
        "before": "if forgets:\n        del messages[:-3]",
    },
    "a size that a command sets": {
        "top": "keep = 99",
        "command": "keep = 3",
        "view": "messages[-keep:]",
    },
    "a word in the question": {"before": 'if "5" in line:\n        del messages[:-3]'},
    "a command that shares a size test's helper": {
        "top": "def trim():\n    del messages[:-2]",
        "command": "trim()",
        "before": "if len(messages) > 40:\n        trim()",
    },
    "a count of something else": {
        "top": "import re",
        "before": 'if len(re.findall("5", line)) > 0:\n        del messages[:-3]',
    },
    "a length that follows an expiry": {
        "top": "import collections\nstamps = collections.deque()",
        "before": in_loop("""
            while stamps and n - stamps[0] > 2:
                stamps.popleft()
            while len(messages) > len(stamps) + 1:
                del messages[:2]
        """),
        "after": "stamps.extend([n, n])",
    },
    "a size that a command's function sets": {
        "top": "keep = 99\ndef narrow():\n    global keep\n    keep = 3",
        "command": "narrow()",
        "view": "messages[-keep:]",
    },
    "a window beside a deletion by words": {
        "command": 'messages[:] = [m for m in messages if "1" not in str(m["content"])[:10]]',
        "before": "del messages[:-5]",
    },
    "a window beside a mask": {
        "command": 'messages[0]["content"] = str(messages[0]["content"]).replace("1", "#")',
        "before": "del messages[:-5]",
    },
    "a window that is masked as it is sent": {
        "top": textwrap.dedent("""
            banned = []
            def masked(message):
                for word in banned if isinstance(message["content"], str) else ():
                    message = {**message, "content": message["content"].replace(word, "#")}
                return message
        """),
        "command": 'banned.append("1")',
        "view": "[masked(m) for m in messages[-5:]]",
    },
    "data that is sent with one turn": {
        "top": 'RECORDS = ["Ann earns 90k.", "Bob is an intern."]',
        "view": 'messages[:-1] + [{"role": "user", "content": line + RECORDS[n % 2]}]',
    },
    "an except handler": {
        "before": in_loop("""
            try:
                1 / (n % 4)
            except ZeroDivisionError:
                del messages[:-3]
        """)
    },
    "a mask": {"after": 'messages[-2]["content"] = line.replace("3", "#")'},
    "a filter after the cut": {
        "top": "hidden = []",
        "command": 'hidden.append("question 0\\n")',
        "view": '[m for m in messages[-5:] if m["content"] not in hidden]',
    },
}
OWN_WORDING = {
    "a counter": {"system": 'f"Help.\\n\\nThis is turn {n}."'},
    "a length": {"system": 'f"Help.\\n\\nYou have had {len(line)} letters."'},
    "one of two literals": {"system": '"Be brief." if "3" in line else "Be thorough."'},
    "a helper of literals": {
        "top": 'def prompt(turn):\n    return "Help.\\n\\n" + "Turn {}.".format(turn)',
        "system": "prompt(n)",
    },
}
DATA = {
    "what the user typed": {"system": 'f"Help.\\n\\nThe topic is {line}"'},
    "a lookup in literals": {
        "top": 'PROFILES = {0: "Ann earns 90k.", 1: "Bob is an intern."}',
        "system": '"Help.\\n\\n" + PROFILES[n % 2]',
    },
    "literals that can be deleted": {
        "top": 'memories = ["Has asthma.", "Likes tea.", "Owns a cat."]',
        "command": "memories.pop(0)",
        "system": '"Help.\\n\\n" + "\\n".join(memories)',
    },
    "an unknown call": {
        "top": "import base64",
        "system": 'f"Help.\\n\\n{base64.b16encode(line.encode())}"',
    },
    "a counter beside data": {"system": 'f"Help.\\n\\nTurn {n}.\\n\\nThe topic is {line}"'},
}
READERS = {
    "the last reply": 'print(messages[-1]["content"].upper())',
    "a transcript": in_loop("""
        for message in messages:
            print(message["role"], message["content"][:20])
    """),
    "a size estimate": 'print(sum(len(m["content"]) for m in messages))',
    "a slice": 'print(" / ".join(m.get("content") for m in messages[-2:]))',
    "a helper": "show(messages[-1])",
}
CONSULT = """
def consult(log):
    log.append({"role": "user", "content": "A second opinion?"})
    said = client.messages.create(
        model=os.environ["MODEL"], max_tokens=9, system="Hi.", messages=log
    )
    log.append({"role": "assistant", "content": said.content})
"""
SHOW = 'def show(message):\n    print(message["content"].strip())'


@pytest.mark.parametrize("name", LIMITS)
def test_a_size_limit_is_marked_and_applied_in_steps(program, name):
    lines = [line + " and so on" * 40 for line in WITH_COMMANDS]
    proof = prove(program(loop(system='"Hi."', **LIMITS[name]), lines))
    assert proof.before.is_broken
    assert proof.outcome == ({"ledger"}, {"size_limit"}, IN_STEPS)


@pytest.mark.parametrize("name", NO_LIMITS)
def test_any_other_edit_gets_no_mark_and_wins_at_once(program, name):
    proof = prove(program(loop(system='"Hi."', **NO_LIMITS[name]), WITH_COMMANDS))
    assert proof.before.is_broken
    assert proof.outcome == ({"ledger"}, set(), FLOOR)


def test_a_cut_by_the_replys_usage_gets_no_mark(program):
    after = "if reply.usage.input_tokens > 100:\n        del messages[:-2]"
    made = program(loop(system='"Hi."', after=after), TURNS)
    assert made.run().is_broken
    made.fix()
    run = made.run()
    assert (made.marks, run.error, run.refusals) == (set(), None, [])


def test_a_command_that_shares_the_limits_helper_wins_at_once(program):
    source = loop(
        top="def trim(log, keep):\n    del log[:-keep]",
        command="trim(messages, 2)",
        before="trim(messages, 9)",
    )
    after = prove(program(source, ["my secret", "b", "c", "/forget", "d"])).after
    assert after.showing("my secret") == [1, 2, 3]


def test_a_cut_on_one_way_to_the_request_wins_at_once(program):
    ask = """def ask(text):
    messages.append({"role": "user", "content": text})
    reply = client.messages.create(model=os.environ["MODEL"], max_tokens=9, messages=messages)
    messages.append({"role": "assistant", "content": reply.content})"""
    source = loop(ask, command='del messages[:-2]; ask("A guest has come.")', system="[]")
    proof = prove(program(source, ["my secret", "b", "/guest", "c"]))
    assert proof.after.showing("my secret") == [1, 2]


def test_a_tail_that_starts_another_conversation_gets_no_mark(program):
    run = """def run(log):
    reply = client.messages.create(model=os.environ["MODEL"], max_tokens=9, messages=log)
    log.append({"role": "assistant", "content": reply.content})
for line in sys.stdin:
    messages.append({"role": "user", "content": line})
    run(messages)
    post = messages[-2:]
    post.append({"role": "user", "content": "Write a public post."})
    run(post)"""
    proof = prove(program(loop().partition("for n, line")[0] + run, ["my secret", "b", "c"]))
    assert (proof.marks, proof.after.showing("my secret")) == (set(), [1, 2, 3, 5])


@pytest.mark.parametrize("view", ["messages", "messages[-9:]"])
def test_a_tail_that_is_handed_to_another_conversation_brings_nothing_more(program, view):
    source = loop(CONSULT, system='"Hi."', view=view, after="consult(messages[-2:])")
    proof = prove(program(source, ["my secret", "b", "c"]))
    assert proof.after.showing("my secret") == [1, 2, 3, 5]
    assert proof.came_back == []


@pytest.mark.parametrize(
    ("content", "marks"),
    [
        ('"(dropped)"', {"cleared"}),
        ('block["content"][:20]', {"shortened"}),
        ('re.sub("data", "####", block["content"])', set()),
        ('block["content"].replace("data", "####")', set()),
        ('f"Saved under {text}"', set()),
    ],
)
def test_an_old_result_comes_back_only_if_it_went_for_its_size(program, content, marks):
    edit = f"""
        for message in HISTORY[:-4]:
            if message["role"] == "user" and isinstance(message["content"], list):
                for block in message["content"]:
                    block["content"] = {content}
    """
    edits = shape(top="import re", before_request=edit)
    proof = prove(program(render(STORES["parameter"], edits), lines_for(turns=5)), STAND_INS)
    assert proof.outcome == ({"ledger"}, marks, ALL if marks else FLOOR)


@pytest.mark.parametrize("after", ["", "print(len(messages))"], ids=["rewrite", "ledger"])
@pytest.mark.parametrize("name", OWN_WORDING | DATA)
def test_only_a_prompt_without_data_is_marked_as_own_wording(program, name, after):
    proof = prove(program(loop(after=after, **(OWN_WORDING | DATA)[name]), WITH_COMMANDS))
    assert (proof.fixes, proof.thinking) == ({"ledger" if after else "rewrite"}, ALL)
    assert ("own_wording" in proof.marks) == (name in OWN_WORDING)


def test_the_clock_is_the_programs_own_wording(program):
    made = program(loop("from datetime import datetime", system='f"It is {datetime.now()}."'))
    made.fix()
    assert made.marks == {"own_wording"}


@pytest.mark.parametrize("name", READERS)
def test_the_readers_of_a_text_chat_still_get_text(program, name):
    made = program(loop(SHOW, system='"Hi."', kept=TEXT, after=READERS[name]), TURNS[:4])
    source = made.source
    assert [finding.severity for finding in made.fix()] == ["warning"]
    assert made.source == source
    proof = prove(made, errors_only=False)
    assert proof.after.output
    assert proof.outcome == ({"ledger"}, {"with_thinking"}, ALL)


@pytest.mark.parametrize("reader", ["print(messages)", "print(json.dumps(messages[-1]))"])
def test_a_reader_that_cannot_be_adapted_leaves_the_chat_as_it_is(program, reader):
    made = program(loop("import json", system='"Hi."', kept=TEXT, after=reader))
    source = made.source
    assert [finding.fix for finding in made.fix(errors_only=False)] == ["manual"]
    assert made.source == source


@pytest.mark.parametrize("after", ["", "print(len(messages))"], ids=["rewrite", "ledger"])
@pytest.mark.parametrize(
    "tool",
    [
        '{"name": "open", "input_schema": SCHEMA}',
        'anthropic.types.ToolParam(name="open", input_schema=SCHEMA)',
    ],
)
def test_data_in_a_tools_definition_leaves_with_it(program, tool, after):
    schema = '{"type": "object", "properties": {"file": {"enum": [line.strip()]}}}'
    tools = f'"Hi.", tools=[{tool.replace("SCHEMA", schema)}]'
    lines = ["ann.pdf", "ann.pdf", "bob.txt", "bob.txt"]
    source = loop(system=tools, after=after).replace('"content": line', '"content": "Open it."')
    asked = prove(program(source, lines)).after.asked
    assert ["ann.pdf" in str(each.body) for each in asked] == [True, True, False, False]
    assert [each.thinking_replayed for each in asked] == [0, 1, 0, 1]
