"""What an earlier reply of the assistant's does to the memory.

It is read from the reply's own text and never decided again. So going over a history searches and runs nothing, and
a yes can only be to what the user was really told.
"""

import hashlib
from collections.abc import Mapping
from datetime import datetime

from manyturn.assistant.memory import Memory, Prompt
from manyturn.assistant.policy import arguments_of
from manyturn.assistant.rows import transactions
from manyturn.assistant.values import canonical
from manyturn.assistant.wording import Wording
from manyturn.schema import Database

_REQUEST_ID_LENGTH = 32


def recall(database: Database, wordings: Mapping[str, Wording], memory: Memory, reply: str, now: datetime) -> None:
    """Apply a reply to the memory, in place.

    Args:
        database: The tables.
        wordings: By service.
        memory: The conversation up to the message that was replied to.
        reply: The reply. One that is not recognised leaves no question open.
        now: The time.
    """
    wording = wordings[memory.service]
    offered = _offered_intent(wordings, memory, reply)
    confirmation = _confirmation(database, wording, memory, reply, now)
    if memory.turn.move == "confirmed" and not confirmation and not reply.endswith(wording.say("ask_change")):
        closing = offered[2] if offered else wording.say("anything_else")
        results = wording.find_results(reply.removesuffix(closing).rstrip())
        memory.close_topic(memory.topic.values | results)
    elif wording.say("no_search") in reply:
        memory.topic.intent = None  # or the next message, whatever it is, would search again
    if offered:
        memory.service, memory.prompt = offered[0], Prompt("offer_intent", offered[1])
    else:
        memory.prompt = confirmation or _other_prompt(wording, memory, reply)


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
    arguments = {}
    for slot, words in said.items():
        value = words if words == expected[slot] else canonical(database, service, slot, words, now)
        if value is None:
            return None
        arguments[slot] = value
    topic.values |= {slot: value for slot, value in arguments.items() if value != expected[slot]}
    request = repr((service.name, intent.name, said, code)).encode()
    return Prompt("confirm", intent.name, arguments, code and hashlib.sha256(request).hexdigest()[:_REQUEST_ID_LENGTH])


def _other_prompt(wording: Wording, memory: Memory, reply: str) -> Prompt:
    service, topic = wording.service, memory.topic
    if reply.endswith(wording.say("ask_change")):
        return Prompt("ask_change")
    if reply.endswith(wording.say("anything_else")):
        return Prompt("anything_else")
    # Two slots may have one question, so those that the policy would ask for first come first.
    required = service.intents[topic.intent].required if topic.intent else ()
    for slot in (*topic.unclear, *(one for one in required if one not in topic.values), *service.slots):
        if reply.endswith((wording.question(slot), wording.say("half_of_day", words=topic.unclear.get(slot)))):
            return Prompt("ask", slot)
    if offer := wording.find_offer(reply):
        topic.offer = offer
        topic.offers = topic.offers if offer in topic.offers else (*topic.offers, offer)
        return Prompt("offer")
    return Prompt()
