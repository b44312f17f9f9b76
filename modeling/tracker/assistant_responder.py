"""The tracker as an assistant's ears, for the `dialog-response` pipeline."""

import functools
import threading
import weakref
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from manyturn.assistant import Assistant, Tracked
from manyturn.assistant.actions import DEFAULT_TIMEOUT, Actions, ActionSource, read_actions
from manyturn.assistant.assistant import READ_TOGETHER, Exchanges
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer
from manyturn.modeling.tracker.recent import RecentConversations
from manyturn.modeling.tracker.responder import SchemaSource, TrackerResponder, message_exchanges
from manyturn.modeling.tracker.tracking import Conversation, Tracker
from manyturn.modeling.tracker.turns import TrackedTurn
from manyturn.nlu.values import read_moment

Heard = tuple[Conversation, Sequence[Tracked]]  # a conversation after some exchanges, and the output for each


class AssistantResponder(Responder):
    """Replies for a schema, from its tables and the user's functions.

    Args:
        checkpoint: The tracker, already on its device, and its tokenizer.
    """

    thread_safe = True  # it locks for itself, so that a slow action holds up no other conversation

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self._trackers = TrackerResponder(checkpoint, fills_gaps=False)
        # An assistant is kept for as long as its schema's tracker is.
        self._assistants: weakref.WeakKeyDictionary[RecentConversations, Assistant] = weakref.WeakKeyDictionary()
        self._read_actions = functools.cache(read_actions)
        self._lock = threading.Lock()

    def answer(
        self,
        inputs: list[list[Message]],
        schema: SchemaSource | None = None,
        actions: ActionSource | None = None,
        reference_time: datetime | str | None = None,
        action_timeout: float = DEFAULT_TIMEOUT,
        db_dir: str | None = None,
    ) -> list[Answer]:
        """Each conversation's next `response`, with its `state`, `acts` and `calls`.

        Args:
            inputs: The conversations, each ending with a message of the user's.
            schema: A schema's file, its content or a `Schema`. By default the checkpoint's own.
            actions: Functions by their intent's name, or a Python file that defines them, which is run once.
            reference_time: What "today" is. By default, now.
            action_timeout: How many seconds to wait for a function.
            db_dir: For a checkpoint with MultiWOZ's schema, the folder with its database.
        """
        with self._lock:
            recent = self._trackers.conversations(schema, db_dir)
            assistant = self._assistant(recent)
            if isinstance(actions, str | Path):
                intents = tuple(name for service in assistant.schema.services.values() for name in service.intents)
                actions = self._read_actions(Path(actions), intents)
        functions = Actions(assistant.schema, actions, action_timeout)
        moment = None if reference_time is None else read_moment(reference_time)
        histories = list(map(message_exchanges, inputs))
        answers: list[Answer] = []
        for first in range(0, len(histories), READ_TOGETHER):
            batch = histories[first : first + READ_TOGETHER]
            assistant.read_together(batch, functools.partial(_listen_to_all, recent.tracker), moment)
            answers += [dict(assistant.reply(history, functions, moment)) for history in batch]
        return answers

    def _assistant(self, recent: RecentConversations) -> Assistant:
        if recent not in self._assistants:
            self._assistants[recent] = Assistant(recent.tracker.schema, functools.partial(_listen, recent.tracker))
        return self._assistants[recent]


def _listen(tracker: Tracker, context: Conversation | None, exchanges: Exchanges) -> Heard:
    return _listen_to_all(tracker, [context], [exchanges])[0]


def _listen_to_all(tracker: Tracker, contexts: list[Conversation | None], exchanges: list[Exchanges]) -> list[Heard]:
    conversations, outputs = tracker.track([context or tracker.start() for context in contexts], exchanges)
    return [(conversation, list(map(_as_tracked, turns))) for conversation, turns in zip(conversations, outputs)]


def _as_tracked(turn: TrackedTurn) -> Tracked:
    return Tracked(state=turn["state"], service=turn["service"], intents=turn["intents"], acts=turn["acts"])
