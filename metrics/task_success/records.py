"""A goal and a conversation, as JSON holds them."""

from typing import Literal, TypedDict

Values = dict[str, str]  # by slot
FaultKind = Literal["false_reply", "unwanted_call", "missing_call", "not_found", "not_told"]


class Task(TypedDict):
    """What a user wants of one service.

    Attributes:
        service: The service.
        search: The intent by which they look for a row, or None.
        constraints: What that row must meet. No row may meet them, and then the user must be told so.
        questions: The slots that they ask about that row.
        transaction: The intent that they want carried out, or None.
        arguments: Its values, apart from the constraints and the row's name.
        earlier: Values that they give first, and then change to those above.
        habits: Any of `asks_for_another`, `asks_during`, `asks_after` and `withdraws`.
    """

    service: str
    search: str | None
    constraints: Values
    questions: list[str]
    transaction: str | None
    arguments: Values
    earlier: Values
    habits: list[str]


class Goal(TypedDict):
    """What a user wants of a whole conversation.

    Attributes:
        today: The day of the conversation, as 2027-03-10.
        tasks: In the order in which they are pursued.
    """

    today: str
    tasks: list[Task]


class Call(TypedDict):
    """A transaction that a system made. The `result` of one that failed has an `error`."""

    name: str
    arguments: dict[str, object]
    result: object


class Message(TypedDict):
    """A user's message, and what they meant by it.

    Attributes:
        user: The message.
        task: The position in the goal of the task that it is about.
        told: The values that they have given for that task so far, with any changes made.
        row: The name of the row that they have settled on, or None.
        asks: The slots that this message asks about.
        withdrawn: Whether they have said that they no longer want the transaction.
    """

    user: str
    task: int
    told: Values
    row: str | None
    asks: list[str]
    withdrawn: bool


class Turn(Message):
    """A user's message, with the words and the transactions of the system's reply."""

    response: str
    calls: list[Call]


class Fault(TypedDict):
    """Something that went wrong, and the position of the turn in which it did or in which it was last possible."""

    kind: FaultKind
    turn: int
    detail: str
