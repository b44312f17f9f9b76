"""What SimpleTOD's and DAMD's responders share: their options, their database, and chatting."""

import functools
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

from manyturn.assistant.actions import DEFAULT_TIMEOUT, Actions, ActionSource, read_actions
from manyturn.assistant.assistant import History
from manyturn.errors import ManyturnError
from manyturn.files import split_part
from manyturn.modeling.dialogs.chat import Chat, chat_schema
from manyturn.modeling.dialogs.kept_schema import has_own_schema, open_database
from manyturn.modeling.dialogs.processor import DialogProcessor
from manyturn.modeling.dialogs.recent import RecentTurns, chat_row
from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.setting import DialogSetting
from manyturn.modeling.dialogs.turns import PredictedTurn
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.messages import Message, spoken_turns
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer
from manyturn.modeling.inference.settings import validated
from manyturn.nlu.values import read_moment
from manyturn.schema import Database
from manyturn.schema.binding import TableSource

P = TypeVar("P", bound=DialogProcessor)
S = TypeVar("S", bound=DialogSetting)
_SETTINGS_KEPT = 4
_LONGEST_MESSAGE = 10_000  # characters
# By model, since two pipelines may share one.
_LOCKS: "weakref.WeakKeyDictionary[object, threading.RLock]" = weakref.WeakKeyDictionary()


class DialogResponder(Responder, ABC, Generic[P, S]):
    """Runs a model that tracks the state and replies, on recorded dialogues or in a chat.

    Args:
        checkpoint: The model, already on its device, and its tokenizer.
    """

    processor_class: type[P]
    setting_class: type[S]
    thread_safe = True  # it locks for itself, so that a slow action holds up no other conversation

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self._own_database: tuple[str, Database] | None = None
        self._processor: tuple[Database | None, P] | None = None
        self._chats = functools.lru_cache(_SETTINGS_KEPT)(self._open_chat)
        self._read_actions = functools.cache(read_actions)
        self._lock = _LOCKS.setdefault(self.model, threading.RLock())

    @property
    @abstractmethod
    def saved_defaults(self) -> dict[str, Any]:
        """The options that the checkpoint's recipe set for its pipeline."""

    @property
    def needs_database(self) -> bool:
        """Whether the model replies, and does not only track the state."""
        return True

    @abstractmethod
    def converse(self, processor: P, setting: S, rows: list[DialogRow], last_only: bool) -> list[list[PredictedTurn]]:
        """Predict each dialogue's turns. With `last_only`, earlier turns may be left out."""

    def predict(
        self, rows: list[DialogRow], setting: S | None = None, database: Database | None = None
    ) -> list[list[PredictedTurn]]:
        """Predict every turn of recorded dialogues, each from the recorded history.

        Args:
            rows: The dialogues.
            setting: How to decode. By default, as the pipeline does.
            database: The tables to search. By default, those of the checkpoint.
        """
        setting = setting or self.setting_class(**self.saved_defaults)
        return self.converse(self._checked_processor(setting, database), setting, rows, last_only=False)

    def answer(
        self,
        inputs: list[list[Message]],
        db_dir: str | None = None,
        tables: Mapping[str, TableSource] | None = None,
        actions: ActionSource | None = None,
        reference_time: datetime | str | None = None,
        action_timeout: float = DEFAULT_TIMEOUT,
        **options: Any,
    ) -> list[Answer]:
        """Each conversation's next `response`, with its `state`, `acts` and `calls`, and what the model wrote.

        Args:
            inputs: The conversations.
            db_dir: For a MultiWOZ model, the folder with its database.
            tables: For any other, files or rows to use in place of some services' saved ones.
            actions: Functions by their intent's name, or a Python file that defines them, which is run once.
            reference_time: What "today" is. By default, now.
            action_timeout: How many seconds to wait for a function.
            **options: The fields of the family's `Setting`.
        """
        setting = validated(self.setting_class.model_validate, self.saved_defaults | options, "options")
        if setting.needs_gold:
            raise ManyturnError("a conversation has no gold belief or action, which an oracle setting needs")
        histories = list(map(_history, inputs))
        if not self.needs_database:
            if actions is not None:
                raise ManyturnError("this model only tracks the state, so it calls no actions")
            return self._states(histories, setting)
        moment = None if reference_time is None else read_moment(reference_time)
        with self._lock:
            chat, recent = self._chat(db_dir, tables, setting)
            if isinstance(actions, str | Path):
                intents = tuple(name for service in chat.schema.services.values() for name in service.intents)
                actions = self._read_actions(Path(actions), intents)
            functions = Actions(chat.schema, actions, action_timeout)
            predicted = recent.predict(histories)
        return [chat.answer(history, turns, functions, moment) for history, turns in zip(histories, predicted)]

    def database(self, db_dir: str | None = None, tables: Mapping[str, TableSource] | None = None) -> Database:
        """The tables that `answer` replies from, given the same arguments."""
        with self._lock:
            return Database(chat_schema(self._model_database(db_dir, tables), db_dir))

    def _states(self, histories: list[History], setting: S) -> list[Answer]:
        rows = [chat_row(history, not has_own_schema(self.model.config)) for history in histories]
        with self._lock:
            predicted = self.converse(self._checked_processor(setting, None), setting, rows, last_only=True)
        return [{**turns[-1], "response": "", "acts": [], "calls": [], "response_delex": ""} for turns in predicted]

    def _open_chat(self, database: Database, db_dir: str | None, setting_json: str) -> tuple[Chat, RecentTurns]:
        setting = self.setting_class.model_validate_json(setting_json)
        converse = functools.partial(self.converse, self._checked_processor(setting, database), setting)
        recent = RecentTurns(converse, needs_figures=not has_own_schema(self.model.config))
        return Chat(chat_schema(database, db_dir), database), recent

    def _chat(
        self, db_dir: str | None, tables: Mapping[str, TableSource] | None, setting: S
    ) -> tuple[Chat, RecentTurns]:
        return self._chats(self._model_database(db_dir, tables), db_dir, setting.model_dump_json())

    def _model_database(self, db_dir: str | None, tables: Mapping[str, TableSource] | None) -> Database:
        """A user's tables are read again only when they have changed. MultiWOZ's see to that themselves."""
        config, hub_options = self.model.config, getattr(self.model, "hub_options", {})
        if db_dir or not has_own_schema(config):
            return open_database(config, db_dir, tables, **hub_options)
        version = repr([(name, _version(source)) for name, source in (tables or {}).items()])
        if self._own_database is None or self._own_database[0] != version:
            self._own_database = version, open_database(config, None, tables, **hub_options)
        return self._own_database[1]

    def _checked_processor(self, setting: S, database: Database | None) -> P:
        if self._processor is None or self._processor[0] is not database:
            self._processor = database, self.processor_class(self.model.config, self.tokenizer, database)
        processor = self._processor[1]
        check_setting(setting, processor, self.saved_defaults)
        return processor


