"""Small programs, and ways to lay them out and read them back."""

from pathlib import Path

AGENT = """\
from datetime import datetime

import anthropic

client = anthropic.Anthropic()


def chat():
    messages = []
    while True:
        messages.append({"role": "user", "content": input()})
        response = client.messages.create(
            model="claude-opus-5-6",
            max_tokens=1024,
            system=f"It is {datetime.now()}.",
            messages=messages,
        )
        messages.append({"role": "assistant", "content": response.content})
"""

# No thinking goes back, so its rebuilt prompt is only a warning.
TEXT_CHAT = AGENT.replace(
    """        messages.append({"role": "assistant", "content": response.content})\n""",
    """        text = "".join(block.text for block in response.content if block.type == "text")
        messages.append({"role": "assistant", "content": text})\n""",
)

USER = "from append_only.prefix import Prefix\n"
FIRST_RELEASE = {
    f"append_only/{path.stem}.py": path.read_text()
    for path in Path(__file__).with_name("release_0_1_0").glob("*.txt")
}


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}
