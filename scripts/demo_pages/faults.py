"""What a prediction file gets wrong, in one form for every metric that the demo can browse."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from manyturn.ids import ID
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.multiwoz.ontology import DOMAINS
from manyturn.multiwoz.state import read_state
from manyturn.scripts.demo_pages.markup import table
from manyturn.states import is_one_state

_GOAL_PARTS = {
    "info": "wants",
    "book": "books",
    "reqt": "asks for",
    "fail_info": "first tries",
    "fail_book": "first tries to book",
}


class Fault(NamedTuple):
    """One error. `subject` and `reason` are what the tab filters by, and `turn` is None if no one turn is at fault."""

    dialog: str
    subject: str
    reason: str
    turn: int | None
    cause: str


class Findings:
    """One metric's account of a file.

    Args:
        scores: The metric's result, with its explanation if it has one.
        pairs: The predictions, beside those of the references' `columns` that exist.

    Attributes:
        columns: The references' columns that it shows, the metric's own first.
        subject: What a fault's `subject` is.
        meaning: When a dialogue fails.
    """

    columns: ClassVar[tuple[str, ...]]
    subject: ClassVar[str] = "Domain"
    meaning: ClassVar[str]

    def __init__(self, scores: Mapping[str, Any], pairs: Pairs) -> None:
        self.scores, self.pairs = scores, pairs

    def faults(self) -> Iterator[Fault]:
        """Every fault, dialogue by dialogue."""
        raise NotImplementedError

    def context(self, row: int) -> str:
        """HTML to show before the turns of a `row`."""
        return ""

    def turns(self, row: int, faults: Sequence[Fault]) -> dict[str, Sequence[str]]:
        """The text of each turn of a `row` that has these `faults`, by the column's heading."""
        raise NotImplementedError

    def recorded(self, row: int, **headings: str) -> dict[str, Sequence[str]]:
        """Those of the references' columns that a `row` has, under their `headings`."""
        found = {heading: self.pairs.column(name)[row] for name, heading in headings.items()}
        return {heading: [texts] if isinstance(texts, str) else texts for heading, texts in found.items() if texts}


class TaskFindings(Findings):
    """For `inform_success_bleu`."""

    columns = ("goal", "user", "reference")
    meaning = (
        "A dialogue fails if the system never names something that meets the user's goal, or leaves out a phone "
        "number, address, postcode, train id or booking reference that the goal asks for. "
        "Words in brackets stand for values."
    )

    def faults(self) -> Iterator[Fault]:
        for one in self.scores["causes"]:
            yield Fault(str(one[ID]), one["domain"], one["reason"], one["turn"], one["cause"])

    def context(self, row: int) -> str:
        goal = self.pairs.columns["goal"][row]
        wishes = [
            (domain, "\n".join(f"{words} {_listed(own[part])}" for part, words in _GOAL_PARTS.items() if own.get(part)))
            for domain, own in (goal if isinstance(goal, Mapping) else json.loads(goal)).items()
            if domain in DOMAINS and own
        ]
        return table("The user's goal", ("domain", "the user"), wishes, "It has none.")

    def turns(self, row: int, faults: Sequence[Fault]) -> dict[str, Sequence[str]]:
        turns = [{"response": turn} if isinstance(turn, str) else turn for turn in self.pairs.predictions[row]]
        predicted: dict[str, Sequence[str]] = {"predicted reply": [turn["response"] for turn in turns]}
        if "states:predicted" in self.scores["signature"]:
            states = (read_state(turn["state"]).items() for turn in turns)
            predicted["predicted state"] = [
                "\n".join(f"{domain}: {_listed(slots)}" for domain, slots in state if slots) for state in states
            ]
        return self.recorded(row, user="user") | predicted | self.recorded(row, reference="recorded reply")


class StateFindings(Findings):
    """For `joint_goal_accuracy`."""

    columns = ("state", "user", "system")
    meaning = "A dialogue fails if the predicted state differs from the recorded one at any turn."

    def faults(self) -> Iterator[Fault]:
        for one in self.scores["failures"]:
            slot, predicted, gold = one["slot"], one["predicted"], one["gold"]
            if predicted is None:
                reason, cause = "missed slot", f"{slot} should be {gold}, and is empty"
            elif gold is None:
                reason, cause = "extra slot", f"{slot} should be empty, and is {predicted}"
            else:
                reason, cause = "wrong value", f"{slot} should be {gold}, and is {predicted}"
            lasts = f", for {one['lasts']} turns" if one["lasts"] > 1 else ""
            yield Fault(str(one[ID]), slot.partition("-")[0], reason, one["turn"], cause + lasts)

    def turns(self, row: int, faults: Sequence[Fault]) -> dict[str, Sequence[str]]:
        gold = self.pairs.columns["state"][row]
        errors = [
            "\n".join(fault.cause for fault in faults if fault.turn == turn)
            for turn in range(1 if is_one_state(gold) else len(gold))
        ]
        said, replied = self.recorded(row, user="user"), self.recorded(row, system="recorded reply")
        return said | {"errors that begin here": errors} | replied


class ReplyFindings(Findings):
    """For `multi_answer_acc`."""

    columns = ("answers", "user")
    subject = "Expected reply"
    meaning = "A dialogue fails if any predicted reply is none of that turn's valid replies."

    def faults(self) -> Iterator[Fault]:
        for row, (replies, answers) in enumerate(zip(self.pairs.predictions, self.pairs.columns["answers"])):
            for turn, (reply, valid) in enumerate(zip(replies, answers)):
                if reply not in valid:
                    reason = "wrong value" if _kind(reply) in map(_kind, valid) else "wrong kind of reply"
                    cause = f'it said "{reply}" in place of "{valid[0]}"'
                    yield Fault(str(self.pairs.row_name(row)), _kind(valid[0]), reason, turn, cause)

    def turns(self, row: int, faults: Sequence[Fault]) -> dict[str, Sequence[str]]:
        return self.recorded(row, user="user") | {
            "predicted reply": as_list(self.pairs.predictions[row], "a list of replies"),
            "valid replies": ["\n".join(valid) for valid in self.pairs.columns["answers"][row]],
        }


FINDINGS: dict[str, type[Findings]] = {
    "inform_success_bleu": TaskFindings,
    "joint_goal_accuracy": StateFindings,
    "multi_answer_acc": ReplyFindings,
}


def _listed(part: Mapping[str, object] | Sequence[str]) -> str:
    if not isinstance(part, Mapping):
        return ", ".join(part)
    # A goal's booking also has flags that steered its collection.
    return ", ".join(f"{slot}={value}" for slot, value in part.items() if not isinstance(value, bool))


def _kind(reply: str) -> str:
    """A reply without its values, which in bAbI follow `api_call` or have an underscore."""
    if reply.startswith("api_call"):
        return "api_call …"
    return " ".join("…" if "_" in word else word for word in reply.split())
