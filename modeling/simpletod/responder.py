"""Running SimpleTOD on recorded dialogues and in a chat."""

from collections.abc import Iterator
from typing import Any

from tqdm.auto import tqdm

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer, Row
from manyturn.modeling.inference.settings import validated
from manyturn.modeling.inference.stream_decoding import Conversation, decode
from manyturn.modeling.multiwoz import sequences as text
from manyturn.modeling.multiwoz.replies import chat_history, chat_reply
from manyturn.modeling.simpletod.conversation import converse
from manyturn.modeling.simpletod.processing_simpletod import Format, SimpleTodProcessor
from manyturn.modeling.simpletod.setting import Setting
from manyturn.multiwoz import Database

_DIALOGS_AT_ONCE = 64


class SimpleTodResponder(Responder):
    def predict(self, rows: list[Row], setting: Setting | None = None, database: Database | None = None) -> list[Any]:
        processor, setting = SimpleTodProcessor(self.model.config, self.tokenizer, database), setting or Setting()
        if setting.database != "absent" and not processor.format.database:
            raise ManyturnError("this model was trained without the database segment; set database=absent")
        if setting.oracle_action and not (processor.format.actions and all(row["acts"] for row in rows)):
            raise ManyturnError("oracle_action needs a model trained with actions, and dialogues that have acts")
        conversations = (
            converse(
                processor,
                processor.contexts(row["user"], row["system"]),
                setting,
                text.gold_turns(row) if setting.needs_gold else None,
            )
            for row in rows
        )
        return self._run(conversations, len(rows))

    def answer(self, inputs: list[list[Message]], db_dir: str | None = None, **options: Any) -> list[Answer]:
        options = {"offer_bonus": Format(**self.model.config.simpletod).offer_bonus, **options}
        setting = validated(Setting.model_validate, options, "options")
        if setting.needs_gold:
            raise ManyturnError("a conversation has no gold annotation for an oracle setting")
        needs_database = self.model.config.simpletod["mode"] == "end_to_end"
        database = Database.load(db_dir) if needs_database else None
        processor = SimpleTodProcessor(self.model.config, self.tokenizer, database)
        histories = list(map(chat_history, inputs))
        last_turns = (
            converse(processor, processor.contexts(history[::2], history[1::2])[-1:], setting) for history in histories
        )
        return [
            chat_reply(turn, history, database)
            for (turn,), history in zip(self._run(last_turns, len(inputs)), histories)
        ]

    def _run(self, conversations: Iterator[Conversation[Any]], count: int) -> list[Any]:
        finished = decode(self.model, conversations, _DIALOGS_AT_ONCE)
        results = dict(tqdm(finished, "Decoding", count, leave=False, delay=2, disable=None))
        return [results[number] for number in range(count)]
