"""How each benchmark is put to a chat model, and how its replies are read."""

import json
import random
from abc import ABC, abstractmethod
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.metrics.multi_answer_acc.scoring import MultiAnswerScorer
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.utterances.scores import intent_and_slot_scores
from manyturn.multiwoz.ontology import SLOTS
from manyturn.multiwoz.state import read_state
from manyturn.nlu.ontology import Ontology

UNPARSED = "unparsed"


class Prompts(ABC):
    wrong: Any  # stands for a reply that cannot be read, and is wrong even where the right answer is empty

    @abstractmethod
    def ask(self, row: Row, shots: list[Row]) -> list[list[Message]]:
        """A conversation for each of the row's turns. It holds nothing of that turn's answer."""

    @abstractmethod
    def read(self, reply: str, row: Row) -> Any:
        """Raises ValueError for a reply that cannot be read."""

    @abstractmethod
    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]: ...

    def prediction(self, turns: list[Any]) -> Any:
        return turns


class BabiPrompts(Prompts):
    wrong = ""

    def ask(self, row: Row, shots: list[Row]) -> list[list[Message]]:
        instruction = "You are a restaurant booking bot. Answer with the bot's next line and nothing else."
        for shot in shots:
            instruction += "\n\nAn example, whose wording you must follow:\n" + "\n".join(
                f"user: {question}\nbot: {answer}" for question, answer in self._exchanges(shot)
            )
        exchanges = self._exchanges(row)
        return [_chat(instruction, exchanges[:turn], question) for turn, (question, _) in enumerate(exchanges)]

    def read(self, reply: str, row: Row) -> str:
        if not (line := reply.strip().partition("\n")[0].removeprefix("bot:").strip()):
            raise ValueError
        return line

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        return MultiAnswerScorer().score(predictions, rows)

    def _exchanges(self, row: Row) -> list[tuple[str, str]]:
        turns = zip(row["facts"], row["user"], row["answers"])
        return [("\n".join([*facts, user]), answers[0]) for facts, user, answers in turns]


class NluPrompts(Prompts):
    wrong = {"intents": [UNPARSED], "slots": []}

    def __init__(self, ontology: Ontology) -> None:
        self.instruction = (
            'Label the utterance. Answer with JSON alone: {"intents": [every intent that applies], '
            '"slots": {slot: its exact words in the utterance}}.'
        )
        for kind, entries in (("Intents", ontology.intents), ("Slots", ontology.slots)):
            self.instruction += f"\n\n{kind}:" + "".join(
                f"\n{name}: {one['description']}" for name, one in entries.items()
            )

    def ask(self, row: Row, shots: list[Row]) -> list[list[Message]]:
        examples = [
            (
                one["text"],
                json.dumps({"intents": one["intents"], "slots": {s["slot"]: s["text"] for s in one["slots"]}}),
            )
            for one in shots
        ]
        return [_chat(self.instruction, examples, row["text"])]

    def read(self, reply: str, row: Row) -> dict[str, Any]:
        found = _json_object(reply)
        intents, slots = found.get("intents"), found.get("slots") or {}
        if not isinstance(intents, list) or not isinstance(slots, dict) or {*map(type, intents)} - {str}:
            raise ValueError
        spans = []
        for slot, words in ((slot, str(words)) for slot, words in slots.items() if words not in (None, "")):
            # Words that the utterance lacks get a place past its end, where they are wrong.
            start = (row["text"] + words).lower().index(words.lower())
            spans.append({"slot": slot.lower(), "text": words, "start": start, "end": start + len(words)})
        return {"intents": [intent.strip().lower() for intent in intents], "slots": spans}

    def prediction(self, turns: list[Any]) -> Any:
        return turns[0]

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        return intent_and_slot_scores(predictions, rows)


class StatePrompts(Prompts):
    wrong = {f"{UNPARSED}-reply": "yes"}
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

    def read(self, reply: str, row: Row) -> dict[str, Any]:
        state = read_state({slot: value for slot, value in _json_object(reply).items() if value is not None})
        return {f"{domain}-{slot}": value for domain, slots in state.items() for slot, value in slots.items()}

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        return JointGoalScorer().score(predictions, rows)

    def _transcript(self, row: Row, turn: int) -> str:
        earlier = "".join(
            f"user: {user}\nsystem: {system}\n" for user, system in zip(row["user"][:turn], row["system"])
        )
        return f"{earlier}user: {row['user'][turn]}"


def _chat(instruction: str, exchanges: list[tuple[str, str]], question: str) -> list[Message]:
    """The instruction opens the first message, since not every chat template has a system role."""
    texts = [*(text for exchange in exchanges for text in exchange), question]
    texts[0] = f"{instruction}\n\n{texts[0]}"
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def _json_object(reply: str) -> dict[str, Any]:
    """The first object in the reply, after any reasoning, with numbers read as text."""
    reply = reply.rpartition("</think>")[2]
    try:
        return json.JSONDecoder(parse_int=str, parse_float=str).raw_decode(reply, reply.index("{"))[0]
    except RecursionError:
        raise ManyturnError("nested too deeply") from None
