"""A throwaway clone of one repository, in which its services are migrated and tested."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from codemods.fleet.commands import Failure, git, git_bytes
from codemods.fleet.commits import is_ours
from codemods.fleet.model import Repository

# The user's global settings must not change the bytes that we read and commit.
_FAITHFUL = ("core.autocrlf=false", "core.safecrlf=false", "core.sparseCheckout=false")
# Its objects only travel to a folder on this machine, so packing them well is wasted.
_THROWAWAY = ("core.fsync=none", "core.compression=0", "pack.window=0")


@dataclass(frozen=True)
class Snapshot:
    """The migrated state of a repository, as a git tree."""

    tree: str
    entries: Mapping[str, str]  # each changed path: its mode and blob


@dataclass(frozen=True)
class Clone:
    work_trees: Sequence[Path]  # one for each service that may run at once
    base: str  # the commit to build on
    base_branch: str | None

    @property
    def path(self) -> Path:
        return self.work_trees[0]


def make_clone(repository: Repository, scratch: Path, work_trees: int, branch: str | None) -> Clone:
    location = repository.location
    if repository.is_checkout and not Path(location).is_dir():
        raise Failure("no such folder")
    if repository.is_checkout and not Path(location, ".git").exists():
        raise Failure("not in a git repository")

    first, *others = (scratch / str(number) / repository.name for number in range(work_trees))
    first.parent.mkdir(parents=True)
    git(
        first.parent,
        *("clone", "--quiet", "--no-checkout", "--template=", "--no-reject-shallow"),
        *(f"--config={setting}" for setting in _FAITHFUL + _THROWAWAY),
        "--shared" if repository.is_checkout else "--depth=1",
        *("--", location, str(first)),
    )
    try:
        base, head = git(first, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split("\n")
    except Failure:
        raise Failure("HEAD names no commit: the repository is empty or damaged") from None
    base_branch = None if head == "HEAD" else head.removeprefix("refs/heads/")
    if branch and base_branch == branch and is_ours(first, base):
        # The user checked our branch out to review it; a rerun must still find the same work.
        base, base_branch = git(first, "rev-parse", f"{base}^"), None
    for path in others:
        git(first, "worktree", "add", "--quiet", "--detach", "--no-checkout", str(path))
    return Clone([first, *others], base, base_branch)


def has_uncommitted_work(repository: Repository, folder: str) -> bool:
    if repository.is_checkout:
        with contextlib.suppress(Failure):  # a broken index is no obstacle: we read commits
            status = ("status", "--porcelain", "--ignore-submodules", "--", folder)
            return bool(git(Path(repository.location), *status))
    return False


def check_out(work_tree: Path, tree: str, *, large_files: bool) -> None:
    """Make `work_tree` hold `tree` and nothing else, whatever a test left there."""
    used = any(entry.name != ".git" for entry in work_tree.iterdir())
    skip_lfs = "0" if large_files else "1"
    reset = ("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
    git(work_tree, *reset, GIT_LFS_SKIP_SMUDGE=skip_lfs)
    if used:
        git(work_tree, "clean", "-ffdxq")


def snapshot(work_tree: Path, start: str, paths: Sequence[Path]) -> tuple[Snapshot, bytes]:
    """Record `paths` as they now are, with the patch from `start`."""
    # update-index takes files that .gitignore covers: the migrated code imports them.
    names = "".join(f"{path.relative_to(work_tree)}\0" for path in paths)
    git(work_tree, "update-index", "--add", "--remove", "-z", "--stdin", stdin=names)
    tree = git(work_tree, "write-tree")
    raw = git(work_tree, "diff-tree", "-r", "-z", start, tree).split("\0")
    entries = {}
    for change, path in zip(raw[:-1:2], raw[1::2], strict=True):
        _, mode, _, blob, _ = change.split()
        entries[path] = f"{mode} {blob}"
    return Snapshot(tree, entries), git_bytes(work_tree, "diff-tree", "-p", "--binary", start, tree)


def combine(clone: Clone, snapshots: Sequence[Snapshot]) -> str:
    """One tree with the changes of every snapshot."""
    if len(snapshots) == 1:
        return snapshots[0].tree
    entries: dict[str, str] = {}
    for each in snapshots:
        for path, entry in each.entries.items():
            if entries.setdefault(path, entry) != entry:
                raise Failure(f"two services need different changes to {path}; give them as one")
    index = {"GIT_INDEX_FILE": str(clone.path / ".git" / "combined-index")}
    listing = "".join(f"{entry}\t{path}\0" for path, entry in entries.items())
    git(clone.path, "read-tree", clone.base, **index)
    git(clone.path, "update-index", "-z", "--index-info", stdin=listing, **index)
    return git(clone.path, "write-tree", **index)
