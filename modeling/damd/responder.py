"""Running DAMD on recorded dialogues and in a chat."""

import functools
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.modeling.damd.conversation import converse
from manyturn.modeling.damd.processing_damd import DamdProcessor
from manyturn.modeling.damd.setting import Setting
from manyturn.modeling.inference.batching import map_batches
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer, Row
from manyturn.modeling.inference.settings import validated
from manyturn.modeling.multiwoz.replies import chat_history, chat_reply
from manyturn.multiwoz import Database

_TURNS_PER_BATCH = 1500


class DamdResponder(Responder):
    def answer(self, inputs: list[list[Message]], db_dir: str | None = None, **options: Any) -> list[Answer]:
        options = {"offer_bonus": self.model.config.offer_bonus, **options}
        setting, database = validated(Setting.model_validate, options, "options"), Database.load(db_dir)
        if setting.oracle_belief or self.model.config.ablation == "no_spans":
            raise ManyturnError("a conversation has no gold belief, which this setting needs")
        histories = list(map(chat_history, inputs))
        rows = [{"user": history[::2], "system": history[1::2]} for history in histories]
        replies = []
        for (*_, turn), history in zip(self.predict(rows, setting, database), histories):
            others = [
                chat_reply({**one, "state": turn["state"]}, history, database) for one in turn.get("alternatives", ())
            ]
            replies.append(chat_reply(turn, history, database) | ({"alternatives": others} if others else {}))
        return replies

    def predict(self, rows: list[Row], setting: Setting | None = None, database: Database | None = None) -> list[Any]:
        setting = setting or Setting()
        if setting.num_actions > 1 and "action" not in self.model.decoders:
            raise ManyturnError("num_actions needs the action decoder, which this ablation drops")
        run = functools.partial(
            converse, self.model, DamdProcessor(self.model.config, self.tokenizer, database), setting
        )
        return map_batches(run, rows, lambda row: len(row["user"]), _TURNS_PER_BATCH // setting.num_actions)
