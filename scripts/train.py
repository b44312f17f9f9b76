"""`manyturn train`."""

import argparse
import contextlib
import sys
from pathlib import Path

from manyturn.errors import unknown
from manyturn.scripts import arguments, output

RECIPES = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help=f"a YAML file, or one of {', '.join(RECIPES)}")
    arguments.add_settings(parser, "a setting of the recipe, or any of transformers' TrainingArguments")
    parser.add_argument("--output-dir", metavar="DIR", help="the run folder (default: runs/RECIPE)")
    parser.add_argument("--overwrite", action="store_true", help="replace the run in that folder")
    arguments.add_json(parser)


def run(args: argparse.Namespace) -> None:
    path = RECIPES.get(args.recipe, Path(args.recipe))
    if not path.is_file() and not path.suffix:
        raise unknown("recipe", args.recipe, RECIPES)

    from manyturn.modeling.training.recipe import make_recipe, read_settings
    from manyturn.modeling.training.run import train

    recipe = make_recipe(read_settings(path), dict(args.settings))
    folder = args.output_dir or Path("runs", path.stem)
    with contextlib.redirect_stdout(sys.stderr):
        scores = train(recipe, folder, args.overwrite)["scores"]
    print(f"Saved in {folder}", file=sys.stderr)
    if args.json:
        output.print_json({**next(iter(scores.values()), {}), "splits": scores})
        return
    for split, figures in scores.items():
        print(f"\n[{split}]")
        output.print_scores(figures)
