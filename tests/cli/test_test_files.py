"""Test files are not part of the program."""

import pytest

from tests.cli.programs import AGENT, lay_out

TESTS = {
    "test_chat.py": AGENT,
    "chat_test.py": AGENT,
    "app/conftest.py": AGENT,
    "tests/support.py": AGENT,
    "app/test/data/sample.py": AGENT,
    "app/tests.py": f"import unittest\n{AGENT}",
    "tests/web.ts": 'import Anthropic from "@anthropic-ai/sdk"',
}


def test_they_are_neither_reported_nor_edited(project, run, findings):
    lay_out(project, TESTS)
    assert {each["path"] for each in findings()} == {"agent.py"}
    assert run("fix")[0] == 0
    assert {name: (project / name).read_text() for name in TESTS} == TESTS


@pytest.mark.parametrize("name", ["testimonials.py", "latest.py", "test.py", "contests/run.py"])
def test_a_look_alike_is_read(project, findings, name):
    lay_out(project, {name: AGENT})
    assert {each["path"] for each in findings()} == {"agent.py", name}


@pytest.mark.parametrize(
    ("given", "found"),
    [("test_chat.py", "test_chat.py"), ("tests", "tests/support.py")],
)
def test_they_are_judged_from_the_given_path(project, findings, given, found):
    lay_out(project, TESTS)
    assert {each["path"] for each in findings(given)} == {found}


def test_a_module_that_the_program_imports_is_read_unless_it_holds_tests(project, findings):
    files = {"ab_test.py": AGENT, "test_ab.py": f"{AGENT}\ndef test_it(): ...\n"}
    lay_out(project, files | {"agent.py": "import ab_test\nimport test_ab\n"})
    assert {each["path"] for each in findings()} == {"ab_test.py"}
