"""Writes changes so that a failure or an interruption never leaves half a migration."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from codemods.files.changes import Changes, FileChange
from codemods.files.paths import relative
from codemods.files.scratch import scratch_beside
from codemods.files.signals import HeldSignals
from codemods.findings import Skipped


class _Refused(Exception):
    def __init__(self, path: Path, reason: str) -> None:
        self.path = path
        self.reason = reason

    def skipped(self, files: Sequence[FileChange]) -> list[Skipped]:
        knock_on = f"not written: it goes with {relative(self.path)}"
        return [
            Skipped(
                file.path, f"not written: {self.reason}" if file.path == self.path else knock_on
            )
            for file in files
        ]


def write(changes: Changes) -> list[Skipped]:
    """Write each group all or none, and return the files of those that were left alone."""
    with HeldSignals() as signals:
        return _write(changes, signals)


def _write(changes: Changes, signals: HeldSignals) -> list[Skipped]:
    skipped: list[Skipped] = []
    groups = [_Transaction(group.files, signals) for group in changes.groups]
    shared = _Transaction(changes.shared, signals)
    try:
        if groups:
            shared.commit()
        for group in groups:
            try:
                group.commit()
            except _Refused as refusal:
                skipped += refusal.skipped(group.files)
            group.clean_up()
    except _Refused as refusal:
        skipped = refusal.skipped(changes.files)
    finally:
        if not any(group.committed for group in groups):
            shared.roll_back()
        for transaction in (*groups, shared):
            transaction.clean_up()
    return skipped


class _Transaction:
    def __init__(self, files: Sequence[FileChange], signals: HeldSignals) -> None:
        self.files = files
        self._signals = signals
        self.committed = False
        self._undo = ExitStack()
        self._scratch: list[Path] = []
        self._folders: list[Path] = []

    def commit(self) -> None:
        """Prepare every file beside its target, and only then put them in place."""
        try:
            staged = []
            for file in self.files:
                self._signals.stop_if_asked()
                target = Path(os.path.realpath(file.path))
                if _is_pending(file, target):
                    staged.append((file, target, *self._stage(file, target)))
            for file, target, new, old in staged:
                if _is_pending(file, target):
                    self._install(file, target, new, old)
            self.committed = True
        except OSError as error:
            raise _Refused(file.path, error.strerror or str(error)) from None
        finally:
            if not self.committed:
                self.roll_back()

    def roll_back(self) -> None:
        # Should undoing fail, the error escapes and the copies of the old files stay on disk.
        scratch, self._scratch = self._scratch, []
        self._undo.close()
        self._scratch = scratch

    def clean_up(self) -> None:
        while self._scratch:
            self._scratch.pop().unlink(missing_ok=True)
        while self._folders:
            with suppress(OSError):  # it holds a file that was written
                self._folders.pop().rmdir()

    def _stage(self, file: FileChange, target: Path) -> tuple[Path | None, Path | None]:
        """Copies of the new and old bytes. With both on disk, undoing needs no free space."""
        for folder in reversed(target.parents):
            if not folder.exists():
                self._folders.append(folder)
                folder.mkdir()
        new = None if file.after is None else self._copy_beside(target, file.after)
        return new, None if file.before is None else self._copy_beside(target, file.before)

    def _copy_beside(self, target: Path, content: bytes) -> Path:
        copy = scratch_beside(target)
        self._scratch.append(copy)
        with open(copy, "xb") as file:
            if target.exists():
                if hasattr(os, "chown"):
                    with suppress(PermissionError):
                        os.chown(copy, *_owner(target))
                shutil.copystat(target, copy)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return copy

    def _install(self, file: FileChange, target: Path, new: Path | None, old: Path | None) -> None:
        if file.after is None or new is None:
            assert old, "only a file that exists is deleted"
            self._undo.callback(os.replace, old, target)
            target.unlink()
        elif file.before is None or old is None:
            self._undo.callback(target.unlink, missing_ok=True)
            os.replace(new, target)
        elif target.stat().st_nlink > 1 or _owner(new) != _owner(target):
            # A rename would cut the file off from its other names, or give it a new owner.
            self._undo.callback(_overwrite, target, file.before)
            _overwrite(target, file.after)
        else:
            self._undo.callback(lambda: None if new.exists() else os.replace(old, target))
            os.replace(new, target)


def _is_pending(file: FileChange, target: Path) -> bool:
    current = target.read_bytes() if target.exists() else None
    if current == file.after:
        return False
    if current != file.before or (current is None and file.path.is_symlink()):
        raise _Refused(file.path, "it changed after it was read")
    if current is not None and not os.access(target, os.W_OK):
        raise _Refused(file.path, "it is read-only")
    return True


def _owner(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_uid, status.st_gid


def _overwrite(target: Path, content: bytes) -> None:
    with open(target, "r+b") as file:
        file.write(content)
        file.truncate()
