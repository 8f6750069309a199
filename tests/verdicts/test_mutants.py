"""No loop that the stand-in refuses is called clean. Set MUTANTS=300 for a longer search."""

import os
from dataclasses import dataclass

import pytest

from tests.migration.harness import Program
from tests.verdicts.mutants import LAYOUTS, loop, mutant

SEEDS = range(max(60, int(os.environ.get("MUTANTS", "0"))))


@dataclass
class Outcome:
    seed: int
    is_refused: bool  # for its thinking, not for a fault such as a result without a call
    is_called_clean: bool  # a warning, too, says that the check cannot fail


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutants")
    (folder / ".git").mkdir()
    found = []
    for seed in SEEDS:
        program = Program.of(folder / str(seed), mutant(seed))
        run = program.run()
        is_clean = all(finding.severity != "error" for finding in program.check())
        is_refused = any("thinking" in refusal for refusal in run.refusals)
        found.append(Outcome(seed, is_refused, is_clean))
    return found


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_loops_start_out_clean(service, name):
    program = Program.of(service, loop(LAYOUTS[name]))
    assert [asked.thinking_replayed for asked in program.run().asked] == [0, 1, 2, 3, 4]
    assert program.check() == []


def test_no_mutant_that_gets_the_400_is_called_clean(outcomes):
    missed = [each.seed for each in outcomes if each.is_refused and each.is_called_clean]
    assert missed == [], f"the first of them:\n{mutant(missed[0])}"


def test_many_mutants_get_the_400(outcomes):
    assert sum(each.is_refused for each in outcomes) >= len(outcomes) / 3


def test_some_mutants_are_called_clean(outcomes):
    assert sum(each.is_called_clean for each in outcomes) >= len(outcomes) / 10
