"""How each benchmark is put to a chat model, and how its replies are read."""

import json
import random
import re
from abc import ABC, abstractmethod
from typing import Any, Generic, TypedDict, TypeVar

from manyturn.errors import ManyturnError, wrong_type
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.metrics.multi_answer_acc.scoring import MultiAnswerScorer
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Scores
from manyturn.modeling.utterances.scores import intent_and_slot_scores
from manyturn.multiwoz.ontology import SLOTS
from manyturn.multiwoz.state import read_state
from manyturn.nlu.ontology import Ontology

_UNPARSED = "unparsed"

A = TypeVar("A")

Exchange = tuple[str, str]
"""A question and its answer."""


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
    """One benchmark's questions, whose answers are of type `A`."""

    wrong: A
    """Stands for a reply that cannot be read. It is wrong even where the right answer is empty."""

    @abstractmethod
    def ask(self, row: Row, shots: list[Row]) -> list[list[Message]]:
        """A conversation for each of the row's turns. It holds nothing of that turn's answer.

        Args:
            row: The dialogue or utterance to ask about.
            shots: Training rows to show as examples.
        """

    @abstractmethod
    def read(self, reply: str, row: Row) -> A:
        """The answer in a reply.

        Args:
            reply: What the model wrote.
            row: What it was asked about.

        Raises:
            ValueError: If the reply cannot be read.
        """

    def prediction(self, answers: list[A]) -> list[A] | A:
        """A row's prediction, from the answers at its turns."""
        return answers

    @abstractmethod
    def score(self, predictions: list[Any], rows: list[Row]) -> Scores:
        """The benchmark's figures, from one `prediction` for each row."""


class BabiPrompts(Prompts[str]):
    """Asks for the bot's next line. The examples are whole dialogues."""

    wrong = ""

    def ask(self, row: Row, shots: list[Row]) -> list[list[Message]]:
        instruction = "You are a restaurant booking bot. Answer with the bot's next line and nothing else."
        for shot in shots:
            lines = [f"user: {question}\nbot: {answer}" for question, answer in self._exchanges(shot)]
            instruction += "\n\nAn example, whose wording you must follow:\n" + "\n".join(lines)
        exchanges = self._exchanges(row)
        return [_chat(instruction, exchanges[:turn], question) for turn, (question, _) in enumerate(exchanges)]

    def read(self, reply: str, row: Row) -> str:
        first_line, _, _ = _after_reasoning(reply).strip().partition("\n")
        answer = first_line.removeprefix("bot:").strip()
        if not answer:
            raise ManyturnError("the reply is empty")
        return answer

    def score(self, predictions: list[list[str]], rows: list[Row]) -> Scores:
        return MultiAnswerScorer().score(predictions, rows)

    def _exchanges(self, row: Row) -> list[Exchange]:
        turns = zip(row["facts"], row["user"], row["answers"])
        return [("\n".join([*facts, user]), answers[0]) for facts, user, answers in turns]


class NluPrompts(Prompts[Labels]):
    """Asks for an utterance's intents and slots as JSON.

    Args:
        ontology: The labels, whose descriptions the prompt lists.
    """

    wrong = Labels(intents=[_UNPARSED], slots=[])

    def __init__(self, ontology: Ontology) -> None:
        self.instruction = (
            'Label the utterance. Answer with JSON alone: {"intents": [every intent that applies], '
            '"slots": {slot: its exact words in the utterance}}.'
        )
        for heading, labels in (("Intents", ontology.intents), ("Slots", ontology.slots)):
            self.instruction += f"\n\n{heading}:"
            for name, label in labels.items():
                self.instruction += f"\n{name}: {label['description']}"

    def ask(self, row: Row, shots: list[Row]) -> list[list[Message]]:
        examples = []
        for shot in shots:
            slots = {span["slot"]: span["text"] for span in shot["slots"]}
            examples.append((shot["text"], json.dumps({"intents": shot["intents"], "slots": slots})))
        return [_chat(self.instruction, examples, row["text"])]

    def read(self, reply: str, row: Row) -> Labels:
        found = _json_object(reply)
        intents, slots = found.get("intents"), found.get("slots") or {}
        if not isinstance(intents, list) or not all(isinstance(intent, str) for intent in intents):
            raise wrong_type("a list of intents", intents)
        if not isinstance(slots, dict):
            raise wrong_type("a mapping from slots to words", slots)
        spans = [_span(slot, str(words), row["text"]) for slot, words in slots.items() if words not in (None, "")]
        return Labels(intents=[intent.strip().lower() for intent in intents], slots=spans)

    def prediction(self, answers: list[Labels]) -> Labels:
        return answers[0]

    def score(self, predictions: list[Any], rows: list[Row]) -> Scores:
        return intent_and_slot_scores(predictions, rows)


