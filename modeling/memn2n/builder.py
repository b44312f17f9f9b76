"""Making a memory network and its training examples."""

import functools
from typing import Any

from manyturn.modeling.babi.lines import dialog_lines, plain
from manyturn.modeling.babi.tokenization import word_tokenizer
from manyturn.modeling.inference.batching import shuffled_passes
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.rows import Batch
from manyturn.modeling.memn2n.configuration_memn2n import MemN2NConfig
from manyturn.modeling.memn2n.corpus import CandidateCorpus
from manyturn.modeling.memn2n.modeling_memn2n import MemN2NModel
from manyturn.modeling.memn2n.processing_memn2n import NAME_TYPE, Encoded, MemN2NProcessor, word_types
from manyturn.modeling.memn2n.recipe import MemN2NRecipe
from manyturn.modeling.training.builder import Builder, TrainingData

_MODEL_SETTINGS = {
    "hidden_size",
    "hops",
    "tied_candidates",
    "time_features",
    "all_answers",
    "mask",
    "mask_fit_weight",
    "informed_share",
    "entropy_weight",
}


class MemN2NBuilder(Builder[MemN2NRecipe]):
    """Trains against the published candidates and the training answers, and no answer of another split."""

    corpus: CandidateCorpus
    retunable = ("all_answers", "mask_fit_weight", "informed_share", "entropy_weight")

    def build(self, rows: list[Any]) -> Checkpoint:
        recipe = self.recipe
        said = {word for row in rows for line in dialog_lines(row) for word in line.words}
        said |= {word for row in rows for valid in row["answers"] for answer in valid for word in answer.split()}
        tokenizer = word_tokenizer(sorted(set(map(plain, said))))
        config = MemN2NConfig(
            vocab_size=len(tokenizer),
            match_types=self._match_types(rows) or None,
            benchmark=[recipe.dataset, recipe.config],
            **recipe.model_dump(include=_MODEL_SETTINGS),
        )
        return Checkpoint(MemN2NModel(config), tokenizer)

    def _match_types(self, rows: list[Any]) -> list[str]:
        if not self.recipe.match_types:
            return []
        facts = {fact for row in rows for turn in row["facts"] for fact in turn}
        types = set(word_types([*self.corpus.benchmark.facts, *sorted(facts)]).values())
        if not self.recipe.match_names:
            types.discard(NAME_TYPE)
        return sorted(types)

    def adapt(self, checkpoint: Checkpoint, rows: list[Any]) -> Checkpoint:
        checkpoint.model.config.benchmark = [self.recipe.dataset, self.recipe.config]
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Any]) -> TrainingData:
        recipe, benchmark = self.recipe, self.corpus.benchmark
        candidates = benchmark.candidates_for(rows)
        processor = MemN2NProcessor(checkpoint.model.config, checkpoint.tokenizer, candidates, benchmark)
        examples = shuffled_passes([processor.encode(row) for row in rows], recipe.passes, recipe.seed)
        reinforced_share = recipe.reinforced_share if checkpoint.model.config.mask else 0
        collate = functools.partial(_collate, processor, len(examples) * (1 - reinforced_share))
        return TrainingData(list(enumerate(examples)), collate, ordered=True)


def _collate(processor: MemN2NProcessor, first_reinforced: float, numbered: list[tuple[int, Encoded]]) -> Batch:
    """The phase travels with the examples, so a resumed run is in the right one."""
    numbers, examples = zip(*numbered)
    return {**processor.collate(list(examples)), "reinforce": numbers[0] >= first_reinforced}
