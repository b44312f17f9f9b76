"""`manyturn export`."""

import argparse
import re
import sys
import tempfile
from importlib import resources
from pathlib import Path
from typing import Any

from manyturn import registry
from manyturn.errors import ManyturnError, unknown
from manyturn.loaders.provenance import is_own_data
from manyturn.loaders.splits import load_splits
from manyturn.scripts import arguments
from manyturn.writing import reporting_full_disk, write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("dataset", help=", ".join(registry.DATASETS))
    parser.add_argument("dir", help="a new or empty folder")
    arguments.add_settings(parser, "an option of the dataset, such as regime=large")
    parser.add_argument("--config", action="append", help="may be repeated; by default, all that are available")
    parser.add_argument("--data-dir", metavar="DIR", help="the benchmark's files; they are read as the default config")


def run(args: argparse.Namespace) -> None:
    """Write the dataset that `args` names into a folder."""
    folder, options = Path(args.dir).resolve(), arguments.dataset_options(args)
    if args.dataset not in registry.DATASETS:
        raise unknown("dataset", args.dataset, registry.DATASETS)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ManyturnError(f"{args.dir} is not empty; choose another folder")
    configs = _load(args, options)
    folder.mkdir(parents=True, exist_ok=True)
    with reporting_full_disk(args.dir), tempfile.TemporaryDirectory(prefix=".", dir=folder) as work:
        for name, splits in configs.items():
            for split, rows in splits.items():
                rows.to_parquet(Path(work, name, f"{split}.parquet"))
        write_text(Path(work, "README.md"), _card(args.dataset, folder.name, configs, options))
        for entry in Path(work).iterdir():
            entry.rename(folder / entry.name)
    print(f"Exported {', '.join(configs)} to {args.dir}")


def _load(args: argparse.Namespace, options: dict[str, Any]) -> dict[str, Any]:
    import datasets

    loaded = [load_splits(args.dataset, name, **options) for name in args.config or [None]]
    # Several configs share file names, so a folder that the user gave is never taken for another one.
    if not args.config and not args.data_dir:
        for name in datasets.get_dataset_config_names(args.dataset)[1:]:
            try:
                loaded.append(load_splits(args.dataset, name, **options))
            except ManyturnError as error:
                print(f"Leaving out the config {name}: {error}", file=sys.stderr)
    return {next(iter(splits.values())).config_name: splits for splits in loaded}


def _card(dataset: str, name: str, configs: dict[str, Any], options: dict[str, Any]) -> str:
    from huggingface_hub import DatasetCard

    first_config, first_splits = next(iter(configs.items()))
    if is_own_data(dataset, first_config, options, next(iter(first_splits.values()))):
        card = DatasetCard(
            f"---\n{{}}\n---\n# {name}\n\nThese are the author's own rows. Their licence is not recorded."
        )
    else:
        card = DatasetCard(resources.files(f"manyturn.loaders.{dataset}").joinpath("README.md").read_text("utf-8"))
        card.text = card.text.strip().replace("\n", "\n\nWhat follows describes the builder that made it.\n", 1)
    card.data["configs"] = [
        {
            "config_name": config,
            "data_files": [{"split": str(split), "path": f"{config}/{split}.parquet"} for split in splits],
            **({"default": True} if number == 0 else {}),
        }
        for number, (config, splits) in enumerate(configs.items())
    ]
    chosen = ", ".join(f"`{key}={value}`" for key, value in options.items() if not key.endswith("_dir"))
    title, _, body = re.sub(r"\[([^]]+)\]\(\.\./[^)]+\)", r"\1", card.text).strip().partition("\n")
    card.text = f"""
{title}

A Parquet copy of {", ".join(f"`{config}`" for config in configs)}, made by `manyturn export` with \
{chosen or "the default options"}. It needs only `datasets`:

```python
from datasets import load_dataset

print(load_dataset({name!r}, {first_config!r}))
```
{body}
"""
    return card.content
