"""SimpleTOD or DAMD on a service that is not MultiWOZ's, through the commands and with the recipe's defaults.

Usage: own_domain.py [RECIPE] [KEY=VALUE ...]. It simulates 750 dialogues with a vet's booking line, trains on 600 and
scores the other 150. Users give several values at once, answer with a bare value, change their minds, have no
preference and accept a clinic that only the system named. Both sides share the simulator's sentences and values.
"""

import itertools
import json
import random
import sys
import tempfile
from pathlib import Path

from manyturn.scripts.main import main

DIALOGS = 750
SCHEMA = """
vets:
  description: Find a vet and book an appointment
  table: vets.csv
  slots:
    clinic: name of the clinic
    district: district of the clinic
    animal: kind of animal
    phone: phone number of the clinic
    pet: name of the pet
    day: {description: day of the appointment, type: date}
    time: {description: time of the appointment, type: time}
  intents:
    find_vet: {description: find a clinic, required: [animal], optional: [district]}
    book_visit: {description: book an appointment, required: [clinic, pet, day, time], transactional: true}
"""
VALUES = {
    "district": ["harbour", "old town", "riverside", "upper heath", "millbank"],
    "animal": ["cat", "dog", "rabbit", "parrot", "horse", "tortoise"],
    "pet": [start + end for start in ("bis", "mo", "pep", "zig", "lu", "tof") for end in ("co", "ra", "kin", "sy")],
    "day": ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday"],
    "time": [f"{hour:02}:{minute:02}" for hour in range(8, 19) for minute in (0, 15, 30, 45)],
}
PHRASES = {
    "district": ["in {}", "near {}", "somewhere around {}"],
    "animal": ["for my {}", "to see a {}", "for a sick {}"],
    "pet": ["for {}", "under the name {}", "for little {}"],
    "day": ["on {}", "this {}", "for {}"],
    "time": ["at {}", "for {}", "around {}"],
}
QUESTIONS = {
    "district": "Which district suits you?",
    "animal": "What kind of animal is it?",
    "pet": "What is your pet called?",
    "day": "Which day would you like?",
    "time": "At what time?",
}
NAMES = itertools.product(
    ["Oak", "Amber", "Fern", "Heron", "Maple", "Slate"], ["Lodge", "Paws", "Gate", "Court", "Barn"]
)
CLINICS = [
    {"clinic": " ".join(name), "district": district, "animal": animal, "phone": f"01632 9601{number:02}"}
    for number, (name, (district, animal)) in enumerate(
        zip(NAMES, itertools.product(VALUES["district"], VALUES["animal"]), strict=True)
    )
]


class Simulation:
    """One dialogue."""

    def __init__(self, rng: random.Random) -> None:
        self.rng, self.turns, self.state = rng, [], {}

    def run(self) -> dict:
        rng = self.rng
        self.fill(["animal", "district"], ["I need a vet", "Please find me a clinic", "Hello, I'm after a vet"])
        wanted = {slot: value for slot, value in self.state.items() if value != "dontcare"}
        clinic = rng.choice([row for row in CLINICS if wanted.items() <= row.items()])
        self.reply(rng.choice(["How about {}?", "{} can help.", "I suggest {}."]).format(clinic["clinic"]))
        if rng.random() < 0.4:
            self.say(rng.choice(["What is their number?", "Can I have the phone number?"]))
            self.reply(f"You can call {clinic['phone']}.")
        if rng.random() < 0.85:
            self.state["clinic"] = clinic["clinic"]
            self.fill(["pet", "day", "time"], ["Book it", "Good, make an appointment", "Yes, get me a visit there"])
            self.reply("That is booked. Anything else?")
        self.say(rng.choice(["Thanks, goodbye.", "That is all.", "Nothing more, thank you."]))
        self.reply("Goodbye.")
        return {"turns": self.turns}

    def fill(self, slots: list[str], openings: list[str]) -> None:
        """The user volunteers some slots, is asked for the rest, and may then change one."""
        rng = self.rng
        volunteered = rng.sample(slots, rng.randint(0, len(slots)))
        self.say(" ".join([rng.choice(openings), *map(self.phrase, volunteered)]) + ".")
        for slot in slots:
            if slot in volunteered:
                continue
            self.reply(QUESTIONS[slot])
            if slot == "district" and rng.random() < 0.25:
                self.state[slot] = "dontcare"
                self.say(rng.choice(["Anywhere is fine.", "I don't mind."]))
            else:
                phrase = self.phrase(slot)
                self.say(rng.choice([f"{self.state[slot]}.", f"{phrase}, please."]))
        if rng.random() < 0.35:
            self.reply("Shall I go ahead?")
            correction = rng.choice(["Sorry, make that {}.", "Actually, {} instead.", "No, wait, {}."])
            self.say(correction.format(self.phrase(rng.choice(slots[1:]))))

    def phrase(self, slot: str) -> str:
        self.state[slot] = self.rng.choice(VALUES[slot])
        return self.rng.choice(PHRASES[slot]).format(self.state[slot])

    def say(self, words: str) -> None:
        self.turns.append({"user": words, "state": dict(self.state)})

    def reply(self, words: str) -> None:
        self.turns[-1]["system"] = words


if __name__ == "__main__":
    recipe, *settings = sys.argv[1:] or ["simpletod"]
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), random.Random(0)
        (folder / "vets.yaml").write_text(SCHEMA)
        lines = [",".join(CLINICS[0]), *(",".join(row.values()) for row in CLINICS)]
        (folder / "vets.csv").write_text("\n".join(lines))
        (folder / "vets.jsonl").write_text("\n".join(json.dumps(Simulation(rng).run()) for _ in range(DIALOGS)))
        files = [f"schema={folder / 'vets.yaml'}", f"train_file={folder / 'vets.jsonl'}"]
        sys.exit(main(["train", recipe, *files, *settings, "--output-dir", str(folder / "run")]))
