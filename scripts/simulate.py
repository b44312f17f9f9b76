"""`manyturn simulate`."""

import argparse
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.scripts import arguments, output
from manyturn.scripts.model import add_model_options, open_pipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", help="a run folder or a Hub id")
    parser.add_argument("--goals", type=arguments.positive, default=200, metavar="N", help="default: 200")
    parser.add_argument("--seed", type=int, default=0, help="fixes the goals and the wording; default: 0")
    parser.add_argument(
        "--sentences",
        choices=("auto", "validation", "test", "own"),
        default="auto",
        help="the split of SGD and MultiWOZ that users speak with (keep test for a final score), or a few of "
        "manyturn's own; default: validation, or own if the corpora cannot be had",
    )
    parser.add_argument("--output", metavar="FILE", help="save every conversation, as JSON Lines")
    parser.add_argument("--failures", type=int, default=3, metavar="N", help="how many to print; default: 3")
    parser.add_argument("--batch-size", type=arguments.positive, default=64, metavar="N", help="default: 64")
    parser.add_argument("--run-actions", action="store_true", help="really call the functions in --actions")
    add_model_options(parser, skip=("data_dir", "threshold", "top_k", "expected_slot"))
    arguments.add_json(parser)


def run(args: argparse.Namespace) -> None:
    """Print the scores of the model that `args` name, and some of its failures."""
    from manyturn.modeling.simulation.run import TODAY, TRANSCRIPTS, simulate
    from manyturn.writing import check_output

    if bool(args.actions) != args.run_actions:
        raise ManyturnError(
            "--actions and --run-actions go together: with both, simulated users make real calls, and with neither, "
            "transactions are simulated"
        )
    check_output(args.output, TRANSCRIPTS)
    args.reference_time = args.reference_time or TODAY.isoformat()
    system, schema = open_system(args)
    simulation = simulate(
        system,
        schema,
        goals=args.goals,
        seed=args.seed,
        sentences=args.sentences,
        batch_size=args.batch_size,
        batched=True,
        reference_time=args.reference_time,
        run_actions=args.run_actions,
    )
    if args.output:
        simulation.save(args.output)
    if args.json:
        return output.print_json(simulation.scores)
    if failures := simulation.describe_failures(max(args.failures, 0)):
        print(failures, end="\n\n")
    return output.print_scores(simulation.scores)


def open_system(args: argparse.Namespace) -> tuple[Any, Any]:
    """What `args` name: a pipeline or a function of a list of conversations, and its schema unless it has its own."""
    system = open_pipeline(args.model, args, replying=True)
    if system.task != "dialog-response":
        raise ManyturnError(f"{args.model} makes no replies, so there is no conversation to simulate")
    return system, args.schema
