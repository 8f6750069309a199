"""Writes each `before_after/*/after` again, by running `fix` on a copy of `before`.

The copied helpers become links to `codemods/runtime`, so the repository holds them once. Each
copy's generated `__init__.py` stays a file.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def refresh(before: Path) -> None:
    after = before.with_name("after")
    shutil.rmtree(after, ignore_errors=True)
    shutil.copytree(before, after, ignore=shutil.ignore_patterns("__pycache__"))
    # An example shows the fix of each rule, also where its finding is only a warning.
    command = [sys.executable, "-m", "codemods", "fix", "--no-errors-only", "."]
    subprocess.run(command, cwd=after, check=True)
    for helper in after.glob("**/append_only/*.py"):
        if helper.name == "__init__.py":
            continue
        helper.unlink()
        helper.symlink_to(os.path.relpath(ROOT / "codemods/runtime" / helper.name, helper.parent))


if __name__ == "__main__":
    for folder in sorted(ROOT.glob("before_after/*/before")):
        refresh(folder)
