"""Programs that the tool once mishandled."""

COMMENTED = """\
import sys
from collections import (  # c1
    OrderedDict,  # c2
    # c3
    deque,  # c4
    # c5
)  # c6

import anthropic  # c7

client = anthropic.Anthropic()
# c8
messages = deque(  # c9
    maxlen=6,  # c10
)  # c11
for n, line in enumerate(sys.stdin):
    messages.append({"role": "user", "content": line.strip()})
    # c12
    reply = client.messages.create(  # c13
        model="claude-sonnet-4-5",  # c14
        # c15
        temperature=0.2,  # c16
        thinking={  # c17
            "type": "enabled",  # c18
            "budget_tokens": 1024,  # c19
        },
        max_tokens=5000,  # c20
        messages=list(messages),  # c21
        # c22
    )  # c23
    messages.append({"role": "assistant",  # c24
                     "content": reply.content[  # c25
                         0].text})  # c26
print(OrderedDict())
"""

EXPIRING = """\
import os
import sys

import anthropic

MODEL = os.environ.get("MODEL", "claude-opus-5-6")
client = anthropic.Anthropic()

RETENTION = 3
history, stamps = [], []


def expire(now):
    while stamps and now - stamps[0] >= RETENTION:
        stamps.pop(0)
        history.pop(0)


for line in sys.stdin:
    now, text = line.strip().split(" ", 1)
    expire(int(now))
    history.append({"role": "user", "content": text})
    r = client.messages.create(model=MODEL, max_tokens=500, messages=history)
    history.append({"role": "assistant", "content": r.content})
    stamps += [int(now)] * 2
"""

TRIMMING = """\
import sys

import anthropic

log = []
for line in sys.stdin:
    log.append({"role": "user", "content": line})
    log = log[-21:]
    reply = anthropic.Anthropic().messages.create(
        model="claude-opus-5-6", max_tokens=99, messages=log
    )
    log.append({"role": "assistant", "content": reply.content})
"""

STORED_CHAT = """\
import json
import sqlite3

import anthropic

client = anthropic.Anthropic()


def ask(text, past):
    turns = list(past)
    turns.append({"role": "user", "content": text})
    turns = turns[-9:]
    return client.messages.create(model="claude-opus-5-6", max_tokens=300, messages=turns).content


def on_message(user, text):
    db = sqlite3.connect("chat.db")
    past = [
        {"role": r, "content": json.loads(c)}
        for r, c in db.execute("select role, body from turns where user = ?", (user,))
    ]
    answer = json.dumps([block.to_dict() for block in ask(text, past)])
    db.executemany(
        "insert into turns values (?, ?, ?)",
        [(user, "user", json.dumps(text)), (user, "assistant", answer)]
    )
    db.commit()
"""

STORED_CHAT_APP = """\
import sqlite3
import sys

from bot.chat import on_message

sqlite3.connect("chat.db").execute("create table if not exists turns (user, role, body)")
for line in sys.stdin:
    on_message("ann", line.strip())
"""

STORED_CHAT_TEST = """\
from bot.chat import ask


def test_first_message():
    assert ask("hi", [])
"""
