"""A streaming language tutor that sends only the latest messages."""

import asyncio
import os
import sys

from anthropic import AsyncAnthropic

from append_only.prefix import Prefix

MAX_MESSAGES = 9


class Tutor:
    def __init__(self, model: str) -> None:
        self.client = AsyncAnthropic()
        self.model = model
        self.history: list[dict] = []
        self.prefix = Prefix()

    async def reply(self, text: str) -> None:
        self.history.append({"role": "user", "content": text})
        if len(self.history) > MAX_MESSAGES and not self.prefix.compacts(
            self.history, keep=MAX_MESSAGES
        ):
            self.history = self.history[-MAX_MESSAGES:]

        request = await self.prefix.prepare_async(
            self.client,
            model=self.model,
            max_tokens=1024,
            system="Correct the learner's French, gently.",
            messages=self.history,
        )
        async with self.client.messages.stream(**request) as stream:
            async for chunk in stream.text_stream:
                print(chunk, end="")
            message = await stream.get_final_message()
        print()
        self.history.extend(self.prefix.updates_before(message))
        self.history.append({"role": "assistant", "content": message.content})


async def main() -> None:
    tutor = Tutor(os.environ.get("MODEL", "claude-opus-5-6"))
    for line in sys.stdin:
        await tutor.reply(line.strip())


if __name__ == "__main__":
    asyncio.run(main())
