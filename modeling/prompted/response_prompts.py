"""Prompts for MultiWOZ end to end: a model's state searches the database, and it then responds to what was found."""

import json
from typing import TypedDict

from manyturn.modeling.inference.rows import Row
from manyturn.modeling.prompted.prompts import Model, Predicted, Prompts, Question
from manyturn.modeling.prompted.reading import spoken_words
from manyturn.modeling.prompted.state_prompts import UNREADABLE, FlatState, StatePrompts, shown_turn, transcript
from manyturn.modeling.prompted.template import Exchange, Template
from manyturn.multiwoz import Database
from manyturn.multiwoz.ontology import placeholder
from manyturn.states import State


class Turn(TypedDict):
    """A predicted turn."""

    state: FlatState
    response: str


class ResponsePrompts(Prompts[str]):
    """Asks for the system's response with placeholders, given the row's states and what they find.

    Args:
        database: What the states search.
        template: A user's wording.
    """

    instruction = (
        "You are the system, a clerk who helps visitors. Answer with the system's next response and nothing else. "
        "After the dialogue come the user's wishes so far and what the database has for them. Name what you offer, "
        "give the details that the user asks for, and give a reference when you book. "
        "Never write a value itself: write its placeholder.\n\n{{schema}}"
    )

    def __init__(self, database: Database, template: Template | None = None) -> None:
        super().__init__(template)
        self.database = database
        self._examples: dict[str, Exchange] = {}  # by dialogue, since every prompt shows the same few
        meanings: dict[str | None, list[str]] = {placeholder(None, "choice"): ["number of matches"]}
        for service in database.schema.services.values():
            for slot in service.slots.values():
                meanings.setdefault(placeholder(service.name, slot.name), []).append(slot.description)
        self.placeholders = "\n".join(f"[{name}]: {'; '.join(said)}" for name, said in meanings.items() if name)

    def ask(self, row: Row, shots: list[Row]) -> list[Question]:
        examples = [self._example(shot) for shot in shots]
        inputs = [self._input(row, turn, *tracked) for turn, tracked in enumerate(self._tracked(row))]
        return [Question(self.template.chat(self.placeholders, examples, asked)) for asked in inputs]

    def answers(self, row: Row) -> list[str]:
        return row["system_delex"]

    def read(self, reply: str, row: Row) -> str:
        return " ".join(spoken_words(reply).split())

    def wrong(self, row: Row) -> str:
        return ""

    def _example(self, shot: Row) -> Exchange:
        if shot["dialog_id"] not in self._examples:
            turn = shown_turn(shot)
            asked = self._input(shot, turn, *self._tracked(shot)[turn])
            self._examples[shot["dialog_id"]] = (asked, self.answers(shot)[turn])
        return self._examples[shot["dialog_id"]]

    def _tracked(self, row: Row) -> list[tuple[State, str | None]]:
        """Each turn's state and domain."""
        domains = self.database.domains
        states = list(map(domains.read_state, row["state"]))
        # The annotated acts would give away the domain of the response.
        return list(zip(states, domains.track(row["user"], states, [None] * len(states))))

    def _input(self, row: Row, turn: int, state: State, domain: str | None) -> str:
        wishes = json.dumps(state, ensure_ascii=False)
        return f"{transcript(row, turn)}\n\nwishes: {wishes}\ndatabase: {self._found(domain, state)}"

    def _found(self, domain: str | None, state: State) -> str:
        if domain is None or domain not in self.database.searchable:
            return "not searched"
        matches = self.database.query(domain, state.get(domain, {}))
        if not matches:
            return f"no {domain} matches"
        slots = self.database.schema.service(domain).slots
        first = {name: value for name, value in matches[0].items() if name in slots}
        return f"{len(matches)} {domain} matches, the first being {json.dumps(first, ensure_ascii=False)}"


class _CheckedStatePrompts(StatePrompts):
    """A slot that the schema lacks cannot be searched for, and the end-to-end scorer refuses it."""

    def read(self, reply: str, row: Row) -> FlatState:
        state = super().read(reply, row)
        for name in state:
            if name.partition("-")[0] in self.schema.services:
                self.schema.slot(name)  # raises for an unknown one
        return state


class EndToEndPrompts:
    """Asks twice at each turn: for the state, and then for the response.

    Args:
        database: What the states search.
        template: A user's wording of the first question.
        response_template: A user's wording of the second.
        gold_states: The policy setting, in which the annotated states take the place of the first question.
    """

    def __init__(
        self, database: Database, template: Template | None, response_template: Template | None, gold_states: bool
    ) -> None:
        self.states = _CheckedStatePrompts(database.schema, template)
        self.responses = ResponsePrompts(database, response_template)
        self.gold_states = gold_states

    def predict(self, model: Model, rows: list[Row], shots: list[Row]) -> Predicted:
        """As `Prompts.predict`. A turn's prediction has its `state` and `response`, or with gold states only that."""
        if self.gold_states:
            return self.responses.predict(model, rows, shots)
        states = self.states.predict(model, rows, shots)
        tracked = [{**row, "state": _last_readable(own)} for row, own in zip(rows, states.predictions)]
        responses = self.responses.predict(model, tracked, shots)
        predictions = [
            [Turn(state=state, response=response) for state, response in zip(*dialog)]
            for dialog in zip(states.predictions, responses.predictions)
        ]
        return Predicted(predictions, states.replies + responses.replies, states.unparsed + responses.unparsed)


def _last_readable(states: list[FlatState]) -> list[FlatState]:
    """Where a state could not be read, the response is written from the one before."""
    readable: list[FlatState] = []
    for state in states:
        before = readable[-1] if readable else {}
        readable.append(before if UNREADABLE in state.values() else state)
    return readable
