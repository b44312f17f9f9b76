"""Requests and replies in the form of OpenAI's chat completions."""

import secrets
import time
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Answer
from manyturn.scripts.server.bodies import Body
from manyturn.scripts.server.responses import as_json, json_response


class ChatMessage(BaseModel):
    """A message whose content is text, or a list of parts that are text."""

    role: str
    content: Any = Field(examples=["hello"])

    def plain(self) -> Message:
        """The message as a pipeline takes it."""
        content = self.content
        if isinstance(content, list):
            if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
                raise ManyturnError("this model reads only text, and a message has another kind of part")
            content = "\n".join(part["text"] for part in content)
        return {"role": "system" if self.role == "developer" else self.role, "content": content}


class ChatRequest(Body):
    """The whole conversation so far. Keys of OpenAI's that this model has no use for are ignored."""

    model_config = ConfigDict(
        extra="ignore", json_schema_extra={"examples": [{"messages": [{"role": "user", "content": "hello"}]}]}
    )

    messages: list[ChatMessage]
    stream: bool | None = None
    n: int | None = Field(None, ge=1, le=1)

    def options(self) -> dict[str, Any]:
        options = super().options()
        if options.get("temperature") == 0:
            del options["temperature"]
            options["decoding"] = "greedy"
        return options


def completion(name: str, answer: Answer, stream: bool) -> Response:
    """The response that carries a model's answer.

    Args:
        name: The model's.
        answer: Its `response` is the message, and the rest goes under `manyturn`.
        stream: Whether to send server-sent events. The reply is whole before any of it is known, so it is one piece.
    """
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": name}
    message = {"role": "assistant", "content": answer["response"]}
    rest = {"manyturn": {key: value for key, value in answer.items() if key != "response"}}
    if not stream:
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return json_response({**head, "object": "chat.completion", "choices": [choice], **rest})
    head["object"] = "chat.completion.chunk"
    chunks = [
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], **rest},
    ]
    events = b"".join(b"data: %b\n\n" % data for data in [*map(as_json, chunks), b"[DONE]"])
    return Response(events, media_type="text/event-stream")
