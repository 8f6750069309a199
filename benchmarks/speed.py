"""Times `check` and `fix --diff` against their peers, and on inputs that grow tenfold.

    python -m venv /tmp/peers && /tmp/peers/bin/pip install ast-grep-cli django-upgrade ruff
    python benchmarks/speed.py --peers /tmp/peers

Each run is a new process, with no cache of its own. The commands take turns, and the median counts.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import trees

APPENDONLY = str(Path(sys.executable).with_name("appendonly"))
CHECK, DIFF = [APPENDONLY, "check"], [APPENDONLY, "fix", "--diff"]
GROWING = {
    trees.many_files: 2_000,
    trees.services: 50,
    trees.one_module: 2_000,
    trees.call_chain: 50,
    trees.import_cycle: 50,
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s | {self.megabytes:.0f} MB"


def run(command: list[str], folder: Path) -> Cost:
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{command[:2]} failed in {folder}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)


def in_turn(commands: dict[str, list[str]], folder: Path, rounds: int) -> dict[str, Cost]:
    runs = [
        {name: run(command, folder) for name, command in commands.items()} for _ in range(rounds)
    ]
    return {name: statistics.median_low(each[name] for each in runs) for name in commands}


def against_peers(make: Callable[[Path], None], peers: Path, scratch: Path, rounds: int) -> None:
    tree, copy = scratch / make.__name__, scratch / f"{make.__name__}-for-django-upgrade"
    make(tree)
    files = [str(path.relative_to(tree)) for path in tree.rglob("*.py")]
    lines = sum((tree / file).read_bytes().count(b"\n") for file in files)
    pattern = "$CLIENT.messages.create($$$)"
    commands = {
        "check": CHECK,
        "fix --diff": DIFF,
        "ast-grep": [f"{peers}/bin/ast-grep", "run", "--lang=python", "--pattern", pattern],
        "ruff": [f"{peers}/bin/ruff", "check", "--isolated", "--no-cache"],
    }
    costs = in_turn(commands, tree, rounds)
    shutil.copytree(tree, copy)  # it writes in place
    upgrade = [f"{peers}/bin/django-upgrade", "--target-version=5.2", *files]
    costs["django-upgrade"] = run(upgrade, copy)
    print(f"\n{make.__name__}: {len(files):,} files, {lines:,} lines")
    print("\n| Command | Time | Memory |\n|---|---|---|")
    for name, cost in costs.items():
        print(f"| {name} | {cost} |")
    for ours, peer in (("check", "ast-grep"), ("check", "ruff"), ("fix --diff", "django-upgrade")):
        print(f"{ours} is {costs[peer].seconds / costs[ours].seconds:.1f} times as fast as {peer}")


def start_up(rounds: int) -> None:
    commands = {
        "import typer, rich.console": [sys.executable, "-c", "import typer, rich.console"],
        "--help": [APPENDONLY, "--help"],
        "check of one file": [*CHECK, "chat.py"],
        "fix --diff of one file": [*DIFF, "chat.py"],
    }
    costs = in_turn(commands, trees.EXAMPLES / "system_prompt" / "before", 5 * rounds)
    baseline = next(iter(costs.values())).seconds
    print("\n| Command | Time | Ratio |\n|---|---|---|")
    for name, cost in costs.items():
        print(f"| {name} | {cost.seconds * 1000:.0f} ms | {cost.seconds / baseline:.1f} |")


def growth(scratch: Path, rounds: int) -> None:
    print("\n| Input | Size | check | Memory | fix --diff | Memory |\n|---|---|---|---|---|---|")
    for make, small in GROWING.items():
        for size in (small, 10 * small):
            make(folder := scratch / f"{make.__name__}-{size}", size)
            check, diff = in_turn({"check": CHECK, "diff": DIFF}, folder, rounds).values()
            print(
                f"| {make.__name__.replace('_', ' ')} | {size:,} | {check} | {diff} |", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", type=Path, help="a virtual environment that has the peers")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    compileall.compile_dir(trees.EXAMPLES.with_name("codemods"), quiet=1)  # as pip does
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.peers:
            for make in (trees.published, trees.frameworks):
                against_peers(make, arguments.peers, Path(scratch), arguments.rounds)
        start_up(arguments.rounds)
        growth(Path(scratch), arguments.rounds)


if __name__ == "__main__":
    main()
