"""What part a slot plays in a sentence, and what people call it, as far as its type, name and description tell."""

import re
from dataclasses import dataclass

from manyturn.assistant.rows import key_slot
from manyturn.assistant.values import yes_and_no
from manyturn.schema import Service, Slot
from manyturn.schema.service import in_words

_LONGEST_LABEL = 6  # words
_START = r"start\w*|first|begin\w*|from|check ?in|arriv\w*|depart\w*|pick\w* ?up|outbound"
_END = r"end|ends|last|until|finish\w*|check ?out|return\w*|drop\w* ?off"
_ORIGIN = r"from|origin\w*|depart\w*|pick\w* ?up|source|leaves|start\w*"
_DESTINATION = r"^to|to$|destination|arriv\w*|drop\w* ?off|goes|going|target"
_PLACE = r"place|location|city|town|station|airport|stop|port|address|where|destination|origin|venue"
_PEOPLE = (
    r"people|persons|party|group|guests|riders|diners|passengers|travell?ers|players|visitors|attendees|"
    r"participants|adults|seats|tickets|covers"
)
# For each type, the roles that words in a slot's name or description suggest, the likeliest first.
_CUES = {
    "date": {"end_date": _END, "start_date": _START},
    "time": {
        "arrival_time": r"arriv\w*",
        "leaving_time": r"leav\w*|depart\w*|pick\w* ?up",
        "end_time": _END,
        "start_time": r"start\w*|begin\w*|from",
    },
    "count": {"stars": "stars?", "people": _PEOPLE},
    "listed": {
        "price_range": r"price ?range|price level",
        "area": r"area|part of town|district|neighbou?rhood|region",
        "city": r"city|town|location",
    },
    "open": {
        "email": r"e ?mail",
        "phone": r"(?:tele)?phone|mobile",
        "address": "address",
        "code": r"ref|reference|code|postcode|id|number|registration|plate",
        "recipient": r"recipient|receiver|payee",
        "person": r"(?:customer|owner|guest|patient|client|user|passenger|member|contact|person|your|full)\S* name|"
        r"name (?:of|for|on) (?:the )?(?:customer|owner|guest|patient|client|user|passenger|member|person|booking)",
        "city": r"city|town",
        "place": _PLACE,
        "note": r"reason|problem|issue|note|notes|message|comment|instructions|symptoms?|fault",
    },
}
_ACTIONS = {
    r"check ?in": "checking in",
    r"check ?out": "checking out",
    r"pick\w* ?up": "picking up",
    r"drop\w* ?off": "dropping off",
    r"return\w*": "returning",
    r"arriv\w*": "arriving",
    r"depart\w*|leav\w*": "leaving",
}
_COUNTED = re.compile(
    r"(?:number of|how many|\bin(?= (?:days|nights|hours|weeks))) ((?:\w+ )??(?:\w+s|people|children))\b"
)
_KIND_OF = re.compile(r"(?:kind|type|sort|category|style|class|size) of (?:the )?(\w+)")
_FEATURE = re.compile(r"\b(?:has|have|offers?|includes?|wants?|needs?|add) ([\w -]+)$")
_GRAMMAR_WORDS = re.compile(r"\b(?:has|have|is|with|needs?|wants?|add|offers?|include[sd]?|number|num|of|count)\b")
_AFTER_HEAD = re.compile(r" (?:of (?:the|an?|one)|where|that|which|for|to|at|in|by|from|on|after)\b.*|,.*")


@dataclass(frozen=True)
class Role:
    """How a slot is spoken of.

    Attributes:
        name: The rule that has its phrases, such as `origin`. It is `named` if nothing is known about the slot.
        labels: Words for the slot itself.
        things: Words for what it counts, is a kind of, or says is there.
        action: For a date or a time, what is done then, such as "checking in".
    """

    name: str
    labels: tuple[str, ...]
    things: tuple[str, ...] = ()
    action: str | None = None


