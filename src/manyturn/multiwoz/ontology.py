"""MultiWOZ's domains, slots and placeholders. Slots are named as in version 2.2."""

import functools
import json
from pathlib import Path
from typing import Any

from manyturn.schema import Schema
from manyturn.schema.placeholders import check_style

TABLES: dict[str, Any] = json.loads(Path(__file__).with_name("tables.json").read_text(encoding="utf-8"))

SLOTS = {
    "attraction": ("area", "name", "type"),
    "hotel": (
        "area",
        "internet",
        "name",
        "parking",
        "pricerange",
        "stars",
        "type",
        "bookday",
        "bookpeople",
        "bookstay",
    ),
    "restaurant": ("area", "food", "name", "pricerange", "bookday", "bookpeople", "booktime"),
    "taxi": ("arriveby", "departure", "destination", "leaveat"),
    "train": ("arriveby", "day", "departure", "destination", "leaveat", "bookpeople"),
}
DOMAINS = (*SLOTS, "hospital", "police", "bus")
VENUE_DOMAINS = ("attraction", "hotel", "restaurant")
SEARCHABLE_DOMAINS = (*VENUE_DOMAINS, "train")
PLACEHOLDER_CLASSES = {name: kind for kind, names in TABLES["placeholders"].items() for name in names}

_SPELLINGS = {"leave": "leaveat", "arrive": "arriveby", "people": "bookpeople", "stay": "bookstay", "time": "booktime"}
_ACT_SLOTS = {
    "addr": "address",
    "post": "postcode",
    "dest": "destination",
    "depart": "departure",
    "price": "pricerange",
    "ticket": "price",
    "fee": "entrancefee",
    "id": "trainid",
    "open": "openhours",
    "car": "type",
}
_SHORT_NAMES = {
    **{slot: short for short, slot in _SPELLINGS.items()},
    "bookday": "day",
    "entrancefee": "price",
    "ref": "reference",
    "trainid": "id",
}


@functools.cache
def schema_without_tables() -> Schema:
    """MultiWOZ's schema, which needs no file of the corpus."""
    return Schema.load(Path(__file__).with_name("schema.yaml"), tables=False)


@functools.lru_cache(4096)
def slot_name(domain: str, slot: str) -> str:
    """One name for the usual spellings of a slot.

    >>> slot_name("hotel", "book day"), slot_name("hotel", "day"), slot_name("train", "leaveAt")
    ('bookday', 'bookday', 'leaveat')
    """
    if domain not in DOMAINS and domain != "booking":
        return slot.strip().lower()
    slot = slot.lower().replace(" ", "").replace("_", "").replace("-", "")
    return "bookday" if slot == "day" and domain not in ("train", "bus") else _SPELLINGS.get(slot, slot)


def act_slot_name(domain: str, slot: str) -> str:
    """The name of a slot in a version 2.1 act or span, which has spellings of its own."""
    slot = slot.lower()
    return "duration" if (domain, slot) == ("train", "time") else _ACT_SLOTS.get(slot) or slot_name(domain, slot)


@functools.lru_cache(4096)
def placeholder(domain: str | None, slot: str, style: str = "adaptive") -> str | None:
    """The placeholder's name, always one that the leaderboard's scorer knows. None if the slot has none.

    >>> placeholder("hotel", "phone"), placeholder("hotel", "phone", "classical")
    ('value_phone', 'hotel_phone')
    """
    check_style(style)
    short = "car" if (domain, slot) == ("taxi", "type") else _SHORT_NAMES.get(slot, slot)
    # The scorer reads `hotel_id` as a venue's number, not as a train.
    classical = [f"{domain}_{slot}", f"{domain}_{short}"] if slot != "trainid" else ["train_id"]
    names = [*(classical if style == "classical" else []), f"value_{short}", short]
    return next((name for name in names if name in PLACEHOLDER_CLASSES), None)


def placeholder_slot(name: str) -> tuple[str | None, str]:
    """The domain, if the placeholder has one, and the slot."""
    head, _, slot = name.rpartition("_")
    long_names = {"reference": "ref", "id": "trainid", "train": "trainid", "count": "choice"}
    return head if head in DOMAINS else None, long_names.get(slot) or _SPELLINGS.get(slot, slot)