def _history(messages: list[Message]) -> History:
    if any(message["role"] == "tool" for message in messages):
        raise ManyturnError("this model queries its own database and takes no tool messages")
    said = [text.strip() for text in spoken_turns([{"role": "assistant", "content": ""}, *messages])]
    if max(map(len, said[1::2])) > _LONGEST_MESSAGE:
        raise ManyturnError(f"a message of the user's is longer than the limit of {_LONGEST_MESSAGE:,} characters")
    return tuple(zip(said[::2], said[1::2]))


def _version(source: TableSource) -> object:
    """What changes when a table does."""
    if isinstance(source, str | Path) and (file := Path(split_part(source)[0])).is_file():
        return source, file.resolve(), file.stat().st_mtime_ns, file.stat().st_size
    return source


def check_setting(setting: DialogSetting, processor: DialogProcessor, saved: Mapping[str, Any]) -> None:
    """Refuse an option that could do nothing.

    Args:
        setting: What was asked for.
        processor: The model's.
        saved: Options that the checkpoint already has, and must go on opening with.
    """
    chooses_actions = processor.writes_actions and not getattr(setting, "oracle_action", False)
    for name in ("offer_bonus", "consensus"):
        value = getattr(setting, name)
        if not value or value == saved.get(name):
            continue
        if not chooses_actions:
            raise ManyturnError(f"{name} can do nothing here: the model does not choose an action; set {name}=0")
        if name == "offer_bonus" and not processor.offer_tokens:
            raise ManyturnError(
                "offer_bonus can do nothing here: no act that names a row is one token of the model's; "
                "set offer_bonus=0"
            )
