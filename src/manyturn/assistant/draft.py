"""A reply as it is put together."""

from typing import Any, TypedDict

from manyturn.assistant.wording import Wording


class Act(TypedDict):
    """One thing that the assistant did. `slot` and `value` are empty where the act has none."""

    domain: str
    act: str
    slot: str
    value: str


class Call(TypedDict):
    """A transaction. The `result` of one that failed is `{"error": reason}`."""

    name: str
    arguments: dict[str, object]
    result: Any


class Draft:
    """Collects a reply.

    Args:
        wording: That of the service under discussion.

    Attributes:
        sentences: Its words. The question that it leaves open comes last.
        acts: What it does.
        calls: The transaction that was made, if any.
    """

    def __init__(self, wording: Wording) -> None:
        self.wording, self.service = wording, wording.service
        self.sentences: list[str] = []
        self.acts: list[Act] = []
        self.calls: list[Call] = []

    def say(self, reply: str, /, **values: object) -> None:
        """Add the reply of that name."""
        self.sentences.append(self.wording.say(reply, **values))

    def act(self, act: str, slot: str = "", value: str = "") -> None:
        """Note something that the reply does."""
        self.acts.append(Act(domain=self.service.name, act=act, slot=slot, value=value))

    def ask(self, slot: str) -> None:
        """Ask for a slot."""
        self.sentences.append(self.wording.question(slot))
        self.act("request", slot)

    def ask_change(self) -> None:
        """Ask what is to be different."""
        self.say("ask_change")
        self.act("request")

    def anything_else(self) -> None:
        """Ask whether there is another task."""
        self.say("anything_else")
        self.act("req_more")
