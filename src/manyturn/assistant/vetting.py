"""Checking a tracker's values. One counts only if the words or the schema bear it out."""

import re

from manyturn.assistant import cues, free_text, persons
from manyturn.assistant.memory import NO_PREFERENCE
from manyturn.assistant.message import NUMBER_OR_NAME, Message
from manyturn.assistant.scanning import NUMBER, with_days_respelt
from manyturn.assistant.traits import is_free, is_open
from manyturn.assistant.values import yes_and_no
from manyturn.assistant.words import find_said, is_said, names_in_part, stems
from manyturn.nlu.values import DATE_TYPES, canonical_value, whole_number
from manyturn.schema.database import Record

_BARE_NUMBER = re.compile(r"(?i)(?:(?:till?|until|from|to|at|by|for) )?\d\d?")


def is_borne_out(message: Message, name: str, words: str) -> bool:
    """Whether a `message` supports the tracker's `words` for the slot of that `name`."""
    slot = message.service.slots[name]
    if words == NO_PREFERENCE:
        return cues.has_no_preference(message.text) and (message.asked in (None, name) or message.is_named(name))
    if yes_and_no(slot):
        return name == message.asked or message.is_named(name)
    if words.lower() in ("a", "an"):  # the spotter knows whether its noun follows
        return False
    if message.traits[name].shape == "person" and not _is_a_person(message, name, words):
        return False
    if name != message.asked and _is_of_another_kind(message, name, words):
        return False
    if is_said(words, message.text):
        is_stray = message.asked not in (None, name) and not message.is_named(name) and not NUMBER_OR_NAME.search(words)
        if is_stray and is_open(message.service, name) and message.traits[name].shape != "place":
            return False  # the odd words around an answer are no name or note
        if slot.type != "text" and name in message.topic.values and not _is_readable(message, name, words):
            return False
        return not cues.negates_next(message.text[: max(message.text.lower().rfind(words.lower()), 0)])
    value = message.value(name, words)
    if value is None:
        return False
    if message.memory.prompt.is_foreign and is_said(words, message.reply) and not cues.is_negative(message.text):
        return True  # someone else proposed it, and the user went on with it
    if slot.type == "count" or value.isdigit():  # the tracker gives a listed "2" for "two"
        if any(message.value(name, number[0]) == value for number in NUMBER.finditer(message.text)):
            return True
    elif name == message.service.key and slot.type == "text":
        return names_in_part(value, message.text)
    elif slot.type == "text" and message.service.known_values(name):
        # A listed value may be paraphrased, but a guess neither overrules the user nor comes from the reply.
        may_guess = name not in message.topic.values or message.is_named(name) or value.lower() in message.text.lower()
        is_guess = bool(slot.values) and may_guess and not is_said(value, message.reply) and not message.free_answer
        return names_in_part(value, message.text) or is_guess
    return name not in message.topic.values and _was_said_before(message, words, value)


def without_misreadings(message: Message, proposed: Record, spotted: Record) -> Record:
    """A tracker may give one answer to two slots, or words that are no value to a slot that is not in question."""
    if own := proposed.get(message.asked or ""):
        proposed = {slot: words for slot, words in proposed.items() if slot == message.asked or words != own}
    readable = {slot: words for slot, words in proposed.items() if message.value(slot, words)}
    used = {*readable.values(), *spotted.values()}
    return readable | {
        slot: words
        for slot, words in proposed.items()
        if not message.value(slot, words)
        and words not in used
        and not cues.comparison(words)
        and not is_free(message.service.slots[slot])
        and (slot in (message.asked, message.key) or not (message.asked and used) or message.is_named(slot))
    }


def _is_of_another_kind(message: Message, name: str, words: str) -> bool:
    """A bare number is no date, and a row's name or a day is no note."""
    service = message.service
    if service.slots[name].type in DATE_TYPES:
        is_bare = bool(_BARE_NUMBER.fullmatch(words)) and not is_said(f"the {words}", message.text)
        return is_bare and not message.is_named(name)
    if not is_open(service, name) or message.traits[name].shape not in ("prose", "person"):
        return False
    text = with_days_respelt(words)
    return any(
        stems(text) <= stems(text[mention.start : mention.end])
        and any(slot == service.key or service.slots[slot].type in DATE_TYPES for slot in mention.slots)
        for mention in message.spotter.mentions(text, message.now)
    )


def _is_a_person(message: Message, name: str, words: str) -> bool:
    """A tracker takes any word that it does not know for somebody's name."""
    if name == message.asked and is_said(words, message.text):
        return not persons.is_a_thing(words, message.text)
    is_mending = message.memory.prompt.kind in ("confirm", "ask_change") and name in message.topic.values
    if is_mending and words == free_text.bare(message.text) and " " in words and not words.endswith("s"):
        return not persons.is_a_thing(words, message.text)  # "no, kwame boateng"
    is_proposed = message.memory.prompt.is_foreign and is_said(words, message.reply)
    texts = [message.text] if is_said(words, message.text) else message.memory.recent
    is_marked = any(persons.is_marked(message.spotter, name, words, text) for text in texts)
    return is_proposed or is_marked or _is_carried(message, words)


def _is_carried(message: Message, value: str) -> bool:
    others = [topic for name, topic in message.memory.topics.items() if name != message.service.name]
    return any(value in (record or {}).values() for one in others for record in (one.values, one.offer, one.finished))


def _is_readable(message: Message, name: str, words: str) -> bool:
    meaning = canonical_value(words, message.service.slots[name].type, message.now)
    return meaning is not None or bool(message.value(name, words))


def _was_said_before(message: Message, words: str, value: str) -> bool:
    is_taken = value in message.topic.values.values()
    # An earlier number may have been a day or an hour.
    was_said = not value.isdigit() and any(is_said(words, text) for text in message.memory.recent)
    return not is_taken and (_is_carried(message, value) or was_said)


def is_within(message: Message, words: str, longer: str) -> bool:
    """Whether the message has `words` only inside the `longer` ones. A number may be there as a word."""
    is_its_number = words.isdigit() and not is_said(words, message.text) and whole_number(longer) == int(words)
    return is_its_number or (is_said(words, longer) and not is_said(words, message.text.replace(longer, " ", 1)))


def cut_at(message: Message, name: str, words: str, other: str, value: str) -> str:
    """A slot's `words` up to an `other` slot's `value` that cannot be part of them, as an amount cannot."""
    is_distinct = message.service.slots[other].type != "text" or message.traits[other].shape
    found = find_said(value, words) if is_distinct and message.traits[name].shape != "prose" else None
    if found is None:
        return words
    rest = re.sub(r"(?i)(?:,| (?:at|on|for|in|to|from|and))* *$", "", words[: found.start()])
    return rest if message.service.slots[name].type == "text" or message.value(name, rest) else ""
