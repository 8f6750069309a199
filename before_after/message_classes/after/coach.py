"""A writing coach with its own validated message classes."""

import os
import sys

import anthropic
from pydantic import BaseModel

from append_only.ledger import Ledger
from append_only.prompts import with_data

LEDGER = Ledger(store="memory")

MODEL = os.environ.get("MODEL", "claude-opus-5-6")


class Turn(BaseModel):
    role: str
    content: list[dict]


class Session(BaseModel):
    focus: str = "clarity"
    turns: list[Turn] = []


def ask(client: anthropic.Anthropic, session: Session, text: str) -> str:
    session.turns.append(Turn(role="user", content=[{"type": "text", "text": text}]))
    response = client.messages.create(
        model=MODEL,
        max_tokens=1024,
        system=with_data(
            f"You coach writers.\n\nToday's focus is {session.focus}.",
            fixed_paragraphs=1,
        ),
        messages=[turn.model_dump() for turn in session.turns],
    )
    blocks = [block.to_dict() for block in response.content]
    session.turns.append(Turn(role="assistant", content=blocks))
    return blocks[-1]["text"]


def main() -> None:
    client = LEDGER.install(anthropic.Anthropic())
    session = Session()
    for line in map(str.strip, sys.stdin):
        if line.startswith("/focus "):
            session.focus = line.removeprefix("/focus ")
        else:
            print(ask(client, session, line))
    print(len(session.turns), "turns")


if __name__ == "__main__":
    main()
