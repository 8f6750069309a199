import anthropic


def answer(client: anthropic.Anthropic, turns, persona):
    for _ in range(3):
        reply = client.messages.create(
            model="claude-opus-5-6", max_tokens=99, system=persona(), messages=turns
        )
        turns.append({"role": "assistant", "content": reply.content})
        turns.append({"role": "user", "content": "go on"})
