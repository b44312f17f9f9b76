"""A model on a server as a whole assistant, with a schema's intents as its tools."""

import functools
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypedDict

from manyturn.assistant.draft import Call
from manyturn.assistant.values import WEEKDAYS
from manyturn.errors import ManyturnError, unknown
from manyturn.modeling.inference.messages import Message, check_messages
from manyturn.modeling.inference.settings import validated
from manyturn.modeling.prompted.prompts import JsonSchema, Question
from manyturn.modeling.prompted.reading import after_reasoning
from manyturn.modeling.prompted.replies import Reply, ToolCall
from manyturn.modeling.prompted.setting import Asking, refuse_keys
from manyturn.modeling.prompted.template import Template, load_template
from manyturn.modeling.prompted.tools import Toolbox, read_arguments
from manyturn.modeling.training.corpus import Scores
from manyturn.schema import Database, Schema

_MOST_STEPS = 5  # requests in one turn

_Said = tuple[tuple[str, str], ...]  # roles and their words


class ToolReply(TypedDict):
    """A model's words at one turn, and the transactions that it made."""

    response: str
    calls: list[Call]


@dataclass
class _Turn:
    """A reply under way. Its `steps` are the messages of its tool calls and their results."""

    history: list[Message]
    prompt: list[Message]
    toolbox: Toolbox
    steps: list[Message] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)

    def question(self) -> Question:
        return Question(self.prompt + self.steps, tools=self.toolbox.descriptions)


