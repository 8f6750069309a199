"""Random programs that use `Prefix` as migrated code does, beside a twin that runs the old code."""

import copy
from collections import Counter

from codemods.runtime.prefix import Prefix
from tests.promises.chat import FIXED, Chat, of_type, stored
from tests.promises.oracle import Expected
from tests.promises.tags import signatures_of, tags_of
from tests.promises.world import ALIASES, OLD_MODELS, World

STEPS = 32


class PrefixChat(Chat):
    def __init__(self, world):
        self.history, self.twin = [], []
        super().__init__(world, world.rng.choice(["own", "fixed", None]))
        self.prefix = Prefix(
            world.style,
            own_wording=self.prompt_mark == "own",
            fixed_paragraphs=len(FIXED) if self.prompt_mark == "fixed" else None,
        )
        self.limit = self.rng.choice([None, "slice", "slice", "pop", "pop"])
        # With an odd limit, the old code would cut a result from its call.
        self.keep = self.rng.choice([2, 4, 6, 8] if world.calls_tools else range(1, 9))
        world.story.append(f"limit: {self.limit} {self.keep}, prompt {self.prompt_mark}")

    def begin(self):
        super().begin()
        self.history.clear()
        self.twin.clear()
        self.discarded = []
        self.has_met_check = False

    def switch_model(self):
        """An alias that nobody has resolved goes as written, to fail as the old code would."""
        earlier = self.model
        super().switch_model()
        if self.model in ALIASES and self.model not in self.world.known_aliases:
            self.model = earlier

    def append(self, message):
        self.history.append(message)
        self.twin.append(copy.deepcopy(message))

    def take_back(self):
        self.history.pop()
        self.twin.pop()

    def _apply_limit(self):
        history, prefix, keep = self.history, self.prefix, self.keep
        if self.limit == "slice":
            if len(history) > keep and not prefix.compacts(history, keep=keep):
                history[:] = history[-keep:]
        elif self.limit == "pop":
            while len(history) > keep and not prefix.compacts(history, keep=keep):
                history.pop(0)
        if self.limit:
            gone, self.twin = self.twin[:-keep], self.twin[-keep:]
            self.discarded += [*tags_of(gone), *signatures_of(gone)]

    def ask(self, refusal=None):
        world, prefix, history = self.world, self.prefix, self.history
        self._apply_limit()
        settings = self.settings()
        self.has_met_check |= ALIASES.get(self.model, self.model) not in OLD_MODELS
        expected = Expected(
            copy.deepcopy(settings | {"messages": self.twin}),
            Counter([*self.discarded, *self.own_wording]),
            may_lack_thinking=self.has_met_check,
            thinking=self.thinking_due(),
            seen_before=self.seen_before,
        )
        with world.watching(expected, refusal) as exchanges:
            if world.is_async():
                client = world.async_client
                preparing = prefix.prepare_async(client, **settings, messages=history)
                request = world.loop.run_until_complete(preparing)
            else:
                client = world.client
                request = prefix.prepare(client, **settings, messages=history)
            response = world.send(client, request)
        if refusal:
            self.thinking &= signatures_of(exchanges[-1].body["messages"])
            return
        history.extend(prefix.updates_before(response))
        # The SDK's own objects hold more than the API sent, which an old model's body would show.
        content = response.content if self.has_met_check else stored(response)
        history.append({"role": "assistant", "content": content})
        self.twin.append({"role": "assistant", "content": stored(response)})
        self.note_answer(exchanges[-1])

    def refused(self):
        """The program then tries again, invents a reply, or takes its question back."""
        self.ask(refusal=self.rng.choice([400, 500]))
        answer = self.rng.choice(["retry", "invent", "take back"])
        self.world.story.append(f"  {answer}")
        if answer == "invent":
            self.append({"role": "assistant", "content": self.world.tags.words("SORRY")})
        elif answer == "take back" and not of_type(self.twin[-1], "tool_result"):
            self.take_back()
        else:
            self.ask()

    def asked_twice(self):
        self.ask()
        self.take_back()
        self.ask()

    def step(self, unrest):
        changes = [
            (0.3, self.change_prompt),
            (0.15, self.change_tools),
            (0.06, self.close),
            (unrest / 2, self.switch_model),
            (unrest / 6, self.begin),
        ]
        for probability, change in changes:
            if self.world.chance(probability):
                self.world.story.append(f"  {change.__name__}")
                change()
        unusual = [self.refused, self.refused, self.asked_twice]
        action = self.rng.choice(unusual) if self.world.chance(unrest) else self.ask
        self.world.story.append(f"  {action.__name__} {self.model}")
        self.append(self.next_turn(self.twin[-1] if self.twin else None))
        action()


def run(seed, tally, folder):
    with World(seed, tally) as world:
        chats = [PrefixChat(world) for _ in range(world.rng.choice([1, 1, 2]))]
        unrest = world.rng.choice([0, 0.1, 0.3])
        for _ in range(STEPS):
            chat = world.rng.choice(chats)
            world.story.append(f"chat {chats.index(chat)}")
            chat.step(unrest)
