"""Each shape is found and mended, alone and in seeded combinations."""

import os
import random
import shutil

import pytest

from tests.migration.harness import ALL, FLOOR, IN_STEPS, MAX_GROWTH, prove
from tests.migration.shapes import (
    BLANKING,
    CONTEXT,
    CUTS,
    ECHOES,
    PROMPTS,
    READERS,
    REQUESTS,
    STAND_INS,
    STORES,
    TOOLS,
    lines_for,
    render,
)

CAUSES = PROMPTS | TOOLS | CUTS | BLANKING | CONTEXT | ECHOES
SEEDS = range(int(os.environ.get("SHAPE_SEEDS", 30)))
# For each cause: the marks that the ledger gets, and how much thinking is then kept.
UNDER_THE_LEDGER = {
    **dict.fromkeys(["S1", "S2", "S4", "S5", "each round"], ({"with_data"}, ALL)),
    "S3": ({"own_wording"}, ALL),
    **dict.fromkeys(TOOLS, (set(), ALL)),
    **dict.fromkeys(CUTS, ({"size_limit"}, IN_STEPS)),
    **dict.fromkeys(["C1", "C1 by clear and extend"], (set(), FLOOR)),
    "R1": ({"cleared"}, ALL),
    "R3": ({"shortened"}, ALL),
    "R4": (set(), FLOOR),  # every result goes, whatever the size
    "thinking pruned": (set(), FLOOR),
    **dict.fromkeys(["M1", "M2"], (set(), FLOOR)),  # what they splice in is data
    "reminder": ({"sent_once"}, ALL),
    "first message": (set(), FLOOR),
    **dict.fromkeys(ECHOES, ({"with_thinking"}, ALL)),
    "A3": ({"with_thinking"}, FLOOR),  # the tool rounds are not kept
}
# The causes that are mended in a list that nothing else reads, and their marks there.
IN_PLACE = {
    **dict.fromkeys([*PROMPTS, *TOOLS], frozenset()),
    "S3": {"own_wording"},
    **dict.fromkeys(["H1", "H5"], frozenset({"compacts"})),
    "R1": {"edits"},
}


def proved(program, *shapes, errors_only=False):
    made = program(render(*shapes), lines_for(*shapes))
    try:
        proof = prove(made, STAND_INS, errors_only=errors_only)
    finally:
        print(made.source)
    assert proof.rules >= {part.rule for part in shapes if part.rule}
    return proof


@pytest.mark.parametrize("name", [name for name in CAUSES if name != "U1"])
@pytest.mark.parametrize("store", ["parameter", "attribute"])
def test_each_cause(program, store, name):
    proof = proved(program, STORES[store], CAUSES[name])
    assert proof.before.is_broken or name in ECHOES
    fix, (marks, thinking) = "ledger", UNDER_THE_LEDGER[name]
    if store == "attribute" and name in IN_PLACE:
        fix, marks = "rewrite", IN_PLACE[name]
    fixes = {finding.fix for finding in proof.findings if finding.rule == CAUSES[name].rule}
    assert (fixes, proof.marks, proof.thinking) == ({fix}, marks, thinking)
    if thinking == IN_STEPS:
        assert proof.growth <= MAX_GROWTH
        assert bool(proof.after.summaries) == (name != "H7")  # its first messages must stay


@pytest.mark.parametrize("store", STORES)
def test_a_file_is_uploaded_where_its_url_is_written(program, store):
    proof = proved(program, STORES[store], CONTEXT["U1"])
    assert proof.before.is_broken
    assert proof.outcome == ({"rewrite"}, set(), ALL)


def test_thinking_that_the_program_prunes_is_cleared_by_the_server(program):
    after = proved(program, STORES["attribute"], BLANKING["thinking pruned"]).after
    assert [asked.thinking_sent for asked in after.asked] == list(range(len(after.asked)))
    assert all(asked.thinking_replayed for asked in after.asked[1:])


@pytest.mark.parametrize("name", REQUESTS)
@pytest.mark.parametrize("echo", ["whole", "A5"])
def test_each_way_to_ask(program, name, echo):
    causes = [PROMPTS["S3"], TOOLS["T3"], CUTS["H1"], *([ECHOES[echo]] if echo in ECHOES else [])]
    proof = proved(program, STORES["attribute"], REQUESTS[name], *causes)
    is_in_place = echo == "whole" and name not in ("kwargs", "wrapper", "count_tokens")
    assert (proof.fixes, proof.thinking) == ({"rewrite" if is_in_place else "ledger"}, IN_STEPS)
    # A wrapper's prompt counts as data, and what may be withdrawn is never summarised.
    assert bool(proof.after.summaries) == (name != "wrapper")


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("reader", READERS)
def test_readers_print_the_same(program, store, reader):
    proof = proved(program, STORES[store], PROMPTS["S1"], READERS[reader])
    is_in_place = store in ("global", "attribute") and reader not in ("length", "display")
    assert (proof.fixes, proof.thinking) == ({"rewrite" if is_in_place else "ledger"}, ALL)


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("name", REQUESTS)
def test_a_loop_with_no_cause_is_left_alone(program, store, name):
    assert program(render(STORES[store], REQUESTS[name])).check() == []


@pytest.mark.parametrize("seed", SEEDS)
def test_combinations(program, seed):
    chance = random.Random(seed)
    names = {"store": chance.choice(list(STORES)), "request": chance.choice(list(REQUESTS))}
    shapes = [STORES[names["store"]], REQUESTS[names["request"]]]
    groups = [PROMPTS, TOOLS, CUTS, BLANKING, ECHOES, CONTEXT]
    for group in [*sorted(chance.sample(groups, 3), key=groups.index), READERS]:
        fitting = [name for name, part in group.items() if _fits(part, shapes)]
        if fitting:
            shapes.append(group[name := chance.choice(fitting)])
            names[name] = ""
    print(names)
    # Replies stay as they were stored if code that cannot be adapted reads them.
    trial = program(render(*shapes))
    findings = trial.fix(errors_only=False) + trial.check(errors_only=False)
    shutil.rmtree(trial.folder)
    is_read = any("other code reads the stored" in finding.remedy for finding in findings)
    proof = proved(program, *shapes, errors_only=is_read)
    splices_data = not names.keys().isdisjoint(["M1", "M2"])
    assert is_read or splices_data or any(asked.thinking_replayed for asked in proof.after.asked)


def _fits(part, others):
    """Whether the program would work, and would still have each of its causes."""
    together = [*others, part]
    code = str([other.slots for other in together])
    is_deque = "deque" in code
    return not (
        {True, False} <= {other.calls for other in together}
        or sum("view" in other.slots for other in together) > 1
        or sum("ask" in other.slots for other in together) > 1
        or (is_deque and any(other.rule == "tool-results-edited" for other in together))
        or ("CHART_URL" in code and "isinstance(m[" in code)
        or (BLANKING["thinking pruned"] in together and part.rule == "reply-altered")
    )
