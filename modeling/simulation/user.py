"""A simulated user, who pursues a goal by what the replies say."""

import random

from manyturn.metrics.task_success.reading import Reader
from manyturn.metrics.task_success.records import Goal
from manyturn.modeling.simulation.pursuit import GivesUp, Pursuit, Talk
from manyturn.modeling.simulation.searching import ask_questions, search
from manyturn.modeling.simulation.speaker import Speaker
from manyturn.modeling.simulation.transacting import transact

_APPROVING_SHARE = 0.3  # of the users who go on to ask about an offered row


def converse(goal: Goal, reader: Reader, speaker: Speaker, rng: random.Random) -> Talk:
    """A whole conversation. The user leaves at the first task that they give up.

    Args:
        goal: What they want.
        reader: How they read replies.
        speaker: How they write.
        rng: Decides how much they say at once.
    """
    preface = ""
    for position, task in enumerate(goal["tasks"]):
        user = Pursuit(position, task, reader, speaker, rng)
        try:
            yield from _pursue(user, preface)
        except GivesUp:
            return
        preface = speaker.stock("decline") if user.heard.wants_a_yes else ""
    yield from user.say(preface, speaker.stock("goodbye"))


def _pursue(user: Pursuit, preface: str) -> Talk:
    task = user.task
    transaction = user.service.intents.get(task["transaction"] or "")
    names_the_row = transaction and user.key in task["constraints"] and user.key in transaction.arguments
    if transaction and (names_the_row or not task["search"]):
        user.row = task["constraints"].get(user.key)
        yield from transact(user, transaction, preface)
    else:
        yield from search(user, str(task["search"]), preface)
        if user.row is None:
            return
        if not {"asks_during", "asks_after"} & set(task["habits"]):
            # Where a yes is awaited, approval of the row could be taken for one.
            approves = user.unanswered and not user.heard.wants_a_yes and user.rng.random() < _APPROVING_SHARE
            yield from ask_questions(user, user.speaker.stock("select") if approves else "")
        if transaction:
            yield from transact(user, transaction, follows=True)
        elif not task["questions"]:
            yield from user.say(user.speaker.stock("decline" if user.heard.wants_a_yes else "select"))
    yield from ask_questions(user)
