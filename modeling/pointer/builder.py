"""Making the pointer model and its training examples."""

import sys
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.modeling.babi.labels import NO_LABEL
from manyturn.modeling.babi.tokenization import word_tokenizer
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.pointer.configuration_pointer import PointerConfig
from manyturn.modeling.pointer.modeling_pointer import PointerModel
from manyturn.modeling.pointer.processing_pointer import PointerProcessor
from manyturn.modeling.pointer.recipe import PointerRecipe
from manyturn.modeling.pointer.templates import learn_templates, learn_vocabulary
from manyturn.modeling.training.builder import Builder, TrainingData


class PointerBuilder(Builder[PointerRecipe]):
    """Learns the templates and the vocabulary from the training dialogues, before any weight."""

    def build(self, rows: list[Any]) -> Checkpoint:
        templates, fillers = learn_templates(rows)
        tokenizer = word_tokenizer(learn_vocabulary(rows, fillers, self.recipe.min_word_share))
        config = PointerConfig(vocab_size=len(tokenizer), hidden_size=self.recipe.hidden_size, templates=templates)
        return Checkpoint(PointerModel(config), tokenizer)

    def encode(self, checkpoint: Checkpoint, rows: list[Any]) -> TrainingData:
        processor = PointerProcessor(checkpoint.model.config, checkpoint.tokenizer)
        examples = [processor.encode(row) for row in rows]
        learnable = [(example.inputs["answers"] != NO_LABEL).any(axis=1) for example in examples]
        turn_count, learnable_count = sum(map(len, learnable)), sum(int(turns.sum()) for turns in learnable)
        if learnable_count == 0:
            raise ManyturnError("no reply in the training dialogues fits one of the model's templates")
        if unfit := turn_count - learnable_count:
            print(f"{unfit:,} of {turn_count:,} turns cannot be learnt: no template gives their reply", file=sys.stderr)
        return TrainingData([one for one, turns in zip(examples, learnable) if turns.any()], processor.collate)
