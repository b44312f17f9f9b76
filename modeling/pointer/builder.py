"""Making the pointer model and its training examples."""

from manyturn.modeling.babi.lines import word_tokenizer
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.pointer.configuration_pointer import PointerConfig
from manyturn.modeling.pointer.modeling_pointer import PointerModel
from manyturn.modeling.pointer.processing_pointer import PointerProcessor
from manyturn.modeling.pointer.recipe import PointerRecipe
from manyturn.modeling.pointer.templates import learn_templates, learn_vocabulary
from manyturn.modeling.training.builder import Builder, TrainingData


class PointerBuilder(Builder[PointerRecipe]):
    def build(self, rows: list[Row]) -> Checkpoint:
        templates, fillers = learn_templates(rows)
        tokenizer = word_tokenizer(learn_vocabulary(rows, fillers, self.recipe.min_word_share))
        config = PointerConfig(vocab_size=len(tokenizer), hidden_size=self.recipe.hidden_size, templates=templates)
        return Checkpoint(PointerModel(config), tokenizer)

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        processor = PointerProcessor(checkpoint.model.config, checkpoint.tokenizer)
        return TrainingData([processor.encode(row) for row in rows], processor.collate)
