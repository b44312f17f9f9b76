"""`manyturn demo`."""

import argparse
import importlib.util
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.scripts import scoring
from manyturn.scripts.model import add_conversation_options, open_pipeline

_SCORED = ("inform_success_bleu", "joint_goal_accuracy", "multi_answer_acc")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("models", nargs="*", metavar="MODEL", help="run folders or Hub ids; each gets a tab")
    parser.add_argument("--predictions", metavar="FILE", help="adds a tab with this file's failed dialogues")
    parser.add_argument("--metric", choices=_SCORED, default=_SCORED[0], help=f"default: {_SCORED[0]}")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine can reach")
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    add_conversation_options(parser, skip=("db_dir", "data_dir"))
    scoring.add_scoring_options(parser, _SCORED)
    parser.set_defaults(settings=[])


def run(args: argparse.Namespace) -> None:
    """Serve the demo until it is interrupted."""
    if not args.models and not args.predictions:
        raise ManyturnError("name a model, or a file with --predictions")
    if not importlib.util.find_spec("gradio"):
        raise ManyturnError("the demo needs Gradio; install manyturn's `demo` extra")
    import gradio

    # The default theme would have each visitor's browser fetch fonts from a third party.
    theme = gradio.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    quiet = {"share": False, "ssr_mode": False, "footer_links": [], "enable_monitoring": False}
    build(args).launch(server_name=args.host, server_port=args.port, theme=theme, **quiet)


def build(args: argparse.Namespace) -> Any:
    """The Gradio app, with a tab for each model and one for a prediction file."""
    import gradio

    from manyturn.scripts.demo_pages import chat, failures, utterance

    with gradio.Blocks(title="manyturn", analytics_enabled=False) as demo:
        for name in args.models:
            model = open_pipeline(name, args, strict=False, replying=not args.state_only)
            with gradio.Tab(Path(name).resolve().name):
                if model.takes_messages:
                    chat.add(model, args.db_dir)
                else:
                    utterance.add(model)
        if args.predictions:
            with gradio.Tab("failed dialogues"):
                failures.add(args)
    return demo
