import errno
import os

import pytest

from codemods.files.changes import ChangeGroup, Changes, FileChange
from codemods.files.writing import write


def edit(path):
    path.write_bytes(b"old")
    return FileChange(path, b"old", b"newer")


def contents(root):
    return {
        path.relative_to(root).as_posix(): path.is_dir() or path.read_bytes()
        for path in root.rglob("*")
    }


@pytest.fixture
def changes(tmp_path):
    group = ChangeGroup([edit(tmp_path / "a.py"), edit(tmp_path / "b.py")])
    helper = FileChange(tmp_path / "append_only/prefix.py", None, b"helper")
    return Changes([group], [helper, edit(tmp_path / "requirements.txt")])


def test_writes_everything_and_leaves_no_scratch(tmp_path, changes):
    assert write(changes) == []
    assert contents(tmp_path) == {
        **dict.fromkeys(["a.py", "b.py", "requirements.txt"], b"newer"),
        "append_only": True,
        "append_only/prefix.py": b"helper",
    }


def test_mode_symlinks_and_hard_links_survive(tmp_path):
    files = [edit(tmp_path / name) for name in ("script", "real", "linked")]
    (tmp_path / "script").chmod(0o750)
    os.utime(tmp_path / "script", (0, 0))
    (tmp_path / "alias").symlink_to("real")
    os.link(tmp_path / "linked", tmp_path / "twin")
    files[1] = FileChange(tmp_path / "alias", b"old", b"newer")
    assert write(Changes([ChangeGroup(files)])) == []
    assert set(contents(tmp_path).values()) == {b"newer"}
    assert (tmp_path / "alias").is_symlink()
    assert (tmp_path / "script").stat().st_mode & 0o777 == 0o750
    assert (tmp_path / "script").stat().st_mtime > 0


def test_a_file_changed_since_reading_holds_back_only_its_group(tmp_path, changes):
    changes.groups.append(ChangeGroup([edit(tmp_path / "c.py")]))
    (tmp_path / "b.py").write_bytes(b"theirs")
    skipped = {each.path.name: each.reason for each in write(changes)}
    assert skipped.keys() == {"a.py", "b.py"}
    assert "changed after it was read" in skipped["b.py"]
    after = contents(tmp_path)
    assert [after[name] for name in ("a.py", "b.py", "c.py")] == [b"old", b"theirs", b"newer"]
    assert "append_only/prefix.py" in after


@pytest.mark.parametrize("interrupted", [False, True])
@pytest.mark.parametrize(
    ("step", "nth"), [*(("fsync", n) for n in range(7)), *(("replace", n) for n in range(4))]
)
def test_a_failure_at_any_step_leaves_no_trace(
    tmp_path, changes, monkeypatch, step, nth, interrupted
):
    before, real, calls = contents(tmp_path), getattr(os, step), iter(range(99))

    def failing(*arguments):
        if next(calls) != nth:
            return real(*arguments)
        if interrupted:
            real(*arguments)
            raise KeyboardInterrupt
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, step, failing)
    if interrupted:
        with pytest.raises(KeyboardInterrupt):
            write(changes)
    else:
        assert any("No space left" in each.reason for each in write(changes))
    assert contents(tmp_path) == before


def test_a_deleted_file_comes_back_if_its_migration_is_refused(tmp_path, changes):
    (tmp_path / "retired.py").write_bytes(b"old")
    changes.shared.append(FileChange(tmp_path / "retired.py", b"old", None))
    (tmp_path / "b.py").write_bytes(b"theirs")
    before = contents(tmp_path)
    assert write(changes)
    assert contents(tmp_path) == before
    (tmp_path / "b.py").write_bytes(b"old")
    assert write(changes) == []
    assert "retired.py" not in contents(tmp_path)
