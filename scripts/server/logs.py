"""The server's log, which by default holds nothing that users wrote."""

import logging
import traceback
from typing import Any

from manyturn.scripts.server.responses import as_json

_FORMAT = "%(asctime)s %(levelname)s %(message)s"
_text_logger = logging.getLogger("manyturn.serve.text")


class _WithoutMessages(logging.Formatter):
    """Shows where an error arose and its type. Its message often quotes the value that caused it."""

    def formatException(self, ei: Any) -> str:
        kind, _, frames = ei
        return f"{''.join(traceback.format_tb(frames))}{kind.__name__} (--log-text shows its message)"


def configure_logging(log_text: bool, access_log: bool) -> None:
    """Send this package's and uvicorn's warnings to standard error.

    Args:
        log_text: Also log inputs, answers and the messages of errors.
        access_log: Also log a line for each request.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(_FORMAT) if log_text else _WithoutMessages(_FORMAT))
    for logger in map(logging.getLogger, ("manyturn", "uvicorn", "asyncio")):
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.WARNING)
    _text_logger.setLevel(logging.INFO if log_text else logging.WARNING)
    logging.getLogger("uvicorn.access").setLevel(logging.INFO if access_log else logging.WARNING)


def log_exchange(inputs: list[Any], answers: list[Any]) -> None:
    """Log a request's `inputs` and `answers` on one line, if that was asked for."""
    if _text_logger.level == logging.INFO:  # not the inherited level, which an actions file may lower
        _text_logger.info("%s", as_json({"inputs": inputs, "answers": answers}).decode())
