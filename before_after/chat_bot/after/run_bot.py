"""A group-chat bot. Each input line is `user: text`."""

import sys
from collections import Counter

from bot.llm import ask
from bot.sessions import Sessions

sessions = Sessions()
questions = Counter()


def handle(user_id, text):
    questions[user_id] += 1
    level = "a regular" if questions[user_id] > 2 else "new here"
    sessions.add(user_id, "user", text)
    reply = ask(sessions.history(user_id), f"You help {user_id}, who is {level}.")
    sessions.add(user_id, "assistant", reply.content)
    return reply.content[-1].text


for line in sys.stdin:
    user_id, _, text = line.strip().partition(": ")
    if text == "/history":
        for message in sessions.history(user_id):
            if message["role"] == "user":
                print(f"  {message['content']}")
    else:
        print(f"@{user_id} {handle(user_id, text)}")
