"""The one owner of the analysis's answers, and of the budget that bounds its work.

Questions about a program lead back to themselves. Those in such a cycle are asked again until
none of their answers changes, so no answer depends on which question came first.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from itertools import islice
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

UNLIMITED = 10**18
NO_CYCLE = 10**9
MAX_ROUNDS = 12


class BudgetSpent(Exception):
    """The work in hand is given up. No unfinished answer is kept."""


class Memo:
    def __init__(self) -> None:
        self.answers: dict[Hashable, Any] = {}
        self._steps_left = UNLIMITED
        self._open: dict[Hashable, int] = {}  # the questions being answered, with their depth
        self._guesses: dict[Hashable, Any] = {}  # answers that rest on an open question
        self._this_round: dict[Hashable, int] = {}  # with the depth of that question
        self._rests_on = NO_CYCLE  # the least depth that the current answer has relied on
        self._is_changed = False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        global _memo
        outer, _memo = _memo, self
        try:
            yield
        finally:
            _memo = outer

    @contextmanager
    def budget(self, steps: int) -> Iterator[None]:
        """Steps, not seconds, so that a result is the same on every machine."""
        outer, self._steps_left = self._steps_left, steps
        try:
            yield
        finally:
            self._steps_left = outer

    def spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise BudgetSpent

    def work_out(self, key: Hashable, question: Callable[[], T], first_guess: T) -> T:
        self.spend(1)
        depth = self._open.get(key, self._this_round.get(key))
        if depth is not None:
            self._rests_on = min(self._rests_on, depth)
            guess: T = self._guesses.get(key, first_guess)
            return guess

        depth = self._open[key] = len(self._open)
        rested_on, was_changed, known = self._rests_on, self._is_changed, len(self._this_round)
        try:
            for _ in range(MAX_ROUNDS):
                self._rests_on, self._is_changed = NO_CYCLE, False
                answer = question()
                if self._rests_on == NO_CYCLE:
                    self._guesses.pop(key, None)
                    self.answers[key] = answer
                    return answer
                self._is_changed |= not _is_same(answer, self._guesses.get(key, first_guess))
                self._guesses[key] = answer
                if self._rests_on < depth:  # a question further out settles the cycle
                    self._defer(key, known)
                    rested_on = min(rested_on, self._rests_on)
                    was_changed |= self._is_changed
                    return answer
                cycle = self._end_round(known)
                if not self._is_changed:
                    self.answers.update({each: self._guesses.pop(each) for each in (*cycle, key)})
                    return answer
            raise BudgetSpent
        except BaseException:
            for each in (*self._end_round(known), key):
                self._guesses.pop(each, None)
            raise
        finally:
            del self._open[key]
            self._rests_on, self._is_changed = rested_on, was_changed

    def _defer(self, key: Hashable, known: int) -> None:
        """All that rested on this question now rests on what it does."""
        for each in list(islice(reversed(self._this_round), len(self._this_round) - known)):
            self._this_round[each] = self._rests_on
        self._this_round[key] = self._rests_on

    def _end_round(self, known: int) -> list[Hashable]:
        return [self._this_round.popitem()[0] for _ in range(len(self._this_round) - known)]


def _is_same(answer: Any, guess: Any) -> bool:
    return set(answer) == set(guess) if type(answer) is tuple else bool(answer == guess)


_memo = Memo()


def spend(steps: int = 1) -> None:
    _memo.spend(steps)


def settled(first_guess: T) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Keeps a function's answers. In a cycle they start from `first_guess`."""

    def decorate(question: Callable[P, T]) -> Callable[P, T]:
        @wraps(question)
        def answer(*subject: P.args, **_: P.kwargs) -> T:
            key = question, subject
            known: T = _memo.answers.get(key, _memo)
            if known is not _memo:
                return known
            return _memo.work_out(key, lambda: question(*subject, **_), first_guess)

        return answer

    return decorate


def remembered(question: Callable[P, Iterable[T]]) -> Callable[P, tuple[T, ...]]:
    """Keeps the distinct things that a function finds. In a cycle they start from none."""

    @wraps(question)
    def distinct_answers(*subject: P.args, **_: P.kwargs) -> tuple[T, ...]:
        return tuple(dict.fromkeys(question(*subject, **_)))

    none: tuple[T, ...] = ()
    return settled(none)(distinct_answers)
