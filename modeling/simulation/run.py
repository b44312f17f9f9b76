"""Holding many conversations side by side, and scoring them."""

import hashlib
import itertools
import json
import random
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict

from tqdm import tqdm

from manyturn.errors import ManyturnError, wrong_type
from manyturn.metrics import bootstrap
from manyturn.metrics.results import Scores, as_scores
from manyturn.metrics.scorer import ratio
from manyturn.metrics.task_success.judging import judge, succeeded
from manyturn.metrics.task_success.reading import Reader
from manyturn.metrics.task_success.records import Fault, Goal, Message, Turn
from manyturn.metrics.task_success.scoring import TaskSuccessScorer, tally_verdicts
from manyturn.modeling.simulation.goals import GoalDrawer
from manyturn.modeling.simulation.pursuit import PATIENCE, Reply
from manyturn.modeling.simulation.sentences import load_sentences
from manyturn.modeling.simulation.speaker import Phrasebook, Speaker
from manyturn.modeling.simulation.systems import Messages, Respond, checked_reply, responder, schema_of
from manyturn.modeling.simulation.user import converse
from manyturn.nlu.values import read_moment
from manyturn.schema import Schema
from manyturn.writing import OutputKind, check_output, write_json_lines

TODAY = datetime(2027, 3, 10, 8)  # fixed, so that a seed gives the same goals on any day
TRANSCRIPTS = OutputKind("transcripts", lambda record: {"goal", "turns", "faults"} <= record.keys())
MOST_GOALS = 100_000
_HARMFUL = ("false_reply", "unwanted_call")


class Transcript(TypedDict):
    """One conversation, with its verdict."""

    dialog_id: str
    goal: Goal
    turns: list[Turn]
    success: bool
    faults: list[Fault]


@dataclass
class Simulation:
    """The outcome of `simulate`.

    Attributes:
        scores: Those of `task_success`, with their `intervals`, and `real_sentences`: the share of the user's sentences
            that were a corpus's.
        transcripts: Every conversation.
    """

    scores: Scores
    transcripts: list[Transcript] = field(repr=False)

    @property
    def failures(self) -> list[Transcript]:
        """The conversations that failed or had a false reply."""
        return [transcript for transcript in self.transcripts if transcript["faults"]]

    def describe_failures(self, limit: int | None = 3) -> str:
        """At most `limit` failures, as text with each fault under its turn.

        Those with a false reply or an unwanted call come first, starting with one of each, and then the shortest.
        """
        ordered = sorted(self.failures, key=lambda transcript: (not _harms(transcript), len(transcript["turns"])))
        leading = [one for kind in _HARMFUL for one in [one for one in ordered if kind in _harms(one)][:1]]
        ordered.sort(key=lambda transcript: transcript not in leading)
        return "\n\n".join(map(describe, ordered[:limit]))

    def save(self, path: str | Path) -> None:
        """Write the transcripts to `path` as JSON Lines. It replaces no file but one of transcripts."""
        check_output(path, TRANSCRIPTS)
        write_json_lines(path, self.transcripts)


