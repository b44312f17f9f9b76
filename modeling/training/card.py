"""The one model card writer. Every figure on a card comes from the run's results."""

import json
import re
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData
from tabulate import tabulate

from manyturn import registry
from manyturn.modeling.training.corpus import Scores
from manyturn.modeling.training.lineage import licenses
from manyturn.modeling.training.provenance import benchmark_of, own_and_simulated
from manyturn.modeling.training.recipe import Recipe
from manyturn.writing import write_text

OWN_DATASET_TYPE = "custom"
_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_COUNTS = {
    "rows_beyond_limit": "`eval_limit` left out {:,} further rows.",
    "seen_rows_left_out": "{:,} rows were left out because the model was trained on them.",
    "seen_rows_scored": "**The model was trained on {:,} of these rows, so this shows only how well it fits them.**",
    "repeated_wordings": "{:,} of the rows are worded like a training row, and are scored as the benchmark intends.",
}
_CARD = """---
{metadata}
---

# {name}

{description}

## Use

Install the `manyturn` package, and give `model` this folder's path or Hub id.

```python
import manyturn
from transformers import pipeline

model = pipeline("{pipeline}", model={folder})
print(model({example}{options}))
```

## Results

{scores}

{plots}

## Training

{training}

## Limits

{limits}
"""


def write_card(folder: Path, name: str, recipe: Recipe, results: dict[str, Any], plots: list[str]) -> None:
    """Write `README.md`.

    Args:
        folder: Where the run's files are.
        name: The model's name.
        recipe: What was trained.
        results: The content of `results.json`.
        plots: The names of the pictures in the folder.
    """
    family = registry.family(recipe.family)
    card = _CARD.format(
        metadata=_metadata(name, recipe, results).to_yaml(),
        name=name,
        description=family.description,
        pipeline=family.pipeline,
        folder=json.dumps("/".join([name, *results.get("runs", [])[:1]])),
        example=json.dumps(family.example),
        options="".join(f", {name}={json.dumps(value)}" for name, value in recipe.example_options().items()),
        scores="\n\n".join(_scores(split, scores) for split, scores in results["scores"].items()) or "Not scored.",
        plots="\n".join(f"![{Path(plot).stem}]({plot})" for plot in plots),
        training="\n\n".join([_training(recipe, results), _licence(recipe, results), *results["notes"]]),
        limits=family.limits,
    )
    write_text(folder / "README.md", card)


def is_hub_id(model: str) -> bool:
    """Tell a model on the Hub from one in a folder.

    Args:
        model: What a recipe or a config names it by.
    """
    return _HUB_ID.fullmatch(model) is not None and not Path(model).exists()


def _training(recipe: Recipe, results: dict[str, Any]) -> str:
    data, hardware = results["data"], results["hardware"]
    source = _describe(data["source"], _benchmark_options(recipe))
    row_name = registry.family(recipe.family).corpus_class.row_name
    seconds = results["seconds"]["training"]
    if "runs" in results:
        what = f"{len(results['runs'])} models were trained on {row_name}s {source}, in {seconds:.0f} s"
    else:
        what = f"Trained on {data['rows']['train']:,} {row_name}s {source} for {seconds:.0f} s"
    lines = [f"{what} on {hardware['name']} (threads: {hardware['threads']}); {results['parameters']:,} parameters."]
    if parent := results.get("parent"):
        lines.append(f"Training started from the checkpoint {_code(parent['name'])}.")
        if not parent["rows_known"]:
            lines.append("Not all the rows behind that checkpoint are known, so the scores may include some of them.")
    if validation := results.get("validation"):
        lines.append(
            f"During training, `{validation['metric']}` was measured on {validation['rows']:,} validation rows, "
            f"and these are the weights of step {validation['step']:,}."
        )
    lines.append(
        "Given the same data, `manyturn train recipe.yaml` repeats the run. "
        "`results.json` has the data fingerprints and library versions."
    )
    return "\n".join(lines)


