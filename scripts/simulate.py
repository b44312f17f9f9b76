"""`manyturn simulate`."""

import argparse
from collections.abc import Mapping
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.scripts import arguments, output
from manyturn.scripts.model import add_model_options, open_pipeline

_ADVICE = """
To mend a failure, find the first reply that went wrong; manyturn simulate MODEL --failures 20 prints more of them.
"When conversations fail" in docs/simulation.md says what to change in the schema for each kind."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", help="a run folder, a Hub id, or with --endpoint a chat model's name")
    arguments.add_endpoint(parser)
    arguments.add_settings(parser, "for a model on an endpoint, such as concurrency=32")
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
    settings = arguments.endpoint_settings(args)
    arguments.refuse_flags_as_settings(args, allowed=settings.keys() - {"schema"} if "endpoint" in settings else ())
    system, schema = _tool_caller(args, settings) if settings else _pipeline(args)
    simulation = simulate(
        system,
        schema,
        goals=args.goals,
        seed=args.seed,
        sentences=args.sentences,
        batch_size=args.batch_size,
        batched=True,
        reference_time=args.reference_time or TODAY,
        run_actions=args.run_actions,
    )
    scores = system.report(simulation.scores) if settings else simulation.scores
    if args.output:
        simulation.save(args.output)
    if args.json:
        return output.print_json(scores)
    if failures := simulation.describe_failures(max(args.failures, 0)):
        print(failures, end="\n\n")
    output.print_scores(scores)
    return print_advice(scores)


def print_advice(scores: Mapping[str, Any]) -> None:
    """Say what to do next, if the `scores` are of simulated conversations of which some went wrong."""
    if "false_replies" in scores and (scores["false_replies"] or scores["success"] < 1):
        print(_ADVICE)


def _tool_caller(args: argparse.Namespace, settings: dict[str, Any]) -> tuple[Any, Any]:
    """A model on an endpoint, and the schema whose intents are its tools."""
    from manyturn.metrics.task_success.scoring import CAMBRIDGE, open_schema
    from manyturn.modeling.prompted import ToolCaller
    from manyturn.modeling.simulation import TODAY
    from manyturn.nlu.values import read_moment

    if "endpoint" not in settings:
        raise ManyturnError(f"{min(settings)}= applies only to a model on an --endpoint")
    if not args.schema:
        raise ManyturnError(f"a model on an endpoint needs --schema: a file, or {CAMBRIDGE} for MultiWOZ's domains")
    if args.actions:
        raise ManyturnError("the transactions of a model on an endpoint are always simulated, so it takes no --actions")
    schema = open_schema(args.schema, args.db_dir)
    return ToolCaller(args.model, schema, read_moment(args.reference_time or TODAY), **settings), schema


def _pipeline(args: argparse.Namespace) -> tuple[Any, Any]:
    """A checkpoint's pipeline, and its schema unless it has its own."""
    from manyturn.metrics.task_success.scoring import CAMBRIDGE

    schema = args.schema
    if schema == CAMBRIDGE:  # it is no file, so the pipeline gets it with each call
        args.schema = None
    system = open_pipeline(args.model, args, replying=True)
    if system.task != "dialog-response":
        raise ManyturnError(f"{args.model} makes no replies, so there is no conversation to simulate")
    return system, schema
