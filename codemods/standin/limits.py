"""How large a request, its images and its PDFs may be on each platform."""

import re
from typing import NamedTuple

from codemods.standin.errors import ApiError
from codemods.standin.pixels import image_size

MB = 1024 * 1024
_REQUEST_MB = {"api": 32, "vertex": 30, "bedrock": 20}
_IMAGE_MB = {"api": 10, "vertex": 5, "bedrock": 5}
_MANY_IMAGES = 20
_PDF_PAGE = re.compile(rb"/Type\s*/Page\b")


class Attachment(NamedTuple):
    path: str
    kind: str
    data: bytes
    base64_length: int = 0


def check_request_size(size: int, platform: str) -> None:
    if size > _REQUEST_MB[platform] * MB:
        raise ApiError(f"Request exceeds the maximum size of {_REQUEST_MB[platform]} MB.", 413)


def check_attachments(attachments: list[Attachment], platform: str, model_window: int) -> None:
    images = [each for each in attachments if each.kind == "image"]
    documents = [each for each in attachments if each.kind == "document"]
    pages = sum(len(_PDF_PAGE.findall(document.data)) for document in documents)
    most = 600 if model_window > 200_000 else 100
    if len(images) + pages > most:
        raise ApiError(f"Too much media: {pages} document pages + {len(images)} images > {most}")
    for image in images:
        _check_bytes(image, _IMAGE_MB[platform])
    _check_pixels(images)


def _check_bytes(image: Attachment, most_mb: int) -> None:
    if image.base64_length > most_mb * MB:
        raise ApiError(
            f"{image.path}: image exceeds {most_mb} MB maximum: "
            f"{image.base64_length} bytes > {most_mb * MB} bytes"
        )


def _check_pixels(images: list[Attachment]) -> None:
    most, scope = 8000, ""
    if len(images) > _MANY_IMAGES:
        most, scope = 2000, " for many-image requests"
    paths = [image.path for image in images if max(image_size(image.data) or (0, 0)) > most]
    if paths:
        raise ApiError(
            f"{paths[0]}: At least one of the image dimensions exceed max allowed size{scope}: "
            f"{most} pixels",
            code="image_dimensions_too_large",
            max_side_length_pixels=most,
            paths=paths,
        )
