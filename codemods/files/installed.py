"""Tells the copies that an installer or a build made from the user's own source.

A name decides only where a tool owns it and no package could have it. A folder that could be the
user's, such as `build` or `vendor`, is judged by what lies in it and beside it.
"""

import csv
import os
import re
from collections.abc import Collection

TOOL_FOLDERS = frozenset(
    {"node_modules", "site-packages", "dist-packages", "__pypackages__", ".eggs"}
    | {".pybuild", ".aws-sam", ".serverless", "cdk.out"}
)
# Of a virtual environment, a conda one, an unpacked egg, a tool's cache and a frozen application.
_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "EGG-INFO", "CACHEDIR.TAG", "base_library.zip"})
_PROJECT_FILES = frozenset({"pyproject.toml", "setup.py", "setup.cfg"})
_BUILD_OUTPUT = r"lib|(lib|bdist)\..+|scripts-[\d.]+"


def is_installation(names: Collection[str]) -> bool:
    """Whether a folder with these entries holds nothing but installed code."""
    return not _MARKERS.isdisjoint(names)


def copies_in(folder: str, names: Collection[str]) -> set[str]:
    """The files and folders below `folder` that are copies, where the user's own may lie too."""
    copies = _built(folder, names) if "build" in names else set()
    if os.path.basename(folder) not in TOOL_FOLDERS:  # such a folder was asked for by name
        for name in names:
            if name.endswith(".dist-info"):
                copies |= _recorded(folder, name)
    return copies


def _built(project: str, beside: Collection[str]) -> set[str]:
    """What setuptools wrote into `build`. It makes no package of that, or of `lib`."""
    build = os.path.join(project, "build")
    outputs = _names_in(build)
    if "__init__.py" in outputs:
        return set()
    has_project_file = not _PROJECT_FILES.isdisjoint(beside)
    sources = {*beside, *_names_in(os.path.join(project, "src"))}
    built = set()
    for name in outputs:
        if re.fullmatch(_BUILD_OUTPUT, name):
            output = os.path.join(build, name)
            contents = _names_in(output) - {"__pycache__"}
            mirrors_the_source = contents <= sources
            if "__init__.py" not in contents and (has_project_file or mirrors_the_source):
                built.add(output)
    return built


def _recorded(folder: str, metadata: str) -> set[str]:
    """The files that `pip install --target` put here, by its own record."""
    record = os.path.join(folder, metadata, "RECORD")
    try:
        with open(record, encoding="utf-8", errors="surrogateescape", newline="") as file:
            rows = list(csv.reader(file))
    except (OSError, csv.Error):
        return set()
    return {os.path.normpath(os.path.join(folder, row[0])) for row in rows if row}


def _names_in(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()
