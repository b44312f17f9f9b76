"""What part a slot plays in a sentence, such as a starting place or a number of people, whatever it is called."""

import re
from collections import Counter
from typing import NamedTuple

from manyturn.assistant.values import yes_and_no
from manyturn.schema import Service, Slot
from manyturn.schema.service import in_words

VALUE = "§"  # stands for the value in the text that a cue is looked for in


class Role(NamedTuple):
    """A part that slots of many schemas play.

    Attributes:
        cue: A pattern for the words around a value that give it this role.
        asking: A pattern for the words that ask for such a value.
        words: Words that speak of this role and add no other meaning.
    """

    cue: str = "(?!)"
    asking: str = "(?!)"
    words: str = ""


_LEAVING = r"(?:leav\w*|depart\w*|pick\w*)"
_ARRIVING = r"(?:arriv\w*|(?:get|gets|be|me) there)"
_PEOPLE = "people|persons?|guests?|adults?|passengers?|travell?ers?|riders?|seats?|tickets?|of us"
_ASK_LEAVING = rf"(?:time|when)\b.*\b{_LEAVING}|departure time|(?:what|which|and|preferred) time\b"
ROLES = {
    "origin": Role(
        rf"\b(?:from|out of|{_LEAVING}|pick\w* \w* ?up (?:at|in)) (?:the )?§",
        rf"where\b.*\b(?:from|{_LEAVING})|departure (?:site|location|station|point|city)",
        "leave depart departure start travel",
    ),
    "destination": Role(
        r"\b(?:to|into|arriv\w* (?:in|at)|destination is) (?:the )?§",
        r"where\b.*\b(?:going|go|head\w*|(?:to|travel\w*)\W*$|arriv\w*)|where to\b|destination",
        "arrive destination head travel",
    ),
    "leave_after": Role(rf"\b{_LEAVING}\b[^§]*\bafter §", _ASK_LEAVING, "leave depart departure after time sometime"),
    "leave_at": Role(rf"\b{_LEAVING}\b[^§]*\bat §", _ASK_LEAVING, "leave depart pick time"),
    "arrive_by": Role(
        rf"\b{_ARRIVING}\b[^§]*\b(?:by|before) §",
        rf"(?:time|when)\b.*\b{_ARRIVING}|arrival time",
        "arrive arrival before there time",
    ),
    "time": Role(r"\b(?:at|for|time (?:is|to)|about) §", r"(?<!at this )\btime\b", "time"),
    "date": Role(r"\b(?:on|for|starting|about|(?:day|date) (?:is|to)) §", r"\b(?:day|date|when)\b", "day date start"),
    "end_date": Role(r"\b(?:until|till?|through) §", r"\b(?:until|till|end date)\b", "until till through day date"),
    "people": Role(
        rf"§ (?:{_PEOPLE})\b|\b(?:party|group) of §|\bfor §(?= ?[.,?!]| ?$| (?:at|on|please)\b)",
        rf"(?:how many|number of) (?:{_PEOPLE}|of you|will|are|in)\b|party size",
        "people person party group us total",
    ),
    "nights": Role(r"§ nights?\b", r"(?:how many|number of) (?:nights|days)|how long", "night stay"),
    "stars": Role(r"§[ -]stars?\b|\brating (?:of|is) §", r"\bstars?\b", "star rating rated"),
    "count": Role(),
    "quarter": Role(
        r"\b(?:in|on|prefer|about|try|like) (?:the )?(?:town |city )?§",
        r"\barea\b|(?:part|side) of (?:the )?(?:town|city)|\blocation\b",
        "area part side town city located",
    ),
    "place": Role(r"\b(?:in|near|around) §", r"\b(?:city|area|location|where)\b", "area located near"),
    "price_range": Role(r"§", r"price range|how expensive|\bbudget\b", "price priced range"),
    "category": Role(
        r"(?:^|\b(?:an?|some|want|prefer|like|about|for|try|serves?|serving|be|any|§) )§",
        r"\b(?:type|kind|sort|cuisine|genre|category)\b",
        "type kind",
    ),
    "name": Role(
        r"\b(?:called|named|about|for|at|book|reserve|name is) (?:the )?§", r"\bname\b|which one", "called name"
    ),
    "person": Role(asking=r"your (?:full )?name|\bwho\b|what name"),
    "flag": Role(),
    "phone": Role(asking=r"\b(?:tele)?phone\b|contact number", words="phone telephone contact number"),
    "address": Role(asking=r"\baddress\b|\bwhere\b.*\blocated", words="address street located where"),
    "postcode": Role(asking=r"\b(?:post(?:al)?|zip) ?code", words="postcode post postal code"),
    "cost": Role(asking=r"\b(?:price|cost|fee|fare)s?\b|how much", words="price cost much"),
    "duration": Role(asking=r"how long|travel time|duration", words="long take travel time duration"),
    "other": Role(),
}
_QUARTERS = {"north", "south", "east", "west", "centre", "center"}
_PRICE_RANGES = {"cheap", "expensive", "moderate"}
# The first of these that a text slot's name or description matches is its role.
_TEXT_ROLES = (
    ("phone", r"phone"),
    ("postcode", r"post ?code|zip code"),
    ("address", r"\baddress"),
    ("cost", r"\b(?:price|cost|fee|fare)\b"),
    ("origin", r"^(?:from|origin|departure)\b|leaves? from|picks? up|start\w* (?:point|place|from)"),
    ("destination", r"^(?:to|destination)\b|goes to|drops? off"),
    ("person", r"\b(?:customer|owner|patient|guest|client|caller|your|user|recipient|member|passenger)\b.*\bname\b"),
    ("person", r"\bname of the (?:customer|owner|patient|guest|client|caller|user|recipient|member|passenger|person)"),
    ("place", r"^(?:city|area|location|town|district|neighbou?rhood|region)\b"),
    ("name", r"^\w+ name\b|^title\b"),
    ("category", r"\b(?:kind|type|category|subcategory|genre|cuisine|food|style)\b"),
)