def _licence(recipe: Recipe, results: dict[str, Any]) -> str:
    own, *inherited = licenses(results)
    lines = [f"The weights carry the licence of that data, {own}." if own else "The data's licence is not recorded."]
    if not own_and_simulated(results["data"]["source"])[0]:
        lines = ["The dialogues have the terms of the schema and tables that they were simulated from."]
    for licence in inherited:
        terms = f"is under {licence}, which applies too" if licence else "has no recorded licence"
        lines.append(f"Data behind the checkpoint that training started from {terms}.")
    if getattr(recipe, "backbone", None):
        lines.append("The licence of the pretrained backbone applies too.")
    return "\n".join(lines)


def _describe(source: str, options: dict[str, Any]) -> str:
    """The words that follow "dialogues" or "utterances"."""
    if benchmark_of(source) is None:
        own, schema = own_and_simulated(source)
        parts = [own and f"of the author's own data ({_code(own)})", schema and f"simulated from {_code(schema)}"]
        return " and others ".join(filter(None, parts))
    chosen = ", ".join(f"{key}={value}" for key, value in options.items())
    return f"of `{source}` ({chosen})" if chosen else f"of `{source}`"


def _benchmark_options(recipe: Recipe) -> dict[str, Any]:
    return {key: value for key, value in recipe.dataset_options().items() if not key.endswith("_dir")}


def _code(name: str) -> str:
    """A user's name for something, as Markdown that shows it and does nothing else."""
    return "`" + " ".join(name.replace("`", "'").split()) + "`"


def _figures(scores: Scores) -> dict[str, float]:
    return {name: round(value, 4) for name, value in scores.items() if isinstance(value, float)}


def _scores(split: str, scores: Scores) -> str:
    spread = scores.get("std", {})
    rows = [
        (name, f"{value} ± {spread[name]:.4f}" if name in spread else value) for name, value in _figures(scores).items()
    ]
    unit = "goals" if "goals" in scores else "rows"
    scope = f"mean of {scores['runs']} runs" if "runs" in scores else f"{scores['rows']} {unit}"
    paragraphs = [f"`{split}`, {scope}:", tabulate(rows, ["Figure", "Value"], "github", disable_numparse=True)]
    paragraphs += [sentence.format(scores[name]) for name, sentence in _COUNTS.items() if scores.get(name)]
    paragraphs.append(f"Signature: `{scores['signature']}`")
    if setting := scores.get("setting"):
        paragraphs.append(f"Setting: `{setting}`")
    return "\n\n".join(paragraphs)


def _metadata(name: str, recipe: Recipe, results: dict[str, Any]) -> ModelCardData:
    pipeline = registry.family(recipe.family).pipeline
    evaluations = [
        EvalResult(pipeline, metric_type=metric, metric_value=value, **_dataset_fields(split, scores, recipe, results))
        for split, scores in results["scores"].items()
        if not scores.get("seen_rows_scored")
        for metric, value in _figures(scores).items()
    ]
    base_model = recipe.init_from or getattr(recipe, "backbone", None)
    licence, *other_licences = licenses(results)
    return ModelCardData(
        model_name=name,
        library_name="transformers",
        license=None if other_licences else licence,  # one name cannot stand for several
        base_model=base_model if base_model and is_hub_id(base_model) else None,
        tags=["manyturn", pipeline],
        eval_results=evaluations or None,
    )


def _dataset_fields(split: str, scores: Scores, recipe: Recipe, results: dict[str, Any]) -> dict[str, Any]:
    """How the Hub is told what was scored. Part of a split is not passed off as the whole."""
    source = scores.get("data", results["data"]["source"])
    if scores.get("rows_beyond_limit"):
        split = f"{split}[:{recipe.eval_limit}]"
    if scores.get("seen_rows_left_out"):
        split = f"{split}, less trained-on rows"
    dataset = benchmark_of(source)
    if dataset is None:
        name = "Simulated users" if "goals" in scores else "Own data"
        return {"dataset_type": OWN_DATASET_TYPE, "dataset_name": name, "dataset_split": split}
    return {
        "dataset_type": dataset,
        "dataset_name": dataset,
        "dataset_config": source.partition("/")[2],
        "dataset_split": split,
        "dataset_args": _benchmark_options(recipe) or None,
    }
