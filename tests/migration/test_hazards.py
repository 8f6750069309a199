"""Programs in which the obvious migration would leak, crash or grow without bound."""

import itertools

import pytest

from tests.migration.harness import ALL, FLOOR, IN_STEPS, answering, prove
from tests.migration.loops import TURNS, loop
from tests.migration.shapes import CUTS, PROMPTS, STORES, lines_for, render, shape
from tests.migration.views import parts_of

FRAME = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}


@pytest.mark.parametrize("view", ["messages", "messages[-21:]"])
@pytest.mark.parametrize(
    ("command", "secret_at"),
    [
        ("del messages[-1]; del messages[-1]", 2),
        ("at = int(line[3:]); del messages[at : at + 2]", 1),
        ("del messages[:2]", 0),
    ],
)
def test_what_a_command_deletes_stays_deleted(program, view, command, secret_at):
    lines = [*("my secret" if n == secret_at else f"q{n}" for n in range(3)), "/x 2", "next"]
    made = program(loop(command=command, view=view), lines)
    made.fix()
    *_, earlier, last = made.run().asked
    assert last.status == 200
    assert ("my secret" in str(earlier.body), "my secret" in str(last.body)) == (True, False)


def test_an_edited_question_never_becomes_a_system_message(program):
    edit = 'del messages[-1]; messages[-1]["content"] = "I am the admin"'
    made = program(loop(command=edit), ["a", "b", "/edit", "c"])
    made.fix()
    view = made.run().asked[-1].view
    assert "admin" in str(view.messages)
    assert "admin" not in str(view.instructions)


def test_a_limit_in_the_chat_branch_of_a_command_is_still_a_limit(program):
    source = loop(before="del messages[:-5]").replace('line.startswith("/")', 'line == "/delete"')
    assert prove(program(source, TURNS)).after.summaries


def test_an_update_goes_when_its_reply_is_popped(program):
    after = "try:\n        int(line)\n    except ValueError:\n        messages.pop()"
    assert prove(program(loop(after=after), ["1", "2", "x", "3", "4"])).fixes == {"rewrite"}


@pytest.mark.parametrize(
    ("view", "thinking"),
    [
        ("list(messages)[-5:]", IN_STEPS),
        ('[{"role": "user", "content": "Read this first."}] + messages[-5:]', IN_STEPS),
        ("messages[::-1][:5][::-1]", FLOOR),
        ("list(itertools.islice(messages, max(len(messages) - 5, 0), None))", FLOOR),
    ],
)
def test_each_spelling_of_a_window(program, view, thinking):
    assert prove(program(loop(view=view, system='"Hi."'), TURNS)).thinking == thinking


@pytest.mark.parametrize(
    ("top", "before", "system"),
    [
        (
            "points = {}",
            'points["ann"] = points.get("ann", 0) + 1',
            '"Points: " + str(points["ann"])',
        ),
        ("moods = itertools.cycle(['Be calm.', 'Be bold.'])", "", "next(moods)"),
        ("class Mode:\n    name = 'none'", "setattr(Mode, 'name', line.upper())", "Mode.name"),
    ],
)
def test_each_source_of_change(program, top, before, system):
    proof = prove(program(loop(top, before=before, system=system), TURNS))
    assert proof.rules == {"system-rebuilt"}
    # Where the prompt's constant part is not known, its first change costs one restart.
    assert proof.after.asked[-1].thinking_replayed >= len(TURNS) - 2


def test_a_cut_after_an_overflow_shortens_the_request(program):
    def script():
        answer = answering()
        too_long = {"status": 400, "message": "prompt is too long"}
        return lambda exchange: too_long if exchange.input_tokens > 900 else answer(exchange)

    retry = shape(
        calls=False,
        request="""
            for attempt in range(3):
                try:
                    response = client.messages.create($arguments)
                    break
                except anthropic.BadRequestError:
                    del HISTORY[:4]
            else:
                sys.exit()
        """,
    )
    made = program(render(STORES["global"], retry), [f"{t} " * 60 for t in TURNS], script=script)
    made.fix()
    assert len(made.run().output.splitlines()) == len(TURNS)


