"""`manyturn serve`."""

import argparse
import os
import socket
import sys

from manyturn.errors import ManyturnError
from manyturn.scripts.arguments import positive
from manyturn.scripts.model import add_conversation_options, model_name, open_pipeline
from manyturn.scripts.server.limits import Limits, is_loopback

KEY_VARIABLE = "MANYTURN_API_KEY"
_HIGHEST_PORT = 65535
_KEEP_ALIVE_SECONDS = 75  # longer than clients keep theirs, so that none reuses a connection as it is closed
_SHUTDOWN_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", help="a run folder, a bundle or a Hub id")
    add_conversation_options(parser)
    group = parser.add_argument_group("the server")
    group.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1; any other machine needs an API key")
    group.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes any free one")
    group.add_argument("--api-key", metavar="KEY", help=f"what clients must send; {KEY_VARIABLE} keeps it out of ps")
    for name, summary in {
        "max_batch": "the most inputs that concurrent requests are batched into",
        "max_queue": "the most inputs that may await answers, beyond which a request gets a 503",
        "max_bytes": "the largest request, beyond which it gets a 413",
    }.items():
        default = getattr(Limits, name)
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(flag, type=positive, default=default, metavar="N", help=f"{summary}; default: {default}")
    group.add_argument("--access-log", action="store_true", help="log each request's address, path and status")
    group.add_argument("--log-text", action="store_true", help="log what users write, the answers, and errors in full")


def run(args: argparse.Namespace) -> None:
    """Serve the model until the process is told to stop."""
    api_key = _api_key(args)
    with _bound_socket(args.host, args.port) as listener:  # a port that is taken is reported before the model loads
        import uvicorn

        from manyturn.scripts.server.app import make_app
        from manyturn.scripts.server.logs import configure_logging

        configure_logging(args.log_text, args.access_log)
        model = open_pipeline(args.model, args, replying=not args.state_only)
        if not args.actions:  # shows now, and not to the first user, that a schema or a database is missing
            model([{"role": "user", "content": "hello"}] if model.takes_messages else "hello")
        limits = Limits(args.max_batch, args.max_queue, args.max_bytes)
        config = uvicorn.Config(
            make_app(model, model_name(args.model), api_key, limits),
            log_config=None,
            access_log=args.access_log,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        listener.listen()
        host, port = listener.getsockname()[:2]
        address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        print(f"Serving {model_name(args.model)} at {address} (try it at {address}/docs)", file=sys.stderr, flush=True)
        uvicorn.Server(config).run([listener])


def _api_key(args: argparse.Namespace) -> str | None:
    key = os.environ.get(KEY_VARIABLE) if args.api_key is None else args.api_key
    if key is None:
        if not is_loopback(args.host):
            raise ManyturnError(
                f"other machines could reach --host {args.host!r}, so it needs an API key; set {KEY_VARIABLE}"
            )
        return None
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):  # an unset shell variable must not open the server
        raise ManyturnError("the API key is empty, or has characters that an HTTP header cannot hold")
    return key


def _bound_socket(host: str, port: int) -> socket.socket:
    if not 0 <= port <= _HIGHEST_PORT:
        raise ManyturnError(f"--port must be from 0 to {_HIGHEST_PORT}")
    host = "127.0.0.1" if host.lower() == "localhost" else host.strip("[]")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    if os.name == "posix":  # so that a restart need not wait; on Windows it would let two servers share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise ManyturnError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    return listener
