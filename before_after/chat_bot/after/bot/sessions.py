"""Each user's recent messages."""

from collections import defaultdict, deque

from .append_only.compaction import size_limit

MAX_MESSAGES = 7


class Sessions:
    def __init__(self):
        self._chats = defaultdict(lambda: deque(maxlen=MAX_MESSAGES))

    def add(self, user_id, role, content):
        size_limit(self._chats[user_id], discards=True).append(
            {"role": role, "content": content}
        )

    def history(self, user_id):
        return list(self._chats[user_id])