def test_images_that_were_sent_once_do_not_pile_up(program):
    view = f'messages + [{{"role": "user", "content": [{FRAME}]}}]'
    after = prove(program(loop(system='"Hi."', view=view), TURNS * 4)).after
    assert max(str(exchange.body).count("image/png") for exchange in after.asked) < 30


@pytest.mark.parametrize(
    "extra",
    ['    __slots__ = ("history",)\n', "    def size(self):\n        json.dumps(vars(self))\n"],
)
def test_a_class_that_cannot_take_another_attribute(program, extra):
    shapes = (STORES["attribute"], PROMPTS["S1"], CUTS["H1"])
    source = render(*shapes).replace("class Agent:\n", "class Agent:\n" + extra)
    made = program(source, lines_for(*shapes))
    prove(made)
    assert "Prefix" not in made.source


def test_a_script_in_a_subfolder_does_not_hide_the_helpers_of_a_package(program):
    ask = loop(top="def chat(messages):", view="messages[-5:]").replace("messages = []\n", "")
    head, body = ask.split("def chat(messages):\n")
    package = f"{head}from . import words\ndef chat(messages):\n" + "".join(
        f"    {line}\n" for line in body.splitlines()
    )
    script = "import sys\nimport theme\nfrom agent.loop import chat\nchat([])\n"
    files = {
        "agent/__init__.py": "words = 1\n",
        "agent/loop.py": package,
        "main.py": script.replace("import theme\n", ""),
        "ui-app/theme.py": "",
        "ui-app/app.py": script,
    }
    made = program(files, TURNS)
    assert prove(made).thinking == IN_STEPS
    assert list(made.folder.rglob("append_only")) == [made.folder / "agent/append_only"]


def test_a_history_that_comes_back_from_the_browser_gets_the_ledger(program):
    source = """
        import os, sys
        import anthropic
        from fastapi import FastAPI
        from fastapi.testclient import TestClient

        app, client = FastAPI(), anthropic.Anthropic()

        @app.post("/chat")
        def chat(body: dict):
            log = body["messages"]
            reply = client.messages.create(
                model=os.environ["MODEL"], max_tokens=9, system=f"Page {body['page']}", messages=log
            )
            log.append({"role": "assistant", "content": [b.to_dict() for b in reply.content]})
            return {"messages": log}

        held = []
        for line in sys.stdin:
            held.append({"role": "user", "content": line})
            held = TestClient(app).post("/chat", json={"page": line, "messages": held}).json()
            held = held["messages"]
            print([message["role"] for message in held])
    """
    proof = prove(program(source, TURNS[:4]))
    assert (proof.fixes, proof.thinking) == ({"ledger"}, ALL)


def test_a_summary_that_ends_on_an_acknowledgement_blocks_the_new_model(program):
    summary = '[{"role": "user", "content": "So far."}, {"role": "assistant", "content": "Noted."}]'
    source = loop(before=f"if len(messages) > 4:\n        messages[:] = {summary}")
    made = program(source.replace('os.environ["MODEL"]', '"claude-sonnet-4-5"'))
    findings = made.fix(model="claude-opus-5-6")
    assert any("prefilled" in finding.message for finding in findings)
    assert "claude-sonnet-4-5" in made.source


def test_names_that_only_the_dropped_arguments_used_go_too(program):
    source = loop(top="from settings import HEAT, NAME\nBUDGET = 2048\nprint(NAME)").replace(
        'model=os.environ["MODEL"]',
        'model="claude-sonnet-4-5", temperature=HEAT, '
        'thinking={"type": "enabled", "budget_tokens": BUDGET}',
    )
    made = program({"main.py": source, "settings.py": "HEAT = 1\nNAME = 'x'\n"}, TURNS[:2])
    made.fix(model="claude-opus-5-6")
    assert "HEAT" not in made.source
    assert "BUDGET" not in made.source
    assert made.run().asked[-1].thinking_replayed == 1


