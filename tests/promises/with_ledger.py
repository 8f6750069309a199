"""Random programs under the ledger."""

import contextvars
import copy
from collections import Counter, deque
from functools import partial

from codemods.runtime.clearing import ClearThinking, ClearToolResults, cleared, shortened
from codemods.runtime.compaction import Compaction, size_limit
from codemods.runtime.context import KeepContext, sent_once
from codemods.runtime.ledger import Ledger
from codemods.runtime.prompts import own_wording, with_data
from tests.promises.chat import FIXED, Chat, of_type, stored, user
from tests.promises.oracle import Expected
from tests.promises.tags import (
    REMINDER,
    REMINDER_TAG,
    blocks_in,
    signatures_of,
    tags_in,
    tags_of,
    without_thinking,
)
from tests.promises.world import World

STEPS = 32
VIEWS = ("view", "view in two cuts", "view if long", "pinned view")
CUTS = ("del", "slice", "pop", "pinned cut", "deque")
LIMITS = (None, "unmarked", *VIEWS, *VIEWS, *CUTS)
PLACEHOLDER = "(removed to save space)"


def can_start(message):
    return not of_type(message, "tool_result")


class LedgerChat(Chat):
    def __init__(self, program):
        self.limit = program.limit
        self.keep = program.world.rng.randint(4, 9)
        self.head = 1 if self.limit in ("pinned view", "pinned cut") else 0
        marks = ["own", "own", "fixed", "fixed", "sometimes", None]
        super().__init__(program.world, program.world.rng.choice(marks))

    def begin(self):
        super().begin()
        self.history = deque(maxlen=self.keep) if self.limit == "deque" else []
        self.discarded = []
        self.riders = {}  # by a message's tag, what was marked and may stay as long as it does
        self.note = None
        self.was_refused = False
        self.last_start = 0

    def copy(self):
        """`discards` says that nobody holds those messages, so copies share the claim."""
        twin = super().copy()
        twin.discarded = self.discarded
        return twin

    # The limit

    def append(self, message):
        if self.limit == "deque":
            if len(self.history) == self.history.maxlen:
                self._note_discarded([self.history[0]])
            size_limit(self.history, discards=True).append(message)
        else:
            self.history.append(message)

    def _note_discarded(self, messages):
        self.discarded += self._with_riders(messages)

    def _with_riders(self, messages):
        tags = [*tags_of(messages), *signatures_of(messages)]
        return tags + [rider for tag in set(tags) for rider in self.riders.get(tag, ())]

    def _window(self):
        """Applies the limit. Gives the messages to send, and those held behind them."""
        history, head = self.history, self.head
        first = start = max(len(history) - self.keep, min(head, len(history)))
        while start < len(history) and not can_start(history[start]):
            start += 1
        # A known shortfall: a pinned message can be taken for a later one with the same words.
        if head and tags_of(history[:1]) in (["ASK0"], ["SAY0"]):
            self.is_calm = False
        if self.limit is None:
            return list(history), []
        if self.limit == "unmarked":
            self.is_calm &= start == 0
            return history[start:], []
        if self.limit in CUTS:
            self._note_discarded(list(history)[head:start])
            self._cut(start)
            return list(self.history), []

        self.is_calm &= start >= self.last_start  # else a summary may be in the way
        self.last_start = start
        if self.limit == "view if long" and start == 0:
            return list(history), []
        if self.limit == "view in two cuts":
            window = size_limit(size_limit(history)[first:])[start - first :]
        else:
            window = size_limit(history, keeps_first=head)[start:]
        return history[:head] + window, history[head:start]

    def _cut(self, start):
        limited = size_limit(self.history, discards=True, keeps_first=self.head)
        if self.limit == "del":
            del limited[:start]
        elif self.limit in ("slice", "pinned cut"):
            self.history = self.history[: self.head] + limited[start:]
        else:
            for _ in range(start):
                limited.popleft() if self.limit == "deque" else limited.pop(0)

    # Marked changes

    def blank_results(self):
        self._shrink_results(lambda result: cleared(result, PLACEHOLDER))

    def shorten_results(self):
        self._shrink_results(lambda result: shortened(result, result["content"].split("\n")[0]))

    def _shrink_results(self, shrink):
        holders = [message for message in self.history if of_type(message, "tool_result")]
        spared = self.rng.randint(1, 2)
        staying = list(self.history)[-(self.keep - 3) :]
        for message in holders[:-spared]:
            for result in of_type(message, "tool_result"):
                call, before = tags_in([result])[0], result["content"]
                result["content"] = shrink(result)
                self.riders[call] = {*self.riders.get(call, ()), *tags_in(before)}
                # A known shortfall: two marks on one message between requests take the floor.
                if self.limit and before != result["content"] and message not in staying:
                    self.is_calm = False

    def _add_context(self, messages):
        question, context = messages[-1], self.world.tags.words("CONTEXT")
        anchor = tags_of([question])[0]
        if not can_start(question) or anchor == "ASK0":
            return messages
        riders = {*self.riders.get(anchor, ()), *tags_in(context)}
        if self.world.chance(0.3):
            self.riders[anchor] = riders
            return [*messages[:-1], user(sent_once(context)), question]
        # The mark is on the whole turn, and does not say which part the history keeps.
        self.riders[anchor] = riders | set(tags_of([question]))
        words = blocks_in(question["content"])[0]["text"]
        as_blocks = [*blocks_in(context), *blocks_in(words)]
        enriched = self.rng.choice([f"{context}\n\n{words}", as_blocks])
        return [*messages[:-1], user(sent_once(enriched))]

    def _add_reminder(self, messages):
        self.own_wording.add(REMINDER_TAG)
        if self.world.chance(0.3):
            return [*messages, user(REMINDER)]
        return [*messages[:-1], user([*blocks_in(messages[-1]["content"]), *blocks_in(REMINDER)])]

    # Unmarked changes

    def _boundaries(self):
        return [at for at, message in enumerate(self.history) if can_start(message)]

    def _remove(self, start, end):
        for _ in range(start, end):
            del self.history[start]
        self.is_calm = False
        if self.head and self.history and self.history[0]["role"] != "user":
            self.history.insert(0, user(self.world.tags.words("ASK")))

    def delete(self):
        if len(places := self._boundaries()) > 1:
            at = self.rng.randrange(len(places) - 1)
            self._remove(places[at], places[at + 1])

    def delete_summarised(self):
        """It would be rare by chance, and a summary is where a deletion is easily missed."""
        is_summarised = any(tag in self.world.summaries for tag in tags_of(self.seen_before))
        if is_summarised and self.limit in VIEWS and len(places := self._boundaries()) > 1:
            self._remove(0, places[1])

    def expire(self):
        """The oldest go, often just those that are behind the limit."""
        if places := self._boundaries():
            is_exact = self.last_start in places and self.world.chance(0.6)
            self._remove(0, self.last_start if is_exact else self.rng.choice(places))
            self.keep += 2 * (self.limit in VIEWS and self.world.chance(0.5))

    def rewind(self):
        if places := self._boundaries()[1:]:
            self._remove(self.rng.choice(places), len(self.history))

    def mask(self):
        if not self.history:
            return
        message = self.rng.choice(self.history)
        message["content"] = blocks_in(message["content"])
        block = self.rng.choice(of_type(message, "text") + of_type(message, "tool_result"))
        field = "text" if block["type"] == "text" else "content"
        first_line = block[field].split("\n")[0]
        masked = self.rng.choice([first_line, self.world.tags.words("MASK")])
        if masked != block[field]:
            if block["type"] == "tool_result" and masked != first_line:
                self.riders.pop(tags_in([block])[0], None)
            block[field], self.is_calm = masked, False

    def prune_thinking(self):
        for at in range(self.rng.randint(0, len(self.history))):
            self.history[at] = self._pruned(self.history[at])

    def _pruned(self, message):
        if signatures := signatures_of([message]):
            self.is_calm = False
            self.own_wording.update(signatures if self.clears_thinking else ())
        return without_thinking(message) if signatures else message

    def change_note(self):
        """What a program puts where it has cut."""
        self.note = self.rng.choice([None, user(self.world.tags.words("NOTE"))])
        self.is_calm = False

    def resize(self):
        if self.limit != "deque":
            self.keep = self.rng.randint(4, 9)

    def reload(self):
        self.history = copy.deepcopy(self.history)

    # Requests

    def add_turn(self):
        last = self.history[-1] if self.history else None
        self.append(self.next_turn(last))

    def request(self, adds_context, reminds):
        messages, behind = self._window()
        if self.note:
            messages = [self.note, *messages]
            self.is_calm &= not self.limit  # it stands ahead of what the limit dropped
        if adds_context:
            messages = self._add_context(messages)
        if reminds:
            messages = self._add_reminder(messages)
        request = self.settings() | {"messages": copy.deepcopy(messages)}
        if "system" in request and self.is_own_prompt:
            own_wording(request["system"])
        elif self.prompt_mark == "fixed":
            with_data(request["system"], len(FIXED))

        marked = Counter(self.own_wording)
        # A cut that answers a refusal takes effect at once.
        if not self.was_refused:
            marked.update(self.discarded + self._with_riders(behind))
        marked += Counter(self._with_riders(messages)) - Counter(tags_of(messages))
        expected = Expected(copy.deepcopy(request), marked)
        expected.thinking, expected.seen_before = self.thinking_due(), self.seen_before
        return request, expected


