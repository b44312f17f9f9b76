"""What an assistant knows about a conversation. All of it can be worked out again from the messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypedDict

from manyturn.assistant.cues import Comparison
from manyturn.schema.database import Record

NO_PREFERENCE = "dontcare"


class TrackedAct(TypedDict):
    """One thing that the user did, named as in Schema-Guided Dialogue. `slot` is empty where the act has none."""

    domain: str
    act: str
    slot: str


class Tracked(TypedDict):
    """What an assistant needs from a tracker for each turn. None of it is trusted.

    Attributes:
        state: The filled slots: service, slot, value.
        service: The service that the conversation is about, or None.
        intents: The active intent of every service that has one.
        acts: What the user did.
    """

    state: Mapping[str, Mapping[str, str]]
    service: str | None
    intents: Mapping[str, str]
    acts: Sequence[TrackedAct]


class Prompt(NamedTuple):
    """The question that ended the assistant's last reply.

    Attributes:
        kind: The name of that reply, or None if it was not recognised.
        about: The slot that was asked for, or the intent that was offered.
        arguments: What a confirmation read back, or the value that was suggested.
        request_id: What tells that confirmation from every other, where a real action waits on it.
        is_foreign: Whether somebody else worded the reply.
    """

    kind: Literal["ask", "suggest", "offer", "offer_intent", "confirm", "ask_change", "anything_else"] | None = None
    about: str | None = None
    arguments: Record | None = None
    request_id: str | None = None
    is_foreign: bool = False


class Proposal(NamedTuple):
    """What somebody else's consecutive replies have read back so far.

    Attributes:
        service: The transaction's service.
        intent: The transaction.
        arguments: The values that were read back.
        held: The topic's values at the time, which show what the user has changed since.
    """

    service: str
    intent: str
    arguments: Record
    held: Record


@dataclass
class Topic:
    """The conversation so far about one service.

    Attributes:
        intent: What the user is trying to do. It is None once that is finished or dropped.
        values: The canonical value of each slot that the user has filled.
        unclear: The user's words for slots that cannot take them.
        settled: The slots whose values came from the chosen row, and not from the user.
        offers: The rows offered since the constraints last changed, as far as they were shown.
        offer: The one of them that "it" now means.
        finished: The values and results of the last transaction, for questions about it.
    """

    intent: str | None = None
    values: Record = field(default_factory=dict)
    unclear: Record = field(default_factory=dict)
    settled: frozenset[str] = frozenset()
    offers: tuple[Record, ...] = ()
    offer: Record | None = None
    finished: Record | None = None


@dataclass
class Turn:
    """What the user's last message calls for, beyond the next step of its topic.

    Attributes:
        move: What it does as a whole. `news` is anything that moves the topic on.
        questions: The slots that it asks about.
        subject: The row that they are about, if it names one.
        position: Which match it asks for, from 0, or -1 for the last.
        comparison: How the row that it asks for must beat others.
        is_asking: Whether a yes or an answer came with a question.
        replaced: The arguments of the transaction in hand whose values it changes.
    """

    move: Literal[
        "news", "confirmed", "hedged", "refused", "declined", "another", "dropped", "undo",
        "greeting", "help", "thanks", "goodbye", "question", "unknown", "unheeded", "uncancelled",
        "which", "uncomparable",
    ] = "news"  # fmt: skip
    questions: list[str] = field(default_factory=list)
    subject: str | None = None
    position: int | None = None
    comparison: Comparison | None = None
    is_asking: bool = False
    replaced: list[str] = field(default_factory=list)


@dataclass
class Memory:
    """A conversation up to some message.

    Attributes:
        topics: By service.
        service: The one under discussion.
        prompt: What the assistant last asked.
        turn: What the user last did.
        tracked: The tracker's last output. Only what changes in it is news, so a forgotten value stays forgotten.
        recent: The user's last few messages since anything was finished or dropped.
        proposal: What the last reply left read back, if somebody else worded it.
    """

    topics: dict[str, Topic]
    service: str
    prompt: Prompt = field(default_factory=Prompt)
    turn: Turn = field(default_factory=Turn)
    tracked: Tracked | None = None
    recent: tuple[str, ...] = ()
    proposal: Proposal | None = None

    @property
    def topic(self) -> Topic:
        """The topic under discussion."""
        return self.topics[self.service]

    def copy(self) -> "Memory":
        """One that can be changed without changing this."""
        topics = {
            name: replace(topic, values=dict(topic.values), unclear=dict(topic.unclear))
            for name, topic in self.topics.items()
        }
        return replace(self, topics=topics)

    def close_topic(self, finished: Record | None) -> None:
        """Forget the task under discussion, keeping only the facts of a `finished` transaction."""
        self.topics[self.service] = Topic(finished=finished)
        self.recent, self.proposal = (), None
