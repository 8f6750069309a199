"""The temporary files of a write: their names, and clearing those that a killed run left."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(r"\.appendonly-(?:(?P<process>\d{1,9})-)?[0-9a-f]{12}\.tmp")


def scratch_beside(target: Path) -> Path:
    return target.with_name(f".appendonly-{os.getpid()}-{os.urandom(6).hex()}.tmp")


def clear_leftovers(folders: Iterable[Path]) -> None:
    """Call this before writing. The files of a run that is still going are left alone."""
    for folder in folders:
        with suppress(OSError):  # a leftover does no harm, so it never fails a run
            for name in os.listdir(folder):
                match = _NAME.fullmatch(name)
                if match and not (match["process"] and _is_another_run(int(match["process"]))):
                    os.unlink(folder / name)


def _is_another_run(process: int) -> bool:
    # In a container every run may get the same id. On Windows, os.kill is no mere question.
    if process == os.getpid() or os.name != "posix":
        return False
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass  # it is another user's
    return True
