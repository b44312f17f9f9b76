"""Running DAMD on recorded dialogues and in a chat."""

import functools
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.modeling.damd.conversation import converse
from manyturn.modeling.damd.processing_damd import DamdProcessor
from manyturn.modeling.damd.setting import Setting
from manyturn.modeling.dialogs.responder import DialogResponder
from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.setting import SAVED_DEFAULTS
from manyturn.modeling.dialogs.turns import PredictedTurn
from manyturn.modeling.inference.batching import map_batches

_TURNS_PER_BATCH = 1500


class DamdResponder(DialogResponder[DamdProcessor, Setting]):
    """Each turn starts from the belief of the one before, so a chat is always tracked from its first turn."""

    processor_class = DamdProcessor
    setting_class = Setting

    @property
    def saved_defaults(self) -> dict[str, Any]:
        return {name: getattr(self.model.config, name) for name in SAVED_DEFAULTS}

    def converse(
        self, processor: DamdProcessor, setting: Setting, rows: list[DialogRow], last_only: bool
    ) -> list[list[PredictedTurn]]:
        if "belief" not in self.model.decoders and not setting.oracle_belief:
            raise ManyturnError("this ablation tracks no state, and there is no gold belief without oracle_belief")
        if setting.num_actions > 1 and not processor.writes_actions:
            raise ManyturnError("num_actions needs the action decoder, which this ablation drops")
        run = functools.partial(converse, self.model, processor, setting)
        return map_batches(run, rows, lambda row: len(row["user"]), _TURNS_PER_BATCH // setting.num_actions)
