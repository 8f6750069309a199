"""A history that used to keep only the text of each reply."""

import json
from unittest.mock import Mock

import pytest

from codemods.runtime.replies import text_of, with_thinking
from tests.runtime.loop import OLD_MODEL, Chat, assistant, call, results, tool, user, words


def test_the_programs_text_goes_back_behind_the_thinking(new_chat):
    chat = new_chat(lambda _: [words("**Same** answer.\n"), words("Every time.")])
    for n in range(4):
        reply = chat.say("again", system=f"Prompt {n}.")
        chat.history[-1] = assistant(with_thinking(reply, "Bot: Same answer."))
    assert chat.kept_all_thinking()
    assert "Every time" not in chat.sent
    assert text_of(json.loads(json.dumps(chat.history[-1]["content"]))) == "Bot: Same answer."


def test_a_reply_rebuilt_by_field():
    chat = Chat(lambda _: [words("Let me see."), call("a")], tools=[tool("a")])
    chat.history.append(user("go"))
    for _ in range(3):
        reply = chat.send(chat.history)
        calls = [block for block in reply.content if block.type == "tool_use"]
        chat.history += [assistant(with_thinking(reply, calls)), results(reply)]
    assert chat.kept_all_thinking()
    assert "Let me see" not in chat.sent


def test_text_without_its_tool_call_does_not_bring_the_call_back():
    chat = Chat([[words("Let me see."), call("a")]], tools=[tool("a")])
    reply = chat.send([user("hi")])
    assert [block["type"] for block in with_thinking(reply, "Hm.")] == ["thinking", "text"]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"model": OLD_MODEL}, "Text."),
        ({"script": [{"content": "Text.", "thinking": False}]}, "Text."),
        ({}, ""),
        ({}, " "),
        ({}, None),
    ],
)
def test_with_no_thinking_or_no_text_it_changes_nothing(options, kept):
    assert with_thinking(Chat(**options).say("hi"), kept) is kept


def test_a_fake_reply_changes_nothing():
    assert with_thinking(Mock(), "Text.") == "Text."


@pytest.mark.parametrize("content", ["Text.", [words("Text.")], [], None])
def test_other_content_reads_as_it_is(content):
    assert text_of(content) is content