def roles(service: Service) -> dict[str, str]:
    """Each slot's role. Two that a user could give, or two that they could only ask about, never share one."""
    found = {name: role_of(service, slot) for name, slot in service.slots.items()}
    takers = Counter((role, name in service.state_slots) for name, role in found.items())
    is_shared = {name: takers[role, name in service.state_slots] > 1 for name, role in found.items()}
    # A flag is said with its own name, and a count with its unit, so several can be told apart.
    return {
        name: "other" if is_shared[name] and role not in ("flag", "count") else role for name, role in found.items()
    }


def role_of(service: Service, slot: Slot) -> str:
    """The name in `ROLES` of the role that a `slot` of a `service` plays."""
    about = f"{in_words(slot.name)} : {slot.description.lower()}"
    if slot.name == service.key:
        return "name"
    if yes_and_no(slot):
        return "flag"
    if slot.type == "time":
        return _time_role(slot, about)
    if slot.bound:
        return "other"
    if slot.type == "count" or (slot.values and all(map(str.isdecimal, slot.values)) and slot.type == "text"):
        counted = (("stars", r"\bstars?\b"), ("nights", r"\bnights\b"), ("people", rf"\b(?:{_PEOPLE})\b"))
        return next((role for role, words in counted if re.search(words, about)), "count" if unit(slot) else "other")
    if slot.type != "text":
        return {"date": "date", "end_date": "end_date", "money": "cost", "time_period": "duration"}.get(
            slot.type, "other"
        )
    known = {value.lower() for value in service.known_values(slot.name)}
    if known and known <= _QUARTERS:
        return "quarter"
    if known & _PRICE_RANGES:
        return "price_range"
    return next((role for role, words in _TEXT_ROLES if re.search(words, about)), "other")


def _time_role(slot: Slot, about: str) -> str:
    if re.search(_ARRIVING, about) and slot.bound != "lower":
        return "arrive_by"
    if re.search(_LEAVING, about) and slot.bound != "upper":
        return "leave_after" if slot.bound else "leave_at"
    return "other" if slot.bound else "time"


def noun(slot: Slot) -> str:
    """What a person would call a slot's value, as the words that follow "the".

    >>> noun(Slot("phone", "Phone number of the shop")), noun(Slot("kind", "kind of bicycle"))
    ('phone number', 'kind of bicycle')
    """
    if slot.bound and slot.column:
        return in_words(slot.column)
    description = re.sub(r"^(?:the|an?) ", "", slot.description.lower().rstrip("."))
    head = re.split(r",| (?:of|for|at|in) (?:the|an?|one) | (?:that|which|where|by which|at which) ", description)[0]
    is_clause = re.match(r"(?:whether|if|when|where|who|which|what|how|why|boolean|flag)\b", head)
    return in_words(slot.name) if is_clause or not head else head


def unit(slot: Slot) -> str | None:
    """What a count counts, if its description or name says so.

    >>> unit(Slot("beds", "number of bedrooms in the flat"))
    'bedrooms'
    """
    found = re.search(r"(?:number of|how many) (\w+s)\b", f"{slot.description.lower()} : {in_words(slot.name)}")
    return found[1] if found else None


def feature(slot: Slot) -> str:
    """What a yes-or-no slot is about.

    >>> feature(Slot("has_wifi"))
    'wifi'
    """
    return re.sub(r"^(?:has|have|is|with|wants?|needs?|offers) ", "", in_words(slot.name))
