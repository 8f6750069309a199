"""Changes to the prompt and tools, which both mechanisms append."""

import pytest
from anthropic import APIStatusError, BadRequestError, omit

from codemods.runtime.prompts import with_data
from tests.runtime.loop import (
    CACHED,
    OLD_MODEL,
    PLATFORMS,
    Chat,
    PrefixChat,
    assistant,
    call,
    tool,
    user,
    words,
)

A, B, C = tool("a"), tool("b"), tool("c")
COMPUTER = {"type": "computer_toolset_20260801"}


def test_the_unmigrated_loop_is_refused():
    with pytest.raises(BadRequestError, match="different conversation"):
        Chat().talk()


def test_the_first_request_is_unchanged(new_chat):
    chat = new_chat(system=[words("Rules.") | CACHED], tools=[A], metadata={"user_id": "u"})
    chat.say([words("hi") | CACHED])
    assert chat.last.body == chat.defaults | {"messages": chat.history[:1]}
    assert not chat.last.betas


def test_an_old_model_gets_what_the_old_code_sent(new_chat):
    old, new = (make(model=OLD_MODEL, keep=3).talk(range(5)) for make in (Chat, new_chat))
    assert [e.body for e in new.api.exchanges] == [e.body for e in old.api.exchanges]
    assert not any(exchange.betas for exchange in new.api.exchanges)


def test_only_the_changed_paragraph_is_sent_with_its_heading(new_chat):
    chat = new_chat()
    prompt = "You are a butler.\n\n# Allowed\n\ntea\n\n# Forbidden\n\nrum\n\n{}"
    chat.say("one", system=prompt.format("gin"))
    chat.say("two", system=prompt.format("port"))
    first, update = chat.last.view.instructions
    assert first == prompt.format("gin")
    assert '"gin" no longer applies' in update
    assert "# Forbidden" in update and update.endswith("port")
    assert "butler" not in update
    assert chat.kept_all_thinking()


def test_an_unchanged_prompt_adds_nothing(new_chat):
    chat = new_chat()
    for prompt in "xyyy":
        chat.say("hi", system=prompt)
    assert chat.roles() == "uausauau"


@pytest.mark.parametrize("prompts", [(omit, "Late."), ("Early.", omit), ([words("x")], "y")])
def test_the_prompt_comes_goes_or_changes_form(new_chat, prompts):
    chat = new_chat()
    for prompt in prompts * 2:
        chat.say("hi", system=prompt)
    assert chat.roles() == "uausausaus"
    assert chat.kept_all_thinking()


def test_withdrawn_data_leaves_the_view(new_chat):
    chat = new_chat(is_own=False)
    for n in range(5):
        chat.say("hi", system=f"Rules.\n\nProfile {n}.")
        assert chat.in_force == {"Rules.", f"Profile {n}."}
        assert f"Profile {n - 1}" not in str(chat.last.view)
    assert chat.last.thinking_replayed == 3  # the first reply's went with its data
    assert not chat.refusals


def test_data_after_a_known_constant_part_costs_no_thinking(ledger_chat):
    for chat in (
        ledger_chat(is_own=False),
        PrefixChat(is_own=False, options={"fixed_paragraphs": 1}),
    ):
        for n in range(4):
            chat.say("hi", system=with_data(f"Rules.\n\nProfile {n}.", 1))
            assert f"Profile {n - 1}" not in str(chat.last.view)
        assert chat.kept_all_thinking()


def test_updates_do_not_pile_up(new_chat):
    chat = new_chat()
    for n in range(24):
        chat.say("hi", system=f"Sources {n}: " + "text " * 2000)
        assert len(chat.in_force) == 1
        assert chat.last.input_tokens < 25_000


@pytest.mark.parametrize("platform", PLATFORMS)
def test_tools_are_added_removed_and_offered_again(new_chat, platform):
    chat = new_chat(platform=platform)
    for tools in [[A], [A, B], [B], [B, A], [C], [C, B, A]]:
        chat.say("hi", tools=tools)
        assert chat.last.view.tools == {t["name"]: t for t in tools}
    assert chat.kept_all_thinking()


@pytest.mark.parametrize("none", [[], omit])
def test_a_closing_call_keeps_its_tools_and_forbids_them(new_chat, none):
    chat = new_chat()
    chat.say("one", tools=[A])
    chat.say("two", tools=none)
    assert (chat.last.body["tools"], chat.last.body["tool_choice"]) == ([A], {"type": "none"})
    assert chat.kept_all_thinking()


@pytest.mark.parametrize("choice", [omit, {"type": "auto"}])
def test_tool_choice_is_never_sent_without_tools(new_chat, choice):
    chat = new_chat()
    chat.say("one")
    chat.say("two", tools=[A], tool_choice=choice)
    assert list(chat.last.view.tools) == ["a"]
    chat.say("three")
    for exchange in chat.api.exchanges:
        assert exchange.body.get("tools") or "tool_choice" not in exchange.body
    assert not chat.refusals


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("first", [[A], omit])
def test_what_only_an_inline_definition_can_say(new_chat, platform, first, caplog):
    chat = new_chat(platform=platform)
    for tools in [first, [tool("a", "Reworded.")]]:
        chat.say("hi", tools=tools)
    assert chat.last.view.tools["a"]["description"] == "Reworded."
    assert chat.kept_all_thinking() == (platform == "anthropic")
    assert len(caplog.records) == (platform != "anthropic")
    assert not chat.refusals


def test_a_computer_tool_is_never_defined_inline(new_chat):
    chat = new_chat()
    chat.say("one", tools=[A])
    chat.say("two", tools=[A, COMPUTER])
    assert chat.last.body["tools"] == [A, COMPUTER]
    assert "tool_definition" not in chat.sent
    assert not chat.refusals