class Program:
    def __init__(self, world, folder):
        self.world, self.rng = world, world.rng
        self.limit = self.rng.choice(LIMITS)
        self.store = f"sqlite:///{folder}/ledger.db" if world.chance(0.35) else "memory"
        self.unrest = self.rng.choice([0, 0.1, 0.3])
        self.context_rate = self.rng.choice([0, 0, 0.2, 0.8])
        self.reminder_rate = self.rng.choice([0, 0, 0.5])
        self.clears_thinking = world.chance(0.3)
        self.chats = []
        self.open_chat()
        self._start()
        world.story.append(f"limit: {self.limit}, store: {self.store}")

    def _start(self):
        is_pinned = bool(self.chats[0].head)
        policies = [
            Compaction(self.world.style, keeps_first=is_pinned),
            ClearToolResults(),
            KeepContext([REMINDER]),
            *([ClearThinking()] if self.clears_thinking else []),
        ]
        ledger = Ledger(self.store, policies)
        self.client = ledger.install(self.world.client)
        self.async_client = ledger.install(self.world.async_client)

    def step(self):
        chat = self.rng.choice(self.chats)
        self.world.story.append(f"chat {self.chats.index(chat)}")
        changes = [
            (0.3, chat.change_prompt),
            (0.15, chat.change_tools),
            (0.06, chat.close),
            (0.25, chat.blank_results),
            (0.1, chat.shorten_results),
            (0.1, chat.reload),
            (0.2, chat.delete_summarised),
            (0.03, chat.resize),
            (0.08, self.restart),
            (0.02, self.open_chat),
        ]
        unmarked = [chat.delete, chat.expire, chat.mask, chat.rewind, chat.switch_model] * 2
        unmarked += [chat.prune_thinking, chat.change_note, chat.begin]
        changes += [(self.unrest / len(unmarked), change) for change in unmarked]
        for probability, change in changes:
            if self.world.chance(probability):
                self.world.story.append(f"  {change.__name__}")
                change()
        if self.world.chance(0.03):
            self.world.story.append("  fork")
            self.chats.append(chat.copy())
        unusual = [self.refused, self.overlapping, self.beside_another, self.counted]
        action = self.rng.choice(unusual) if self.world.chance(self.unrest / 2) else self.ask
        self.world.story.append(f"  {action.__name__} {chat.model}, prompt {chat.prompt_mark}")
        chat.add_turn()
        action(chat)

    def open_chat(self):
        self.chats.append(LedgerChat(self))
        self.chats[-1].clears_thinking = self.clears_thinking

    def restart(self):
        if self.store != "memory":
            self.world.restart()
            self._start()
            for chat in self.chats:
                chat.was_refused = False
                # Marks end with the process, also those that no record has taken up yet.
                is_recorded = signatures_of(list(chat.history)[-1:]) and self.limit != "deque"
                chat.is_calm &= bool(is_recorded) and not chat.riders

    def _request(self, chat):
        adds_context, reminds = map(self.world.chance, (self.context_rate, self.reminder_rate))
        return chat.request(adds_context, reminds)

    def _send(self, chat, request, expected, refusal=None, meanwhile=None):
        client = self.async_client if self.world.is_async() else self.client
        with self.world.watching(expected, refusal, meanwhile) as exchanges:
            reply = self.world.send(client, request)
        if refusal:
            return None
        chat.note_answer(exchanges[-1])
        chat.was_refused = False
        return {"role": "assistant", "content": stored(reply)}

    def ask(self, chat, meanwhile=None):
        chat.append(self._send(chat, *self._request(chat), meanwhile=meanwhile))

    def refused(self, chat):
        """The program then tries again, invents a reply, or takes its question back."""
        status = self.rng.choice([400, 500])
        request, expected = self._request(chat)
        if status == 400:
            expected.thinking = set()  # the ledger backs off
        self._send(chat, request, expected, refusal=status)
        # The next request of a copy cannot be told from the answer to this refusal.
        for other in self.chats if status == 400 else ():
            if signatures_of(other.history) & signatures_of(chat.history):
                other.is_calm = False
        answer = self.rng.choice(["retry", "invent", "take back"])
        self.world.story.append(f"  {status}, {answer}")
        if answer == "retry":
            chat.was_refused = status == 400
            self.ask(chat)
        elif answer == "invent":
            chat.append({"role": "assistant", "content": self.world.tags.words("SORRY")})
        else:
            chat.history.pop()
            chat.is_calm &= not self.limit  # the window slides back

    def overlapping(self, chat):
        """A second question comes in while the first is being answered, in another thread."""
        replies = []

        def second():
            chat.is_calm = False
            chat.add_turn()
            replies.append(self._send(chat, *self._request(chat)))

        in_own_context = partial(contextvars.Context().run, second)
        replies.append(self._send(chat, *self._request(chat), meanwhile=in_own_context))
        self.rng.shuffle(replies)
        if any(of_type(reply, "tool_use") for reply in replies):
            del replies[1]  # a call must be followed by its result
        for reply in replies:
            chat.append(reply)
        chat.is_calm = False

    def beside_another(self, chat):
        """A copy of the conversation is answered while this request is under way."""
        twin = chat.copy()
        self.chats.append(twin)
        self.ask(chat, meanwhile=partial(self.ask, twin))

    def counted(self, chat):
        request, expected = self._request(chat)
        if self.world.platform == "api":
            count = {name: value for name, value in request.items() if name != "max_tokens"}
            with self.world.watching(Expected(count, Counter())):
                self.client.messages.count_tokens(**count)
        chat.append(self._send(chat, request, expected))


def run(seed, tally, folder):
    with World(seed, tally) as world:
        program = Program(world, folder)
        for _ in range(STEPS):
            program.step()