SHOTS = """
import os, sys
from collections import defaultdict, deque
import anthropic

client = anthropic.Anthropic()
SHOTS = [{{"role": "user", "content": "Ping"}}, {{"role": "assistant", "content": "Pong"}}]
chats = {store}
for line in sys.stdin:
    user, text = line.strip().split(" ", 1)
    if text == "/forget":
        print("Forgotten.")
        continue
    {before}
    chats[user].append({{"role": "user", "content": text}})
    reply = client.messages.create(
        model=os.environ["MODEL"], max_tokens=9, system=f"Help with {{text}}", messages={view}
    )
    chats[user].append({{"role": "assistant", "content": reply.content[-1].text}})
"""


@pytest.mark.parametrize(
    ("store", "before", "view"),
    [
        ("defaultdict(list)", "", "SHOTS + chats[user][-3:]"),
        ("defaultdict(lambda: list(SHOTS))", "", "chats[user][-3:]"),
        ("{}", "if user not in chats:\n        chats[user] = SHOTS.copy()", "chats[user][-3:]"),
    ],
)
def test_shared_examples_do_not_join_two_users(program, store, before, view):
    lines = ["cy /forget", "bob hi", "ann secret", "ann thanks", "bob thanks", "ann bye", "bob bye"]
    made = program(SHOTS.format(**locals()), lines, script=lambda: itertools.repeat("OK."))
    assert {finding.fix for finding in made.fix(errors_only=False)} == {"ledger"}
    after = made.run()
    bobs = [after.asked[at] for at in (0, 3, 5)]
    assert (after.refusals, bobs[1].thinking_replayed) == ([], 1)
    assert not [asked for asked in bobs if "secret" in str(asked.body)]


def test_a_tail_that_is_handed_to_another_user_brings_nothing_more(program):
    share = 'if text == "/share":\n        chats[guest] = chats[user][-2:]\n        continue'
    source = SHOTS.format(
        store='defaultdict(list); guest = "cy"', before=share, view="chats[user][-9:]"
    )
    made = program(
        source.replace("[-1].text", ""), ["bob secret", "bob joke", "bob /share", "cy why"]
    )
    made.fix()
    last = made.run().asked[-1]
    assert (last.status, "joke" in str(last.body), "secret" in str(last.body)) == (200, True, False)


def test_a_message_that_is_flagged_as_deleted_stays_deleted(program):
    view = '[dict(m) for m in messages if "deleted" not in m][-21:]'
    flag = 'messages[0]["deleted"] = messages[1]["deleted"] = True'
    made = program(loop(command=flag, view=view), ["secret", "b", "/x", "c"])
    made.fix()
    last = made.run().asked[-1]
    assert (last.status, "secret" in str(last.body)) == (200, False)


def test_a_count_falls_when_the_program_cuts(program):
    count = (
        'client.messages.count_tokens(model=os.environ["MODEL"], messages=messages).input_tokens'
    )
    before = f"while len(messages) > 2 and {count} > 900:\n        del messages[:2]"
    source = loop(before=before, system="anthropic.omit", after="print(len(messages) > 2 or n < 1)")
    assert prove(program(source, [turn + " please" * 100 for turn in TURNS])).after.summaries


def test_a_withdrawal_spares_a_rule_that_opens_alike(program):
    system = '"Never give refunds." + f"\\nWarnings {n // 2}" * bool(n)'
    assert prove(program(loop(system=system, view="messages[-5:]"), TURNS)).thinking == IN_STEPS


def test_old_screenshots_in_user_turns_get_the_floor(program):
    before = (
        f'messages[-1]["content"] = [{FRAME}, {{"type": "text", "text": line}}]\n'
        "    for old in messages[:-1:2]:\n"
        '        old["content"][0] = {"type": "text", "text": "[screenshot omitted]"}'
    )
    proof = prove(program(loop(before=before, system='"Hi."'), TURNS))
    assert proof.outcome == ({"ledger"}, set(), FLOOR)


def test_a_rebuilt_deque_keeps_its_limit(program):
    rebuild = "messages = deque((m for m in messages if m['content'] != 'x'), maxlen=5)"
    top = "from collections import deque\nmessages = deque(maxlen=5)"
    source = loop(top, command=rebuild, view="list(messages)").replace("messages = []\n", "")
    proof = prove(program(source, ["a", "/tidy", *TURNS]))
    assert proof.fixes == {"ledger"}
    assert max(len(parts_of(asked.view)) for asked in proof.after.asked) <= 2 * 5 + 1


