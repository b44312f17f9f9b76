"""Running SimpleTOD on recorded dialogues and in a chat."""

from typing import Any

from tqdm.auto import tqdm

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogs.responder import DialogResponder
from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.setting import SAVED_DEFAULTS
from manyturn.modeling.dialogs.turns import PredictedTurn
from manyturn.modeling.inference.stream_decoding import decode
from manyturn.modeling.simpletod.conversation import converse
from manyturn.modeling.simpletod.processing_simpletod import Format, SimpleTodProcessor
from manyturn.modeling.simpletod.setting import Setting


class SimpleTodResponder(DialogResponder[SimpleTodProcessor, Setting]):
    """Decodes all its dialogues side by side."""

    processor_class = SimpleTodProcessor
    setting_class = Setting

    @property
    def saved_defaults(self) -> dict[str, Any]:
        format = Format(**self.model.config.simpletod)
        defaults = {name: getattr(format, name) for name in SAVED_DEFAULTS}
        return defaults if format.database else defaults | {"database": "absent"}

    @property
    def needs_database(self) -> bool:
        return self.model.config.simpletod["mode"] == "end_to_end"

    def converse(
        self, processor: SimpleTodProcessor, setting: Setting, rows: list[DialogRow], last_only: bool
    ) -> list[list[PredictedTurn]]:
        if setting.database != "absent" and not processor.format.database:
            raise ManyturnError("this model was trained without the database segment; set database=absent")
        if setting.oracle_action and not (processor.format.actions and all(row["acts"] for row in rows)):
            raise ManyturnError("oracle_action needs a model trained with actions, and dialogues that have acts")
        finished = decode(self.model, (converse(processor, row, setting, last_only) for row in rows))
        results = dict(tqdm(finished, "Decoding", len(rows), leave=False, delay=2, disable=None))
        return [results[number] for number in range(len(rows))]
