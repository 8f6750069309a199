"""The harness notices each way in which a migration can break a promise."""

import pytest

from tests.migration.harness import MODEL, prove
from tests.migration.loops import TURNS, loop

SOURCE = loop(system='f"Topic: {line.upper()}"', view="messages[-3:]", kept='"Yes."')
IS_NEW = f'os.environ["MODEL"] == "{MODEL}"'
TOOL = {"name": "read", "input_schema": {"type": "object"}}
REVOKED = (
    "Topic: QUESTION 0\\n\\nThe system prompt has changed, and none of the old one applies.\\n\\n"
)


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("messages[-3:]", f"messages[-1 if {IS_NEW} else -3:]", "is lost"),
        ("messages[-3:]", f"messages[-3:][:: -1 if {IS_NEW} else 1]", "is lost"),
        ("messages[-3:]", f"messages[0 if {IS_NEW} else -3:]", "no mark"),
        ("line.upper()", f"line.upper() * (not {IS_NEW})".replace('"', "'"), "another prompt"),
        ("system=", f'system="{REVOKED}" * ({IS_NEW}) + ', "withdrawn data"),
        ("system=", f"tools=[{TOOL}] if {IS_NEW} else anthropic.omit, system=", "other tools"),
        ("max_tokens=9", "max_tokens=8", "without the check"),
    ],
)
def test_a_faulty_migration_is_caught(program, right, wrong, complaint):
    made = program(SOURCE, TURNS[:4])
    made.check = list
    made.fix = lambda: (made.folder / made.entry).write_text(SOURCE.replace(right, wrong))
    with pytest.raises(AssertionError, match=complaint):
        prove(made)
