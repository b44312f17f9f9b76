"""What a user's message does to the memory. Nothing here runs a function of the user's, so it is safe to repeat."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from manyturn.assistant import cues
from manyturn.assistant.grounding import Grounding
from manyturn.assistant.memory import Memory, Prompt, Tracked
from manyturn.assistant.spotting import Spotter
from manyturn.assistant.stock_answers import Hearing
from manyturn.schema import Database

_MESSAGES_KEPT = 4


def hear(
    database: Database,
    spotters: Mapping[str, Spotter],
    memory: Memory,
    exchange: tuple[str, str],
    tracked: Tracked,
    now: datetime,
) -> None:
    """Apply one message to a memory, in place, and note in it what the message calls for.

    Args:
        database: The tables.
        spotters: By service.
        memory: The conversation up to the assistant's last reply.
        exchange: That reply, and the user's message.
        tracked: The tracker's output for them.
        now: When the message was said.
    """
    groundings = {name: Grounding(database, one, memory, *exchange, tracked, now) for name, one in spotters.items()}
    memory.recent = (*memory.recent, exchange[1])[-_MESSAGES_KEPT:]
    held = {name: (topic.intent, dict(topic.values)) for name, topic in memory.topics.items()}
    current = Hearing(groundings[memory.service], memory.prompt)
    hearing, turn = current, current.direct_answer()
    if turn is None:
        service = _service(groundings, current)
        hearing = current if service == memory.service else Hearing(groundings[service], Prompt())
        memory.service = service
        turn = hearing.own_words()
    memory.turn, memory.tracked = hearing.with_question(turn), tracked
    intent, before = held[memory.service]
    if intent == memory.topic.intent and hearing.updater.is_transacting():
        arguments, after = hearing.service.intents[str(intent)].arguments, memory.topic.values
        replaced = [slot for slot in arguments if slot in before.keys() & after.keys() and before[slot] != after[slot]]
        memory.turn = replace(memory.turn, replaced=replaced)


def _service(groundings: Mapping[str, Grounding], current: Hearing) -> str:
    """The service that a message is about."""
    name, text, heard = current.service.name, current.text, current.tracked["service"]
    if len(groundings) == 1 or current.takes_the_offer():
        return name
    words = {service: len(one.names.topical_words(text)) for service, one in groundings.items()}
    words = {service: count + bool(groundings[service].named_intent) for service, count in words.items() if count}
    named = [service for service, count in words.items() if count == max(words.values())]
    is_a_request = cues.wishes(text) or any(groundings[service].named_intent for service in named)
    is_busy = current.prompt.kind in ("ask", "suggest", "confirm", "ask_change")
    # "Pizza Palace" may be where a taxi goes.
    is_answering = current.grounding.free_answer or (is_busy and current.stated and current.grounding.asked)
    if is_answering and not (named and is_a_request):
        return name
    if len(named) == 1 and (heard != name or is_a_request or not current.stated or current.topic.intent is None):
        return named[0]
    if cues.drops(text) and current.updater.is_transacting():
        return name
    is_asked_for = any((act["domain"], act["act"]) == (heard, "inform_intent") for act in current.tracked["acts"])
    other = groundings.get(heard or "")
    if current.topic.intent is None and not (other and is_asked_for and (other.stated or heard in named)):
        possible = {service: one for service, one in groundings.items() if service in named or not named}
        listed = [service for service, one in possible.items() if one.has_listed_value()]
        by_verb = [service for service, one in possible.items() if one.named_intent]
        by_value = [service for service, one in possible.items() if one.spans]
        if only := next((found for found in (listed, by_verb, by_value) if len(found) == 1), None):
            return only[0]
    if other is None or heard == name or (cues.wants_another(text) and current.topic.offers):
        return name
    has_news = is_asked_for or other.stated
    return (
        other.service.name if current.topic.intent is None or (has_news and not (is_busy and current.stated)) else name
    )
