"""How SimpleTOD is trained, scored and talked to."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt
from tqdm.auto import tqdm

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.hardware import best_device
from manyturn.modeling.inference.stream_decoding import Conversation, attention_window, can_stream, decode
from manyturn.modeling.multiwoz import sequences as text
from manyturn.modeling.multiwoz.replies import chat_history, chat_reply
from manyturn.modeling.multiwoz.task import MultiwozRecipe, MultiwozTask
from manyturn.modeling.simpletod import language_model
from manyturn.modeling.simpletod.conversation import Setting, converse
from manyturn.modeling.simpletod.processing_simpletod import Format, SimpleTodProcessor
from manyturn.modeling.simpletod.tree_attention import TREE_ATTENTION
from manyturn.modeling.training.recipe import validated
from manyturn.modeling.training.task import Checkpoint, Row, TrainingData
from manyturn.multiwoz import Database

_DIALOGS_AT_ONCE = 64


class SimpleTodRecipe(Setting, MultiwozRecipe):
    model_config = ConfigDict(extra="allow")

    mode: Literal["end_to_end", "state_tracking"] = "end_to_end"
    backbone: str | None = None
    lora_rank: NonNegativeInt = 0
    merge: bool = False
    layers: PositiveInt = 4
    hidden_size: int = Field(256, gt=0, multiple_of=16)
    vocab_size: int = Field(3072, ge=300)
    max_tokens: int = Field(1024, ge=128)


class SimpleTodTask(MultiwozTask[SimpleTodRecipe]):
    """SimpleTOD (Hosseini-Asl et al., 2020): one causal language model tracks the state, acts and replies.

    At each turn it reads the dialogue so far and writes the belief. Given how many database rows match that belief, it
    then writes its action and a delexicalised response.
    """

    recipe_class = SimpleTodRecipe

    def wants_acts(self) -> bool:
        return self.recipe.mode == "end_to_end"

    def build(self, rows: list[Row]) -> Checkpoint:
        recipe = self.recipe
        if recipe.backbone:
            checkpoint = language_model.pretrained_model(recipe.backbone, recipe.lora_rank)
        elif recipe.lora_rank:
            raise ManyturnError("lora_rank needs a pretrained backbone")
        else:
            sizes = (recipe.vocab_size, recipe.layers, recipe.hidden_size, recipe.max_tokens)
            texts = text.tokenizer_texts(rows, not self.wants_acts(), self.database)
            checkpoint = language_model.new_model(texts, *sizes)
        model, config = checkpoint.model, checkpoint.model.config
        if not can_stream(model):
            raise ManyturnError(
                f"{config.model_type} is not a plain transformer with the library's attention interface"
            )
        if best_device().type == "cpu":
            model.set_attn_implementation(TREE_ATTENTION)
        actions = self.wants_acts() and any(row["acts"] for row in rows)
        format = Format(
            recipe.mode,
            recipe.delex,
            recipe.database != "absent",
            actions,
            attention_window(config, recipe.max_tokens),
            recipe.offer_bonus,
        )
        config.update({"family": "simpletod", "simpletod": dataclasses.asdict(format)})
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        processor = make_processor(checkpoint, self.database)
        return TrainingData(self.examples(rows, processor.pack), processor.collate, ordered=True)

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        language_model.save_model(checkpoint, folder, self.recipe.merge)

    @classmethod
    def load_model(cls, name: str, **options: Any) -> Any:
        return language_model.load_model(name, **options)

    def predict(self, checkpoint: Checkpoint, rows: list[Row]) -> list[Any]:
        processor, setting = make_processor(checkpoint, self.database), self.recipe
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
        return _run(checkpoint, conversations, len(rows))

    def setting(self) -> list[str]:
        recipe = self.recipe
        decoding = "greedy" if recipe.decoding == "greedy" else f"nucleus(p={recipe.top_p},t={recipe.temperature})"
        sources = {"belief": recipe.oracle_belief, "action": recipe.oracle_action}
        oracles = [f"{name}:{'oracle' if is_oracle else 'generated'}" for name, is_oracle in sources.items()]
        return [recipe.mode, *oracles, f"database:{recipe.database}", decoding]

    @classmethod
    def answer(
        cls, checkpoint: Checkpoint, inputs: list[Any], db_dir: str | None = None, **options: Any
    ) -> list[dict[str, Any]]:
        options = {"offer_bonus": Format(**checkpoint.model.config.simpletod).offer_bonus, **options}
        setting = validated(Setting.model_validate, options, "options")
        if setting.needs_gold:
            raise ManyturnError("a conversation has no gold annotation for an oracle setting")
        needs_database = checkpoint.model.config.simpletod["mode"] == "end_to_end"
        processor = make_processor(checkpoint, Database.load(db_dir) if needs_database else None)
        histories = list(map(chat_history, inputs))
        last_turns = (
            converse(processor, processor.contexts(history[::2], history[1::2])[-1:], setting) for history in histories
        )
        return [
            chat_reply(turn, history, processor.database)
            for (turn,), history in zip(_run(checkpoint, last_turns, len(inputs)), histories)
        ]


def make_processor(checkpoint: Checkpoint, database: Database | None) -> SimpleTodProcessor:
    return SimpleTodProcessor(Format(**checkpoint.model.config.simpletod), checkpoint.tokenizer, database)


def _run(checkpoint: Checkpoint, conversations: Iterator[Conversation[Any]], count: int) -> list[Any]:
    finished = decode(checkpoint.model, conversations, _DIALOGS_AT_ONCE)
    results = dict(tqdm(finished, "Decoding", count, leave=False, delay=2, disable=None))
    return [results[number] for number in range(count)]