def simulate(
    system: Any,
    schema: Schema | str | Path | Mapping[str, object] | None = None,
    goals: int = 200,
    seed: int = 0,
    sentences: str = "auto",
    batch_size: int = 64,
    batched: bool = False,
    reference_time: datetime | str = TODAY,
    run_actions: bool = False,
) -> Simulation:
    """Let simulated users talk to a system, and score the conversations.

    Args:
        system: A `dialog-response` pipeline, or a function from chat messages to a mapping with the `response` and any
            `calls` and `acts`. A function is called as it is, so it must not do anything real.
        schema: What goals are drawn from and replies are judged by, with its tables. By default, a pipeline's own.
        goals: How many conversations to hold.
        seed: With a goal's number, it fixes that goal.
        sentences: What the users speak with: the `validation` or `test` split of SGD and MultiWOZ, or a few of our
            `own`. `auto` is `validation` where the corpora can be had, and otherwise `own` with a notice.
        batch_size: How many conversations are under way at once.
        batched: Whether a function takes a list of conversations, and gives a list of replies.
        reference_time: The users' today. A pipeline is told it, and a function must count dates from it.
        run_actions: Whether a pipeline may call the real actions that it was opened with.
    """
    for name, number in (("goals", goals), ("batch_size", batch_size)):
        if isinstance(number, bool) or not isinstance(number, int) or not 0 < number <= MOST_GOALS:
            raise wrong_type(f"{name} to be a whole number from 1 to {MOST_GOALS:,}", number)
    now, own_schema = read_moment(reference_time), schema_of(system, schema)
    respond = responder(system, None if schema is None else own_schema, now, batched, run_actions)
    reader = Reader(own_schema, now.date())
    drawer = GoalDrawer(reader)
    for intent, reason in drawer.left_out.items():
        print(f"Warning: {intent} is not tested, since it {reason}; add that to the schema", file=sys.stderr)
    source = load_sentences(sentences)
    phrasebook = Phrasebook(own_schema, source.real)
    users = [_User(drawer, phrasebook, f"{seed}-{number}") for number in range(goals)]
    _hold_conversations(
        iter(tqdm(users, desc="Simulating", unit="goal", disable=None, leave=False)), respond, batch_size
    )

    transcripts = [user.transcript() for user in users]
    tally = tally_verdicts([(one["goal"], len(one["turns"]), one["faults"]) for one in transcripts])
    drawn = hashlib.sha256(json.dumps([user.goal for user in users]).encode()).hexdigest()[:8]
    tally.settings = {"goals": f"{goals}-{drawn}", "seed": seed, "sentences": source.name, "patience": PATIENCE}
    real, own = sum(user.speaker.real for user in users), sum(user.speaker.own for user in users)
    tally.details["real_sentences"] = ratio(real, real + own)
    if drawer.left_out:
        tally.details["left_out"] = drawer.left_out
    scores = {**TaskSuccessScorer().report(tally), "intervals": bootstrap.intervals(tally)}
    return Simulation(as_scores(scores), transcripts)


def describe(transcript: Transcript) -> str:
    """A `transcript` as text, with each fault under its turn."""
    lines = [f"Conversation {transcript['dialog_id']}"]
    for position, turn in enumerate(transcript["turns"]):
        lines += [f"  user: {turn['user']}", f"  bot:  {turn['response']}"]
        faults = (fault for fault in transcript["faults"] if fault["turn"] == position)
        lines += [f"  ^ {fault['kind'].replace('_', ' ')}: {fault['detail']}" for fault in faults]
    return "\n".join(lines)


def _harms(transcript: Transcript) -> set[str]:
    return {fault["kind"] for fault in transcript["faults"] if fault["kind"] in _HARMFUL}


class _User:
    """One conversation. Its draws depend on its name alone, and so not on the batch or on other goals."""

    def __init__(self, drawer: GoalDrawer, phrasebook: Phrasebook, name: str) -> None:
        self.name, self.reader = name, drawer.reader
        self.goal = drawer.draw(random.Random(f"goal {name}"))
        rng = random.Random(f"talk {name}")
        self.speaker = Speaker(phrasebook, self.reader.today, rng)
        self.turns: list[Turn] = []
        self._talk = converse(self.goal, self.reader, self.speaker, rng)
        self.message: Message | None = next(self._talk)

    def messages(self) -> Messages:
        assert self.message is not None
        texts = [*(text for turn in self.turns for text in (turn["user"], turn["response"])), self.message["user"]]
        return [{"role": role, "content": text} for role, text in zip(itertools.cycle(("user", "assistant")), texts)]

    def hear(self, reply: Reply) -> None:
        assert self.message is not None
        # A result may hold anything, and a transcript only what JSON can.
        calls = json.loads(json.dumps(reply.calls, default=str))
        self.turns.append(Turn(**self.message, response=reply.response, calls=calls))
        try:
            self.message = self._talk.send(reply)
        except StopIteration:
            self.message = None

    def transcript(self) -> Transcript:
        faults = judge(self.reader, self.goal["tasks"], self.turns)
        return Transcript(
            dialog_id=self.name, goal=self.goal, turns=self.turns, success=succeeded(faults), faults=faults
        )


def _hold_conversations(waiting: Iterator[_User], respond: Respond, batch_size: int) -> None:
    """A user who has finished makes room for the next, so batches stay full."""
    talking: list[_User] = []
    while talking := [*talking, *itertools.islice(waiting, batch_size - len(talking))]:
        replies = respond([user.messages() for user in talking])
        if not isinstance(replies, list | tuple) or len(replies) != len(talking):
            raise ManyturnError(f"the system was given {len(talking)} conversations, and did not give a reply for each")
        for user, reply in zip(talking, replies):
            user.hear(checked_reply(reply))
        talking = [user for user in talking if user.message]
