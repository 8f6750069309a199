"""Amends a Dockerfile that copies migrated code into its image, but would leave its helpers out."""

import glob
import json
import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from codemods.files import manifests
from codemods.files.changes import FileChange
from codemods.files.paths import relative, upward

_NAMES = ("Dockerfile", "Dockerfile.*", "*.Dockerfile", "*.dockerfile", "Containerfile")
_INSTRUCTION = re.compile(
    r"^[ \t]*(?P<verb>FROM|COPY|ADD)[ \t]+(?P<flags>(?:--\S+[ \t]+)*)"
    r"(?P<arguments>(?:\\[ \t]*\r?\n|[^\r\n])*)",
    re.MULTILINE | re.IGNORECASE,
)


@dataclass(frozen=True)
class _Copying:
    """One source of a COPY or ADD instruction."""

    stage: int
    instruction: re.Match[str]
    source: Path
    is_glob: bool
    destination: str

    def place_of(self, folder: Path) -> str:
        """Where `folder` has to go, to keep its position relative to the source."""
        origin, target = self.source, self.destination
        if origin.is_file():
            origin = origin.parent
            target = posixpath.dirname(target) if target.endswith(self.source.suffix) else target
        return posixpath.normpath(posixpath.join(target, relative(folder, origin)))


def ship_copies(
    users: Mapping[Path, Collection[Path]], within: Sequence[Path]
) -> tuple[list[FileChange], list[str]]:
    """Edits and notes for copies of the helpers, each given with the files that import it."""
    folders = {above for files in users.values() for file in files for above in upward(file.parent)}
    found = {path for folder in folders for name in _NAMES for path in folder.glob(name)}
    changes, notes = [], []
    for path in sorted(found):
        text, encoding = manifests.read(path)
        amended = text
        for copy, files in sorted(users.items()):
            attempt = _amended(amended, path.parent, copy, files)
            if manifests.is_within(path, within) and copy.is_relative_to(path.parent):
                amended = attempt
            elif attempt != amended:
                notes.append(f"{relative(path)} must also copy {relative(copy)} into its image.")
        if amended != text:
            before, after = (manifests.encode(each, encoding) for each in (text, amended))
            changes.append(FileChange(path, before, after))
    return changes, notes


def _amended(text: str, context: Path, copy: Path, users: Collection[Path]) -> str:
    copyings = list(_copyings(text, context))
    # A glob that matches the folder itself spills its files, so that does not ship it.
    served = {
        each.stage
        for each in copyings
        if each.source in copy.parents or (each.source == copy and not each.is_glob)
    }
    for each in reversed(copyings):
        if each.stage in served or not any(user.is_relative_to(each.source) for user in users):
            continue
        served.add(each.stage)
        paths = [f"{relative(copy, context)}/", f"{each.place_of(copy)}/"]
        arguments = json.dumps(paths) if " " in "".join(paths) else " ".join(paths)
        line = f"COPY {each.instruction['flags']}{arguments}"
        text = manifests.with_line(text, each.instruction.end(), line)
    return text


def _copyings(text: str, context: Path) -> Iterator[_Copying]:
    stage = 0
    for instruction in _INSTRUCTION.finditer(text):
        if instruction["verb"].upper() == "FROM":
            stage += 1
            continue
        words = _words(instruction["arguments"])
        if "--from" in instruction["flags"] or not words:
            continue
        for pattern in words[:-1]:
            is_glob = glob.has_magic(pattern)
            in_context = pattern.lstrip("/")
            for name in glob.glob(in_context, root_dir=context) if is_glob else [in_context]:
                source = Path(os.path.normpath(context / name))
                yield _Copying(stage, instruction, source, is_glob, words[-1])


def _words(arguments: str) -> list[str]:
    joined = re.sub(r"\\[ \t]*\r?\n", " ", arguments)
    try:
        return [str(word) for word in json.loads(joined)]
    except (ValueError, TypeError):
        return joined.split()
