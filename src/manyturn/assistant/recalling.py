"""What an earlier reply of the assistant's does to the memory.

It is read from the reply's own text and never decided again. So going over a history searches and runs nothing, and
a yes can only be to what the user was really told.
"""

import hashlib
from collections.abc import Mapping
from datetime import datetime

from manyturn.assistant.memory import Memory, Prompt
from manyturn.assistant.policy import arguments_of
from manyturn.assistant.rows import key_slot, transactions
from manyturn.assistant.values import canonical
from manyturn.assistant.wording import DONE, Wording
from manyturn.schema import Database, Service
from manyturn.schema.database import Record

UNRECOGNISED = Prompt(is_foreign=True)
_REQUEST_ID_LENGTH = 32


def recall(database: Database, wordings: Mapping[str, Wording], memory: Memory, reply: str, now: datetime) -> None:
    """Apply a reply to the memory, in place.

    Args:
        database: The tables.
        wordings: By service.
        memory: The conversation up to the message that was replied to.
        reply: The reply. One that is not in the assistant's words changes nothing, and leaves `UNRECOGNISED`.
        now: The time.
    """
    wording = wordings[memory.service]
    offered = _offered_intent(wordings, memory, reply)
    confirmation = _confirmation(database, wording, memory, reply, now)
    is_over = offered or any(wording.say(name) in reply for name in (*DONE, "unsure"))
    if memory.turn.move == "confirmed" and is_over:
        closing = offered[2] if offered else wording.say("anything_else")
        results = wording.find_results(reply.removesuffix(closing).rstrip())
        memory.close_topic(memory.topic.values | results)
    elif wording.say("no_search") in reply:
        memory.topic.intent = None  # or the next message, whatever it is, would search again
    if offered:
        memory.service, memory.prompt = offered[0], Prompt("offer_intent", offered[1])
    else:
        memory.prompt = confirmation or _other_prompt(database, wording, memory, reply)


def _offered_intent(wordings: Mapping[str, Wording], memory: Memory, reply: str) -> tuple[str, str, str] | None:
    """The service and the transaction that the reply ends by offering, and the sentence that does."""
    for name in (memory.service, *wordings):
        wording = wordings[name]
        for intent in filter(None, (memory.topics[name].intent, *transactions(wording.service))):
            sentence = wording.say("offer_intent", task=wording.task(intent))
            is_possible = name == memory.service or intent == memory.topics[name].intent
            if is_possible and intent in transactions(wording.service) and reply.endswith(sentence):
                return name, intent, sentence
    return None


def _confirmation(database: Database, wording: Wording, memory: Memory, reply: str, now: datetime) -> Prompt | None:
    service, topic = wording.service, memory.topic
    if topic.intent not in transactions(service):
        return None
    intent = service.intents[str(topic.intent)]
    expected = arguments_of(database, service, intent, topic.values, now)
    found = wording.find_confirmation(reply, intent.name, expected)
    if found is None or not expected.keys() >= set(intent.required):
        return None
    said, code = found
    days = {slot: canonical(database, service, slot, words, now) or "" for slot, words in said.items()}
    if not all(days.values()):
        return None
    topic.values |= {slot: day for slot, day in days.items() if day != expected[slot]}
    return confirmation_prompt(service.name, intent.name, expected | days, code)


def confirmation_prompt(service: str, intent: str, arguments: Record, code: str | None) -> Prompt:
    """The question that a read-back of a `service`'s `intent` leaves, from its `arguments` and its request `code`."""
    request = repr((service, intent, code)).encode()
    return Prompt("confirm", intent, arguments, code and hashlib.sha256(request).hexdigest()[:_REQUEST_ID_LENGTH])


def _other_prompt(database: Database, wording: Wording, memory: Memory, reply: str) -> Prompt:
    service, topic = wording.service, memory.topic
    if reply.endswith(wording.say("ask_change")):
        return Prompt("ask_change")
    if reply.endswith(wording.say("anything_else")):
        return Prompt("anything_else")
    if topic.unclear and (value := wording.find_ending(reply, "suggest", "value")):
        slot = next(iter(topic.unclear))
        return Prompt("suggest", slot, {slot: value})
    # Two slots may have one question, so those that the policy would ask for first come first.
    intent = service.intents.get(topic.intent or "")
    wanted = (*intent.required, *intent.ask_for) if intent else ()
    for slot in (*topic.unclear, *(one for one in wanted if one not in topic.values), *service.slots):
        if reply.endswith((wording.question(slot), wording.say("half_of_day", words=topic.unclear.get(slot)))):
            return Prompt("ask", slot)
    offer = wording.find_offer(reply)
    if offer and _may_be_a_row(database, service, offer):
        topic.offer = offer
        topic.offers = topic.offers if offer in topic.offers else (*topic.offers, offer)
        return Prompt("offer")
    is_own = not reply or reply.endswith((wording.say("ask_task"), wording.say("goodbye")))
    return Prompt() if is_own else UNRECOGNISED


def _may_be_a_row(database: Database, service: Service, offer: Record) -> bool:
    """Anyone may start a sentence with "How about"."""
    key = str(key_slot(service))
    return service.table is None or database.count(service.name, {key: offer[key]}) > 0
