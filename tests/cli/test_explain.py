import pytest

from codemods.rules import RULES
from scripts import rule_pages


@pytest.mark.parametrize("name", RULES)
def test_every_rule_has_a_reason_and_a_diff(run, name):
    code, out, _ = run("explain", name)
    assert code == 0
    assert " ".join(RULES[name].why.split()) in " ".join(out.split())
    assert ("\n@@ " in out) is (name != "stale-helpers")


def test_without_a_name_it_lists_the_rules(run):
    lines = run("explain")[1].splitlines()
    assert [line.split()[0] for line in lines if not line.startswith(" ")] == list(RULES)


def test_the_rules_page_is_current():
    assert rule_pages.PAGE.read_text("utf-8") == rule_pages.render(), "run scripts/rule_pages.py"
