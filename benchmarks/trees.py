"""The inputs of the speed benchmark: published packages, and generated worst cases."""

import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "before_after"
PACKAGES = [
    "django==5.2.20",
    "pydantic-ai-slim==2.85.0",
    "langchain-anthropic==1.9.3",
    "litellm==1.116.0",
]
MORE_PACKAGES = [
    "agno==3.3.7",
    "aider-chat==0.86.2",
    "anthropic==2.25.0",
    "crewai==1.15.56",
    "instructor==1.18.0",
    "strands-agents==1.72.0",
]
LITELLM_PARTS = ("llms", "litellm_core_utils", "types")
LOOP = """
def chat_{n}(client, notes):
    messages = []
    while True:
        messages.append({{"role": "user", "content": input()}})
        notes.append(input())
        response = client.messages.create(
            model="claude-opus-5-6", max_tokens=9, system=str(notes), messages=messages
        )
        messages.append({{"role": "assistant", "content": response.content}})
        {more}

"""


def published(folder: Path) -> None:
    """About 3,000 files. Of litellm, only its top level and three folders."""
    _install(folder, PACKAGES)


def frameworks(folder: Path) -> None:
    """About 9,500 files: `published`, the SDK and five more frameworks."""
    _install(folder, PACKAGES + MORE_PACKAGES)


def _install(folder: Path, packages: list[str]) -> None:
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
    subprocess.run([*install, "--target", folder, *packages], check=True, capture_output=True)
    unwanted = [p for p in (folder / "litellm").iterdir() if p.name not in LITELLM_PARTS]
    for path in [*unwanted, folder / "bin", folder / "litellm_cli"]:
        if path.is_dir():
            shutil.rmtree(path)
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix != ".py":
            path.unlink()


def many_files(folder: Path, size: int) -> None:
    text = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(60))
    for n in range(size):
        _write(folder / f"package_{n // 50}" / f"module_{n}.py", text)
    _write(folder / "chat.py", LOOP.format(n=0, more=""))


def services(folder: Path, size: int) -> None:
    """Every service has findings."""
    cases = sorted(EXAMPLES.glob("*/before"))
    for n in range(size):
        shutil.copytree(cases[n % len(cases)], folder / f"service_{n}")
        _write(folder / f"service_{n}" / "requirements.txt", "anthropic>=0.40\n")


def one_module(folder: Path, size: int) -> None:
    """`size` lines, with a loop to mend in every 200."""
    plain = "".join(f"def step_{{n}}_{k}(value):\n    return value + {k}\n\n\n" for k in range(47))
    _write(
        folder / "big.py", "".join((LOOP + plain).format(n=n, more="") for n in range(size // 200))
    )


def call_chain(folder: Path, size: int, *, cycle: bool = False) -> None:
    """The history is handed through `size` modules, and the last one trims it."""
    _write(folder / "chat.py", "import link_0\n" + LOOP.format(n=0, more="link_0.hand(messages)"))
    for n in range(size):
        following = (n + 1) % size
        body = "del log[:-9]\n" if not following else ""
        if following or cycle:
            body = f"{body or 'pass'}\n    link_{following}.hand(log)\n"
        text = f"import link_{following}\n\n\ndef hand(log):\n    {body}"
        _write(folder / f"link_{n}.py", text)


def import_cycle(folder: Path, size: int) -> None:
    call_chain(folder, size, cycle=True)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
