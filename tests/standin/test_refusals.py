import pytest

from codemods.standin import StandIn
from tests.standin.chat import (
    DROP,
    EDITING,
    INLINE,
    ON_DEMAND,
    THRESHOLD,
    Chat,
    call,
    change,
    system,
    text,
    tool,
    user,
)

HI = user("hi")
SAID = {"role": "assistant", "content": "hello"}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "a", "input": {}}]}
RESULT = {"type": "tool_result", "tool_use_id": "t"}
BY_REFERENCE = "mid-conversation-tool-changes-2026-07-01"
CLEAR_AT = "mid-conversation-system-clear-at-2026-08-21"
EFFORT = "mid-conversation-output-config-2026-07-01"
DOCUMENT = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "x"}}
CACHED = text("x", cache_control={"type": "ephemeral"})


def history(*messages, **fields):
    return {"messages": list(messages), **fields}


def defining(definition):
    return history(HI, system([change("addition", definition)]), betas=[INLINE])


def edits(*entries, **fields):
    return {"context_management": {"edits": list(entries)}, **fields}


LOW_TRIGGER = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 49_999}}
CLEAR_THINKING = {"type": "clear_thinking_20251015"}
REFUSED = [
    ("surprise: Extra inputs", {"surprise": 1}),
    ("temperature: Extra inputs", {"temperature": 0}),
    ("system: Input should be", {"system": None}),
    ("model: claude-opus-4-2", {"model": "claude-opus-4-2"}),
    ("Unexpected value(s) `made-up`", {"betas": ["made-up"]}),
    ("block_binding: Extra inputs", {"thinking": DROP}),
    ('"enabled" is not supported', {"thinking": {"type": "enabled", "budget_tokens": 1024}}),
    ("forced tool use", {"tool_choice": {"type": "any"}}),
    ("effort level 'xhigh'", {"output_config": {"effort": "xhigh"}, "model": "claude-opus-4-6"}),
    ("ids must be unique", history(HI, USE | {"content": USE["content"] * 2}, user([RESULT]))),
    ("prefill", history(HI, SAID)),
    ("parsed_output: Extra inputs", history(user([text("x", parsed_output=None)]))),
    ("messages.0._id: Extra inputs", history(HI | {"_id": 1})),
    ("must be non-empty", history(user([text("")]))),
    ("valid dictionary", history("hi")),
    ("maximum of 4 blocks", history(user([CACHED] * 5))),
    ("without `tool_result`", history(HI, USE, HI)),
    ("without `tool_result`", history(HI, USE, user([text("first"), RESULT]))),
    ("unexpected `tool_use_id`", history(user([RESULT]))),
    ("use the top-level 'system'", history(system("x"), HI)),
    ("must follow a 'user'", history(HI, SAID, system("x"))),
    ("must precede an 'assistant'", history(HI, system("x"), HI)),
    ("at least one block", history(HI, system([]))),
    ("'system' is not supported", history(HI, system("x"), model="claude-haiku-4-5")),
    (
        "tool_removal is not supported",
        history(HI, system([change("removal", "a")]), model="claude-sonnet-5"),
    ),
    ("while providing tools", {"tool_choice": {"type": "none"}}),
    ("while providing tools", {"tool_choice": {"type": "auto"}, "tools": []}),
    ("citations: Extra inputs", history(user([text("x", citations=[{"type": "char_location"}])]))),
    ("`document` blocks are not", history(HI, SAID | {"content": [DOCUMENT]}, HI)),
    (
        "effort: Input should be",
        history(HI, system([], output_config={"effort": "huge"}), betas=[EFFORT]),
    ),
    ("cannot be defined", defining({"type": "computer_20251124", "name": "computer"})),
    ("cannot be defined", defining({"type": "browser_toolset_20260801"})),
    ("mcp-client-2026-09-15", defining({"type": "mcp_toolset", "mcp_server_name": "s"})),
    ("clear_at: Extra inputs", history(HI, system("x", clear_at="next_user_message"))),
    (
        "text blocks only",
        history(
            HI, system([change("removal", "a")], clear_at="next_user_message"), betas=[CLEAR_AT]
        ),
    ),
    ("output_config: Extra", history(HI, system([], output_config={"effort": "low"}))),
    (BY_REFERENCE, history(HI, system([change("removal", "a")]), tools=[tool("a")])),
    (INLINE, history(HI, system([change("addition", tool("b"))]), betas=[BY_REFERENCE])),
    ("unknown tool 'x'", history(HI, system([change("removal", "x")]), betas=[INLINE])),
    ("cannot be deferred", {"tools": [tool("a", defer_loading=True)]}),
    ("must be unique", {"tools": [tool("a"), tool("a")]}),
    ("context_management: Extra", edits(CLEAR_THINKING)),
    ("trigger.value must be at least 50000", edits(LOW_TRIGGER, betas=[THRESHOLD])),
    (THRESHOLD, edits({"type": "compact_20260112"}, betas=[EDITING])),
    ("first edit", edits({"type": "clear_tool_uses_20250919"}, CLEAR_THINKING, betas=[EDITING])),
    ("enabled or adaptive", edits(CLEAR_THINKING, betas=[EDITING], model="claude-opus-4-6")),
    (ON_DEMAND, {"compaction": {"type": "summarize"}}),
    (
        "stop_sequences: cannot be combined",
        {"compaction": {"type": "summarize"}, "stop_sequences": ["x"], "betas": [ON_DEMAND]},
    ),
]


@pytest.mark.parametrize(("error", "fields"), REFUSED, ids=[error for error, _ in REFUSED])
def test_refused(error, fields):
    exchange = Chat(**history(HI) | fields).send()
    assert error in exchange.error
    assert exchange.status in (400, 404)


def test_a_refused_request_does_not_consume_the_script():
    chat = Chat(StandIn(["one"]))
    assert chat.send(messages=[HI], temperature=0).status == 400
    assert chat.say("hi").reply["content"][-1]["text"] == "one"


def test_a_script_cannot_call_a_tool_that_is_not_on_offer():
    chat = Chat(StandIn([call("a")]), tools=[tool("a")], tool_choice={"type": "none"})
    assert chat.say("hi").error == "The script calls `a`, which is not on offer."


def test_a_script_may_call_a_tool_that_its_own_search_found():
    found = {"tool_references": [{"type": "tool_reference", "tool_name": "late"}]}
    search = {"type": "tool_search_tool_result", "tool_use_id": "s1", "content": found}
    tools = [tool("a"), tool("late", defer_loading=True)]
    assert Chat(StandIn([[search, *call("late")]]), tools=tools).say("hi").status == 200


def test_a_tool_id_may_repeat_in_a_later_turn():
    assert Chat(**history(HI, USE, user([RESULT]), USE, user([RESULT]))).send().status == 200


def test_tool_ids_stay_unique_in_a_resumed_history():
    chat = Chat(StandIn([call("a")]), tools=[tool("a")])
    chat.say("hi")
    chat.api = StandIn([call("a")])
    chat.give_result("one")
    assert chat.give_result("two").error is None
