"""`manyturn train`."""

import argparse
import contextlib
import sys
import textwrap
from pathlib import Path

from manyturn.errors import unknown
from manyturn.scripts import arguments, output
from manyturn.scripts.simulate import print_advice

RECIPES = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    # The usual `--help` would exit before the recipe's name is read.
    about = parser.add_argument_group("help", conflict_handler="resolve")
    about.add_argument("-h", "--help", action="store_true", help="show this; with a recipe, also all its settings")
    parser.set_defaults(parser=parser)
    parser.add_argument("recipe", nargs="?", help=f"a YAML file, or one of {', '.join(RECIPES)}")
    arguments.add_settings(parser, "a setting of the recipe, or any of transformers' TrainingArguments")
    parser.add_argument("--output-dir", metavar="DIR", help="the run folder (default: runs/RECIPE)")
    parser.add_argument("--overwrite", action="store_true", help="replace the run in that folder")
    arguments.add_json(parser)


def run(args: argparse.Namespace) -> None:
    """Train the recipe, and print its scores."""
    if args.help:
        _print_help(args)
        args.parser.exit()
    if args.recipe is None:
        args.parser.error("name a recipe")
    path = _recipe_path(args.recipe)

    from manyturn.modeling.training.recipe import make_recipe, read_settings
    from manyturn.modeling.training.run import train

    recipe = make_recipe(read_settings(path), dict(args.settings))
    folder = args.output_dir or Path("runs", path.stem)
    _hide_bars_for_weights()
    with contextlib.redirect_stdout(sys.stderr):
        scores = train(recipe, folder, args.overwrite)["scores"]
    print(f"Saved in {folder}", file=sys.stderr)
    if args.json:
        output.print_json({**next(iter(scores.values()), {}), "splits": scores})
        return
    for split, figures in scores.items():
        print(f"\n[{split}]")
        output.print_scores(figures)
    for figures in scores.values():
        print_advice(figures)


def _hide_bars_for_weights() -> None:
    """`transformers` draws one through ours for each checkpoint. Its switch hides downloads too, which should show."""
    from huggingface_hub.utils import are_progress_bars_disabled, enable_progress_bars
    from transformers.utils.logging import disable_progress_bar

    if not are_progress_bars_disabled():
        disable_progress_bar()
        enable_progress_bars()


def _recipe_path(name: str) -> Path:
    path = RECIPES.get(name, Path(name))
    if not path.is_file() and not path.suffix:
        raise unknown("recipe", name, RECIPES)
    return path


def _print_help(args: argparse.Namespace) -> None:
    if args.recipe is None:
        args.parser.print_help()
        return
    from manyturn.modeling.training.recipe import named_family, read_settings
    from manyturn.modeling.training.recipe_help import describe_settings

    settings = read_settings(_recipe_path(args.recipe))
    family = named_family(settings)
    summary = textwrap.fill(family.description.partition("\n")[0], 100)
    print(f"{args.parser.format_help()}\n{summary}\n\n{describe_settings(family.recipe_class, settings)}")
