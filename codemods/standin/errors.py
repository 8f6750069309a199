"""Refusals, in the shape the API gives them."""

from typing import Any

Json = dict[str, Any]

_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


class ApiError(Exception):
    def __init__(
        self, message: str, status: int = 400, code: str | None = None, **details: Any
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.code = code
        self.details = details

    def body(self) -> Json:
        kind = _TYPES.get(self.status, "invalid_request_error")
        error: Json = {"type": kind, "message": self.message}
        if self.code:
            error["details"] = {"error_code": self.code, **self.details}
        return {"type": "error", "error": error, "request_id": "req_standin"}


class TamperedThinking(ApiError):
    """A thinking block is not as it was returned."""


class StandInError(ApiError):
    """The script or the stand-in cannot answer. The status is one that SDKs do not retry."""

    STATUS = 422

    def __init__(self, message: str) -> None:
        super().__init__(message, self.STATUS)


def not_permitted(path: str) -> ApiError:
    return ApiError(f"{path}: Extra inputs are not permitted")
