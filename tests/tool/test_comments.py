"""A comment goes only when its code is deleted, and none moves to other code."""

import re

import pytest

from codemods.rewrite.arguments import Call, without
from tests.cli.programs import lay_out
from tests.tool.programs import COMMENTED


@pytest.fixture
def migrated(project, run):
    lay_out(project, {"agent.py": COMMENTED})
    assert run("fix", "--no-errors-only", "--model", "claude-opus-5-6")[0] == 0
    return (project / "agent.py").read_text()


def test_only_the_comments_of_deleted_arguments_go(migrated):
    kept = [int(number) for number in re.findall(r"# c(\d+)", migrated) if number != "25"]
    assert kept == [number for number in range(1, 27) if number not in (16, 19, 25)]
    assert '"type": "adaptive",  # c18\n' in migrated


def test_a_comment_in_a_first_block_read_stays(migrated):
    assert "# c25" in migrated


# `gone` is the item to delete. Each case is run as a call and as a dict.
LAYOUTS = [
    ("(a=1, gone=2, b=3)", "(a=1, b=3)"),
    ("(a=1, gone=2)", "(a=1)"),
    ("(gone=2)", "()"),
    ("(\n a=1,  # a\n gone=2,  # gone\n)", "(\n a=1,  # a\n)"),
    ("(\n a=1,  # a\n gone=2  # gone\n)", "(\n a=1  # a\n)"),
    ("(\n a=1,\n gone=2,  # gone\n # end\n)", "(\n a=1,\n # end\n)"),
    ("(  # top\n gone=2,  # gone\n # b\n b=3,\n)", "(  # top\n # b\n b=3,\n)"),
    ("(\n a=1,\n # group\n gone=2,\n # b\n b=3,\n)", "(\n a=1,\n # group\n # b\n b=3,\n)"),
    ("(\n a=1, gone=2,  # line\n b=3,\n)", "(\n a=1,  # line\n b=3,\n)"),
    ("(a=1,  # a\n  gone=2)", "(a=1  # a\n  )"),
    ("(a=1,\n  gone=2)", "(a=1)"),
    ("(a=1, gone=2,\n  b=3)", "(a=1,\n  b=3)"),
    ("(a=1  # a\n , gone=2)", "(a=1  # a\n ,)"),
]


def as_dict(arguments):
    return "{" + re.sub(r"(\w+)=", r'"\1": ', arguments[1:-1]) + "}"


@pytest.mark.parametrize("form", ["f{}".format, as_dict], ids=["call", "dict"])
@pytest.mark.parametrize(("before", "after"), LAYOUTS)
def test_deleting_an_item(form, before, after):
    assert without(form(before), ["gone"]) == form(after)


def test_a_comment_above_the_first_argument_stays_above_it():
    call = Call("f(  # top\n    # a\n    a=1,\n)")
    assert call.redirected("g", ["client"], ()) == "g(  # top\n    client,\n    # a\n    a=1,\n)"


@pytest.mark.parametrize(
    ("imports", "left"),
    [
        ("from settings import HEAT  # heat\n", ""),
        ("from settings import (\n    HEAT,  # heat\n)\n", ""),
        (
            "from settings import (\n    HEAT,  # heat\n    OTHER,  # other\n)\n",
            "from settings import (\n    OTHER,  # other\n)\n",
        ),
        ("from settings import HEAT  # noqa: F401\n", "from settings import HEAT  # noqa: F401\n"),
    ],
)
def test_an_orphaned_import_takes_its_comment_along(project, run, imports, left):
    loop = """
import anthropic

messages = []
while True:
    messages.append({"role": "user", "content": input()})
    reply = anthropic.Anthropic().messages.create(
        model="claude-sonnet-4-5", max_tokens=9, temperature=HEAT, messages=messages
    )
    messages.append({"role": "assistant", "content": reply.content})
"""
    lay_out(project, {"agent.py": imports + loop, "settings.py": "HEAT = 0.2\nOTHER = 1\n"})
    assert run("fix", "--model", "claude-opus-5-6")[0] == 0
    text = (project / "agent.py").read_text()
    assert text.startswith(f"{left}\nimport anthropic\n")
