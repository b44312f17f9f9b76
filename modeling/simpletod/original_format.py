"""Exporting dialogues in the sequence format of the original SimpleTOD (Hosseini-Asl et al., 2020)."""

import re
from collections.abc import Iterable, Iterator

from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.sequences import Notation, match_counts
from manyturn.modeling.dialogs.turns import gold_turns
from manyturn.multiwoz import domains_for, load_schema
from manyturn.schema import Database


def original_sequences(
    rows: Iterable[DialogRow], mode: str = "end_to_end", database: Database | None = None
) -> Iterator[str]:
    """One line per turn, with an action where acts are annotated.

    Args:
        rows: The dialogues.
        mode: `end_to_end`, or `state_tracking` to stop after the belief.
        database: Adds the database segment, and gives the schema. Without it the dialogues are MultiWOZ's.
    """
    notation = Notation(database.domains if database else domains_for(load_schema(tables=False)))
    for row in rows:
        history = []
        for user, system, turn in zip(row["user"], row["system"], gold_turns(row, notation.domains)):
            history.append(f"<|user|> {user}")
            triples = notation.belief_triples(turn.state, with_unmentioned=mode == "state_tracking")
            belief = " , ".join(f"{domain} {_spaced(slot)} {value}" for domain, slot, value in triples)
            segments = {"context": " ".join(history), "belief": belief}
            if mode != "state_tracking":
                if database:
                    counts = match_counts(turn.state, database)
                    segments["dbsearch"] = " , ".join(f"{name} match={count}" for name, count in counts.items())
                if turn.acts is not None:
                    segments["action"] = " , ".join(" ".join(act) for act in turn.acts)
                segments["response"] = turn.response
            body = " ".join(f"<|{name}|> {text} <|endof{name}|>" for name, text in segments.items())
            yield f"<|endoftext|> {body} <|endoftext|>"
            history.append(f"<|system|> {system}")


def _spaced(slot: str) -> str:
    """The original writes `bookday` as two words."""
    return re.sub("^book(?!ing)", "book ", slot)
