"""Replies from a server that speaks OpenAI's chat completions protocol."""

import contextlib
import json
import os
import re
import sys
import textwrap
from typing import Any
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, Field, JsonValue, ValidationError

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.modeling.prompted.prompts import Question, in_any_order
from manyturn.modeling.prompted.reading import ends_reasoning
from manyturn.modeling.prompted.replies import Reply, ReplyCache, Request, ToolCall, gather_replies
from manyturn.modeling.prompted.setting import KEY_VARIABLE, Asking, Structured
from manyturn.modeling.prompted.template import short_digest

_CONCURRENCY = 16
_MAX_TOKENS = 1024
_CONNECT_SECONDS = 10
_NO_KEY = "no-key"  # the client insists on one, and a local server needs none
_REFUSALS = (400, 422, 501)
_LONGEST_COMPLAINT = 300
_TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")


class _Function(BaseModel):
    name: str | None = None
    arguments: JsonValue = None  # the protocol has text, and some servers send the object itself


class _ToolCall(BaseModel):
    id: str | None = None
    function: _Function = _Function()


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None  # none when the model declines, or is cut short while it reasons
    tool_calls: list[_ToolCall] | None = None

    def text(self) -> str:
        """Parts of other types, such as a model's thoughts, are not its answer."""
        if isinstance(self.content, list):
            return "".join(part.text or "" for part in self.content if part.type in ("text", "output_text"))
        return self.content or ""


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    """The client checks nothing, and some servers send an error or a web page with the status of a success."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Problem(BaseModel):
    code: int = Field(ge=400, le=599)


class _Failure(BaseModel):
    error: _Problem


class _RefusedError(ManyturnError):
    """The server does not take the request as it is written."""


class Endpoint:
    """A model behind a server.

    Args:
        model: The name by which the server knows it.
        setting: The server's address, and how to ask.
        structured: Whether to send the form of a question that has one; see `Setting`.
    """

    def __init__(self, model: str, setting: Asking, structured: Structured = False) -> None:
        self.model, self.setting = model, setting
        self.url = _base_url(setting.endpoint or "")
        self._structured = structured
        self._sends_forms: bool | None = None  # until a question has one
        self._key = _read_key(setting.key_variable)
        self._cache = ReplyCache(setting.cache_folder(sources.cache_folder() / "replies"), self.url)
        self._replies: list[Reply] = []
        client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or _NO_KEY,
            max_retries=setting.retries,
            timeout=openai.Timeout(setting.timeout, connect=min(setting.timeout, _CONNECT_SECONDS)),
            http_client=openai.DefaultHttpxClient(event_hooks={"response": [_take_status_from_body]}),
        )
        self._completions = client.chat.completions.with_raw_response

    def __call__(self, questions: list[Question]) -> list[str]:
        """The text of the reply to each of the `questions`."""
        replies = self.ask(questions)
        # Some chat templates open the thoughts themselves, so that those which are cut off have no tag at all.
        reasons = any(ends_reasoning(reply.text) for reply in replies)
        return ["" if reasons and reply.cut and not ends_reasoning(reply.text) else reply.text for reply in replies]

    def ask(self, questions: list[Question]) -> list[Reply]:
        """The reply to each of the `questions`.

        Raises:
            ManyturnError: If a call fails after its retries. The replies so far stay in the cache.
        """
        try:
            if self._sends_forms is None and questions and questions[0].form:
                is_auto = self._structured == "auto"
                self._sends_forms = self._takes_forms(questions[0]) if is_auto else bool(self._structured)
            replies = self._gather([self._request(question, bool(self._sends_forms)) for question in questions])
        except ManyturnError as error:
            kept = "; any replies so far are kept for the next run" if self._cache.folder else ""
            raise ManyturnError(f"{error}{kept}") from None
        self._replies += replies
        return replies

    def hides_tools(self, question: Question) -> bool | None:
        """Whether the model never sees the tools of `question`, as when its chat template has no place for them.

        A server may say nothing of that, but its prompt is then no longer with the tools than without.

        Returns:
            None if there is no telling, because the server counts no tokens or always gives the same number.
        """
        lengths = {reply.prompt_tokens for reply in self._replies} - {None}
        if not lengths:
            return None
        request = self._request(question, structured=False)
        bare = {name: value for name, value in request.items() if name not in _TOOL_FIELDS}
        with_tools, without = self._gather([request, bare])
        if None in (with_tools.prompt_tokens, without.prompt_tokens):
            return None
        if with_tools.prompt_tokens != without.prompt_tokens:
            return False
        return True if len(lengths) > 1 else None

    def counts(self) -> dict[str, int | None]:
        """How many replies were cached and cut, and their tokens. Those are None unless the server gave them all."""
        counts: dict[str, int | None] = {
            "cached_replies": sum(reply.cached for reply in self._replies),
            "cut_replies": sum(reply.cut for reply in self._replies),
        }
        for name in ("prompt_tokens", "completion_tokens"):
            lengths = [getattr(reply, name) for reply in self._replies]
            counts[name] = None if None in lengths else sum(lengths)
        return counts

    def describe(self) -> list[str]:
        """The parts of a signature that say how the server was asked."""
        parts = []
        if self._sends_forms is not None:
            kind = "exact" if self._structured == "exact" else "yes"
            parts.append(f"structured:{kind if self._sends_forms else 'no'}")
        if self.setting.request:
            parts.append(f"request:{short_digest(json.dumps(self.setting.request, sort_keys=True))}")
        return parts

    def warn(self) -> None:
        """Say on standard error what may make the scores other than the model deserves."""
        counts = self.counts()
        if cached := counts["cached_replies"]:
            advice = f"if {self.model} has changed since, give cache=false or another folder"
            print(f"{cached:,} replies are from an earlier run; {advice}", file=sys.stderr)
        if cut := counts["cut_replies"]:
            print(f"Warning: {cut:,} replies were cut short; raise max_new_tokens", file=sys.stderr)

    def _gather(self, requests: list[Request]) -> list[Reply]:
        return gather_replies(self._send, requests, self._cache, self.setting.concurrency or _CONCURRENCY)

    def _takes_forms(self, question: Question) -> bool:
        """No server says whether it has structured output, so the first question finds out."""
        request = self._request(question, structured=True)
        refusal = self._cache.key({"refused": request})
        if self._cache.get(refusal):
            return False
        try:
            self._gather([request])
        except _RefusedError:
            self._gather([self._request(question, structured=False)])  # fails too if the form was not the cause
            self._cache.put(refusal, Reply(""))
            return False
        return True

    def _request(self, question: Question, structured: bool) -> Request:
        request: Request = {"temperature": 0, "max_tokens": self.setting.max_new_tokens or _MAX_TOKENS}
        if structured and question.form:
            form = question.form if self._structured == "exact" else in_any_order(question.form)
            # Not `strict`, which would have every empty slot written out.
            request["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": form}}
        request |= {**self.setting.request, "model": self.model, "messages": question.messages, "tools": question.tools}
        return {name: value for name, value in request.items() if value is not None}

    def _send(self, request: Request) -> Reply:
        others = {name: value for name, value in request.items() if name not in ("model", "messages")}
        try:
            response = self._completions.create(model=self.model, messages=request["messages"], extra_body=others)
        except openai.APIStatusError as error:
            raise self._status_error(error.status_code, error.response.text) from None
        except openai.APITimeoutError:
            raise ManyturnError(f"{self.url} did not answer in time (timeout={self.setting.timeout:g})") from None
        except openai.APIError as error:
            raise ManyturnError(f"cannot reach {self.url}: {self._quoted(str(error.__cause__ or error))}") from None
        try:
            completion = _Completion.model_validate_json(response.content)
        except ValidationError:
            raise ManyturnError(f"{self.url} sent no chat completion: {self._quoted(response.text)}") from None
        choice, usage = completion.choices[0], completion.usage or _Usage()
        if choice.finish_reason in ("error", "abort"):
            raise ManyturnError(f"{self.url} failed in the middle of a reply: {self._quoted(response.text)}")
        is_cut = choice.finish_reason == "length"
        calls = [_tool_call(call, number) for number, call in enumerate(choice.message.tool_calls or [])]
        return Reply(choice.message.text(), usage.prompt_tokens, usage.completion_tokens, is_cut, tool_calls=calls)

    def _status_error(self, status: int, body: str) -> ManyturnError:
        if status == 401:  # the body is not quoted, since servers repeat a part of the key in it
            problem = "refused the key in" if self._key else "needs a key; put it in"
            return ManyturnError(f"{self.url} {problem} the variable {self.setting.key_variable}")
        message = f"{self.url} answered {status}: {self._quoted(body)}"
        if status in _REFUSALS:
            return _RefusedError(f"{message} (request= and structured=false change what is sent)")
        if status == 404:
            return ManyturnError(f"{message} (check the model's name, and the address, which usually ends in /v1)")
        return ManyturnError(message)

    def _quoted(self, text: str) -> str:
        """A server's words on one short line, without the key."""
        if self._key:
            text = text.replace("\\/", "/").replace(self._key, "[key]")
        return textwrap.shorten(text, _LONGEST_COMPLAINT, placeholder=" ...") or "(nothing)"


def _take_status_from_body(response: Any) -> None:
    """A gateway may send 200 before its model fails. Given the status in the body, the client retries as usual.

    The `response` is of whichever HTTP library this version of the client uses.
    """
    if response.status_code == 200 and b'"error"' in response.read():
        with contextlib.suppress(ValidationError):
            response.status_code = _Failure.model_validate_json(response.content).error.code


def _tool_call(call: _ToolCall, number: int) -> ToolCall:
    written = call.function.arguments or "{}"
    arguments = written if isinstance(written, str) else json.dumps(written)
    return ToolCall(id=call.id or f"call{number:05}", name=call.function.name or "", arguments=arguments)


def _base_url(url: str) -> str:
    """No complaint repeats the address, which may hold a secret."""
    try:
        parts = urlsplit(url.strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise ManyturnError("the endpoint must be an address such as http://HOST:PORT/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ManyturnError(f"the endpoint cannot have a password or a query; a key goes in {KEY_VARIABLE}")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key and variable != KEY_VARIABLE:  # not repeated, in case it is the key itself
        raise ManyturnError("key_variable must be the name of an environment variable that is set")
    if not re.fullmatch(r"[ -~]*", key):
        raise ManyturnError(f"the key in {variable} has a character that cannot be sent")
    return key
