"""Talking to an assistant without a model: its tracker is deaf, scripted, or returns noise."""

import random
from datetime import datetime

from support import ROOT

from manyturn.assistant import Assistant
from manyturn.assistant.actions import Actions
from manyturn.schema import Schema

EXAMPLES = ROOT / "docs/examples"
TODAY = datetime(2027, 3, 10, 9)
BIKES = Schema.load(EXAMPLES / "bikes.yaml")
SHOPS = {row["shop"]: row for row in BIKES.services["bikes"].table}
TAXI = {
    "slots": {"pickup": "address to come to", "time": "time of the pickup"},
    "intents": {"order": {"description": "order a taxi", "required": ["pickup", "time"], "transactional": True}},
}
TOWN = Schema(BIKES.services | Schema.from_dict({"taxi": TAXI}).services)
BOOKING = ("book Spokes for Friday", "4")
BOOKED = {"shop": "Spokes", "day": "2027-03-12", "riders": 4}
NOTHING = {"state": {}, "service": None, "intents": {}, "acts": []}


def scripted(outputs=None):
    """A tracker whose output depends on the user's words alone."""
    return lambda context, exchanges: (None, [NOTHING | (outputs or {}).get(text, {}) for _, text in exchanges])


class Chat:
    """With `restarts`, every reply comes from an assistant that has seen nothing before."""

    def __init__(self, schema=BIKES, listener=None, restarts=False, timeout=10, **functions):
        self.schema, self.listener, self.restarts = schema, listener or scripted(), restarts
        self.assistant, self.actions = Assistant(schema, self.listener), Actions(schema, functions, timeout)
        self.history, self.last, self.today = [], {"response": "", "acts": []}, TODAY

    def say(self, *texts):
        for text in texts:
            self.history.append((self.last["response"], text))
            self.last = self.reply(self.history)
        return self.last

    def reply(self, history):
        assistant = Assistant(self.schema, self.listener) if self.restarts else self.assistant
        return assistant.reply(history, self.actions, self.today)


def acts(reply, name):
    return {act["slot"]: act["value"] for act in reply["acts"] if act["act"] == name}


def recorder(made):
    def book_bikes(**arguments):
        made.append(arguments)
        return {"reference": f"R{len(made)}"}

    return book_bikes


YESES = ["yes", "Yes please!", "that's right, thanks"]
NOT_YESES = ["no", "yes but for 5", "yes, if it is free", "not sure", "ok?", "thanks", "hmm", "please correct that"]
ACTS = ["inform_intent", "affirm", "negate", "select", "request_alts", "thank_you", "goodbye", "inform", "request"]
INVENTED = ["Invented", "0000", "31 December", "99"]


def noisy(seed):
    """Like a model, it gives the same output for the same history."""

    def output(rng, text):
        words = text.split()
        values = [*INVENTED, *SHOPS, "north", "road", "dontcare", "yes", "", " ".join(words[rng.randrange(3) :][:2])]
        slots = {name: list(service.slots) for name, service in TOWN.services.items()}
        return {
            "state": {
                name: {slot: rng.choice(values) for slot in own if rng.random() < 0.3} for name, own in slots.items()
            },
            "service": rng.choice([None, *slots]),
            "intents": {name: rng.choice(list(one.intents)) for name, one in TOWN.services.items()},
            "acts": [
                {"domain": name, "act": act, "slot": rng.choice(own)}
                for name, own in slots.items()
                for act in ACTS
                if rng.random() < (0.9 if act == "affirm" else 0.2)
            ],
        }

    def listen(turns, exchanges):
        numbered = list(enumerate(exchanges, turns or 0))
        outputs = [output(random.Random(f"{seed} {turn}"), text) for turn, (_, text) in numbered]
        return numbered[-1][0] + 1, outputs

    return listen
