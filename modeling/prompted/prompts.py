"""How a benchmark is put to a chat model, and how its replies are read. bAbI's and NLU++'s prompts are here too."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, TypedDict, TypeVar

from manyturn.errors import wrong_type
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.prompted.reading import json_object, spoken_words
from manyturn.modeling.prompted.template import Exchange, Template
from manyturn.nlu.ontology import Ontology

A = TypeVar("A")

JsonSchema = dict[str, Any]


class Question(NamedTuple):
    """A conversation that awaits a reply.

    Attributes:
        messages: The conversation.
        form: The schema of the reply, if that is to be JSON.
        tools: The functions that the model may call, as the protocol describes them.
    """

    messages: list[Message]
    form: JsonSchema | None = None
    tools: list[JsonSchema] | None = None


Model = Callable[[list[Question]], list[str]]
"""Gives the reply to each question."""


class Predicted(NamedTuple):
    """A prediction for each row, how many replies they took, and how many of those could not be read."""

    predictions: list[Any]
    replies: int
    unparsed: int


class Span(TypedDict):
    """A slot, its words, and their place in the utterance."""

    slot: str
    text: str
    start: int
    end: int


class Labels(TypedDict):
    """What a model finds in an utterance."""

    intents: list[str]
    slots: list[Span]


class Prompts(ABC, Generic[A]):
    """One benchmark's questions, whose answers are of type `A`.

    Args:
        template: A user's wording, in place of `instruction`.
    """

    instruction: ClassVar[str]
    """The default template."""

    def __init__(self, template: Template | None = None) -> None:
        self.template = template or Template.parse(self.instruction)

    @abstractmethod
    def ask(self, row: Row, shots: list[Row]) -> list[Question]:
        """A question for each of the row's turns. It holds nothing of that turn's answer.

        Args:
            row: The dialogue or utterance to ask about.
            shots: Training rows to show as examples.
        """

    @abstractmethod
    def answers(self, row: Row) -> list[str]:
        """The right reply to each question about `row`."""

    @abstractmethod
    def read(self, reply: str, row: Row) -> A:
        """The answer in a reply.

        Args:
            reply: What the model wrote.
            row: What it was asked about.

        Raises:
            ValueError: If the reply cannot be read.
        """

    @abstractmethod
    def wrong(self, row: Row) -> A:
        """Stands for a reply about `row` that cannot be read. It is wrong even where the right answer is empty."""

    def prediction(self, answers: list[A]) -> list[A] | A:
        """A row's prediction, from the answers at its turns."""
        return answers

    def predict(self, model: Model, rows: list[Row], shots: list[Row]) -> Predicted:
        """Ask about every turn at once, and read the replies.

        Args:
            model: What answers.
            rows: The dialogues or utterances to ask about.
            shots: Training rows to show as examples.
        """
        asked = [self.ask(row, shots) for row in rows]
        replies = model([question for questions in asked for question in questions])
        remaining, predictions, unparsed = iter(replies), [], 0
        for row, questions in zip(rows, asked):
            answers = []
            for _ in questions:
                try:
                    answers.append(self.read(next(remaining), row))
                except ValueError:
                    answers.append(self.wrong(row))
                    unparsed += 1
            predictions.append(self.prediction(answers))
        return Predicted(predictions, len(replies), unparsed)


class BabiPrompts(Prompts[str]):
    """Asks for the bot's next line. The examples are whole dialogues."""

    instruction = "You are a restaurant booking bot. Answer with the bot's next line and nothing else."

    def ask(self, row: Row, shots: list[Row]) -> list[Question]:
        examples = ""
        for shot in shots:
            lines = [f"user: {question}\nbot: {answer}" for question, answer in self._exchanges(shot)]
            examples += "An example, whose wording you must follow:\n" + "\n".join(lines) + "\n\n"
        exchanges = self._exchanges(row)
        first_question, first_answer = exchanges[0]
        exchanges[0] = (examples + first_question, first_answer)
        return [Question(self.template.chat("", exchanges[:turn], asked)) for turn, (asked, _) in enumerate(exchanges)]

    def answers(self, row: Row) -> list[str]:
        return [answer for _, answer in self._exchanges(row)]

    def read(self, reply: str, row: Row) -> str:
        first_line, _, _ = spoken_words(reply).partition("\n")
        return spoken_words(first_line)

    def wrong(self, row: Row) -> str:
        return ""

    def _exchanges(self, row: Row) -> list[Exchange]:
        turns = zip(row["facts"], row["user"], row["answers"])
        return [("\n".join([*facts, user]), answers[0]) for facts, user, answers in turns]


