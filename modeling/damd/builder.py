"""Making DAMD and its training examples."""

from manyturn.modeling.damd.configuration_damd import DamdConfig
from manyturn.modeling.damd.modeling_damd import DamdModel
from manyturn.modeling.damd.processing_damd import SITUATION_SIZE, DamdProcessor
from manyturn.modeling.damd.recipe import DamdRecipe
from manyturn.modeling.dialogs.builder import DialogBuilder
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.multiwoz.sequences import tokenizer_texts
from manyturn.modeling.multiwoz.tokenization import train_tokenizer
from manyturn.modeling.training.builder import TrainingData


class DamdBuilder(DialogBuilder[DamdRecipe]):
    def build(self, rows: list[Row]) -> Checkpoint:
        tokenizer = train_tokenizer(tokenizer_texts(rows, False, None), self.recipe.vocab_size)
        settings = self.recipe.model_dump(include={"embedding_size", "hidden_size", "ablation", "delex", "offer_bonus"})
        config = DamdConfig(vocab_size=len(tokenizer), situation_size=SITUATION_SIZE, **settings)
        return Checkpoint(DamdModel(config), tokenizer)

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        processor = DamdProcessor(checkpoint.model.config, checkpoint.tokenizer, self.corpus.database)
        return TrainingData(self.examples(rows, processor.encode_dialog), processor.collate, ordered=True)
