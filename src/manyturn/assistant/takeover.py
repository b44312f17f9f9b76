"""What a reply that somebody else worded does to the memory: a person's, or one of ours that was reworded."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from manyturn.assistant import consent, cues
from manyturn.assistant.memory import Memory, Prompt, Proposal, Tracked
from manyturn.assistant.reading_back import SENTENCE, ReadBack, asks_for_a_value, asks_for_go_ahead, last_question
from manyturn.assistant.recalling import confirmation_prompt
from manyturn.assistant.rows import transactions
from manyturn.assistant.spotting import Spotter
from manyturn.assistant.wording import find_request_code
from manyturn.assistant.words import plain, stems
from manyturn.schema import Database, Intent
from manyturn.schema.database import Record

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
_TURNS_TO_AN_OFFER = re.compile(r"(?i)(?=\b(?:but|however)\b)|(?<=[,;])(?= (?:would|do|shall|how about|what about)\b)")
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
    earlier, memory.proposal = memory.proposal, None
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
    correction = memory.recent[-1] if memory.recent else ""
    is_mending = bool(_FAILED.search(said)) or not consent.starts_with_yes(correction)
    for name, intent in _tasks(spotters, memory, tracked, said, earlier):
        topic, spotter = memory.topics[name], spotters[name]
        so_far = earlier if earlier and (earlier.service, earlier.intent) == (name, intent.name) else None
        was_asked_for = intent.name in (topic.intent, memory.tracked and memory.tracked["intents"].get(name))
        may_be_a_statement = consent.says_yes(text) or (so_far is not None and is_mending)
        if not asks_for_go_ahead(reply, spotter.names.verbs(intent.name), was_asked_for, may_be_a_statement):
            continue
        beliefs = [*(one["state"].get(name, {}) for one in (tracked, memory.tracked) if one), topic.values]
        parts = _proposals(reply)
        readings = [ReadBack(database, spotter, part, beliefs, now) for part in parts]
        arguments, is_whole = _read(readings, intent, so_far, correction)
        if not is_whole and consent.starts_with_yes(text):
            # In the conversation, a tracker keeps the user's "NYC" where the reply has "New York".
            alone = reread([("", f"I want to {intent.description.lower()}."), (reply, "Yes.")])["state"].get(name, {})
            readings = [replace(reading, alone=alone) for reading in readings]
            arguments, is_whole = _read(readings, intent, so_far, correction)
        if arguments and was_asked_for and memory.proposal is None:
            memory.proposal = Proposal(name, intent.name, arguments, dict(topic.values))
        if is_whole:
            memory.service, topic.intent, topic.unclear = name, intent.name, {}
            topic.values |= arguments
            memory.proposal = Proposal(name, intent.name, arguments, dict(topic.values))
            prompt = confirmation_prompt(name, intent.name, arguments, find_request_code(reply))
            memory.prompt = prompt._replace(is_foreign=True)
            return
    memory.prompt = _other_prompt(spotters[memory.service], memory, reply, now)._replace(is_foreign=True)


def _read(readings: list[ReadBack], intent: Intent, so_far: Proposal | None, correction: str) -> tuple[Record, bool]:
    """The arguments that stand read back, and whether they are all there. The rest is as for `ReadBack.amended`."""
    partial: Record = {}
    for reading in readings:
        said = reading.arguments(intent)
        if said is None:
            continue
        # A value beside the news of a failure may be the one that failed.
        is_an_offer = not _FAILED.search(plain(reading.reply))
        amended = reading.amended(so_far, said, correction) if so_far and is_an_offer else said
        if reading.is_whole(intent, amended):
            return {name: amended[name] for name in intent.arguments if name in amended}, True
        if is_an_offer:
            partial = amended
    return partial, False


def _proposals(reply: str) -> list[str]:
    """What follows the news of a failure may be a whole new proposal, apart from the values that came before it."""
    sentences = [clause for sentence in SENTENCE.findall(reply) for clause in _TURNS_TO_AN_OFFER.split(sentence)]
    failures = [number for number, sentence in enumerate(sentences[:-1]) if _FAILED.search(plain(sentence))]
    return [*("".join(sentences[number + 1 :]).strip() for number in failures[-1:]), reply]


def _tasks(
    spotters: Mapping[str, Spotter], memory: Memory, tracked: Tracked, said: str, earlier: Proposal | None
) -> Iterator[tuple[str, Intent]]:
    """The transactions that a reply may be about."""
    heard = [(one["service"], one["intents"].get(one["service"] or "")) for one in (memory.tracked, tracked) if one]
    ongoing = [(earlier.service, earlier.intent)] if earlier else []
    named = [  # all that is left to go by, if the start of the history was cut off
        (name, intent.name)
        for name, spotter in spotters.items()
        for intent in spotter.service.intents.values()
        if f"want to {plain(intent.description)} " in f"{said} "
    ]
    missed = [  # the tracker heard no request, but the reply says what it would do
        (name, intent)
        for name in dict.fromkeys([*(name for name, _ in heard if name in spotters), memory.service])
        for intent in transactions(spotters[str(name)].service)
        if spotters[str(name)].names.verbs(intent) & set(said.split())
    ]
    for name, intent in dict.fromkeys([*named, *ongoing, *heard, (memory.service, memory.topic.intent), *missed]):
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
