"""`multi_answer_acc` through `evaluate`, against a plain `evaluate.Metric` that does the same scoring."""

import itertools

import datasets
import evaluate
from timing import seconds, side_by_side

import manyturn  # noqa: F401

TURNS = 200_000


class PlainMetric(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        replies = datasets.List(datasets.Value("string"))
        features = datasets.Features(predictions=replies, references=datasets.List(replies))
        return evaluate.MetricInfo(description="", citation="", features=features)

    def _compute(self, predictions: list[list[str]], references: list[list[list[str]]]) -> dict[str, float]:
        right = [[reply in valid for reply, valid in zip(*dialog)] for dialog in zip(predictions, references)]
        return {
            "per_turn": sum(map(sum, right)) / sum(map(len, right)),
            "per_dialog": sum(map(all, right)) / len(right),
        }


rows = datasets.load_dataset("permuted_babi", "generated", num_dialogs=25_000, split="test")
rows = rows.select(range(1 + sum(total < TURNS for total in itertools.accumulate(map(len, rows["user"][:])))))
answers = rows["answers"][:]
replies = [
    [valid[-1] if (row + turn) % 50 else "wrong" for turn, valid in enumerate(own)] for row, own in enumerate(answers)
]
ours, plain = evaluate.load("multi_answer_acc"), PlainMetric()
inputs = {"predictions": replies, "references": answers}
assert plain.compute(**inputs).items() <= ours.compute(**inputs).items()

for name, references in (("lists", answers), ("a dataset column", rows["answers"])):
    inputs["references"] = references
    times = [seconds(lambda metric=metric: metric.compute(**inputs), repeats=5) for metric in (ours, plain)]
    side_by_side(f"{sum(map(len, answers)):,} turns as {name}", times[0], "plain evaluate.Metric", times[1])
