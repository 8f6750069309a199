"""Clean code that looks guilty gets no finding, so `fix` leaves every byte alone."""

import pytest

from tests.migration.shapes import STORES, render, shape

LOOK_ALIKES = {
    "a date in a constant": shape(
        top='import datetime\nPROMPT = f"It is {datetime.date.today()}."', system="PROMPT"
    ),
    "a prompt built before the first turn": shape(
        top="def make_prompt():\n    return open('rules.txt').read()\n\n\nprompt = make_prompt()",
        system="prompt",
    ),
    "a pure builder with fixed arguments": shape(
        top='def make_prompt(tone):\n    return f"{BASE} Be {tone}."', system='make_prompt("brief")'
    ),
    "a dynamic prompt with a new history for each query": shape(
        before_turn="log = []",
        ask='log.append({"role": "user", "content": text})',
        before_loop='prompt = f"{BASE} {notes}"\nspecs = [READ] * len(notes)',
        work="log",
        system="prompt",
        tools="specs",
    ),
    "tools listed again from fixed settings": shape(
        top='CAN_EDIT = bool(os.environ.get("EDIT"))',
        before_request="specs = [READ]\nif CAN_EDIT:\n    specs.append(EDIT)",
        tools="specs",
    ),
    "a summary that replaces the whole history": shape(
        top="""
            def digest(log):
                flat = "\\n".join(str(message["content"]) for message in log)
                question = {"role": "user", "content": f"Summarise: {flat}"}
                reply = client.messages.create(model=MODEL, max_tokens=9, messages=[question])
                return text_of(reply)
        """,
        before_turn="""
            if len(HISTORY) > CAP:
                HISTORY[:] = [{"role": "user", "content": digest(HISTORY)}]
        """,
    ),
    "dropping what precedes a server summary": shape(
        after_turn="""
            for at, message in enumerate(HISTORY):
                if any(getattr(block, "type", "") == "compaction" for block in message["content"]):
                    del HISTORY[:at]
                    break
        """
    ),
    "a pop in an error handler": shape(
        request="""
            try:
                response = client.messages.create($arguments)
            except anthropic.APIError:
                HISTORY.pop()
                return "Try again."
        """
    ),
    "a reset command": shape(before_turn='if text == "/reset":\n    HISTORY.clear()'),
    "cache markers moved in place": shape(
        before_request="""
            for message in HISTORY:
                if message["role"] == "user" and isinstance(message["content"], list):
                    message["content"][-1].pop("cache_control", None)
            if isinstance(HISTORY[-1]["content"], list):
                HISTORY[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        """
    ),
    "cache markers on a deep copy": shape(
        before_request="""
            view = copy.deepcopy(HISTORY)
            for message in view[-3::2]:
                message["content"][-1]["cache_control"] = {"type": "ephemeral"}
        """,
        view="view",
    ),
    "a reminder in results that are not sent yet": shape(
        after_request='reminder = {"type": "text", "text": "Update your list."}',
        before_results="results.insert(0, reminder)",
    ),
    "output shortened before its first send": shape(
        before_results='for result in results:\n    result["content"] = result["content"][:99]'
    ),
    "a marker on a rebuilt last turn": shape(
        before_request="""
            marked = {"type": "text", "text": HISTORY[-1]["content"], "cache_control": {}}
            view = HISTORY[:-1] + [{"role": "user", "content": [marked]}]
        """,
        view="view",
    ),
    "tools registered at import": shape(
        top="""
            SPECS = []


            def tool(function):
                SPECS.append({**READ, "name": function.__name__})


            @tool
            def search(): ...
        """,
        tools="SPECS",
    ),
    "fixed examples before each single question": shape(
        top='SHOTS = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "A"}]',
        system='f"{BASE} {notes}"',
        view='SHOTS[-2:] + [{"role": "user", "content": text}]',
    ),
    "whole blocks dumped": shape(
        echo="""
            kept = [block.model_dump(exclude_none=True) for block in response.content]
            HISTORY.append({"role": "assistant", "content": kept})
        """
    ),
    "an identity comprehension": shape(
        view='[{"role": m["role"], "content": m["content"]} for m in HISTORY]'
    ),
    "a rate limiter, another list's slice and a display history": shape(
        top="times = deque(maxlen=5)\nshown = []",
        after_turn="""
            times.append(len(notes[-3:]))
            shown.append({"role": "assistant", "content": text_of(response)})
            del shown[:-CAP]
            print(HISTORY[-2:])
        """,
    ),
}
OTHER_LIBRARIES = """
from letta_client import Letta
from twilio.rest import Client

log = []

def notify(text, **params):
    log.append({"role": "user", "content": text})
    Client().messages.create(**params)
    reply = Letta().agents.messages.create(agent_id="a", messages=log[-4:])
    log.append({"role": "assistant", "content": reply.content[0].text})
"""


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_it_is_left_alone(program, store, name):
    made = program(render(STORES[store], LOOK_ALIKES[name]))
    source = made.source
    assert made.fix() == []
    assert made.source == source


def test_other_libraries_are_not_claude(program):
    assert program(OTHER_LIBRARIES).check() == []


def test_a_copy_of_an_empty_seed_is_a_new_history(program):
    made = program(
        """
        import sys, anthropic
        def run(task, prompt, seed=None):
            log = list(seed or [])
            log.append({"role": "user", "content": f"Do {task}"})
            for _ in range(3):
                reply = anthropic.Anthropic().messages.create(
                    model="claude-opus-5-6", max_tokens=9, system=prompt, messages=log
                )
                log.append({"role": "assistant", "content": reply.content})
                log.append({"role": "user", "content": "Go on."})
        for line in sys.stdin:
            run(line, f"You work on {line}")
    """,
        "ab",
    )
    assert made.check() == []
    assert made.run().error is None


def test_thinking_that_goes_back_for_one_round_does_not_make_a_window_fail(program):
    source = """
        import sys, anthropic
        create = anthropic.Anthropic().messages.create
        log = []
        def answer(line):
            log.append({"role": "user", "content": line})
            window = log[-3:]
            first = create(model="claude-opus-5-6", max_tokens=9, messages=window)
            again = window + [
                {"role": "assistant", "content": first.content},
                {"role": "user", "content": "Check that."},
            ]
            second = create(model="claude-opus-5-6", max_tokens=9, messages=again)
            log.append({"role": "assistant", "content": second.content[-1].text})
        for line in sys.stdin:
            answer(line)
    """
    made = program(source, "abcd")
    assert {finding.severity for finding in made.check()} == {"warning"}
    assert not made.run().is_broken
