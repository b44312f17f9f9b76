"""Exporting dialogues in the sequence format of the original SimpleTOD (Hosseini-Asl et al., 2020)."""

from collections.abc import Iterable, Iterator

from manyturn.modeling.inference.rows import Row
from manyturn.modeling.multiwoz.sequences import belief_pairs, gold_turns, match_counts
from manyturn.multiwoz import Database


def original_sequences(
    rows: Iterable[Row], mode: str = "end_to_end", database: Database | None = None
) -> Iterator[str]:
    """One line per turn. It has a database segment if `database` is given, and an action where acts are annotated."""
    for row in rows:
        history = []
        for user, system, turn in zip(row["user"], row["system"], gold_turns(row)):
            history.append(f"<|user|> {user}")
            pairs = belief_pairs(turn.state, with_unmentioned=mode == "state_tracking")
            segments = {
                "context": " ".join(history),
                "belief": " , ".join(
                    f"{domain} {slot.replace('book', 'book ')} {value}" for domain, slot, value in pairs
                ),
            }
            if mode != "state_tracking":
                if database:
                    segments["dbsearch"] = " , ".join(
                        f"{name} match={n}" for name, n in match_counts(turn.state, database).items()
                    )
                if turn.acts is not None:
                    segments["action"] = " , ".join(" ".join(act) for act in turn.acts)
                segments["response"] = turn.response
            body = " ".join(f"<|{name}|> {text} <|endof{name}|>" for name, text in segments.items())
            yield f"<|endoftext|> {body} <|endoftext|>"
            history.append(f"<|system|> {system}")
