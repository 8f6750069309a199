"""Keeps a long conversation short."""

SUMMARY_PROMPT = "Summarise this conversation. Keep every decision and name."
LIMIT = 12
KEEP = 4


def summarise(client, older):
    transcript = "\n".join(f"{m['role']}: {m['content']}" for m in older)
    response = client.messages.create(
        model="claude-sonnet-4-5",
        max_tokens=512,
        system=SUMMARY_PROMPT,
        messages=[{"role": "user", "content": transcript}],
    )
    return next(
        (block for block in response.content if hasattr(block, "text")),
        response.content[0],
    ).text


def shrink(client, history):
    if len(history) <= LIMIT:
        return history
    older, newer = history[:-KEEP], history[-KEEP:]
    summary = summarise(client, older)
    return [
        {"role": "user", "content": f"Summary so far: {summary}"},
        {"role": "assistant", "content": "Understood."},
        *newer,
    ]
