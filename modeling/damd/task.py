"""How DAMD is trained, scored and talked to."""

import functools
import statistics
from typing import Any, Literal

from pydantic import ConfigDict, Field, PositiveInt, model_validator

from manyturn.errors import ManyturnError
from manyturn.modeling.damd.configuration_damd import DamdConfig
from manyturn.modeling.damd.conversation import Setting, converse
from manyturn.modeling.damd.modeling_damd import DamdModel
from manyturn.modeling.damd.processing_damd import SITUATION_SIZE, DamdProcessor
from manyturn.modeling.inference.batching import map_batches
from manyturn.modeling.multiwoz.replies import chat_history, chat_reply
from manyturn.modeling.multiwoz.sequences import tokenizer_texts
from manyturn.modeling.multiwoz.task import MultiwozRecipe, MultiwozTask
from manyturn.modeling.multiwoz.tokenization import train_tokenizer
from manyturn.modeling.training.recipe import validated
from manyturn.modeling.training.task import Checkpoint, Row, TrainingData
from manyturn.multiwoz import Database

_TURNS_PER_BATCH = 1500


class DamdRecipe(Setting, MultiwozRecipe):
    model_config = ConfigDict(extra="allow")

    vocab_size: int = Field(2048, ge=300)
    embedding_size: PositiveInt = 64
    hidden_size: int = Field(128, gt=0, multiple_of=2)
    ablation: Literal["none", "no_action", "no_spans"] = "none"

    @model_validator(mode="after")
    def _fits_ablation(self) -> "DamdRecipe":
        if self.ablation == "no_spans" and not self.oracle_belief:
            raise ValueError("ablation=no_spans tracks no state, so its database needs oracle_belief=true")
        if self.ablation != "none" and self.other_actions:
            raise ValueError("other_actions trains the action decoder, which this ablation drops")
        return self


class DamdTask(MultiwozTask[DamdRecipe]):
    """DAMD (Zhang, Ou and Yu, 2020): three small GRU decoders write the belief, the action and the response in turn.

    It reads only the last exchange and its own previous belief, and can offer several different replies to one context.
    """

    recipe_class = DamdRecipe

    def build(self, rows: list[Row]) -> Checkpoint:
        tokenizer = train_tokenizer(tokenizer_texts(rows, False, None), self.recipe.vocab_size)
        settings = self.recipe.model_dump(include={"embedding_size", "hidden_size", "ablation", "delex", "offer_bonus"})
        config = DamdConfig(vocab_size=len(tokenizer), situation_size=SITUATION_SIZE, **settings)
        return Checkpoint(DamdModel(config), tokenizer)

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        processor = DamdProcessor(checkpoint.tokenizer, self.database)
        return TrainingData(self.examples(rows, processor.encode_dialog), processor.collate, ordered=True)

    def predict(self, checkpoint: Checkpoint, rows: list[Row]) -> list[Any]:
        return _predict(checkpoint, self.database, self.recipe, rows)

    def setting(self) -> list[str]:
        recipe = self.recipe
        detail = {"beam": recipe.diversity_penalty, "top_k": recipe.top_k, "nucleus": recipe.top_p}[recipe.decoding]
        is_greedy = (recipe.decoding, recipe.num_actions) == ("beam", 1)
        decoding = "greedy" if is_greedy else f"{recipe.decoding}({detail})|actions:{recipe.num_actions}"
        return [f"belief:{'oracle' if recipe.oracle_belief else 'generated'}", f"ablation:{recipe.ablation}", decoding]

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        turns = [turn["alternatives"] for dialog in predictions for turn in dialog if "alternatives" in turn]
        return super().score(predictions, rows) | (diversity(turns) if turns else {})

    @classmethod
    def answer(
        cls, checkpoint: Checkpoint, inputs: list[Any], db_dir: str | None = None, **options: Any
    ) -> list[dict[str, Any]]:
        options = {"offer_bonus": checkpoint.model.config.offer_bonus, **options}
        setting, database = validated(Setting.model_validate, options, "options"), Database.load(db_dir)
        if setting.oracle_belief or checkpoint.model.config.ablation == "no_spans":
            raise ManyturnError("a conversation has no gold belief, which this setting needs")
        histories = list(map(chat_history, inputs))
        rows = [{"user": history[::2], "system": history[1::2]} for history in histories]
        replies = []
        for (*_, turn), history in zip(_predict(checkpoint, database, setting, rows), histories):
            others = [
                chat_reply({**one, "state": turn["state"]}, history, database) for one in turn.get("alternatives", ())
            ]
            replies.append(chat_reply(turn, history, database) | ({"alternatives": others} if others else {}))
        return replies


def diversity(turns: list[list[dict[str, Any]]]) -> dict[str, float]:
    """The mean number of distinct act types, and of distinct slots, among a turn's alternatives.

    >>> diversity([[{"acts": [{"act": "inform", "slot": "area"}]}, {"acts": [{"act": "bye", "slot": "none"}]}]])
    {'act_diversity': 2.0, 'slot_diversity': 1.0}
    """
    return {
        f"{part}_diversity": statistics.fmean(
            len({act[part] for choice in choices for act in choice["acts"]} - {"none"}) for choices in turns
        )
        for part in ("act", "slot")
    }


def _predict(checkpoint: Checkpoint, database: Database, setting: Setting, rows: list[Row]) -> list[Any]:
    if setting.num_actions > 1 and "action" not in checkpoint.model.decoders:
        raise ManyturnError("num_actions needs the action decoder, which this ablation drops")
    run = functools.partial(converse, checkpoint.model, DamdProcessor(checkpoint.tokenizer, database), setting)
    return map_batches(run, rows, lambda row: len(row["user"]), _TURNS_PER_BATCH // setting.num_actions)
