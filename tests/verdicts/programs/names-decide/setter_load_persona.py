import anthropic

client = anthropic.Anthropic()
messages = []
prompt = "A"


def load_persona(p):
    global prompt
    prompt = p


def turn(text):
    messages.append({"role": "user", "content": text})
    r = client.messages.create(
        model="claude-opus-5-6", max_tokens=9, system=prompt, messages=messages
    )
    messages.append({"role": "assistant", "content": r.content})
