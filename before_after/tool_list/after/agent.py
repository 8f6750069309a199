"""An agent that must read the schema before it may query, and then wraps up."""

import os

import anthropic

from append_only.prefix import Prefix

MODEL = os.environ.get("MODEL", "claude-opus-5-6")
SYSTEM = "You answer questions about the sales database."
MAX_ROUNDS = 3
NO_INPUT = {"type": "object", "properties": {}}
SCHEMA = {"name": "schema", "description": "List the tables.", "input_schema": NO_INPUT}
QUERY = {"name": "query", "description": "Run the report.", "input_schema": NO_INPUT}
RESULTS = {"schema": "orders(id, total)", "query": "total: 1200"}

client = anthropic.Anthropic()


def answer(question):
    tools = [SCHEMA]
    messages = [{"role": "user", "content": question}]
    prefix = Prefix()
    for _ in range(MAX_ROUNDS):
        request = prefix.prepare(
            client,
            model=MODEL,
            max_tokens=2048,
            system=SYSTEM,
            tools=tools,
            messages=messages,
        )
        response = client.messages.create(**request)
        messages.extend(prefix.updates_before(response))
        messages.append({"role": "assistant", "content": response.content})
        calls = [block for block in response.content if block.type == "tool_use"]
        if not calls:
            return response
        results = []
        for call in calls:
            print(f"-> {call.name}")
            text = RESULTS[call.name]
            results.append(
                {"type": "tool_result", "tool_use_id": call.id, "content": text}
            )
            if call.name == "schema":
                tools = [QUERY]
        messages.append({"role": "user", "content": results})

    # Out of rounds: no tools, so that the model has to answer.
    request = prefix.prepare(
        client,
        model=MODEL,
        max_tokens=2048,
        system=SYSTEM,
        messages=messages,
    )
    return client.messages.create(**request)


if __name__ == "__main__":
    reply = answer("What did we sell this month?")
    print("".join(b.text for b in reply.content if b.type == "text"))
