"""A whole assistant: a history in, a reply out."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Container, Iterable, Sequence
from datetime import date, datetime, time
from typing import Any, NamedTuple, Protocol, TypedDict

from manyturn.assistant.actions import Actions
from manyturn.assistant.draft import Act, Call
from manyturn.assistant.hearing import hear
from manyturn.assistant.memory import Memory, Topic, Tracked
from manyturn.assistant.policy import Policy
from manyturn.assistant.recalling import UNRECOGNISED, recall
from manyturn.assistant.spotting import Spotter
from manyturn.assistant.takeover import take_over
from manyturn.assistant.wording import Wording
from manyturn.errors import ManyturnError
from manyturn.schema import Database, Schema
from manyturn.text import tidy

History = tuple[tuple[str, str], ...]  # what the assistant said and what the user answered, turn by turn
Exchanges = Sequence[tuple[str, str]]  # some of a history's turns
BatchListener = Callable[[list[Any], list[Exchanges]], list[tuple[Any, Sequence[Tracked]]]]

READ_TOGETHER = 64
_CONVERSATIONS_KEPT = 256
_DAYS_KEPT = 4
_MOST_NEW_TURNS = 8  # that a remembered conversation is looked for behind
_REPLY_CHARACTERS_TRACKED = 300  # so that an action's long result cannot make an exchange too long to read


class Listener(Protocol):
    """A tracker, as an assistant uses it."""

    def __call__(self, context: Any, exchanges: Sequence[tuple[str, str]]) -> tuple[Any, Sequence[Tracked]]:
        """Continue a conversation.

        Args:
            context: None at its start, or else what an earlier call returned, which must not be changed.
            exchanges: Its next pairs of what the assistant said and what the user answered.

        Returns:
            The context after them, and the output for each.
        """


class Reply(TypedDict):
    """An assistant's turn.

    Attributes:
        response: Its words.
        state: The canonical values that it acted on: service, slot, value.
        acts: What it did.
        calls: The transactions of this turn.
    """

    response: str
    state: dict[str, dict[str, str]]
    acts: list[Act]
    calls: list[Call]


class _Known(NamedTuple):
    turns: int
    context: Any
    memory: Memory


class Assistant:
    """Replies to histories. Any number of threads may call it.

    It remembers recent histories, so that one which has grown costs only its new turns. Any other is gone over from its
    start, which runs none of the user's functions.

    Args:
        schema: The services, with their tables.
        listener: A tracker for that schema. One thread at a time calls it.
    """

    def __init__(self, schema: Schema, listener: Listener) -> None:
        if not any(service.intents for service in schema.services.values()):
            raise ManyturnError("an assistant needs a schema with 'intents'; without them there is only a state")
        self.schema, self.listener = schema, listener
        self._wordings = {name: Wording(service) for name, service in schema.services.items()}
        self._spotters = {name: Spotter(service) for name, service in schema.services.items()}
        for spotter in self._spotters.values():
            spotter.learn_landmarks(other for other in self._spotters.values() if other is not spotter)
        self._database = functools.lru_cache(_DAYS_KEPT)(functools.partial(_database, schema))
        self._known: OrderedDict[tuple[date | None, History], _Known] = OrderedDict()
        self._lock = threading.Lock()

    def reply(
        self, history: Sequence[tuple[str, str]], actions: Actions | None = None, reference_time: datetime | None = None
    ) -> Reply:
        """The reply to the last message of a history.

        Args:
            history: Pairs of what the assistant said, which is empty at first, and what the user answered.
            actions: The functions behind the intents. A transaction without one is simulated.
            reference_time: The moment from which dates are counted. By default, now.
        """
        now = reference_time or datetime.now()
        memory = self.memory(history, reference_time)
        policy = Policy(self._database(now.date()), actions or Actions(self.schema, None), self._wordings, memory, now)
        draft = policy.decide()
        state = {name: dict(topic.values) for name, topic in memory.topics.items() if topic.values}
        return Reply(response=" ".join(draft.sentences), state=state, acts=draft.acts, calls=draft.calls)

    def memory(self, history: Sequence[tuple[str, str]], reference_time: datetime | None = None) -> Memory:
        """What a history adds up to, which must not be changed. The arguments are those of `reply`."""
        with self._lock:  # not held while an action runs, which may be for long
            day = reference_time.date() if reference_time else None
            return self._memory(tuple(history), day, reference_time or datetime.now())

    def read_together(
        self, histories: Iterable[Exchanges], listener: BatchListener, reference_time: datetime | None = None
    ) -> None:
        """Remember several histories, so that `reply` finds them read. A tracker reads a batch much faster.

        Args:
            histories: At most `READ_TOGETHER` of them.
            listener: Does what this assistant's own does, for a list of contexts and a list of their exchanges.
            reference_time: As it will be for `reply`.
        """
        day, now = reference_time.date() if reference_time else None, reference_time or datetime.now()
        with self._lock:
            starts = {history: self._longest_known(history, day) for history in map(tuple, histories)}
            unread = {
                history: _tidied(history[known.turns :])
                for history, known in starts.items()
                if known.turns < len(history) and not _continues_another(history, starts)
            }
            heard = listener([starts[one].context for one in unread], list(map(_shortened, unread.values())))
            for (history, exchanges), (context, outputs) in zip(unread.items(), heard, strict=True):
                memory = self._continued(starts[history].memory, exchanges, outputs, now)
                self._remember(day, history, _Known(len(history), context, memory))

    def recall(self, memory: Memory, reply: str, now: datetime) -> None:
        """Apply an earlier `reply` to the `memory`, in place, with `now` as the time."""
        recall(self._database(now.date()), self._wordings, memory, reply, now)

    def _memory(self, history: History, day: date | None, now: datetime) -> Memory:
        known = self._longest_known(history, day)
        if exchanges := _tidied(history[known.turns :]):
            context, outputs = self._listen(known.context, exchanges)
            known = _Known(len(history), context, self._continued(known.memory, exchanges, outputs, now))
        self._remember(day, history, known)
        return known.memory

    def _continued(self, memory: Memory, exchanges: Exchanges, outputs: Sequence[Tracked], now: datetime) -> Memory:
        memory = memory.copy()
        for exchange, tracked in zip(exchanges, outputs, strict=True):
            self.recall(memory, exchange[0], now)
            if memory.prompt == UNRECOGNISED:
                take_over(self._database(now.date()), self._spotters, memory, exchange, tracked, now, self._reread)
            else:
                memory.proposal = None
            hear(self._database(now.date()), self._spotters, memory, exchange, tracked, now)
        return memory

    def _remember(self, day: date | None, history: History, known: _Known) -> None:
        self._known[day, history] = known
        self._known.move_to_end((day, history))
        if len(self._known) > _CONVERSATIONS_KEPT:
            self._known.popitem(last=False)

    def _listen(self, context: Any, exchanges: Exchanges) -> tuple[Any, Sequence[Tracked]]:
        return self.listener(context, _shortened(exchanges))

    def _reread(self, exchanges: list[tuple[str, str]]) -> Tracked:
        return self._listen(None, exchanges)[1][-1]

    def _longest_known(self, history: History, day: date | None) -> _Known:
        for turns in range(len(history), max(len(history) - _MOST_NEW_TURNS - 1, 0), -1):
            if known := self._known.get((day, history[:turns])):
                return known
        topics = {name: Topic() for name in self.schema.services}
        return _Known(0, None, Memory(topics, service=next(iter(topics))))


def _continues_another(history: History, others: Container[History]) -> bool:
    """Such a history costs only its last turns once the other has been answered, so it is left until then."""
    return any(history[:-new] in others for new in range(1, _MOST_NEW_TURNS + 1))


def _tidied(exchanges: Exchanges) -> Exchanges:
    return [(tidy(reply), tidy(text)) for reply, text in exchanges]


def _shortened(exchanges: Exchanges) -> Exchanges:
    return [(reply[-_REPLY_CHARACTERS_TRACKED:], text) for reply, text in exchanges]


def _database(schema: Schema, today: date) -> Database:
    return Database(schema, datetime.combine(today, time()))
