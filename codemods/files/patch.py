"""Changes as a patch for `git apply`."""

import difflib
import io
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from codemods.files.changes import Changes, FileChange


def patch(changes: Changes, root: Path) -> bytes:
    return b"".join(file_patches(changes, root))


def file_patches(changes: Changes, root: Path) -> Iterator[bytes]:
    """Paths are relative to `root`, which for git is the top of the repository."""
    top = os.path.realpath(root)
    return (_file_patch(file, top) for file in changes.files)


def _file_patch(file: FileChange, top: str) -> bytes:
    if file.before == file.after:
        return b""
    # git will not patch through a symlink, so name the file that it points to.
    path = os.path.relpath(os.path.realpath(file.path), top)
    name = os.fsencode(path.replace(os.sep, "/"))
    old, new = _quoted(b"a/" + name), _quoted(b"b/" + name)
    header = b"diff --git %s %s\n" % (old, new)
    if file.before is None:
        header += b"new file mode 100644\n"
        old = b"/dev/null"
    elif file.after is None:
        header += b"deleted file mode 100644\n"
        new = b"/dev/null"
    # A tab marks the end of a name that has spaces.
    old, new = (name + b"\t" if b" " in name else name for name in (old, new))
    hunks = _hunks(file.before or b"", file.after or b"")
    return header + (b"--- %s\n+++ %s\n%s" % (old, new, hunks) if hunks else b"")


@lru_cache(maxsize=64)  # each service gets the same helper files
def _hunks(before: bytes, after: bytes) -> bytes:
    old, new = (io.BytesIO(content).readlines() for content in (before, after))
    lines = islice(difflib.diff_bytes(difflib.unified_diff, old, new), 2, None)
    unended = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + unended for line in lines)


def _quoted(name: bytes) -> bytes:
    escaped = re.sub(rb'[\x00-\x1f\x7f"\\]', lambda match: b"\\%03o" % match[0][0], name)
    return name if escaped == name else b'"%s"' % escaped
