"""Packs the helpers as a wheel, with no build backend and so with no download."""

import base64
import hashlib
import zipfile
from pathlib import Path

from packaging.utils import InvalidName, canonicalize_name

from codemods.files import release
from codemods.files.discovery import HELPER_PACKAGE
from codemods.files.pythons import OLDEST_PYTHON
from codemods.settings import UsageError

_METADATA = """\
Metadata-Version: 2.1
Name: {name}
Version: {version}
Summary: Keeps a Claude conversation append-only, so that earlier thinking stays valid
Requires-Python: >={python}
Requires-Dist: anthropic
"""
_WHEEL = """\
Wheel-Version: 1.0
Generator: appendonly
Root-Is-Purelib: true
Tag: py3-none-any
"""


def build_wheel(name: str, folder: Path) -> Path:
    try:
        stem = canonicalize_name(name, validate=True).replace("-", "_")
    except InvalidName:
        raise UsageError(f"{name!r} is not a valid distribution name") from None
    if stem == "anthropic":
        raise UsageError("the wheel needs a name other than the SDK's")
    path = folder / f"{stem}-{release.VERSION}-py3-none-any.whl"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, "w") as wheel:
            for member, content in _members(name, f"{stem}-{release.VERSION}.dist-info").items():
                entry = zipfile.ZipInfo(member)  # its fixed date makes each build the same
                entry.external_attr = 0o100644 << 16
                wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return path


def _members(name: str, info: str) -> dict[str, bytes]:
    package = release.package(release.sources()) | {"py.typed": b""}
    members = {f"{HELPER_PACKAGE}/{file}": content for file, content in package.items()}
    metadata = _METADATA.format(name=name, version=release.VERSION, python=OLDEST_PYTHON)
    members[f"{info}/METADATA"] = metadata.encode()
    members[f"{info}/WHEEL"] = _WHEEL.encode()
    rows = [f"{file},sha256={_hash(content)},{len(content)}\n" for file, content in members.items()]
    members[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    return members


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
