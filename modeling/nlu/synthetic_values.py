"""Made-up slot values and short phrases around them, which show a model the forms that 100 examples cannot."""

import calendar
import random
import re

_ORDINAL_ENDINGS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
# Each symbol's expansions. One that is listed twice is drawn twice as often.
_GRAMMAR = {
    "date": [
        *["{ordinal}", "{ordinal} of {month}", "{day} {month}", "{month} the {ordinal}", "{month} {ordinal}"],
        *["{ordinal} {month}", "{month} {day}", "{ordinal} of {month} {year}", "{day} {month} {year}"],
        *["{weekday}", "{weekday}", "{weekday} {ordinal} {month}", "{weekday} the {ordinal}", "{shift} {weekday}"],
        *["today", "tomorrow", "yesterday", "{few} {units} ago", "in {few} {units}"],
    ],
    "date_period": [
        *["{shift} {unit}", "{shift} {unit}", "{span} {few} {units}", "{few} {units}", "{few} nights", "a {unit}"],
        *["{shift} {unit}", "{ordinal} of each month", "every {weekday}", "{full_month}"],
    ],
    "time": [
        *["{hour}", "{hour} {half}", "{hour}:{minute}", "{hour}:{minute} {half}", "{hour} {minute} {half}"],
        *["{hour} {minute}", "{offset} {side} {hour}", "{offset} {side} {hour} {half}", "{hour} o'clock"],
        *["{offset} {side} {hour} {half}", "half past {hour}", "{day} minutes ago"],
    ],
    "time_period": ["{span} {few} hours", "{span} {day} minutes", "{few} hours", "morning", "evening", "afternoon"],
    "money": ["{sign}{amount}", "{amount}{sign}", "{amount} {currency}", "{amount} {currency}"],
    "count": ["{few}"],
    "text": ["{word}", "{word} {word}", "{word} {word}"],
    "weekday": list(calendar.day_name),
    "full_month": list(calendar.month_name)[1:],
    "month": [*list(calendar.month_name)[1:], *list(calendar.month_abbr)[1:]],
    "day": [str(day) for day in range(1, 32)],
    "ordinal": [f"{day}{_ORDINAL_ENDINGS.get(day, 'th')}" for day in range(1, 32)],
    "year": [str(year) for year in range(1990, 2031)],
    "shift": ["this", "next", "last", "last", "previous"],
    "span": ["last", "next", "past"],
    "unit": ["week", "month", "year", "weekend", "quarter"],
    "units": ["days", "days", "weeks", "months", "years"],
    "few": [*"123456789", *"123456789", "one", "two", "three", "four", "five", "six"],
    "hour": [str(hour) for hour in (*range(1, 13), *range(24))],
    "minute": [f"{minute:02}" for minute in range(0, 60, 5)],
    "offset": ["5", "10", "15", "20", "25", "quarter"],
    "side": ["past", "to"],
    "half": ["am", "pm", "a.m.", "p.m.", "in the morning", "in the evening", "morning", "afternoon", "night"],
    "sign": ["£", "$", "€"],
    "currency": ["pounds", "dollars", "euros"],
    "amount": ["{day}", "{day}0", "{day}00", "{day}{minute}", "{day}.{minute}"],
    "word": ["{syllable}{syllable}", "{syllable}{syllable}{syllable}"],
    "syllable": [start + end for start in "bcdfghjklmnprstvw" for end in ("a", "e", "i", "o", "an", "el", "er", "is")],
}
_GRAMMAR["end_date"] = _GRAMMAR["date"]
_LEAD_INS = {
    "from": ["from", "starting", "since", "after", "from"],
    "to": ["until", "up to", "till", "before", "until"],
    "date": ["on", "for", ""],
    "time": ["at", "at", "for", "around"],
    "date_period": ["for", "in", "", ""],
    "time_period": ["in the", "for the"],
    "money": ["of", "for", ""],
}
_LEAD_INS["end_date"] = _LEAD_INS["to"]

Piece = tuple[str, str | None]  # text, and the slot that it fills


def make_value(slot_type: str, rng: random.Random) -> str:
    """Words that could fill a slot of `slot_type`, drawn with `rng`."""
    return re.sub(r"{(\w+)}", lambda symbol: make_value(symbol[1], rng), rng.choice(_GRAMMAR[slot_type]))


def make_phrase(slot: str, slot_types: dict[str, str], rng: random.Random) -> list[Piece]:
    """A few words that fill `slot`, such as "until Friday" or "3 adults". Empty for a slot of free text.

    Args:
        slot: The slot's name.
        slot_types: The type of each slot of the ontology, which shows whether this one is an end of a range.
        rng: Draws the words.
    """
    slot_type = slot_types[slot]
    stem, _, role = slot.rpartition("_")
    if slot_type == "text":
        return []
    if slot_type == "count":
        count = (make_value("count", rng), slot)
        return [count] if slot == "number" else [count, (slot.replace("_", " "), None)]
    if role in ("from", "to") and {f"{stem}_from", f"{stem}_to"} <= slot_types.keys() and rng.random() < 0.5:
        opening, joint = rng.choice([("from", "to"), ("between", "and"), ("from", "until")])
        return [*_led_in(opening, f"{stem}_from", slot_type, rng), *_led_in(joint, f"{stem}_to", slot_type, rng)]
    lead_ins = _LEAD_INS[role if role in ("from", "to") else slot_type]
    return _led_in(rng.choice(lead_ins), slot, slot_type, rng)


def _led_in(lead_in: str, slot: str, slot_type: str, rng: random.Random) -> list[Piece]:
    value = make_value(slot_type, rng)
    article = " the" if re.match(r"\d+(st|nd|rd|th)", value) else ""
    return [((lead_in + article).strip(), None), (value, slot)]
