"""What a folder named `append_only` holds, and the changes that bring it to this release."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from codemods.files import release
from codemods.files.changes import FileChange
from codemods.files.first_release import FIRST_RELEASE
from codemods.files.source import Unreadable, read_bytes
from codemods.files.stamp import STAMP_FILE, Stamp, digest, read_stamp


class State(Enum):
    ABSENT = auto()
    FOREIGN = auto()  # someone else's code has the name
    UNSAFE = auto()  # release 0.1.0
    OUTDATED = auto()
    CURRENT = auto()
    NEWER = auto()


@dataclass(frozen=True)
class Copy:
    folder: Path
    state: State
    version: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)  # its Python files, by name
    edited: tuple[str, ...] = ()  # those that no release wrote

    @property
    def is_stale(self) -> bool:
        return self.state in (State.UNSAFE, State.OUTDATED)

    def changes(self, wanted: Iterable[str]) -> Iterator[FileChange]:
        """A stale copy is replaced whole. A current one only gains the files that it lacks."""
        package = release.package(wanted)
        for name, content in package.items():
            before = self.files.get(name)
            if before is None or (self.is_stale and digest(before) != digest(content)):
                yield FileChange(self.folder / name, before, content)
        if self.is_stale:
            for name in sorted(self.files.keys() - package.keys()):
                yield FileChange(self.folder / name, self.files[name], None)


def is_taken(folder: Path) -> bool:
    """Whether an import would find code here. A revert leaves a folder with only `__pycache__`."""
    return os.path.isfile(f"{folder}.py") or any(folder.rglob("*.py"))


def read_copy(folder: Path) -> Copy:
    files = {path.relative_to(folder).as_posix(): _content(path) for path in folder.rglob("*.py")}
    if not files:
        is_in_the_way = is_taken(folder) or os.path.isfile(folder)
        return Copy(folder, State.FOREIGN if is_in_the_way else State.ABSENT)

    stamp, has_other_code = read_stamp(files.get(STAMP_FILE, b""))
    digests = {name: digest(content) for name, content in files.items()}
    of_first = _written_by(FIRST_RELEASE, digests)
    of_current = _written_by(release.stamp(), digests)
    unedited = of_first | of_current
    if stamp:
        unedited |= _written_by(stamp, digests) | (set() if has_other_code else {STAMP_FILE})
    edited = tuple(sorted(files.keys() - unedited))

    if stamp and stamp.order > release.stamp().order:
        return Copy(folder, State.NEWER, stamp.version, files, edited)
    if of_first and not stamp and not of_current - of_first:
        return Copy(folder, State.UNSAFE, FIRST_RELEASE.version, files, edited)
    if stamp == release.stamp() and not of_first - of_current:
        return Copy(folder, State.CURRENT, release.VERSION, files, edited)
    if stamp or unedited:
        return Copy(folder, State.OUTDATED, stamp.version if stamp else "", files, edited)
    return Copy(folder, State.FOREIGN)


def _written_by(stamp: Stamp, digests: Mapping[str, str]) -> set[str]:
    return {name for name, found in digests.items() if stamp.digests.get(name) == found}


def _content(path: Path) -> bytes:
    try:
        return read_bytes(path)
    except Unreadable:
        return b""  # no release wrote that, so the file counts as edited