class ToolCaller:
    """Replies to many conversations at once. Its searches read the schema's tables, and its transactions are simulated.

    Args:
        model: The name by which the server knows the model.
        schema: The services, with their intents and any tables.
        reference_time: The moment that the model is told it is.
        calls_only: End a turn at its first transaction, without asking for the words that would follow.
        **settings: `endpoint`, and any other fields of `Asking`.
    """

    instruction = (
        "You are an assistant who helps the user with these services:\n\n{{schema}}\n\n"
        "Search with the tools, and say only what they return. Ask for what a tool needs and the user has not said. "
        "Before a transaction, read all of its arguments back. Call it as soon as the user agrees, and only once. "
        "Reply in a few plain sentences."
    )
    """The default template."""

    def __init__(
        self, model: str, schema: Schema, reference_time: datetime, *, calls_only: bool = False, **settings: object
    ) -> None:
        from manyturn.modeling.prompted.endpoint import Endpoint

        refuse_keys(settings)
        for name in sorted(settings.keys() - Asking.model_fields.keys()):
            raise unknown("setting", name, Asking.model_fields)
        setting = validated(Asking.model_validate, settings, "settings")
        self.schema, self.reference_time, self.calls_only = schema, reference_time, calls_only
        self._template = load_template(setting.template) or Template.parse(self.instruction)
        self._endpoint = Endpoint(model, setting)
        self._toolbox = functools.cache(
            functools.partial(Toolbox, Database(schema, reference_time), now=reference_time)
        )
        self._steps: dict[tuple[Toolbox, _Said], list[Message]] = {}  # by the history that their reply ends
        self._first_question: Question | None = None
        self._counts = {"replies": 0, "tool_calls": 0, "malformed_calls": 0, "unfinished_turns": 0}

    def __call__(
        self, conversations: Sequence[list[Message]], services: Sequence[Sequence[str]] | None = None
    ) -> list[ToolReply]:
        """The reply to each conversation.

        Args:
            conversations: Lists of chat messages. The model also sees the tool calls behind its own earlier replies.
            services: For each conversation, the services on offer. By default, all.

        Raises:
            ManyturnError: If a request fails after its retries. The replies so far stay in the cache.
        """
        if conversations and isinstance(conversations[0], Mapping):
            raise ManyturnError("a ToolCaller takes a list of conversations; give simulate batched=True")
        offered = [self.schema.services] * len(conversations) if services is None else services
        turns = [self._turn(one, tuple(names)) for one, names in zip(conversations, offered, strict=True)]
        if turns and self._first_question is None:
            self._first_question = turns[0].question()
        waiting = turns
        for _ in range(_MOST_STEPS):
            replies = self._endpoint.ask([turn.question() for turn in waiting])
            self._counts["replies"] += len(replies)
            waiting = [turn for turn, reply in zip(waiting, replies) if self._goes_on(turn, reply)]
        self._counts["unfinished_turns"] += len(waiting)
        return list(map(self._finish, turns))

    def report(self, scores: Scores) -> Scores:
        """The `scores` of a finished run, with its counts, and with the prompt named in the signature.

        Raises:
            ManyturnError: If the server never showed the model its tools, so that the scores say nothing of it.
        """
        parts = [f"{scores['signature']} tools", f"template:{self._template.name}", *self._endpoint.describe()]
        if self._first_question and not self._counts["tool_calls"]:
            url, model = self._endpoint.url, self._endpoint.model
            is_hidden = self._endpoint.hides_tools(self._first_question)
            if is_hidden:
                raise ManyturnError(
                    f"{url} does not show {model} its tools; serve it with a chat template that has them"
                )
            if is_hidden is None:
                parts.append("tools_shown:unknown")
                print(
                    f"Warning: {model} never called a tool, and {url} gives no token counts that would tell whether it "
                    "was shown any; check that its chat template has tools before you trust these scores",
                    file=sys.stderr,
                )
        self._endpoint.warn()
        return {**scores, **self._counts, **self._endpoint.counts(), "signature": "|".join(parts)}

    def _turn(self, messages: list[Message], services: tuple[str, ...]) -> _Turn:
        history = [{"role": one["role"], "content": one["content"]} for one in check_messages(messages)]
        prompt = [{"role": "system", "content": self._instruction(services)}]
        toolbox, said = self._toolbox(services), _said(history)
        for end, message in enumerate(history, 1):
            prompt += self._steps.get((toolbox, said[:end]), [message])
        return _Turn(history, prompt, toolbox)

    def _instruction(self, services: tuple[str, ...]) -> str:
        listing = "\n".join(f"{name}: {self.schema.service(name).description}" for name in services)
        [message] = self._template.chat(listing, [], "")
        today = self.reference_time.date()
        return f"{message['content'].strip()}\n\nToday is {WEEKDAYS[today.weekday()]}, {today.isoformat()}."

    def _goes_on(self, turn: _Turn, reply: Reply) -> bool:
        """Add a reply to its turn, run its tools, and say whether the model is to be asked again."""
        words = after_reasoning(reply.text).strip()
        turn.words.append(words)
        turn.steps.append({"role": "assistant", "content": words})
        if not reply.tool_calls:
            return False
        turn.steps[-1]["tool_calls"] = list(map(_as_sent, reply.tool_calls))
        for call in reply.tool_calls:
            outcome = turn.toolbox.run(call)
            self._counts["tool_calls"] += 1
            self._counts["malformed_calls"] += outcome.malformed
            if outcome.call:
                turn.calls.append(outcome.call)
            content = json.dumps(outcome.result, ensure_ascii=False)
            turn.steps.append({"role": "tool", "tool_call_id": call["id"], "content": content})
        return not (self.calls_only and turn.calls)

    def _finish(self, turn: _Turn) -> ToolReply:
        response = " ".join(filter(None, turn.words))
        if turn.steps[-1]["role"] == "tool":  # some chat templates want the assistant to speak before the user does
            turn.steps.append({"role": "assistant", "content": ""})
        if len(turn.steps) > 1 and not self.calls_only:
            self._steps[turn.toolbox, (*_said(turn.history), ("assistant", response))] = turn.steps
        return ToolReply(response=response, calls=turn.calls)


def _said(history: list[Message]) -> _Said:
    return tuple((message["role"], message["content"]) for message in history)


def _as_sent(call: ToolCall) -> JsonSchema:
    """A call as a later request repeats it. A server refuses a history with arguments that it cannot read."""
    try:
        arguments = json.dumps(read_arguments(call))
    except ManyturnError:
        arguments = "{}"
    return {
        "id": call["id"],
        "type": "function",
        "function": {"name": call["name"] or "unknown", "arguments": arguments},
    }
