"""bAbI dialogues, with the list of replies that a memory network chooses among."""

from pathlib import Path
from typing import Any

from manyturn.modeling.babi.corpus import BabiCorpus
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.memn2n.candidates import Benchmark
from manyturn.modeling.training.corpus import Scores
from manyturn.modeling.training.recipe import Recipe


class CandidateCorpus(BabiCorpus[Recipe]):
    """A user's references bring their own answers as candidates, beside the published ones."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.benchmark = Benchmark(str(recipe.dataset), recipe.config, recipe.data_dir)

    def read_references(self, path: str | Path) -> list[Row]:
        rows = super().read_references(path)
        self.benchmark.all_candidates = self.benchmark.candidates_for(rows)
        return rows

    def prediction_options(self) -> dict[str, Any]:
        return {"benchmark": self.benchmark}

    def score(self, predictions: list[list[str]], rows: list[Row]) -> Scores:
        return {**super().score(predictions, rows), "candidates": len(self.benchmark.all_candidates)}