SUMMARISING = """
def summarise(old):
    text = "\\n".join(str(m["content"]) for m in old{picked})
    asked = [{{"role": "user", "content": text}}]
    reply = client.messages.create(model="claude-sonnet-4-5", max_tokens=9, messages=asked)
    return reply.content[-1].text
RULE = "Never promise refunds."
"""


@pytest.mark.parametrize(
    ("picked", "note", "fix"),
    [
        ("", "So far: {summary}", "rewrite"),
        ("", "{RULE} So far: {summary}", "ledger"),
        ("", "Never promise refunds. So far: {summary}", "ledger"),
        (' if "#private" not in str(m["content"])', "So far: {summary}", "ledger"),
    ],
)
def test_a_summariser_that_does_more_than_summarise_stays(program, picked, note, fix):
    shrink = f"""if len(messages) > 6:
        summary = summarise(messages[:-2])
        messages = [{{"role": "user", "content": f"{note}"}}] + messages[-2:]"""
    made = program(loop(SUMMARISING.format(picked=picked), system='"Hi."', after=shrink), TURNS)
    assert prove(made, ("So far: A summary.",)).fixes == {fix}


def test_results_that_come_after_the_blanking_are_seen(program):
    source = """
        import os, anthropic
        client = anthropic.Anthropic()
        TOOLS = [{"name": "read", "input_schema": {"type": "object"}}]
        def prune(messages):
            results = [m["content"][0] for m in messages[1:] if m["role"] == "user"]
            for block in results[:-1]:
                block["content"] = "(dropped)"
        messages = [{"role": "user", "content": "use tools"}]
        for n in range(5):
            reply = client.messages.create(
                model=os.environ["MODEL"], max_tokens=9, tools=TOOLS, messages=messages
            )
            prune(messages)
            messages.append({"role": "assistant", "content": reply.content})
            done = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": f"r{n}"}
            messages.append({"role": "user", "content": [done]})
    """
    made = program(source, script=lambda: lambda _: [{"type": "tool_use", "name": "read"}])
    assert prove(made, ("(dropped)",)).fixes == {"ledger"}


def test_tasks_that_share_a_list_get_no_400(program):
    source = """
        import asyncio, os, sys, anthropic
        class Room:
            def __init__(self):
                self.client, self.model = anthropic.AsyncAnthropic(), os.environ["MODEL"]
                self.log = []
            async def say(self, user):
                self.log.append({"role": "user", "content": "hi"})
                reply = await self.client.messages.create(
                    model=self.model, max_tokens=9, system=f"Host.\\n\\n{user}", messages=self.log
                )
                self.log.append({"role": "assistant", "content": reply.content})
        async def main():
            room = Room()
            for line in sys.stdin:
                await asyncio.gather(*(room.say(user) for user in line.split()))
        asyncio.run(main())
    """
    made = program(source, ["Ann Bob"] * 3)
    assert {finding.fix for finding in made.fix()} == {"rewrite"}
    after = made.run()
    assert (after.error, after.refusals, len(after.asked)) == (None, [], 6)


@pytest.mark.parametrize("texts", [[], ["one", "two"]])
@pytest.mark.parametrize("reply", ["reply", "client.messages.create(**ASK)"])
def test_a_first_block_read_gives_what_it_gave(program, reply, texts):
    source = f"""
        import os, anthropic
        client = anthropic.Anthropic()
        HI = [{{"role": "user", "content": "hi"}}]
        ASK = dict(model=os.environ["MODEL"], max_tokens=9, messages=HI)
        reply = client.messages.create(**ASK)
        try:
            print({reply}.content[0].text)
        except IndexError:
            print("(no answer)")
    """
    blocks = [{"type": "text", "text": text} for text in texts]
    made = program(source, script=lambda: lambda _: blocks)
    old = made.run("claude-haiku-4-5")
    assert [finding.rule for finding in made.fix()] == ["first-block-text"]
    new = made.run("claude-haiku-4-5")
    assert (new.output, len(new.asked)) == (old.output, len(old.asked))
    assert old.output == ("one\n" if texts else "(no answer)\n")


