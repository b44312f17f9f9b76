"""`manyturn chat`."""

import argparse
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.scripts import output
from manyturn.scripts.model import add_conversation_options, open_pipeline

_COMMANDS = {
    "/tool": "/tool TEXT adds a search result",
    "/bot": "/bot TEXT says the system's part",
    "/state": "/state shows the belief",
    "/reset": "/reset starts again",
    "/quit": "/quit or Ctrl-D leaves",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", help="a run folder or a Hub id")
    add_conversation_options(parser)
    parser.add_argument("--show-state", action="store_true", help="print the belief after every reply")
    parser.epilog = f"{', '.join(_COMMANDS.values())}. /tool is for bAbI models, and /bot for --state-only."


def run(args: argparse.Namespace) -> None:
    """Answer lines from standard input until it ends."""
    model = open_pipeline(args.model, args, replying=not args.state_only)
    messages: list[dict[str, Any]] = []
    reply: dict[str, Any] = {}
    applies = {"/tool": model.responder.reads_tool_messages, "/bot": model.task == "dialog-state"}
    banner = ", ".join(text for command, text in _COMMANDS.items() if applies.get(command, True)) + "."
    print(banner, file=sys.stderr)
    for line in _lines():
        command, _, rest = line.partition(" ")
        if command == "/quit":
            break
        if command == "/reset":
            messages, reply = [], {}
        elif command == "/tool" and applies[command]:
            messages.append({"role": "tool", "content": rest})
        elif command == "/bot" and applies[command]:
            messages.append({"role": "assistant", "content": rest})
        elif command == "/state":
            output.print_json(reply.get("state", {}))
        elif command.startswith("/"):
            print(banner, file=sys.stderr)
        else:
            asked = [*messages, {"role": "user", "content": line}]
            try:
                reply = model(asked if model.takes_messages else line)
            except ManyturnError as error:
                print(error, file=sys.stderr)
                continue
            if model.takes_messages:  # an empty reply keeps a tracker's user turns apart
                messages = [*asked, {"role": "assistant", "content": reply.get("response", "")}]
            if "response" not in reply:
                output.print_json(reply)
                continue
            for call in reply.get("calls", ()):
                print(f"call: {call_text(call)}")
            print(f"bot: {reply['response']}", flush=True)
            if args.show_state:
                output.print_json(reply.get("state", {}))


def call_text(call: Mapping[str, Any]) -> str:
    """One of a reply's `calls` on one line. An action's result may be any object.

    >>> call_text({"name": "book", "arguments": {"shop": "Spokes", "riders": 2}, "result": {"reference": "B17"}})
    "book(shop='Spokes', riders=2) -> {'reference': 'B17'}"
    """
    arguments = ", ".join(f"{name}={value!r}" for name, value in call["arguments"].items())
    return f"{call['name']}({arguments}) -> {call['result']!r}"


def _lines() -> Iterator[str]:
    try:
        while True:
            yield input("you: " if sys.stdin.isatty() else "").strip()
    except EOFError:
        return
