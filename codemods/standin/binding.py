"""The prefix check: judging the thinking in a request, and signing the thinking in its reply."""

import secrets
from typing import NamedTuple

from codemods.standin.blocks import THINKING, blocks_of, signature_of
from codemods.standin.errors import ApiError, Json, TamperedThinking
from codemods.standin.models import BINDING_BETA, Model
from codemods.standin.prefix import Part, Prefix, digest
from codemods.standin.signatures import Summary, Thought, seal, unseal

PREFIX_MISMATCH = "prefix_binding_mismatch"
MODEL_MISMATCH = "model_binding_mismatch"


class Mismatch(NamedTuple):
    part: Part
    reason: str
    detail: str = ""


class Binding:
    """Walks a request once, and is then placed to sign what follows it."""

    def __init__(self, prefix: Prefix, model: Model) -> None:
        self.mismatches: list[Mismatch] = []
        self.reworded = False
        self._prefix = prefix
        self._model = model
        self._system = digest(prefix.system)
        self._tools = digest(prefix.tools)
        self._messages = ""
        self._predecessor: str | None = None
        self._summary: Summary | None = None
        self._depth = 0
        self._oldest_kept = 0
        self._role = ""
        self._opens_tail = False
        for part in prefix.parts():
            if part.kind in THINKING:
                self._judge(part)
            else:
                self._advance(part)

    def _advance(self, part: Part) -> None:
        if part.kind == "compaction":
            self._messages, self._predecessor = "", None
            if summary := unseal(Summary, signature_of(part.value)):
                self._summary, self._opens_tail = summary, True
                self._messages, self._role = summary.messages, summary.last_role
                self._depth, self._oldest_kept = summary.depth, summary.oldest_kept
                return
        elif self._opens_tail:
            self._opens_tail = False
            if part.role in ("system", self._role):
                self._oldest_kept = self._depth
        self._role = part.role
        self._messages = digest([self._messages, part.value])

    def _judge(self, part: Part) -> None:
        thought = unseal(Thought, signature_of(part.value))
        if thought is None:
            raise TamperedThinking(self._invalid(part))
        # The API reads the reasoning from the signature, and lets altered text pass.
        self.reworded |= thought.text != digest(part.value.get("thinking"))
        split = _run_length(blocks_of(self._prefix.messages[part.message]), part) < thought.run
        if split and self._in_latest_reply(part):
            raise TamperedThinking(
                f"{part.path}: `thinking` or `redacted_thinking` blocks in the latest assistant "
                "message cannot be modified. These blocks must remain as they were in the original "
                "response."
            )
        producer = Model(thought.family, thought.version)
        if not self._model.reads(producer):
            self.mismatches.append(Mismatch(part, MODEL_MISMATCH))
        elif producer.checks_prefix and (detail := self._difference(thought, split)):
            self.mismatches.append(Mismatch(part, PREFIX_MISMATCH, detail))
            return
        self._predecessor = thought.id

    def _difference(self, thought: Thought, split: bool) -> str | None:
        if thought.system != self._system:
            return "The `system` prompt differs from the one this block was created with."
        if thought.tools != self._tools:
            return "The `tools` list differs from the one this block was created with."
        kept = self._oldest_kept <= thought.depth < self._depth
        if thought.messages != self._messages or not (kept or thought.summary == self._summary_id):
            return "Content before this block differs from when it was created."
        if self._predecessor not in (None, thought.predecessor):
            return "The thinking block before this one is not the one it was created after."
        if split:
            return "A thinking block that stood beside this one is missing."
        return None

    @property
    def _summary_id(self) -> str | None:
        return self._summary.id if self._summary else None

    def _in_latest_reply(self, part: Part) -> bool:
        later = self._prefix.messages[part.message + 1 :]
        return all(message["role"] != "assistant" for message in later)

    def _invalid(self, part: Part) -> str:
        """Errors count system messages and same-role neighbours as part of the one before."""
        turn, offset, role = -1, 0, None
        for message in self._prefix.messages[: part.message + 1]:
            if message["role"] not in ("system", role):
                turn, offset, role = turn + 1, 0, message["role"]
            offset += len(blocks_of(message))
        offset += (part.block or 0) - len(blocks_of(self._prefix.messages[part.message]))
        return f"messages.{turn}.content.{offset}: Invalid `signature` in `thinking` block"

    def refusal(self, mismatch: Mismatch, betas: set[str]) -> ApiError:
        sentences = [
            f"{self._invalid(mismatch.part)}.",
            "The block is bound to a different conversation. Remove the block, or set "
            '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".',
        ]
        if BINDING_BETA not in betas:
            sentences.append(
                f"That setting requires the `{BINDING_BETA}` value in the `anthropic-beta` header."
            )
        return ApiError(" ".join([*sentences, mismatch.detail]))

    def sign_reply(self, content: list[Json]) -> None:
        for part in self._prefix.parts([{"role": "assistant", "content": content}]):
            if part.kind not in THINKING:
                self._advance(part)
                continue
            thought = Thought(
                id=secrets.token_hex(8),
                family=self._model.family,
                version=self._model.version,
                text=digest(part.value.get("thinking")),
                predecessor=self._predecessor,
                system=self._system,
                tools=self._tools,
                messages=self._messages,
                summary=self._summary_id,
                depth=self._depth,
                run=_run_length(content, part),
            )
            part.value["signature" if part.kind == "thinking" else "data"] = seal(thought)
            self._predecessor = thought.id

    def sign_summary(self, block: Json) -> None:
        depth = self._depth + 1
        summary = Summary(
            id=secrets.token_hex(8),
            content=digest(block["content"]),
            tool_changes=digest(block.get("tool_changes")),
            messages=self._messages,
            last_role=self._role,
            depth=depth,
            oldest_kept=self._oldest_kept if self._model.checks_prefix else depth,
        )
        block["signature"] = seal(summary)


def _run_length(blocks: list[Json], part: Part) -> int:
    """How many thinking blocks stand side by side at this part."""
    first = last = part.block or 0
    while first > 0 and blocks[first - 1]["type"] in THINKING:
        first -= 1
    while last + 1 < len(blocks) and blocks[last + 1]["type"] in THINKING:
        last += 1
    return last - first + 1
