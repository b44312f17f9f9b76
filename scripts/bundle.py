"""`manyturn bundle`."""

import argparse
from pathlib import Path

from manyturn.scripts import arguments, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("run", help="an NLU model, a tracker or an assistant: a run folder, a Hub id or tracker-base")
    parser.add_argument("dir", help="a new or empty folder")
    parser.add_argument("--schema", metavar="FILE", help="for a tracker, a schema to put inside, with its tables")
    parser.add_argument("--db-dir", metavar="DIR", help="for a model with MultiWOZ's schema, its database")
    parser.add_argument("--task", help="what a tracker's bundle does by default: dialog-state or dialog-response")
    parser.add_argument(
        "--precision",
        choices=("auto", "int8", "int8-blocks", "fp32"),
        default="auto",
        help="by default, the fastest that is measured to cost under half a point",
    )
    parser.add_argument("--references", metavar="FILE", help="labelled rows to measure on; by default, the held-out")
    parser.add_argument("--overwrite", action="store_true", help="replace a bundle that is in the folder")
    arguments.add_json(parser)


def run(args: argparse.Namespace) -> None:
    """Bundle the model that `args` names, and say how its precision was chosen."""
    from manyturn.modeling.bundling.folder import check_folder

    check_folder(Path(args.dir), args.overwrite)  # before the seconds that importing torch takes
    from manyturn.modeling.bundling.making import make_bundle

    names = ("task", "schema", "db_dir", "precision", "references", "overwrite")
    manifest = make_bundle(args.run, args.dir, **{name: getattr(args, name) for name in names})
    if args.json:
        output.print_json(manifest)
        return
    megabytes = sum(Path(args.dir, name).stat().st_size for name in manifest["files"]) / 1e6
    print(f"Wrote a {manifest['task']} bundle of {megabytes:.1f} MB to {args.dir}")
    print(f"It is in {manifest['precision']}, as {manifest['reason']}.")
    if evidence := manifest.get("evidence"):
        print("\n" + output.breakdown(f"{evidence['rows']:,} rows", evidence["scores"]))
    elif args.precision == "auto":
        print("For a smaller and faster one, give labelled rows with --references FILE, or pass --precision int8.")
