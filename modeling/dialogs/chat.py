"""Chatting with SimpleTOD or DAMD. The model reads and words its turn, and an assistant checks it and makes calls."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from manyturn import multiwoz
from manyturn.assistant import Assistant, Reply, Tracked
from manyturn.assistant.actions import Actions
from manyturn.assistant.assistant import History
from manyturn.assistant.memory import Memory, Prompt
from manyturn.assistant.rows import transactions
from manyturn.modeling.dialogs.guard import Guard
from manyturn.modeling.dialogs.listening import Listening
from manyturn.modeling.dialogs.phrasing import Phrasing, sentences_of
from manyturn.modeling.dialogs.turns import PredictedTurn
from manyturn.modeling.dialogs.turns import Reply as GeneratedReply
from manyturn.modeling.inference.rows import Answer
from manyturn.multiwoz.lexicalization import CUE_WORDS, MultiwozLexicalizer
from manyturn.schema import Database, Intent, Schema, Service
from manyturn.schema.lexicalization import Lexicalizer
from manyturn.spans import Phrases, without_overlaps
from manyturn.text import tidy


class Chat(Assistant):
    """An assistant whose tracker is a generative model, and which says that model's turn where it is true.

    Args:
        schema: The services, with their tables.
        model_database: The tables as the model knows them.
    """

    def __init__(self, schema: Schema, model_database: Database) -> None:
        super().__init__(schema, self._hear)
        is_multiwoz = isinstance(model_database, multiwoz.Database)
        lexicalizers = {
            name: MultiwozLexicalizer() if is_multiwoz else Lexicalizer(schema, name) for name in schema.services
        }
        self._listening = Listening(schema.services, model_database.domains, lexicalizers)
        tabled = [service for service in schema.services.values() if service.table is not None]
        cue_words = CUE_WORDS if is_multiwoz else {}
        self._phrasings = {one.name: Phrasing(one, lexicalizers[one.name], cue_words) for one in tabled}
        self._names = {
            one.name: Phrases((name, str(one.key), None) for name in one.known_values(str(one.key))) for one in tabled
        }
        self._in_hand = threading.local()  # the conversation that this thread is answering

    def answer(
        self, history: History, turns: Sequence[PredictedTurn], actions: Actions, reference_time: datetime | None
    ) -> Answer:
        """The pipeline's output.

        Args:
            history: The conversation.
            turns: What the model wrote for each of its turns.
            actions: The functions behind the intents.
            reference_time: The moment from which dates are counted. By default, now.
        """
        self._in_hand.conversation = history, turns
        memory, now = self.memory(history, reference_time), reference_time or datetime.now()
        safe, last = self.reply(history, actions, reference_time), turns[-1]

        def guarded(generated: GeneratedReply | PredictedTurn) -> Answer:
            response = generated.get("response", "")
            kept = None if "response" in generated.get("malformed", ()) else self._kept(response, memory, safe, now)
            if any(actions.has(memory.service, name) for name in _searches(self.schema.services[memory.service])):
                kept = None  # the rows are a function's, and not those of the table
            written = {"state": last["state"], "acts": generated.get("acts", [])}
            answer = {**(kept or safe), "response_delex": response, "replaced": not kept, "generated": written}
            return answer | ({"malformed": generated["malformed"]} if "malformed" in generated else {})

        answer = guarded(last)
        if "alternatives" in last:
            answer["alternatives"] = list(map(guarded, last["alternatives"]))
        return answer

    def recall(self, memory: Memory, reply: str, now: datetime) -> None:
        """As an assistant does, but a generated `reply` too can offer a row and leave a question open."""
        super().recall(memory, reply, now)
        service, topic = self.schema.services[memory.service], memory.topic
        is_the_assistants = memory.prompt.kind is not None or topic.intent in transactions(service)
        if is_the_assistants or service.name not in self._phrasings or not reply:
            return
        key, names = str(service.key), without_overlaps(self._names[service.name].find(reply))
        wanted = topic.values | {key: reply[names[0].start : names[0].end]} if names else None
        rows = self._database(now.date()).query(service.name, wanted, limit=1) if wanted else []
        if rows and rows[0][key] != (topic.offer or {}).get(key):
            topic.offer = rows[0]  # all of it, since other rows may have its name
            topic.offers = (*topic.offers, topic.offer)
            memory.prompt = Prompt("offer")
        closing = sentences_of(reply)[-1:]
        memory.prompt = (closing and self._phrasings[service.name].question(closing[0])) or memory.prompt

    def _kept(self, response: str, memory: Memory, safe: Reply, now: datetime) -> Reply | None:
        if memory.service not in self._phrasings:
            return None
        guard = Guard(self._phrasings[memory.service], self._database(now.date()), memory, safe)
        text = guard.checked(response)
        if text is None:
            return None
        # The words are all that the next turn has, so they must be read back as they were meant.
        after = memory.copy()
        self.recall(after, text, now)
        offer = after.topic.offer or {}
        is_offer_right = offer and offer.items() <= (guard.row or {}).items()
        is_row_right = is_offer_right or (not guard.offers and after.topic.offer == memory.topic.offer)
        if not is_row_right or (guard.prompt.kind and after.prompt != guard.prompt):
            return None
        return Reply(response=text, state=safe["state"], acts=guard.acts, calls=[])

    def _hear(self, context: int | None, exchanges: Sequence[tuple[str, str]]) -> tuple[int, list[Tracked]]:
        """The model has already read the conversation, in a batch with others, so a context only counts its turns."""
        history, turns = self._in_hand.conversation
        start, stop = context or 0, (context or 0) + len(exchanges)
        if [text for _, text in exchanges] != [tidy(text) for _, text in history[start:stop]]:  # it has not read these
            return stop, [Tracked(state={}, service=None, intents={}, acts=[]) for _ in exchanges]
        return stop, [self._listening.tracked(history, turns, index) for index in range(start, stop)]


def chat_schema(model_database: Database, db_dir: str | None) -> Schema:
    """The schema that a model chats under.

    Args:
        model_database: The tables as the model knows them.
        db_dir: For a MultiWOZ model, the folder with its database.
    """
    if isinstance(model_database, multiwoz.Database):
        return multiwoz.assistant_schema(db_dir)
    return Schema({name: _with_intents(service) for name, service in model_database.schema.services.items()})


def _searches(service: Service) -> list[str]:
    return [name for name in service.intents if name not in transactions(service)]


def _with_intents(service: Service) -> Service:
    """A service that lists no intents is searched by its columns, and booked with its other slots."""
    if service.intents:
        return service
    columns = tuple(name for name, slot in service.slots.items() if slot.column)
    others = tuple(name for name in service.slots if name not in columns)
    intents = [Intent(f"find_{service.name}", "find a match", optional=columns)] if columns else []
    if others:
        required = (*filter(None, [service.key]), *others)
        intents.append(Intent(f"book_{service.name}", "make a booking", required, transactional=True))
    return replace(service, intents={intent.name: intent for intent in intents})
