"""A task-oriented dialogue as the models read it."""

from typing import NamedTuple, NotRequired, TypedDict, cast

from manyturn.modeling.inference.rows import Row

AnnotatedActs = list[dict[str, str]]  # each with a domain, an act, a slot and a value


class Act(NamedTuple):
    """One thing that the system does in a turn, without its value."""

    domain: str
    act: str
    slot: str


class FilledSlot(TypedDict):
    """A slot as `service-slot`, and every value that counts as right."""

    slot: str
    values: list[str]


class DialogRow(TypedDict):
    """The columns have one item for each exchange. A chat has only the first two, and None marks missing annotation."""

    user: list[str]
    system: list[str]
    system_delex: NotRequired[list[str]]
    state: NotRequired[list[list[FilledSlot]]]
    acts: NotRequired[list[AnnotatedActs | None] | None]
    user_acts: NotRequired[list[AnnotatedActs | None] | None]
    booked: NotRequired[list[list[str]] | None]
    other_acts: NotRequired[list[list[list[Act]]]]  # from multi-action augmentation


def as_dialog(row: Row) -> DialogRow:
    """A row of a corpus of dialogues, under its own type."""
    return cast(DialogRow, row)
