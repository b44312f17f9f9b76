"""`manyturn chat`."""

import argparse
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.scripts import output
from manyturn.scripts.model import add_conversation_options, open_pipeline
from manyturn.scripts.typed_lines import call_text, commands_of, read_line

_COMMANDS = {
    "/tool": "/tool TEXT adds a search result",
    "/bot": "/bot TEXT says the system's part",
    "/state": "/state shows the values given so far",
    "/reset": "/reset starts again",
    "/quit": "/quit or Ctrl-D leaves",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", help="a run folder or a Hub id")
    add_conversation_options(parser)
    parser.add_argument("--show-state", action="store_true", help="print the state after every reply")
    parser.epilog = f"{', '.join(_COMMANDS.values())}. /tool is for bAbI models, and /bot for --state-only."


def run(args: argparse.Namespace) -> None:
    """Answer lines from standard input until it ends."""
    model = open_pipeline(args.model, args, replying=not args.state_only)
    messages: list[dict[str, Any]] = []
    reply: dict[str, Any] = {}
    own = ["/state", "/reset", "/quit"]
    print(", ".join(_COMMANDS[command] for command in (*commands_of(model), *own)) + ".", file=sys.stderr)
    for line in _lines():
        command = line.partition(" ")[0].lower()
        if command == "/quit":
            break
        if command == "/reset":
            messages, reply = [], {}
        elif command == "/state":
            output.print_json(reply.get("state", {}))
        else:
            try:
                message = read_line(model, line)
                if message["role"] == "user":
                    reply = model([*messages, message] if model.takes_messages else line)
            except ManyturnError as error:
                print(error, file=sys.stderr)
                continue
            messages.append(message)
            if message["role"] == "user":
                # An empty reply keeps a tracker's user turns apart.
                messages.append({"role": "assistant", "content": reply.get("response", "")})
                _print_reply(reply, args.show_state)


def _print_reply(reply: Mapping[str, Any], show_state: bool) -> None:
    if "response" not in reply:
        output.print_json(reply)
        return
    for call in reply.get("calls", ()):
        print(f"call: {call_text(call)}")
    print(f"bot: {reply['response']}", flush=True)
    if show_state:
        output.print_json(reply.get("state", {}))


def _lines() -> Iterator[str]:
    try:
        while True:
            yield input("you: " if sys.stdin.isatty() else "").strip()
    except EOFError:
        return
