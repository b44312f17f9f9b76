"""What SimpleTOD's and DAMD's responders share: their options, their database, and chatting."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogs.kept_schema import has_own_schema, open_database
from manyturn.modeling.dialogs.processor import DialogProcessor
from manyturn.modeling.dialogs.replies import chat_history, chat_reply
from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.setting import DialogSetting
from manyturn.modeling.dialogs.turns import PredictedTurn
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer
from manyturn.modeling.inference.settings import validated
from manyturn.schema import Database
from manyturn.schema.binding import TableSource

P = TypeVar("P", bound=DialogProcessor)
S = TypeVar("S", bound=DialogSetting)


class DialogResponder(Responder, ABC, Generic[P, S]):
    """Runs a model that tracks the state and replies, on recorded dialogues or in a chat.

    Args:
        checkpoint: The model, already on its device, and its tokenizer.
    """

    processor_class: type[P]
    setting_class: type[S]

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self._saved_database: Database | None = None
        self._processor: tuple[Database | None, P] | None = None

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
        **options: Any,
    ) -> list[Answer]:
        """Reply to conversations.

        Args:
            inputs: The conversations.
            db_dir: For a MultiWOZ model, the folder with its database.
            tables: For any other, files or rows to use in place of some services' saved ones.
            **options: The fields of the family's `Setting`.
        """
        setting = validated(self.setting_class.model_validate, self.saved_defaults | options, "options")
        if setting.needs_gold:
            raise ManyturnError("a conversation has no gold belief or action, which an oracle setting needs")
        database = self.database(db_dir, tables) if self.needs_database else None
        histories = list(map(chat_history, inputs))
        rows = [DialogRow(user=history[::2], system=history[1::2]) for history in histories]
        predicted = self.converse(self._checked_processor(setting, database), setting, rows, last_only=True)
        return [chat_reply(turns[-1], history, database) for turns, history in zip(predicted, histories)]

    def database(self, db_dir: str | None = None, tables: Mapping[str, TableSource] | None = None) -> Database:
        """The tables that `answer` replies from, given the same arguments."""
        config, hub_options = self.model.config, getattr(self.model, "hub_options", {})
        if db_dir or tables or not has_own_schema(config):
            return open_database(config, db_dir, tables, **hub_options)
        self._saved_database = self._saved_database or open_database(config, **hub_options)
        return self._saved_database

    def _checked_processor(self, setting: S, database: Database | None) -> P:
        if self._processor is None or self._processor[0] is not database:
            self._processor = database, self.processor_class(self.model.config, self.tokenizer, database)
        processor = self._processor[1]
        check_setting(setting, processor, self.saved_defaults)
        return processor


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