class StatePrompts(Prompts[dict[str, str]]):
    """Asks for MultiWOZ's state after each user turn as JSON. An example is one turn of a dialogue."""

    wrong = {f"{_UNPARSED}-reply": "yes"}
    instruction = (
        "Track what the user has asked for so far. Answer with JSON alone, from slot to value, and leave out slots "
        'that have none. Times are like "09:30", and "dontcare" marks no preference. Slots: '
    ) + ", ".join(f"{domain}-{slot}" for domain, slots in SLOTS.items() for slot in slots)

    def ask(self, row: Row, shots: list[Row]) -> list[list[Message]]:
        examples = []
        for shot in shots:
            turn = random.Random(shot["dialog_id"]).randrange(len(shot["user"]))
            state = {entry["slot"]: entry["values"][0] for entry in shot["state"][turn]}
            examples.append((self._transcript(shot, turn), json.dumps(state)))
        return [_chat(self.instruction, examples, self._transcript(row, turn)) for turn in range(len(row["user"]))]

    def read(self, reply: str, row: Row) -> dict[str, str]:
        state = read_state({slot: value for slot, value in _json_object(reply).items() if value is not None})
        return {f"{domain}-{slot}": value for domain, slots in state.items() for slot, value in slots.items()}

    def score(self, predictions: list[list[dict[str, str]]], rows: list[Row]) -> Scores:
        return JointGoalScorer().score(predictions, rows)

    def _transcript(self, row: Row, turn: int) -> str:
        lines = []
        for user, system in zip(row["user"][:turn], row["system"]):
            lines += [f"user: {user}", f"system: {system}"]
        return "\n".join([*lines, f"user: {row['user'][turn]}"])


def _chat(instruction: str, exchanges: list[Exchange], question: str) -> list[Message]:
    """The instruction opens the first message, since not every chat template has a system role."""
    messages = []
    for asked, answered in exchanges:
        messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
    messages.append({"role": "user", "content": question})
    messages[0]["content"] = f"{instruction}\n\n{messages[0]['content']}"
    return messages


def _span(slot: str, words: str, utterance: str) -> Span:
    """The first place where the words stand whole, or else inside others: the "2" of "12 May for 2" is the last."""
    escaped = re.escape(words)
    whole = re.search(rf"(?<!\w){escaped}(?!\w)", utterance, re.IGNORECASE)
    found = whole or re.search(escaped, utterance, re.IGNORECASE)
    start = found.start() if found else len(utterance)  # words that it lacks get a place where they are wrong
    return Span(slot=slot.lower(), text=words, start=start, end=start + len(words))


def _after_reasoning(reply: str) -> str:
    return reply.rpartition("</think>")[2]


def _json_object(reply: str) -> dict[str, Any]:
    """The first object in the reply, with numbers read as text."""
    reply = _after_reasoning(reply)
    try:
        found, _ = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode(reply, reply.index("{"))
    except RecursionError:
        raise ManyturnError("nested too deeply") from None
    return found
