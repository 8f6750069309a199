"""A chat service whose messages are rows in SQLite."""

import json
import os
import sqlite3

import anthropic
from fastapi import FastAPI
from pydantic import BaseModel

from append_only.ledger import Ledger
from append_only.prompts import with_data

LEDGER = Ledger()

MODEL = os.environ.get("MODEL", "claude-opus-5-6")

app = FastAPI()
client = LEDGER.install(anthropic.AsyncAnthropic())
db = sqlite3.connect("chats.db", check_same_thread=False, isolation_level=None)
db.execute("CREATE TABLE IF NOT EXISTS messages (chat_id, role, content)")


class Question(BaseModel):
    text: str
    page: str  # the page that the customer is looking at


def load(chat_id: str) -> list[dict]:
    rows = db.execute(
        "SELECT role, content FROM messages WHERE chat_id = ? ORDER BY rowid",
        (chat_id,),
    )
    return [{"role": role, "content": json.loads(content)} for role, content in rows]


def save(chat_id: str, role: str, content: object) -> None:
    row = (chat_id, role, json.dumps(content))
    db.execute("INSERT INTO messages VALUES (?, ?, ?)", row)


@app.post("/chats/{chat_id}")
async def chat(chat_id: str, question: Question) -> str:
    save(chat_id, "user", question.text)
    response = await client.messages.create(
        model=MODEL,
        max_tokens=1024,
        system=with_data(
            f"You help in a web shop.\n\nThe customer is on {question.page}.",
            fixed_paragraphs=1,
        ),
        messages=load(chat_id),
    )
    save(chat_id, "assistant", [block.to_dict() for block in response.content])
    return "".join(block.text for block in response.content if block.type == "text")


@app.get("/chats/{chat_id}")
async def history(chat_id: str) -> list[dict]:
    return load(chat_id)
