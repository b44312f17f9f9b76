"""Reading a request's body: what it may hold, and how much."""

import asyncio
from collections.abc import Collection
from http import HTTPStatus
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from starlette.requests import ClientDisconnect, Request

from manyturn.errors import ManyturnError, unknown
from manyturn.scripts.server.limits import Limits, Refusal

B = TypeVar("B", bound="Body")

_Word = Annotated[str, Field(max_length=200)]
_Count = Annotated[int, Field(ge=1, le=100_000)]
# The only options that a request can set. None may name a file or code, or let one request hold the model for long.
_REQUEST_OPTIONS: dict[str, tuple[Any, str]] = {
    "reference_time": (_Word, "What counts as now, like 2027-03-10T09:00"),
    "threshold": (Annotated[float, Field(ge=0, le=1)], "The score from which an intent is given"),
    "top_k": (_Count, "How many of the likeliest intents are given, or how many tokens are sampled from"),
    "expected_slot": (_Word, "The slot that was just asked for"),
    "decoding": (_Word, "How a reply is written"),
    "temperature": (Annotated[float, Field(ge=0, le=100)], "In sampling, lower values favour likelier tokens"),
    "top_p": (float, "The share of the probability that is sampled from"),
    "seed": (Annotated[int, Field(ge=-(2**63), lt=2**63)], "Seeds any sampling"),
    "max_new_tokens": (_Count, "The longest reply"),
    "num_actions": (_Count, "How many alternative replies are given"),
}


class Body(BaseModel):
    """A request's JSON object."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    def options(self) -> dict[str, Any]:
        """The options of the model's that it sets."""
        given = self.model_fields_set & _REQUEST_OPTIONS.keys()
        return {name: value for name in given if (value := getattr(self, name)) is not None}


def with_options(body: type[B], names: Collection[str]) -> type[B]:
    """A kind of `body` that also takes those of a model's option `names` that are safe."""
    fields: dict[str, Any] = {
        name: (kind | None, Field(None, description=summary))
        for name, (kind, summary) in _REQUEST_OPTIONS.items()
        if name in names
    }
    return create_model(body.__name__, __base__=body, __doc__=body.__doc__, **fields)


async def read_body(request: Request, kind: type[B], limits: Limits) -> B:
    """The checked body of `request`, which must be of this `kind` and within these `limits`."""
    # No web page can send this type to another site without asking first, and nothing here says yes.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send JSON, with the header 'Content-Type: application/json'")
    content = await _content(request, limits)
    try:
        return kind.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
    if first["type"] == "extra_forbidden":
        raise unknown("key", str(first["loc"][-1])[:100], kind.model_fields)
    raise ManyturnError(f"{'.'.join(map(str, first['loc'])) or 'the body'}: {first['msg']}")


async def _content(request: Request, limits: Limits) -> bytes:
    chunks, size = [], 0
    _check_size(int(request.headers.get("content-length", 0)), limits)
    try:
        async with asyncio.timeout(limits.max_wait):
            async for chunk in request.stream():
                size += len(chunk)
                _check_size(size, limits)
                chunks.append(chunk)
    except (TimeoutError, ClientDisconnect):
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, f"the body did not arrive in {limits.max_wait:g} seconds") from None
    return b"".join(chunks)


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.max_bytes:
        raise Refusal(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the body is larger than the limit of {limits.max_bytes:,} bytes"
        )
