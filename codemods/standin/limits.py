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
        _check_image(image, _IMAGE_MB[platform], one_of_many=len(images) > _MANY_IMAGES)


def _check_image(image: Attachment, most_mb: int, one_of_many: bool) -> None:
    if image.base64_length > most_mb * MB:
        raise ApiError(
            f"{image.path}: image exceeds {most_mb} MB maximum: "
            f"{image.base64_length} bytes > {most_mb * MB} bytes"
        )
    longest_side = max(image_size(image.data) or (0, 0))
    too_large = f"{image.path}: At least one of the image dimensions exceed max allowed size"
    if longest_side > 8000:
        raise ApiError(f"{too_large}: 8000 pixels")
    if longest_side > 2000 and one_of_many:
        raise ApiError(f"{too_large} for many-image requests: 2000 pixels")
