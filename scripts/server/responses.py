"""Answers and errors as JSON."""

from collections.abc import Mapping
from http import HTTPStatus

from pydantic import BaseModel
from pydantic_core import to_json
from starlette.responses import Response

_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


class Cause(BaseModel):
    """What went wrong, and its kind."""

    message: str
    type: str


class Error(BaseModel):
    """The body of every error, in the form that OpenAI's clients read."""

    error: Cause


def as_json(content: object) -> bytes:
    """`content` as JSON. An action may return anything, so what JSON has no form for becomes text."""
    return to_json(content, fallback=str, inf_nan_mode="null", bytes_mode="base64")


def json_response(content: object) -> Response:
    """A successful response with `content` as its body."""
    return Response(as_json(content), media_type="application/json")


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """A response with this `status` and any `headers`, whose body gives the cause in `message`."""
    kind = "invalid_request_error" if status < HTTPStatus.INTERNAL_SERVER_ERROR else "server_error"
    body = as_json(Error(error=Cause(message=message, type=kind)))
    return Response(body, status, headers or _HEADERS.get(HTTPStatus(status)), "application/json")
