"""Tuning a tracker into an assistant, and letting simulated users try it."""

import sys
from pathlib import Path
from typing import Any

import torch
from transformers import TrainingArguments, pipeline

from manyturn.errors import ManyturnError
from manyturn.modeling.assistant.corpus import AssistantCorpus, is_simulated
from manyturn.modeling.assistant.freezing import fold_lowest, freeze_lowest
from manyturn.modeling.assistant.recipe import AssistantRecipe
from manyturn.modeling.dialogs.kept_schema import CAMBRIDGE
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.simulation import simulate
from manyturn.modeling.tracker.annotation import exchange_texts
from manyturn.modeling.tracker.builder import TrackerBuilder
from manyturn.modeling.tracker.words import ExchangeReader
from manyturn.modeling.training.builder import TrainingData
from manyturn.modeling.training.corpus import Scores

_FAILURES_SHOWN = 5


class AssistantBuilder(TrackerBuilder):
    """Its checkpoint is an ordinary tracker's, with a schema of its own."""

    recipe: AssistantRecipe
    corpus: AssistantCorpus
    model_family = "tracker"

    def adapt(self, checkpoint: Checkpoint, rows: list[Row]) -> Checkpoint:
        model = super().adapt(checkpoint, rows).model
        if self.recipe.schema == CAMBRIDGE:
            model.config.schema = CAMBRIDGE
        freeze_lowest(model, self.recipe.frozen_layers)
        self._first_weights = {
            name: one.detach().clone() for name, one in model.named_parameters() if one.requires_grad
        }
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        reader = ExchangeReader(checkpoint.tokenizer.backend_tokenizer, checkpoint.model.config.max_tokens)
        simulated = [cut for row in rows if is_simulated(row) and (cut := _readable_start(row, reader))["user"]]
        own = [row for row in rows if not is_simulated(row)]
        return super().encode(checkpoint, simulated + own * self.recipe.own_repeats)

    def optimizer(self, model: Any, arguments: TrainingArguments) -> torch.optim.Optimizer | None:
        fold_lowest(model, self.recipe.frozen_layers, torch.bfloat16 if arguments.bf16 else torch.float32)
        return super().optimizer(model, arguments)

    def try_out(self, checkpoint: Checkpoint) -> dict[str, Scores]:
        recipe = self.recipe
        if not recipe.goals:
            return {}
        assistant = pipeline("dialog-response", checkpoint.model.float(), tokenizer=checkpoint.tokenizer)
        run = simulate(assistant, self.corpus.schema, recipe.goals, recipe.seed, recipe.sentences)
        if failures := len(run.failures):
            shown = f" Here are {_FAILURES_SHOWN}, the gravest first." if failures > _FAILURES_SHOWN else ""
            print(f"\n{failures} of {recipe.goals} simulated conversations went wrong.{shown}\n", file=sys.stderr)
            print(run.describe_failures(_FAILURES_SHOWN), end="\n\n", file=sys.stderr)
        return {"simulated_users": {**run.scores, "data": "simulated users", "rows": recipe.goals}}

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        with torch.no_grad():
            for name, parameter in checkpoint.model.named_parameters():
                if name in self._first_weights:
                    parameter.lerp_(self._first_weights[name].to(parameter), self.recipe.base_share)
        super().save(checkpoint, folder)


def _readable_start(row: Row, reader: ExchangeReader) -> Row:
    """A dialogue up to its first exchange that is too long for the encoder, as long cells can make one."""
    for number, exchange in enumerate(exchange_texts(row)):
        try:
            reader.exchanges([exchange])
        except ManyturnError:
            return row | {"user": row["user"][:number]}
    return row
