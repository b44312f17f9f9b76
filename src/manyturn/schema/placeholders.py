"""The names that stand for values in a delexicalised reply."""

import re

from manyturn.errors import unknown

STYLES = ("adaptive", "classical")
CHOICE = "choice"  # the slot of "how many rows match"


def check_style(style: str) -> None:
    """Refuse anything but one of `STYLES`."""
    if style not in STYLES:
        raise unknown("delexicalisation", style, STYLES)


def placeholder_name(service: str | None, slot: str, style: str) -> str:
    """What goes between the brackets.

    Args:
        service: The service that the slot belongs to, if it is known.
        slot: The slot's name.
        style: `classical` names the service, and `adaptive` says "value" in its place.

    >>> placeholder_name("Bikes", "Price per day", "adaptive"), placeholder_name("Bikes", "phone", "classical")
    ('value_price_per_day', 'bikes_phone')
    """
    owner = service if service and style == "classical" else "value"
    return re.sub(r"\W+", "_", f"{owner}_{slot}".lower())
