import pytest

from codemods.standin import StandIn
from tests.standin.chat import INLINE, Chat, call, change, system, text, tool

MCP = {"type": "mcp_tool_use", "id": "s1", "name": "find", "server_name": "s", "input": {}}
CODE = {"type": "server_tool_use", "id": "s1", "name": "code_execution", "input": {}}
DONE = {"type": "code_execution_tool_result", "tool_use_id": "s1", "content": {}}
FROM_CODE = call("a")[0] | {"caller": {"type": "code_execution_20260120", "tool_id": "s1"}}
REMOVAL = system([change("removal", "b")])
PENDING = {
    "an open MCP call": [[MCP, *call("a")]],
    "a programmatic call": [[CODE, FROM_CODE]],
    "a program from an earlier reply": [[CODE, FROM_CODE], [FROM_CODE]],
}


def waiting_chat(script):
    chat = Chat(StandIn(script), [INLINE], tools=[tool("a"), tool("b")])
    chat.say("hi")
    for _ in script[1:]:
        assert chat.give_result("x").status == 200
    return chat


@pytest.mark.parametrize("name", PENDING)
def test_tools_cannot_change_while_a_server_tool_is_pending(name):
    assert "tools cannot change" in waiting_chat(PENDING[name]).give_result("x", REMOVAL).error


@pytest.mark.parametrize("name", PENDING)
def test_only_results_may_answer_a_pending_server_tool(name):
    chat = waiting_chat(PENDING[name])
    result = {"type": "tool_result", "tool_use_id": chat.messages[-1]["content"][-1]["id"]}
    assert "only `tool_result` blocks" in chat.say([result, text("Also")]).error


@pytest.mark.parametrize("name", PENDING)
def test_a_text_update_may_pass_a_pending_server_tool(name):
    chat = waiting_chat(PENDING[name])
    assert chat.give_result("x", system("update")).view.instructions == ["update"]
    assert chat.say("next", REMOVAL).status == 200


def test_a_server_tool_is_finished_by_its_result():
    chat = waiting_chat([[CODE, FROM_CODE], [DONE, *call("a")]])
    assert list(chat.give_result("x", REMOVAL).view.tools) == ["a"]
