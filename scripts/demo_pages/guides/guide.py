"""The base of the guides."""

from collections.abc import Sequence
from typing import Any

from manyturn.modeling.inference.messages import Message
from manyturn.scripts.demo_pages.conversations import Reply, Turn
from manyturn.scripts.demo_pages.models import Served
from manyturn.scripts.typed_lines import call_text, read_line


class Guide:
    """Knows only what a family's record says. Where a method takes `turns`, those are the conversation so far.

    Args:
        served: The model.
    """

    def __init__(self, served: Served) -> None:
        self.served, self.pipeline = served, served.pipeline

    def what(self) -> str:
        """What the model is, for somebody who knows nothing of it."""
        return self.served.family.description.partition("\n")[0]

    def limits(self) -> str:
        """What it cannot do."""
        return self.served.family.limits

    def details(self) -> str:
        """HTML for those who want to know more."""
        return ""

    def examples(self, turns: Sequence[Turn]) -> list[str]:
        """What a visitor might say next, the best first."""
        example = self.served.family.example
        return [example[0]["content"]] if isinstance(example, list) else []

    def panel(self, turns: Sequence[Turn]) -> str:
        """The HTML beside the conversation."""
        return ""

    def words(self, reply: Reply, turns: Sequence[Turn]) -> str:
        """What the conversation shows of a `reply`."""
        return reply.response or "(no reply)"

    def read(self, text: str, turns: Sequence[Turn]) -> Message:
        """The message that a typed or clicked `text` stands for."""
        return read_line(self.pipeline, text)

    def options(self, in_doubt: bool) -> dict[str, Any]:
        """The pipeline's options for a reply. `in_doubt` is that of `respond`."""
        return {}

    def respond(self, messages: list[Message], in_doubt: bool = False) -> Reply:
        """The model's reply to `messages`. With `in_doubt`, any call that they confirm may have been made already."""
        answer = self.pipeline(messages, **self.options(in_doubt))
        shown = {key: answer[key] for key in Reply.model_fields if key in answer}
        return Reply(**shown | {"calls": list(map(call_text, answer.get("calls", ())))})


def replies_of(turns: Sequence[Turn]) -> list[Reply]:
    """The model's replies in `turns`."""
    return [turn.reply for turn in turns if turn.reply and turn.role == "user"]
