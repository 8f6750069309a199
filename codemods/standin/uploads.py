"""The Files endpoint's store."""

import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.message import Message
from email.parser import BytesHeaderParser
from email.policy import HTTP

from codemods.standin.errors import ApiError, Json
from codemods.standin.limits import MB

_FILENAME = re.compile(r'[^<>:"|?*\\/\x00-\x1f]{1,255}')
_LIFETIMES = range(3_600, 7_776_001)


@dataclass
class Upload:
    filename: str
    mime_type: str
    data: bytes = field(repr=False)
    id: str = field(default_factory=lambda: f"file_{secrets.token_hex(12)}")
    created_at: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    expires_at: str | None = None

    def metadata(self) -> Json:
        return {
            "id": self.id,
            "type": "file",
            "filename": self.filename,
            "mime_type": self.mime_type,
            "size_bytes": len(self.data),
            "created_at": self.created_at,
            "downloadable": False,
            "expires_at": self.expires_at,
        }


class Uploads:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.files: dict[str, Upload] = {}
        self._clock = clock

    def add(self, content_type: str, form: bytes) -> Upload:
        fields = {name: (headers, data) for name, headers, data in _form_fields(content_type, form)}
        if "file" not in fields:
            raise ApiError("file: Field required")
        headers, data = fields["file"]
        filename = headers.get_filename("")
        if not _FILENAME.fullmatch(filename):
            raise ApiError(f"Invalid filename: {filename!r}")
        if len(data) > 500 * MB:
            raise ApiError("File exceeds the maximum size of 500 MB.", 413)
        now = self._now()
        upload = Upload(filename, headers.get_content_type(), data, created_at=now.isoformat())
        if "expires_in_seconds" in fields:
            _, seconds = fields["expires_in_seconds"]
            upload.expires_at = (now + _lifetime(seconds)).isoformat()
        self.files[upload.id] = upload
        return upload

    def find(self, file_id: str) -> Upload:
        if file_id not in self.files:
            raise ApiError(f"File `{file_id}` not found.", 404)
        return self.files[file_id]

    def read(self, file_id: str) -> Upload:
        """A file for use in a request. One that has expired has only its metadata left."""
        upload = self.find(file_id)
        if upload.expires_at and datetime.fromisoformat(upload.expires_at) <= self._now():
            raise ApiError(f"File `{file_id}` has expired.", 404, code="file_expired")
        return upload

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._clock(), UTC)


def _lifetime(seconds: bytes) -> timedelta:
    if not seconds.isdigit() or int(seconds) not in _LIFETIMES:
        raise ApiError(
            f"expires_in_seconds: Input should be from {_LIFETIMES[0]} to {_LIFETIMES[-1]}"
        )
    return timedelta(seconds=int(seconds))


def _form_fields(content_type: str, form: bytes) -> Iterator[tuple[str, Message, bytes]]:
    parse = BytesHeaderParser(policy=HTTP).parsebytes
    boundary = parse(f"Content-Type: {content_type}".encode()).get_boundary()
    for part in form.split(f"--{boundary}".encode()):
        head, _, data = part.partition(b"\r\n\r\n")
        headers = parse(head.lstrip())
        name = headers.get_param("name", header="content-disposition")
        yield str(name), headers, data.removesuffix(b"\r\n")