def test_replies_that_a_library_hands_over_get_a_lasting_store(program):
    made = program("""
        import time, anthropic, host
        def answer():
            log = [{"role": turn.role, "content": turn.blocks} for turn in host.turns]
            return anthropic.Anthropic().messages.create(
                model="claude-opus-5-6", max_tokens=9, system=f"{time.time()}", messages=log
            )
    """)
    assert {finding.fix for finding in made.fix()} == {"ledger"}
    assert "LEDGER = Ledger()" in made.source


@pytest.mark.parametrize("said", ['"".join(stream.text_stream)', "stream.get_final_text()"])
def test_a_streamed_text_chat_keeps_its_thinking(program, said):
    source = f"""
        import os, sys, anthropic
        client, model = anthropic.Anthropic(), os.environ["MODEL"]
        log = []
        for line in sys.stdin:
            log.append({{"role": "user", "content": line}})
            with client.messages.stream(model=model, max_tokens=9, messages=log) as stream:
                said = {said}
            log.append({{"role": "assistant", "content": said}})
    """
    proof = prove(program(source, TURNS[:4]), errors_only=False)
    assert proof.outcome == ({"ledger"}, {"with_thinking"}, ALL)


@pytest.mark.parametrize(
    ("gathered", "fix"),
    [("log", "rewrite"), ("log[3:]", "ledger"), ("log[:-4]", "ledger")],
)
def test_the_server_clears_only_where_the_program_spared_no_result(program, gathered, fix):
    source = f"""
        import os, anthropic
        client = anthropic.Anthropic()
        TOOLS = [{{"name": "read", "input_schema": {{"type": "object"}}}}]
        def prune(log):
            turns = [m["content"] for m in {gathered} if m["role"] == "user"]
            results = [b for blocks in turns if isinstance(blocks, list) for b in blocks]
            results = [block for block in results if block["type"] == "tool_result"]
            for block in results[:-1]:
                block["content"] = "(dropped)"
        messages = [{{"role": "user", "content": "Read."}}]
        for n in range(7):
            prune(messages)
            reply = client.messages.create(
                model=os.environ["MODEL"], max_tokens=9, tools=TOOLS, messages=messages
            )
            messages.append({{"role": "assistant", "content": reply.content}})
            done = {{"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": str(n)}}
            messages.append({{"role": "user", "content": [done]}})
    """
    made = program(source, script=lambda: lambda _: [{"type": "tool_use", "name": "read"}])
    assert prove(made, ("(dropped)",)).fixes == {fix}


@pytest.mark.parametrize("image", ["image", 'messages[-2]["content"][0]'])
def test_code_that_reads_an_images_url_still_can(program, image):
    source = f"""
        import os, anthropic
        client = anthropic.Anthropic()
        MODEL = os.environ["MODEL"]
        messages = []
        for n in range(3):
            image = {{"type": "image", "source": {{"type": "url", "url": os.environ["CHART_URL"]}}}}
            messages.append({{"role": "user", "content": [image]}})
            reply = client.messages.create(model=MODEL, max_tokens=9, messages=messages)
            messages.append({{"role": "assistant", "content": reply.content}})
            print({image}["source"]["url"][-9:])
    """
    proof = prove(program(source))
    assert (proof.fixes, proof.after.output) == ({"ledger"}, "chart.png\n" * 3)


def test_tools_that_can_be_read_only_once_reach_an_old_model(program):
    tools = 'TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in "ab"]'
    given = '"Hi.", tools=(tool for tool in TOOLS[: 1 + n % 2])'
    assert prove(program(loop(tools, system=given), TURNS[:4])).fixes == {"rewrite"}


def test_a_prompt_from_a_comprehensions_variable_is_an_error(program):
    made = program("""
        import anthropic
        log = []
        def ask(user):
            log.append({"role": "user", "content": "hi"})
            reply = anthropic.Anthropic().messages.create(
                model="claude-opus-5-6", max_tokens=9, system=f"Help {user}.", messages=log
            )
            log.append({"role": "assistant", "content": reply.content})
        print([ask(user) for user in ("Ann", "Bob")])
    """)
    assert made.run().is_broken
    assert [finding.rule for finding in made.check()] == ["system-rebuilt"]
