"""Swapping slot values consistently through a dialogue, which teaches a model to copy them."""

import random
import re
from collections import defaultdict

from manyturn.modeling.inference.rows import Row
from manyturn.multiwoz import Database
from manyturn.multiwoz.ontology import VENUE_DOMAINS

_DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_TIMES = [f"{hour:02}:{minute:02}" for hour in range(1, 25) for minute in range(0, 60, 15)]


class ValueSwapper:
    def __init__(self, database: Database, rows: list[Row]) -> None:
        wanted_food = {
            entry["values"][0] for row in rows for entry in row["state"][-1] if entry["slot"] == "restaurant-food"
        }
        kinds = [
            *(
                [name.lower().removeprefix("the ") for name in database.index(domain, "name")[0]]
                for domain in VENUE_DOMAINS
            ),
            [name for name in database.index("train", "departure")[0] if name != "cambridge"],
            sorted(food for food in wanted_food if food.isalpha() and food != "dontcare"),
            _DAYS,
            _TIMES,
        ]
        self.alike: dict[str, list[str]] = defaultdict(list, {value: kind for kind in kinds for value in kind})

    def swap(self, row: Row, rate: float, rng: random.Random) -> Row:
        """Each value that the dialogue spells out is replaced, with probability `rate`, in its text and its states."""
        text = " ".join([*row["user"], *row["system"]])
        values = sorted({entry["values"][0] for state in row["state"] for entry in state})
        replacements: dict[str, str] = {}
        for value in values:
            if value in self.alike and value in text and rng.random() < rate:
                other = rng.choice(self.alike[value])
                if other not in text and other not in values and other not in replacements.values():
                    replacements[value] = other
        if not replacements:
            return row
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(replacements, key=len, reverse=True)))})\b")

        def swapped(words: str) -> str:
            return pattern.sub(lambda match: replacements[match[0]], words)

        return {
            **row,
            **{column: list(map(swapped, row[column])) for column in ("user", "system", "system_delex")},
            "state": [
                [{**entry, "values": [swapped(entry["values"][0])]} for entry in state] for state in row["state"]
            ],
        }
