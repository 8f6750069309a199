"""What the programs have in common: a prompt, tools and a model that change at random."""

import copy

from tests.promises.tags import blocks_in, signatures_of, tags_in, tags_of
from tests.promises.world import ALIASES, NEW_MODELS, OLD_MODELS

FIXED = ["RULE0 You help the customers of a shop."]


def user(content):
    return {"role": "user", "content": content}


def stored(reply):
    """The reply's blocks, with only the fields that the API sent."""
    fields = ("type", "text", "thinking", "signature", "id", "name", "input")
    blocks = [block.to_dict() for block in reply.content]
    return [{name: block[name] for name in fields if name in block} for block in blocks]


def of_type(message, kind):
    return [block for block in blocks_in(message["content"]) if block["type"] == kind]


class Chat:
    """A conversation is calm while only marked or appendable things happen to it."""

    def __init__(self, world, prompt_mark):
        self.world, self.rng = world, world.rng
        self.prompt_mark = prompt_mark
        self.is_in_blocks = world.chance(0.3)
        self.passages = [self._passage() for _ in range(self.rng.randint(0, 3))]
        self.tools = [self._tool() for _ in range(self.rng.choice([0, 1, 2, 3]))]
        self.closing = None
        self.model = self.rng.choice([*NEW_MODELS * 3, *OLD_MODELS, *ALIASES])
        self.begin()

    def begin(self):
        self.own_wording = set()
        self.is_calm = True
        self.thinking, self.seen_before = set(), []
        self.last_settings = None
        self.was_without_prompt = self.went_as_written = False
        self.may_have_lasting_data = self.was_without_tools = self.has_reworded_tool = False

    def copy(self):
        shared = {id(self.world): self.world, id(self.rng): self.rng}
        return copy.deepcopy(self, shared)

    def _passage(self):
        is_own = self.prompt_mark == "own" or (
            self.prompt_mark == "sometimes" and self.world.chance(0.7)
        )
        return self.world.tags.passage("RULE" if is_own else "DATA")

    def _tool(self, name=None):
        tags = self.world.tags
        name = name or tags.new("tool_")
        return {"name": name, "description": tags.new("DOES"), "input_schema": {"type": "object"}}

    def change_prompt(self):
        passages, rng = self.passages, self.rng
        change = rng.choice(["add", "replace", "withdraw", "repeat", "reorder"])
        if change == "add" or not passages:
            passages.insert(rng.randint(0, len(passages)), self._passage())
        elif change == "replace":
            passages[rng.randrange(len(passages))] = self._passage()
        elif change == "withdraw":
            del passages[rng.randrange(len(passages))]
        elif change == "repeat":
            passages.insert(rng.randint(0, len(passages)), rng.choice(passages))
        else:
            rng.shuffle(passages)

    def change_tools(self):
        change = self.rng.choice(["add", "add", "remove", "reword", "reorder"])
        if change == "add" or not self.tools:
            self.tools.append(self._tool())
        elif change == "remove":
            del self.tools[self.rng.randrange(len(self.tools))]
        elif change == "reword":
            at = self.rng.randrange(len(self.tools))
            self.tools[at] = self._tool(self.tools[at]["name"])
            self.has_reworded_tool = True
        else:
            self.rng.shuffle(self.tools)

    def close(self):
        self.closing = self.rng.choice(["no tools", "tool_choice"])

    def switch_model(self):
        self.model = self.rng.choice([*NEW_MODELS * 2, *OLD_MODELS, *ALIASES])

    @property
    def is_own_prompt(self):
        can_be = self.prompt_mark in ("own", "sometimes")
        return can_be and all(passage.startswith("RULE") for passage in self.passages)

    def settings(self):
        """All of the next request but its messages."""
        settings = {"model": self.model, "max_tokens": 1000}
        passages = FIXED + self.passages if self.prompt_mark == "fixed" else self.passages
        if passages and self.is_in_blocks:
            settings["system"] = [{"type": "text", "text": passage} for passage in passages]
        elif passages:
            settings["system"] = "\n\n".join(passages)
        if self.tools and self.closing != "no tools":
            settings["tools"] = list(self.tools)
            if self.closing:
                settings["tool_choice"] = {"type": "none"}
        self.closing = None
        if self.is_own_prompt:
            self.own_wording.update(tags_in(settings.get("system")))
        self._weigh(settings)
        return settings

    def _weigh(self, settings):
        """Ends the calm if the design gives no way to append this change."""
        last, self.last_settings = self.last_settings or settings, settings
        is_new_alias = self.model in ALIASES and self.model not in self.world.known_aliases
        self.went_as_written = is_new_alias or ALIASES.get(self.model, self.model) in OLD_MODELS
        if self.went_as_written:
            self.is_calm, self.may_have_lasting_data = False, True

        self.was_without_prompt |= "system" not in settings  # and so without its mark
        before, now = tags_in(last.get("system")), tags_in(settings.get("system"))
        is_summarised = any(tag in self.world.summaries for tag in tags_of(self.seen_before))
        is_passing = self.prompt_mark == "fixed" and not (
            self.may_have_lasting_data or is_summarised
        )
        is_revocable = self.prompt_mark == "own" and not self.was_without_prompt
        if now[: len(before)] != before and not (is_passing or is_revocable):
            self.is_calm = False

        self.was_without_tools |= "tools" not in settings
        if self.was_without_tools and "tool_choice" in settings:
            self.is_calm = False  # the API takes no `tool_choice` without `tools`
        needs_inline = self.was_without_tools or self.has_reworded_tool
        is_changed = last.get("tools") != settings.get("tools")
        if is_changed and needs_inline and self.world.platform != "api":
            self.is_calm = False

    def next_turn(self, last):
        """The results that the last message calls for, or else a question."""
        tags = self.world.tags
        if calls := of_type(last, "tool_use") if last else []:
            return user(
                [
                    {"type": "tool_result", "tool_use_id": call["id"], "content": tags.words("OUT")}
                    for call in calls
                ]
            )
        words = tags.stock("ASK") if self.world.chance(0.15) else tags.words("ASK")
        return user(words if self.world.chance(0.7) else blocks_in(words))

    def note_answer(self, exchange):
        self.seen_before = [*exchange.view.messages, exchange.reply]
        self.thinking = signatures_of([*exchange.body["messages"], exchange.reply])
        # Only thinking binds a conversation to what was sent.
        if signatures_of([exchange.reply]) and not self.went_as_written:
            self.is_calm = True

    def thinking_due(self):
        return self.thinking if self.is_calm else set()