def test_the_platform_option_overrides_the_class(new_chat):
    chat = new_chat(options={"platform": "vertex"})
    chat.say("one", tools=[A])
    chat.say("two", tools=[A, B])
    assert chat.last.body["tools"] == [A, B | {"defer_loading": True}]


def test_a_deferred_tool_of_the_program_stays_deferred(new_chat):
    chat = new_chat()
    chat.say("one", tools=[A])
    for _ in range(2):
        chat.say("more", tools=[A, B | {"defer_loading": True}])
    assert list(chat.last.view.tools) == ["a"]
    assert len(chat.last.body["tools"]) == 2
    assert chat.kept_all_thinking()


@pytest.mark.parametrize(
    ("model", "roles"), [("claude-opus-5-6", "uausau"), ("claude-haiku-5-5", "uauusau")]
)
def test_tools_change_in_mid_turn_and_haiku_gets_text_first(new_chat, model, roles):
    chat, tools = new_chat([[call("a")], [call("b")], "Done."], model=model), [A]

    def swap(_):
        tools[:] = [B]

    chat.api.on_exchange = swap
    chat.say("go", tools=tools)
    assert chat.roles() == roles
    assert chat.kept_all_thinking()


def test_an_update_waits_for_a_paused_turn(new_chat):
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    chat = new_chat([{"content": [search], "stop_reason": "pause_turn"}])
    chat.say("look", system="One.", tools=[A])
    chat.ask(system="Two.", tools=[B])
    assert chat.roles() == "ua"
    chat.say("next", system="Two.", tools=[B])
    assert chat.roles() == "uaaus"
    assert chat.kept_all_thinking()


MCP = {"type": "mcp_tool_use", "id": "mcptoolu_1", "name": "m", "server_name": "s", "input": {}}
CODE = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {}}
FROM_CODE = call("a") | {"caller": {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}}
OPEN_CALLS = {
    "MCP": [[MCP, call("a")]],
    "programmatic, from an earlier reply": [[CODE, FROM_CODE], [FROM_CODE]],
}


@pytest.mark.parametrize("script", OPEN_CALLS.values(), ids=OPEN_CALLS)
def test_an_open_server_call_holds_tool_changes_back(new_chat, script):
    chat, tools = new_chat(script), [A]
    chat.api.on_exchange = lambda _: tools.append(tool(f"t{len(tools)}"))
    chat.say("go", tools=tools)
    assert "tool_addition" not in chat.sent
    chat.say("next", tools=[B])
    assert list(chat.last.view.tools) == ["b"]
    assert chat.kept_all_thinking()


def test_the_programs_own_system_messages_stay(new_chat):
    chat = new_chat()
    chat.say("one", system="One.")
    chat.history += [user("two"), {"role": "system", "content": "Own note."}]
    chat.ask(system="Two.")
    chat.say("three", system="Two.")
    assert chat.roles() == "uaussau"
    assert chat.kept_all_thinking()


@pytest.mark.parametrize("source", ["client", "call"])
def test_betas_merge_with_the_programs(new_chat, source):
    headers = {"Anthropic-Beta": "compact-2026-01-12"}
    if source == "client":
        chat = new_chat(client_options={"default_headers": headers})
    else:
        chat = new_chat(extra_headers=headers)
    chat.say("one", tools=[A])
    chat.say("two", tools=[B])
    assert chat.last.betas == {"compact-2026-01-12", "inline-tools-2026-09-15"}


def test_cache_markers_follow_the_program(new_chat):
    chat = new_chat()

    def with_two_marked(history):
        questions = [message for message in history if message["role"] == "user"]
        for question in questions:
            question["content"][0].pop("cache_control", None)
        for question in questions[-2:]:
            question["content"][0] |= CACHED
        return history

    for n in range(5):
        system = [words("Fixed.") | CACHED, words(f"Turn {n}.")]
        tools = [A, tool(f"t{n}") | CACHED]
        chat.say([words(f"q{n}")], with_two_marked, system=system, tools=tools)
    assert chat.sent.count("cache_control") == 4
    assert chat.last.body["system"][0] == words("Fixed.") | CACHED
    assert chat.kept_all_thinking()


@pytest.mark.parametrize("then", ["pop", "type again", "invent a reply"])
@pytest.mark.parametrize("earlier", [0, 1])
def test_a_failed_request_leaves_no_trace(new_chat, then, earlier):
    chat = new_chat(["Fine."] * earlier + [{"status": 500}])
    for _ in range(earlier):
        chat.say("one", system="Good.")
    with pytest.raises(APIStatusError):
        chat.say("two", system="Poison.", tools=[tool("poison")])
    if then == "pop":
        chat.history.pop()
    elif then == "invent a reply":
        chat.history.append(assistant("Sorry, something went wrong."))
    chat.say("three", system="Better.")
    chat.say("four", system="Better.")
    assert "poison" not in chat.sent.lower()
    assert chat.kept_all_thinking()


def test_an_emptied_list_starts_with_the_current_prompt(new_chat):
    chat = new_chat().talk()
    chat.history.clear()
    chat.say("question 0", system="Fresh.")
    assert (chat.last.body["system"], chat.roles()) == ("Fresh.", "u")


def test_an_old_model_in_mid_conversation_gets_the_programs_version(new_chat):
    chat = new_chat(thinking={"type": "adaptive"})
    for n in range(9):
        if n % 3 == 0:
            chat.talk([n], model="claude-opus-4-8")
            assert chat.last.body["system"] == f"Prompt {n}."
            assert "s" not in chat.roles()
        else:
            assert chat.talk([n]).in_force == {f"Prompt {n}."}
    assert chat.last.thinking_replayed
