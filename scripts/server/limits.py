"""What the server accepts, and the error with which it refuses the rest."""

import ipaddress
from dataclasses import dataclass
from http import HTTPStatus


@dataclass(frozen=True)
class Limits:
    """How much the server takes on.

    Attributes:
        max_batch: The most inputs that concurrent requests are batched into.
        max_queue: The most inputs that may await their answers.
        max_bytes: The size of the largest body.
        max_inputs: The most inputs in one request.
        max_messages: The most messages in one conversation.
        max_wait: How many seconds a request may take to arrive, and then wait for its batch to begin.
    """

    max_batch: int = 64
    max_queue: int = 1024
    max_bytes: int = 2**20
    max_inputs: int = 256
    max_messages: int = 500
    max_wait: float = 30.0


class Refusal(Exception):
    """A request that is not answered.

    Args:
        status: Its response's status.
        message: The cause, for the client. It may repeat the client's own words, so it is not for the log.
    """

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def is_loopback(host: str) -> bool:
    """Whether `host` can only be this machine. No name is looked up, since its owner could point it anywhere."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
