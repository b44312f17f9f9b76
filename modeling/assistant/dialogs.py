"""Training dialogues for any schema: a simulated user talks to the real assistant, which is told what was meant."""

import functools
import random
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from manyturn.assistant import Assistant, Tracked
from manyturn.assistant.actions import Actions
from manyturn.assistant.draft import Act
from manyturn.assistant.rows import key_slot
from manyturn.assistant.values import spoken
from manyturn.modeling.assistant.grammar import Grammar
from manyturn.modeling.assistant.requesting import Requester
from manyturn.modeling.assistant.speaking import Speaker
from manyturn.modeling.assistant.user import Message, User
from manyturn.modeling.assistant.values import LONGEST_VALUE, Value
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.tracker.belief import DONTCARE
from manyturn.schema import Schema, Service, Table

_TODAY = datetime(2027, 3, 10)  # fixed, so that a seed always gives the same dialogues
_LENGTHS = (1, 2, 2, 3, 3, 4, 4, 5, 6, 7)  # openings teach most, and cost least
_MOST_ROWS = 3000
_ORDINARY_TURN = 45  # its words, and the slots and intents that are decided in it


def simulated_dialogs(schema: Schema, turns: int, seed: int) -> list[Row]:
    """Dialogues with the columns of the `sgd` dataset that the tracker learns from.

    Args:
        schema: The services, with their tables.
        turns: About how many turns they have in all. Long turns, and those of a large service, count for more than
            one, so that this bounds the time that training takes.
        seed: The same one gives the same dialogues.
    """
    simulator, work = Simulator(schema, seed), 0
    rows: list[Row] = []
    while work < turns * _ORDINARY_TURN:
        row = simulator.dialog()
        rows.append({"dialog_id": f"simulated-{len(rows)}", "simulated": True, **row})
        queries = sum(len(schema.services[name].slots) + len(schema.services[name].intents) for name in row["domains"])
        words = len(" ".join([*row["user"], *row["system"]]).split())
        work += max(words + queries * (len(row["user"]) + 1), _ORDINARY_TURN * len(row["user"]) // 2)
    return rows


class Simulator:
    """Makes dialogues.

    Args:
        schema: The services, with their tables.
        seed: Seeds every choice.
    """

    def __init__(self, schema: Schema, seed: int) -> None:
        self.grammar = Grammar(random.Random(seed))
        self.schema = Schema({name: _with_fewer_rows(one, self.grammar.rng) for name, one in schema.services.items()})
        self.assistant = Assistant(self.schema, self._listen)
        places = _row_names(self.schema)
        self.speakers = {name: Speaker(service, self.grammar, places) for name, service in self.schema.services.items()}
        is_only_service = len(self.speakers) == 1
        self.requesters = {
            name: {intent.name: Requester(speaker, intent, is_only_service) for intent in intents}
            for name, speaker in self.speakers.items()
            if (intents := speaker.service.intents.values())
        }
        searches = {
            f"{name}-{intent.name}": functools.partial(self._made_up_rows, name)
            for name, service in self.schema.services.items()
            for intent in service.intents.values()
            if service.table is None and service.slots and not intent.transactional
        }
        self.actions = Actions(self.schema, searches)
        self._messages: list[Message] = []
        self._found: dict[str, list[dict[str, str]]] = {}

    def dialog(self) -> Row:
        """The next dialogue."""
        user, length = User(self.speakers, self.requesters, self.grammar), self.grammar.rng.choice(_LENGTHS)
        self._messages, self._found = [user.respond([])], {}
        replies: list[str] = []
        reply_acts: list[list[Act]] = []
        while len(self._messages) < length and not user.has_left:
            history = list(zip(["", *replies], (message.text for message in self._messages)))
            reply = self.assistant.reply(history, self.actions, _TODAY)
            replies.append(reply["response"])
            reply_acts.append([self._as_worded(act) for act in reply["acts"]])
            self._messages.append(user.respond(reply_acts[-1]))
        messages = self._messages
        return {
            "domains": sorted(user.state) or [user.service.name],
            "user": [message.text for message in messages],
            "system": [*replies, ""],
            "state": list(map(_state_column, messages)),
            "frames": [[message.service] if message.service else [] for message in messages],
            "intents": [[message.intent or "NONE"] if message.service else [] for message in messages],
            "user_acts": [message.acts for message in messages],
            "acts": [*reply_acts, []],
        }

    def _listen(self, context: int | None, exchanges: Sequence[tuple[str, str]]) -> tuple[int, list[Tracked]]:
        """A tracker that is never wrong. Its context is the number of messages that it has heard."""
        first = context or 0
        return first + len(exchanges), list(map(_tracked, self._messages[first : first + len(exchanges)]))

    def _as_worded(self, act: Act) -> Act:
        slot = self.schema.services[act["domain"]].slots.get(act["slot"])
        value = spoken(slot, act["value"]) if slot and act["act"] == "confirm" else act["value"]
        return Act(domain=act["domain"], act=act["act"], slot=act["slot"], value=value)

    def _made_up_rows(self, service_name: str, /, **arguments: object) -> list[dict[str, str]]:
        """Stands in for the user's own search function, with rows that meet whatever is asked."""
        service, values = self.schema.services[service_name], self.speakers[service_name].values
        key = str(key_slot(service))
        if service_name not in self._found:
            slots = [name for name in service.slots if name == key or name not in service.state_slots]
            self._found[service_name] = [{name: values.draw(name, {}).value for name in slots} for _ in range(3)]
        asked = {name: value for name, value in arguments.items() if isinstance(value, str)}
        if (named := self._messages[-1].state.get(service_name, {}).get(key)) and named.value != DONTCARE:
            asked[key] = named.value
        return [row | asked for row in self._found[service_name]]


def _with_fewer_rows(service: Service, rng: random.Random) -> Service:
    if service.table is None or len(service.table) <= _MOST_ROWS:
        return service
    rows = [service.table[number] for number in rng.sample(range(len(service.table)), _MOST_ROWS)]
    return replace(service, table=Table({column: [row[column] for row in rows] for column in service.table.columns}))


def _row_names(schema: Schema) -> list[str]:
    """Where a taxi may go, in a schema that also has hotels or shops. A name with a digit is more likely a code."""
    names = (name for one in schema.services.values() if one.key for name in one.known_values(one.key))
    return [name for name in names if len(name) <= LONGEST_VALUE and not any(map(str.isdigit, name))]


def _tracked(message: Message) -> Tracked:
    return Tracked(
        state={name: {slot: value.value for slot, value in values.items()} for name, values in message.state.items()},
        service=message.service,
        intents={message.service: message.intent} if message.service and message.intent else {},
        acts=message.acts,
    )


def _spellings(value: Value) -> tuple[str, ...]:
    return value.value, value.words, value.words.removeprefix("the ")


def _state_column(message: Message) -> list[dict[str, object]]:
    return [
        {"slot": f"{name}-{slot}", "values": list(dict.fromkeys(filter(None, _spellings(value))))}
        for name, values in message.state.items()
        for slot, value in values.items()
    ]
