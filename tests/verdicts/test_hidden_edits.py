"""Each kind of edit that the mutants once got past `check`, at its smallest."""

import pytest

from tests.migration.harness import Program
from tests.verdicts.mutants import LAYOUTS, fill, loop

EDITS = {
    "content, unpacked": 'held, _ = messages[1]["content"], None\nheld.reverse()',
    "content, in a dict": 'box = {"held": messages[1]["content"]}\nbox["held"].reverse()',
    "content, in a display": 'for held in [messages[1]["content"]]:\n    held.reverse()',
    "a reply, enumerated": "for _, held in enumerate([reply.content]):\n    held.reverse()",
    "a reply, as a default": "def edit(held=reply.content):\n    held.reverse()\nedit()",
    "a message, in another list": 'box = []\nbox.append(messages[0])\nbox.pop()["content"] = "x"',
    "a message, from a lambda": 'held = (lambda: messages[0])()\nheld["content"] = "x"',
    "a message, in reverse": 'list(reversed(messages))[-1]["content"] = "x"',
    "a message, by a special method": 'messages[0].__setitem__("content", "x")',
    "a message, by an unbound method": 'dict.update(messages[0], content="x")',
    "the list, by a special method": "messages.__delitem__(slice(2))",
    "the prompt, as *args": 'def edit(*given):\n    given[0][0]["text"] = "x"\nedit(system)',
    "the tools, through map": "def edit(held):\n    del held[1:]\nlist(map(edit, [tools]))",
}
EDITS_OF_ENTRIES = {
    "a longer prompt": 'SETUP["system"].append({"type": "text", "text": "x"})',
    "fewer tools": 'del SETUP["tools"][1:]',
    "a reworded tool": 'SETUP["tools"][0]["description"] = "x"',
}


def assert_refused_and_found(folder, layout, edit):
    guarded = fill("if turn == 2:\n    $edit", edit=edit)
    program = Program.of(folder, loop(LAYOUTS[layout], [("at_end", guarded)]))
    run = program.run()
    assert [asked.status for asked in run.asked] == [200, 200, 200, 400]
    assert run.is_broken
    assert "error" in {finding.severity for finding in program.check()}


@pytest.mark.parametrize("name", EDITS)
def test_an_indirect_edit_is_found(service, name):
    assert_refused_and_found(service, "script", EDITS[name])


@pytest.mark.parametrize("name", EDITS_OF_ENTRIES)
def test_an_edit_of_a_prompt_or_tools_in_a_dict_is_found(service, name):
    assert_refused_and_found(service, "per user", EDITS_OF_ENTRIES[name])


def test_a_reply_that_is_dumped_without_its_signature_is_found(service):
    echo = '[block.model_dump(exclude={"signature"}) for block in reply.content]'
    program = Program.of(service, loop(LAYOUTS["script"], echo=echo))
    assert [asked.status for asked in program.run().asked] == [200, 400]
    assert "error" in {finding.severity for finding in program.check()}