class NluPrompts(Prompts[Labels]):
    """Asks for an utterance's intents and slots as JSON.

    Args:
        ontology: The labels, whose descriptions the prompt lists.
        template: A user's wording.
    """

    instruction = (
        'Label the utterance. Answer with JSON alone: {"intents": [every intent that applies], '
        '"slots": {slot: its exact words in the utterance}}.\n\n{{schema}}'
    )

    def __init__(self, ontology: Ontology, template: Template | None = None) -> None:
        super().__init__(template)
        sections = []
        for heading, labels in (("Intents:", ontology.intents), ("Slots:", ontology.slots)):
            lines = [f"{name}: {label['description']}" for name, label in labels.items()]
            sections.append("\n".join([heading, *lines]))
        self.labels = "\n\n".join(sections)
        intents = {"type": "array", "items": {"type": "string", "enum": list(ontology.intents)}}
        slots = object_form({name: {"type": "string"} for name in ontology.slots})
        self.form = object_form({"intents": intents, "slots": slots}) | {"required": ["intents", "slots"]}

    def ask(self, row: Row, shots: list[Row]) -> list[Question]:
        examples = [(shot["text"], self.answers(shot)[0]) for shot in shots]
        return [Question(self.template.chat(self.labels, examples, row["text"]), self.form)]

    def answers(self, row: Row) -> list[str]:
        slots = {span["slot"]: span["text"] for span in row["slots"]}
        return [json.dumps({"intents": row["intents"], "slots": slots})]

    def read(self, reply: str, row: Row) -> Labels:
        found = {key.lower(): value for key, value in json_object(reply).items()}
        intents, slots = found.get("intents"), found.get("slots") or {}
        if not isinstance(intents, list) or not all(isinstance(intent, str) for intent in intents):
            raise wrong_type("a list of intents", intents)
        if not isinstance(slots, dict):
            raise wrong_type("a mapping from slots to words", slots)
        spans = [_span(slot, str(words), row["text"]) for slot, words in slots.items() if words not in (None, "")]
        return Labels(intents=[intent.strip().lower() for intent in intents], slots=spans)

    def prediction(self, answers: list[Labels]) -> Labels:
        return answers[0]

    def wrong(self, row: Row) -> Labels:
        return Labels(intents=["unparsed"], slots=[])


def _span(slot: str, words: str, utterance: str) -> Span:
    """The first place where the words stand whole, or else inside others: the "2" of "12 May for 2" is the last."""
    escaped = re.escape(words)
    whole = re.search(rf"(?<!\w){escaped}(?!\w)", utterance, re.IGNORECASE)
    found = whole or re.search(escaped, utterance, re.IGNORECASE)
    start = found.start() if found else len(utterance)  # words that it lacks get a place where they are wrong
    return Span(slot=slot.lower(), text=words, start=start, end=start + len(words))


def object_form(properties: dict[str, JsonSchema]) -> JsonSchema:
    """The schema of an object that has any of these `properties`, and no other."""
    return {"type": "object", "properties": properties, "additionalProperties": False}


def in_any_order(form: JsonSchema) -> JsonSchema:
    """`form`, with each object of optional slots opened to any keys.

    A server makes a grammar in which named properties keep their order. A model that writes a later slot first can then
    no longer write an earlier one, and a right answer is lost.
    """
    if "required" in form:
        return form | {"properties": {name: in_any_order(part) for name, part in form["properties"].items()}}
    if form["type"] == "object":
        return {"type": "object", "properties": {}, "additionalProperties": {"type": "string"}}
    return form
