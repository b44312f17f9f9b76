"""`manyturn demo`."""

import argparse
import importlib.util
from collections import Counter
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.scripts import scoring
from manyturn.scripts.model import add_conversation_options

_SCORED = ("inform_success_bleu", "joint_goal_accuracy", "multi_answer_acc")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument(
        "models",
        nargs="*",
        metavar="MODEL",
        help="run folders, bundles, Hub ids or schemas, each for a tab; default: a sample assistant",
    )
    parser.add_argument("--predictions", metavar="FILE", help="adds a tab with this file's failed dialogues")
    parser.add_argument("--metric", choices=_SCORED, default=_SCORED[0], help=f"default: {_SCORED[0]}")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine can reach")
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    add_conversation_options(parser, skip=("db_dir", "data_dir"))
    scoring.add_scoring_options(parser, _SCORED)
    parser.set_defaults(settings=[])


def run(args: argparse.Namespace) -> None:
    """Serve the demo until it is interrupted."""
    if not importlib.util.find_spec("gradio"):
        raise ManyturnError('the demo needs Gradio; install it with pip install "gradio>=6.34"')
    demo = build(args)
    launch(demo, args)
    print(f"Open {demo.local_url} in your browser. Press Ctrl+C to stop", flush=True)
    demo.block_thread()


def build(args: argparse.Namespace) -> Any:
    """The Gradio app for the command's `args`, with a tab for each model and one for a prediction file."""
    import gradio

    from manyturn.scripts.demo_pages import chat, failures, models, utterance

    titles: Counter[str] = Counter()
    with gradio.Blocks(title="manyturn", analytics_enabled=False) as demo:
        for served in models.open_models(args):
            titles[served.title] += 1
            with gradio.Tab(served.title if titles[served.title] == 1 else f"{served.title} {titles[served.title]}"):
                (chat if served.pipeline.takes_messages else utterance).add(demo, served)
        if args.predictions:
            with gradio.Tab("Failed dialogues"):
                failures.add(args)
    return demo


def launch(demo: Any, args: argparse.Namespace) -> None:
    """Start serving the `demo` from `build`, in a thread of its own, where the command's `args` say."""
    import gradio
    from starlette.middleware import Middleware

    from manyturn.scripts.demo_pages import browser, markup
    from manyturn.scripts.server.guard import Guard
    from manyturn.scripts.server.limits import is_loopback

    # The default theme would have each visitor's browser fetch fonts from a third party.
    theme = gradio.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    look = {"theme": theme, "css": markup.STYLE, "head": browser.SCRIPT, "footer_links": []}
    quiet = {"quiet": True, "share": False, "ssr_mode": False, "enable_monitoring": False, "run_history": False}
    # Another site's page, open in the same browser, could otherwise read the tables and run the actions.
    guard = {"middleware": [Middleware(Guard, api_key=None)] if is_loopback(args.host) else []}
    demo.launch(
        server_name=args.host, server_port=args.port, app_kwargs=guard, prevent_thread_lock=True, **look, **quiet
    )
