"""Another package adds a family, a benchmark and a metric, by entry points or by the functions."""

import json
import sys

import pytest
from support import ROOT, write_lines

import manyturn
from manyturn import ManyturnError, registry

TOY = ROOT / "tests/outside/toy_family.py"
ENTRY_POINTS = """
[manyturn.families]
toy = toy_family:FAMILY
[manyturn.datasets]
greetings = toy_benchmark.greetings
[manyturn.metrics]
toy_accuracy = toy_benchmark.scoring:ToyScorer
"""
BENCHMARK = {
    "__init__.py": "",
    "README.md": "A metric's card.",
    "greetings.py": """
import datasets

class Greetings(datasets.GeneratorBasedBuilder):
    def _info(self):
        return datasets.DatasetInfo()

    def _split_generators(self, _):
        return [datasets.SplitGenerator("test")]

    def _generate_examples(self):
        yield 0, {"dialog_id": "0", "user": ["hi"], "answers": [["hello"]]}
""",
    "scoring.py": """
from manyturn.metrics.multi_answer_acc.scoring import MultiAnswerScorer

class ToyScorer(MultiAnswerScorer):
    name = "toy_accuracy"
""",
    "toy_accuracy.py": """
from manyturn.metrics.module import ScorerModule
from toy_benchmark.scoring import ToyScorer

class ToyAccuracy(ScorerModule):
    scorer = ToyScorer
""",
}


@pytest.fixture
def registries(monkeypatch):
    """Whatever a test registers is forgotten after it."""
    before = [(one, dict(one)) for one in (registry.FAMILIES, registry.DATASETS, registry.METRICS)]
    for one, _ in before:
        monkeypatch.setattr(one, "_has_searched", False)
    yield
    for one, entries in before:
        one.clear()
        one.update(entries)


@pytest.fixture
def installed(registries, tmp_path, monkeypatch):
    files = {
        "toy-1.0.dist-info/METADATA": "Name: toy\nVersion: 1.0\n",
        "toy-1.0.dist-info/entry_points.txt": ENTRY_POINTS,
        **{f"toy_benchmark/{name}": text for name, text in BENCHMARK.items()},
    }
    for name, text in files.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.syspath_prepend(TOY.parent)
    monkeypatch.chdir(tmp_path)
    yield
    for name in [name for name in sys.modules if name.startswith("toy_benchmark")]:
        del sys.modules[name]


def test_a_toy_family_trains_evaluates_and_answers_through_the_commands(installed, tmp_path, run):
    assert len(TOY.read_text().splitlines()) < 60
    replies = {"hello": "welcome", "bye": "see you", "thanks": "any time"}
    dialogs = [{"user": [f"{word} no{n}"], "answers": [[replies[word]]]} for word in replies for n in range(20)]
    write_lines(tmp_path / "talks.jsonl", dialogs)
    (tmp_path / "toy.yaml").write_text("family: toy\ntrain_file: talks.jsonl\nlearning_rate: 0.01\n")

    trained = run("train", "toy.yaml", "num_train_epochs=10", "early_stopping_patience=2", "--json")
    assert trained.json["per_dialog"] == run("evaluate", "runs/toy", "--json").json["per_dialog"] == 1
    assert "Stopped early" in trained.err
    assert "Counts votes." in (tmp_path / "runs/toy/README.md").read_text()
    write_lines(tmp_path / "asked.jsonl", [{"messages": [{"role": "user", "content": "thanks a lot"}]}])
    assert json.loads(run("predict", "runs/toy", "asked.jsonl").out)["response"] == "any time"


def test_an_outside_benchmark_and_metric(installed, tmp_path, run):
    import datasets
    import evaluate

    rows = datasets.load_dataset("greetings", split="test")
    scores = evaluate.load("toy_accuracy").compute(predictions=[["hello"]], references=rows)
    assert (scores["per_turn"], scores["signature"].split("|")[0]) == (1, "toy_accuracy")
    write_lines(tmp_path / "said.jsonl", [{"dialog_id": "0", "prediction": ["go away"]}])
    assert run("score", "toy_accuracy", "said.jsonl", "--dataset", "greetings", "--json").json["per_turn"] == 0


def test_registering_by_function_cannot_take_a_name(registries):
    manyturn.register_family("copy", "manyturn.modeling.pointer.family:FAMILY")
    assert registry.family("copy") is registry.family("pointer")
    for register, name in [(manyturn.register_dataset, "nlupp"), (manyturn.register_metric, "ssa")]:
        with pytest.raises(ManyturnError, match="already a"):
            register(name, "elsewhere")
