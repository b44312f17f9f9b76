"""The `manyturn` command. Only the subcommand that was asked for is imported."""

import argparse
import importlib
import io
import os
import re
import sys
from typing import NoReturn

from manyturn import __version__
from manyturn.errors import ManyturnError
from manyturn.garbage import collect_rarely

COMMANDS = {
    "train": "Train from a recipe, then evaluate. An interrupted run resumes.",
    "evaluate": "Score a checkpoint, by default on the benchmark it was trained for, or any chat model.",
    "predict": "Label or answer the utterances or conversations in a file.",
    "score": "Score any system's predictions, with 95% intervals.",
    "compare": "Put systems in one table, each tested against the first by paired bootstrap.",
    "simulate": "Score an assistant by whole conversations with simulated users.",
    "annotate": "Model-label the acts and bookings that MultiWOZ dialogues lack.",
    "chat": "Talk to a checkpoint in the terminal.",
    "serve": "Serve a checkpoint or a bundle over HTTP, also as an OpenAI-compatible chat model.",
    "demo": "Try checkpoints, and browse failed dialogues, in the browser.",
    "bundle": "Pack an NLU model, a tracker or an assistant to run offline, without torch.",
    "sheet": "Write replies to a sheet for people to rate.",
    "export": "Write a benchmark as Parquet with a dataset card.",
    "publish": "Upload a run folder, an export or a metric to the Hub.",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        takes_settings = self.get_default("settings") is not None
        if takes_settings and (stray := re.match(r"unrecognized arguments: --([\w-]+)[ =]([^-\s]\S*)", message)):
            message += f"; if that is a setting, write {stray[1].replace('-', '_')}={stray[2]}"
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def main(argv: list[str] | None = None) -> int:
    """Run a command, turning a user's mistake into one line on standard error.

    Args:
        argv: The command and its arguments; by default, those of the process.

    Returns:
        The exit status.
    """
    argv = sys.argv[1:] if argv is None else argv
    overview = _Parser(
        prog="manyturn",
        description="Dialogue benchmarks, scorers and models.",
        epilog="commands:\n" + "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    overview.add_argument("--version", action="version", version=__version__)
    overview.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="each has its own --help")
    name = overview.parse_args(argv[:1]).command
    command = importlib.import_module(f"manyturn.scripts.{name}")
    parser = _Parser(prog=f"manyturn {name}", description=COMMANDS[name], allow_abbrev=False)
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(argv[1:])
    collect_rarely()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if os.environ.get("RANK", "0") != "0" and "WORLD_SIZE" in os.environ:  # the first process prints the results
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    try:
        command.run(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ManyturnError, OSError) as error:
        print(f"manyturn {name}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 1
    except UnicodeEncodeError as error:
        from manyturn.writing import describe_surrogate

        print(f"manyturn {name}: {describe_surrogate(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"\nmanyturn {name}: interrupted", file=sys.stderr)
        return 130
    return 0
