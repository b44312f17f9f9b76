"""The server's routes."""

import time
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from pydantic import ConfigDict, Field
from starlette.exceptions import HTTPException

from manyturn import __version__
from manyturn.errors import ManyturnError, located
from manyturn.modeling.inference.answering import RESPONSE_TASK, Answerer
from manyturn.modeling.inference.rows import Answer
from manyturn.nlu.utterances import MAX_CHARACTERS
from manyturn.scripts.model import option_names
from manyturn.scripts.server.bodies import Body, read_body, with_options
from manyturn.scripts.server.chat_completions import ChatRequest, completion
from manyturn.scripts.server.guard import STATIC_PATH, Guard
from manyturn.scripts.server.limits import Limits, Refusal
from manyturn.scripts.server.logs import log_exchange
from manyturn.scripts.server.responses import Error, error_response, json_response
from manyturn.scripts.server.scheduling import Scheduler

_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "A bad, oversized or unauthorised request, with the cause"},
    503: {"model": Error, "description": "The server is overloaded"},
}


class UtteranceRequest(Body):
    """Either `text` or `inputs`, with any options."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "hello"}]})

    text: Any = Field(None, description="An utterance, or a list of them. To a dialogue model it is a first message")
    inputs: Any = Field(None, description="What the pipeline takes: one utterance or conversation, or a list of them")


class ConversationRequest(UtteranceRequest):
    """One of `text`, `messages` and `inputs`, with any options."""

    messages: Any = Field(None, description="The whole conversation: each `role` and `content`")


class _Routes:
    """Each route's docstring is its description in the OpenAPI document."""

    def __init__(self, model: Answerer, name: str, limits: Limits) -> None:
        self.model, self.name, self.limits, self.started = model, name, limits, int(time.time())
        self.scheduler = Scheduler(model, limits)
        request = ConversationRequest if model.takes_messages else UtteranceRequest
        self.predict_body = with_options(request, option_names(model))
        self.chat_body = with_options(ChatRequest, option_names(model))

    async def predict(self, request: Request) -> Response:
        """The pipeline's answer to one input, or a list of answers to a list."""
        body = await read_body(request, self.predict_body, self.limits)
        messages = body.messages if isinstance(body, ConversationRequest) else None
        given = [one for one in (body.text, messages, body.inputs) if one is not None]
        if len(given) != 1:
            keys = "'text', 'messages' and 'inputs'" if self.model.takes_messages else "'text' and 'inputs'"
            raise ManyturnError(f"the body needs exactly one of {keys}")
        (inputs,) = given
        is_texts = messages is None and isinstance(inputs, list) and all(isinstance(one, str) for one in inputs)
        if not is_texts and self.model.is_one(inputs):
            return json_response((await self._answers([self._checked(inputs)], body))[0])
        _check_limit(len(inputs), min(self.limits.max_inputs, self.limits.max_queue), "inputs in a request")
        checked = []
        for index, one in enumerate(inputs):
            with located(f"input {index}"):
                checked.append(self._checked(one))
        return json_response(await self._answers(checked, body) if checked else [])

    async def chat_completions(self, request: Request) -> Response:
        """The next reply, as OpenAI's clients ask for it. The pipeline's other outputs are under `manyturn`."""
        if self.model.task != RESPONSE_TASK:
            raise Refusal(HTTPStatus.NOT_FOUND, f"{self.name} is a {self.model.task} model; call POST /predict")
        body = await read_body(request, self.chat_body, self.limits)
        (answer,) = await self._answers([self._checked([message.plain() for message in body.messages])], body)
        return completion(self.name, answer, bool(body.stream))

    async def health(self) -> dict[str, str]:
        """Answers at once, however busy the model is."""
        return {"status": "ok", "task": self.model.task, "version": __version__}

    async def list_models(self) -> dict[str, Any]:
        """The one model that is served. A request may call it by any name."""
        return {"object": "list", "data": [await self.retrieve_model(self.name)]}

    async def retrieve_model(self, model: str) -> dict[str, Any]:
        """The model that is served."""
        if model != self.name:
            raise Refusal(HTTPStatus.NOT_FOUND, f"the only model here is {self.name!r}")
        return {"id": self.name, "object": "model", "created": self.started, "owned_by": "manyturn"}

    def _checked(self, one: Any) -> Any:
        if isinstance(one, str):
            _check_limit(len(one), MAX_CHARACTERS, "characters in a text")
            one = [{"role": "user", "content": one}] if self.model.takes_messages else one
        elif isinstance(one, list):
            _check_limit(len(one), self.limits.max_messages, "messages in a conversation")
        return self.model.preprocess(one)

    async def _answers(self, inputs: list[Any], body: Body) -> list[Answer]:
        answers = await self.scheduler.answer(inputs, body.options())
        log_exchange(inputs, answers)
        return answers


def make_app(model: Answerer, name: str, api_key: str | None = None, limits: Limits | None = None) -> FastAPI:
    """The ASGI application that serves a model.

    Args:
        model: A pipeline of this package, or a bundle.
        name: What responses call it.
        api_key: What clients must send. Without one, only requests that are addressed to this machine are answered.
        limits: How much it takes on.
    """
    routes = _Routes(model, name, limits or Limits())
    # The page's scripts are served from here, so that it works offline and no third party's code can call the model.
    app = FastAPIOffline(
        title="manyturn",
        version=__version__,
        redoc_url=None,
        static_url=STATIC_PATH,
        swagger_ui_parameters={"validatorUrl": None},
        redirect_slashes=False,
        telemetry={"logs": False},  # they would carry the messages of errors
    )
    replies = model.task == RESPONSE_TASK
    app.post("/predict", responses=_ERRORS)(routes.predict)
    app.post("/v1/chat/completions", responses=_ERRORS, include_in_schema=replies)(routes.chat_completions)
    app.get("/v1/models", include_in_schema=replies)(routes.list_models)
    app.get("/v1/models/{model:path}", include_in_schema=False)(routes.retrieve_model)
    app.get("/health")(routes.health)
    app.head("/health", include_in_schema=False)(routes.health)
    _describe(app, {"/predict": routes.predict_body, "/v1/chat/completions": routes.chat_body}, bool(api_key))
    for kind in (Refusal, ManyturnError, HTTPException, Exception):
        app.add_exception_handler(kind, _on_error)
    app.add_middleware(Guard, api_key=api_key)
    return app


def _describe(app: FastAPI, bodies: dict[str, type[Body]], needs_key: bool) -> None:
    """Add what FastAPI cannot see to the OpenAPI document, as the routes read their own bodies within the limits."""
    document = app.openapi()
    components = document["components"]
    for path in bodies.keys() & document["paths"].keys():
        schema = bodies[path].model_json_schema(ref_template="#/components/schemas/{model}")
        components["schemas"] |= schema.pop("$defs", {})
        content = {"application/json": {"schema": schema}}
        document["paths"][path]["post"]["requestBody"] = {"required": True, "content": content}
    if needs_key:
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]


def _check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"{count:,} {things}; the limit is {limit:,}")


async def _on_error(_: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error_response(error.status, str(error))
    if isinstance(error, ManyturnError):
        return error_response(HTTPStatus.BAD_REQUEST, str(error))
    if isinstance(error, HTTPException):
        return error_response(error.status_code, f"{error.detail}; /docs lists what this server offers", error.headers)
    # uvicorn logs it, and closes the connection.
    return error_response(HTTPStatus.INTERNAL_SERVER_ERROR, "the model failed; see the log", {"Connection": "close"})