def roles_of(service: Service) -> dict[str, Role]:
    """The role of each of a service's slots."""
    labels = {name: _labels(slot) for name, slot in service.slots.items()}
    roles = {}
    for name, slot in service.slots.items():
        others = {label for other, own in labels.items() if other != name for label in own}
        own = tuple(label for label in labels[name] if label not in others) or (in_words(name),)
        role = _role_name(service, slot)
        action = _cued({words: cue for cue, words in _ACTIONS.items()}, slot)
        roles[name] = Role(role, own, _things(slot, role), action)
    return roles


def _description(slot: Slot) -> str:
    return re.sub(r"^(?:the|an?) ", "", slot.description.lower().rstrip(".?"))


def _labels(slot: Slot) -> list[str]:
    description = _description(slot)
    phrases = (
        [] if description.startswith(("whether", "if ", "how ")) else [description, _AFTER_HEAD.sub("", description)]
    )
    named = [slot.label or in_words(slot.name), *phrases]
    return [label for label in named if 0 < len(label.split()) <= _LONGEST_LABEL]


def _cued(cues: dict[str, str], slot: Slot) -> str | None:
    """The first key whose pattern is in the slot's name or, failing that, in its description."""
    for text in (in_words(slot.name), _description(slot)):
        for key, cue in cues.items():
            if re.search(rf"\b(?:{cue})\b", text):
                return key
    return None


def _role_name(service: Service, slot: Slot) -> str:
    if yes_and_no(slot):
        return "quality" if re.search(r"^is |(?:able|ible|ent|less|ly)$", in_words(slot.name)) else "with"
    kind = _kind(slot)
    cued = _cued(_CUES.get(kind, {}), slot)
    if slot.bound and cued not in ("arrival_time", "leaving_time"):
        lower, upper = ("earliest", "latest") if kind in ("date", "time") else ("least", "most")
        return lower if slot.bound == "lower" else "budget" if kind == "money" else upper
    if kind == "text":
        return _text_role(service, slot)
    return "period" if kind.endswith("_period") else cued or kind


def _kind(slot: Slot) -> str:
    """The slot's type or, for text, the one that its values or its description suggest."""
    if slot.values and all(map(str.isdigit, slot.values)):
        return "count"
    is_counted = re.search(r"^(?:number of|how many) | in (?:days|nights|hours|weeks)$", _description(slot))
    return "count" if slot.type == "text" and not slot.values and is_counted else slot.type


def _text_role(service: Service, slot: Slot) -> str:
    is_listed = slot.name in service.state_slots and bool(service.known_values(slot.name))
    is_place_or_account = _cued({"place": f"{_PLACE}|account"}, slot)
    if is_place_or_account and (end := _cued({"origin": _ORIGIN, "destination": _DESTINATION}, slot)):
        return end
    cued = _cued(_CUES["listed" if is_listed else "open"], slot)
    is_a_name = re.search(r"\b(?:name|title)\b", f"{in_words(slot.name)} {_description(slot)}")
    if is_listed:
        return "name" if slot.name == service.key else cued or "category"
    if cued == "place" and re.search(r"\b(?:city|town)\b", _description(slot)):
        return "city"
    if cued and not (is_a_name and cued == "place"):
        return cued
    if is_a_name:
        return "person" if slot.name == "name" and slot.name != key_slot(service) else "name"
    return "category" if slot.examples or _KIND_OF.search(_description(slot)) else "named"


def _things(slot: Slot, role: str) -> tuple[str, ...]:
    name, description = " ".join(_GRAMMAR_WORDS.sub("", in_words(slot.name)).split()), _description(slot)
    if role in ("with", "quality"):
        feature = _FEATURE.search(description)
        return (name or in_words(slot.name), *(feature[1].split(" or ") if feature else ()))
    if role in ("count", "people", "least", "most") and slot.type != "money":
        counted = _COUNTED.search(description)
        things = counted[1] if counted else name
        return (things, things.split()[-1], *(["nights"] if things == "days" else [])) if things else ()
    if role == "code":
        return (name,)
    kind = _KIND_OF.search(description)
    return (kind[1],) if kind else ()
