"""The one model card writer. Every figure on a card comes from the run's results."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData
from tabulate import tabulate

from manyturn import registry
from manyturn.modeling.training.recipe import Recipe
from manyturn.writing import write_text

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
print(model({example}))
```

## Results

{scores}

{plots}

## Training

Trained on `{source}` for {seconds:.0f} s on {hardware[name]} (threads: {hardware[threads]}); {parameters:,} parameters.
`manyturn train recipe.yaml` repeats the run, and `results.json` has the data fingerprints and library versions.
{licence}
{notes}
## Limits

{limits}
"""


def write_card(folder: Path, name: str, recipe: Recipe, results: dict[str, Any], plots: list[str]) -> None:
    family = registry.family(recipe.family)
    licence = results["data"]["license"]
    card = _CARD.format(
        metadata=_metadata(name, recipe, results).to_yaml(),
        name=name,
        description=family.description,
        pipeline=family.pipeline,
        folder=json.dumps("/".join([name, *results.get("runs", [])[:1]])),
        example=json.dumps(family.example),
        scores="\n\n".join(_scores(split, scores) for split, scores in results["scores"].items()) or "Not scored.",
        plots="\n".join(f"![{Path(plot).stem}]({plot})" for plot in plots),
        source=results["data"]["source"],
        seconds=results["seconds"]["training"],
        hardware=results["hardware"],
        parameters=results["parameters"],
        licence=f"The weights carry the licence of that data, {licence}."
        if licence
        else "The data's licence is not recorded.",
        notes="".join(f"\n{note}\n" for note in results["notes"]),
        limits=family.limits,
    )
    write_text(folder / "README.md", card)


def _figures(scores: dict[str, Any]) -> dict[str, float]:
    return {name: round(value, 4) for name, value in scores.items() if isinstance(value, float)}


def _scores(split: str, scores: dict[str, Any]) -> str:
    spread = scores.get("std", {})
    rows = [
        (name, f"{value} ± {spread[name]:.4f}" if name in spread else value) for name, value in _figures(scores).items()
    ]
    scope = f"mean of {scores['runs']} runs" if "runs" in scores else f"{scores['rows']} rows"
    table = tabulate(rows, ["Figure", "Value"], "github", disable_numparse=True)
    return f"`{split}`, {scope}:\n\n{table}\n\nSignature: `{scores['signature']}`"


def _metadata(name: str, recipe: Recipe, results: dict[str, Any]) -> ModelCardData:
    pipeline = registry.family(recipe.family).pipeline
    dataset, _, config = results["data"]["source"].partition("/")
    evaluations = [
        EvalResult(pipeline, dataset, dataset, metric, value, dataset_config=config or None, dataset_split=split)
        for split, scores in results["scores"].items()
        for metric, value in _figures(scores).items()
    ]
    return ModelCardData(
        model_name=name,
        library_name="transformers",
        license=results["data"]["license"],
        base_model=getattr(recipe, "backbone", None) if _is_hub_id(recipe) else None,
        tags=["manyturn", pipeline],
        eval_results=evaluations or None,
    )


def _is_hub_id(recipe: Recipe) -> bool:
    return not Path(getattr(recipe, "backbone", None) or ".").exists()
