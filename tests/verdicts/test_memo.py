"""The memo settles questions that lead back to themselves, in any order and within a budget."""

import random
from itertools import permutations

import pytest

from codemods.analysis.memo import BudgetSpent, Memo, remembered, settled

GRAPHS = {
    "a ring": {"a": "b", "b": "c", "c": "a"},
    "a ring with a way out": {"a": "bd", "b": "c", "c": "a", "d": ""},
    "a ring inside a ring": {"a": "b", "b": "c", "c": "bd", "d": "a"},
    "one ring leads to another": {"a": "b", "b": "ac", "c": "d", "d": "c"},
    "its own neighbour": {"a": "ab", "b": "cb", "c": ""},
}


def reachable_in(graph):
    @remembered
    def reachable(node):
        yield node
        for neighbour in graph[node]:
            yield from reachable(neighbour)

    return reachable


def searched(graph, start):
    """The right answer, by a plain search."""
    seen, waiting = set(), [start]
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            waiting += graph[node]
    return seen


def assert_right_in_every_order(graph):
    reachable = reachable_in(graph)
    expected = {node: searched(graph, node) for node in graph}
    for order in permutations(graph):
        with Memo().in_use():
            assert {node: set(reachable(node)) for node in order} == expected, (graph, order)


@pytest.mark.parametrize("name", GRAPHS)
def test_answers_in_a_cycle_do_not_depend_on_the_order_of_questions(name):
    assert_right_in_every_order(GRAPHS[name])


def test_nor_do_they_in_random_graphs():
    chance, nodes = random.Random(0), "abcde"
    for _ in range(20):
        graph = {node: chance.sample(nodes, chance.randint(0, 3)) for node in nodes}
        assert_right_in_every_order(graph)


@pytest.mark.parametrize("first", "abcd")
def test_a_hopeful_guess_is_withdrawn_from_the_whole_cycle(first):
    graph = GRAPHS["a ring with a way out"]

    @settled(True)
    def is_harmless(node):
        return node != "d" and all(map(is_harmless, graph[node]))

    with Memo().in_use():
        assert [is_harmless(node) for node in first + "abcd"] == [False] * 5


@pytest.mark.parametrize("steps", range(8))
def test_a_spent_budget_leaves_no_unfinished_answer(steps):
    graph = GRAPHS["a ring inside a ring"]
    reachable, memo = reachable_in(graph), Memo()
    with memo.in_use():
        with pytest.raises(BudgetSpent), memo.budget(steps):
            reachable("a")
        assert [set(reachable(node)) for node in "dcba"] == [set("abcd")] * 4


def test_a_question_that_never_settles_is_given_up():
    @settled(True)
    def contrary():
        return not contrary()

    with Memo().in_use(), pytest.raises(BudgetSpent):
        contrary()
