"""A seeded simulator of restaurant dialogues with several valid replies, for use without any files."""

import random
from collections.abc import Iterator
from typing import Any

SILENCE = "<SILENCE>"
VALUES = {
    "cuisine": ["greek", "mexican", "turkish", "polish", "lebanese", "peruvian"],
    "city": ["lisbon", "oslo", "vienna", "dublin", "prague", "athens"],
    "guests": ["three", "five", "seven", "nine"],
    "budget": ["small", "medium", "generous"],
}
OOV_VALUES = {
    **VALUES,
    "cuisine": ["ethiopian", "nepalese", "cuban", "georgian", "malaysian"],
    "city": ["nairobi", "lima", "quito", "manila", "tbilisi"],
}
PHRASES = {
    "cuisine": ["serving {} dishes", "with a {} menu"],
    "city": ["somewhere in {}", "near the middle of {}"],
    "guests": ["seating {} guests", "for a group of {}"],
    "budget": ["on a {} budget", "that suits a {} wallet"],
}
QUESTIONS = {
    "cuisine": "what kind of cooking would you like",
    "city": "which city shall i search",
    "guests": "how large is your group",
    "budget": "what is your budget",
}
DETAILS = {
    "phone": ["how do i ring them", "give me their phone"],
    "address": ["how do i get there", "give me their address"],
}


def simulate(split: str, count: int, seed: int) -> Iterator[dict[str, Any]]:
    """Yield `count` dialogues. Those of `test_oov` use cuisines and cities that no other split has."""
    rng = random.Random(f"{seed}/{split}")
    for index in range(count):
        dialog = _Dialog(rng, OOV_VALUES if split == "test_oov" else VALUES)
        dialog.collect_wishes()
        dialog.change_wishes()
        dialog.give_details(dialog.offer_restaurants())
        yield {"dialog_id": f"{split}-{index}", **dialog.columns}


class _Dialog:
    def __init__(self, rng: random.Random, values: dict[str, list[str]]) -> None:
        self.rng, self.values = rng, values
        self.wishes = {slot: rng.choice(options) for slot, options in values.items()}
        self.columns: dict[str, list[Any]] = {"user": [], "answers": [], "facts": []}
        self.new_facts: list[str] = []

    def turn(self, utterances: list[str], *answers: str) -> None:
        self.columns["user"].append(self.rng.choice(utterances))
        self.columns["answers"].append(list(answers))
        self.columns["facts"].append(self.new_facts)
        self.new_facts = []

    def phrase(self, slot: str) -> str:
        return self.rng.choice(PHRASES[slot]).format(self.wishes[slot])

    def search(self, utterances: list[str]) -> None:
        self.turn(utterances, "api_call " + " ".join(self.wishes.values()))

    def collect_wishes(self) -> None:
        self.turn(["hey there", "good evening", "hello"], "welcome how may i help")
        slots = self.rng.sample(list(self.wishes), len(self.wishes))
        volunteered = self.rng.randint(0, len(slots))
        opening = self.rng.choice(["find me a restaurant", "we need a table"])
        utterance = " ".join([opening, *map(self.phrase, slots[:volunteered])])
        for position in range(volunteered, len(slots)):
            self.turn([utterance], *(QUESTIONS[slot] for slot in slots[position:]))
            utterance = self.phrase(slots[position])
        self.search([utterance])

    def change_wishes(self) -> None:
        changed = self.rng.sample(list(self.wishes), self.rng.randint(0, 3))
        for slot in changed:
            self.wishes[slot] = self.rng.choice([value for value in self.values[slot] if value != self.wishes[slot]])
            phrase = self.phrase(slot)
            self.turn([f"wait make it {phrase}", f"on second thought {phrase}"], "noted any other change")
        if changed:
            self.search(["that is all", "nothing more"])

    def offer_restaurants(self) -> str:
        numbers = self.rng.sample(range(1000), self.rng.randint(2, 5))
        ratings = {f"{self.wishes['city']}_{self.wishes['cuisine']}_{n}": self.rng.randint(1, 5) for n in numbers}
        for name, rating in ratings.items():
            self.new_facts += [f"{name} R_{detail} {name}_{detail}" for detail in DETAILS]
            self.new_facts.append(f"{name} R_rating {rating}")
        utterances = [SILENCE]
        while True:
            best = [name for name, rating in ratings.items() if rating == max(ratings.values())]
            self.rng.shuffle(best)
            self.turn(utterances, *(f"may i suggest {name}" for name in best))
            del ratings[best[0]]
            if not ratings or self.rng.random() < 0.4:
                self.turn(["sounds lovely", "we will take it"], "your table is reserved")
                return best[0]
            utterances = ["show me another", "not that place"]

    def give_details(self, name: str) -> None:
        for detail in self.rng.sample(list(DETAILS), self.rng.randint(0, 2)):
            self.turn(DETAILS[detail], f"please note {name}_{detail}")
        self.turn(["many thanks", "goodbye"], "enjoy your meal")
