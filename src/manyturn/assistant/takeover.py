"""What a reply that somebody else worded does to the memory: a person's, or one of ours that was reworded."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime

from manyturn.assistant import consent, cues
from manyturn.assistant.memory import Memory, Prompt, Tracked
from manyturn.assistant.reading_back import SENTENCE, ReadBack, asks_for_a_value, asks_for_go_ahead, last_question
from manyturn.assistant.recalling import confirmation_prompt
from manyturn.assistant.rows import transactions
from manyturn.assistant.spotting import Spotter
from manyturn.assistant.wording import find_request_code
from manyturn.assistant.words import plain, stems
from manyturn.schema import Database, Intent

# Gives a tracker's output for the last of some exchanges, which it reads as a conversation of their own.
Reread = Callable[[list[tuple[str, str]]], Tracked]

_DONE = re.compile(
    r"\b(?:(?:has|have|ive|weve) (?:now |already |just )?(?:been )?(?:booked|reserved|made|scheduled|sent|placed|"
    r"bought|purchased|ordered|cancell?ed|transferred|confirmed|gone through)|(?:is|are|was|were|its|youre) "
    r"(?:now |all )?(?:booked|reserved|confirmed|done|complete|completed|made|cancell?ed|on (?:its|the) way)|"
    r"success\w*|all (?:set|done)|^(?:done|booked|confirmed)|i can confirm)\b"
)
_NOT_YET = re.compile(r"\b(?:before|once|until|after|if|please confirm)\b")
_FAILED = re.compile(
    r"\b(?:sorry|unable|unfortunately|couldnt|could not|cannot|cant|not (?:able|available|go through)|wasnt|failed|"
    r"unsuccessful|unavailable|apolog\w+|didnt|did not|regret|afraid)\b"
)
_LONGEST_REPLY = 2000  # characters; nobody confirms a longer one with a word
_ASKS_FOR = {"date": "when day date", "end_date": "when day date", "time": "time", "count": "many", "money": "much"}


def take_over(
    database: Database,
    spotters: Mapping[str, Spotter],
    memory: Memory,
    exchange: tuple[str, str],
    tracked: Tracked,
    now: datetime,
    reread: Reread,
) -> None:
    """Apply a reply that is not in the assistant's words to the memory, in place.

    Args:
        database: The tables.
        spotters: By service.
        memory: The conversation up to the message that was replied to.
        exchange: The reply, and the user's answer to it.
        tracked: The tracker's output for them.
        now: The time.
        reread: The tracker, for what the reply says by itself.
    """
    reply, text = exchange
    if len(reply) > _LONGEST_REPLY:
        memory.prompt = Prompt(is_foreign=True)
        return
    said, service = plain(reply), spotters[memory.service].service
    says_done = bool(_DONE.search(said)) and not _NOT_YET.search(said)
    # Whatever follows a call is its outcome, and must not pass for a second read-back.
    if (memory.turn.move == "confirmed" or says_done) and not _FAILED.search(said):
        if memory.topic.intent in transactions(service):
            memory.close_topic(memory.topic.values)
        memory.prompt = Prompt(is_foreign=True)
        return
    for name, intent in _tasks(spotters, memory, tracked, said):
        topic, spotter = memory.topics[name], spotters[name]
        was_asked_for = intent.name in (topic.intent, memory.tracked and memory.tracked["intents"].get(name))
        if not asks_for_go_ahead(reply, spotter.names.verbs(intent.name), was_asked_for):
            continue
        beliefs = [*(one["state"].get(name, {}) for one in (tracked, memory.tracked) if one), topic.values]
        readings = (ReadBack(database, spotter, part, beliefs, now).arguments(intent) for part in _proposals(reply))
        arguments = next((one for one in readings if one is not None), None)
        if arguments is None and consent.starts_with_yes(text):
            # In the conversation, a tracker keeps the user's "NYC" where the reply has "New York".
            alone = reread([("", f"I want to {intent.description.lower()}."), (reply, "Yes.")])["state"].get(name, {})
            arguments = ReadBack(database, spotter, reply, beliefs, now, alone).arguments(intent)
        if arguments is not None:
            memory.service, topic.intent, topic.unclear = name, intent.name, {}
            topic.values |= arguments
            prompt = confirmation_prompt(name, intent.name, arguments, find_request_code(reply))
            memory.prompt = prompt._replace(is_foreign=True)
            return
    memory.prompt = _other_prompt(spotters[memory.service], memory, reply, now)._replace(is_foreign=True)


def _proposals(reply: str) -> list[str]:
    """What follows the news of a failure may be a whole new proposal, apart from the values that came before it."""
    sentences = SENTENCE.findall(reply)
    failures = [number for number, sentence in enumerate(sentences[:-1]) if _FAILED.search(plain(sentence))]
    return [*("".join(sentences[number + 1 :]).strip() for number in failures[-1:]), reply]


def _tasks(
    spotters: Mapping[str, Spotter], memory: Memory, tracked: Tracked, said: str
) -> Iterator[tuple[str, Intent]]:
    """The transactions that a reply may be about."""
    heard = [(one["service"], one["intents"].get(one["service"] or "")) for one in (memory.tracked, tracked) if one]
    named = [  # all that is left to go by, if the start of the history was cut off
        (name, intent.name)
        for name, spotter in spotters.items()
        for intent in spotter.service.intents.values()
        if f"want to {plain(intent.description)} " in f"{said} "
    ]
    for name, intent in dict.fromkeys([*named, *heard, (memory.service, memory.topic.intent)]):
        if name and name in spotters and intent in transactions(spotters[name].service):
            yield name, spotters[name].service.intents[intent]


def _other_prompt(spotter: Spotter, memory: Memory, reply: str, now: datetime) -> Prompt:
    """The slot that a reply asks for, or the row that it offers."""
    service, topic, question = spotter.service, memory.topic, last_question(reply)
    if topic.intent and asks_for_a_value(question):
        said = stems(question) - spotter.names.topical
        asked = [
            name
            for name in service.intents[topic.intent].required
            if name not in topic.values
            and said & (spotter.traits[name].cues | stems(_ASKS_FOR.get(service.slots[name].type, "")))
        ]
        return Prompt("ask", asked[0]) if len(asked) == 1 else Prompt()
    key = service.key
    if key is None or key in topic.values or cues.is_negative(reply):
        return Prompt()
    names = {reply[one.start : one.end] for one in spotter.mentions(reply, now) if key in one.slots}
    if len(names) != 1:
        return Prompt()
    topic.offer = {key: names.pop()}
    topic.offers = (*topic.offers, topic.offer)
    return Prompt("offer")
