"""The guide to a bAbI model, which a visitor could not guess how to talk to."""

from collections.abc import Sequence

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.messages import Message
from manyturn.scripts.demo_pages.conversations import Turn
from manyturn.scripts.demo_pages.guides.guide import Guide, replies_of
from manyturn.scripts.demo_pages.markup import heading, prose

SILENCE, RESULTS = "(say nothing)", "(give it made-up search results)"

_REQUESTS = [
    "can you book a table with italian food in rome for four people in a cheap price range",
    "can you book a table",
]
# What the benchmark's user says after a reply that starts with these words.
_ANSWERS = {
    "hello": _REQUESTS,
    "any preference": ["with italian food", "i love french food"],
    "where should": ["in rome", "paris please"],
    "how many": ["we will be four", "for two please"],
    "which price": ["in a cheap price range please", "i am looking for a moderate restaurant"],
    "api_call": [RESULTS, "instead could it be with spanish food"],
    "sure is there anything else": ["no", "actually i would prefer in madrid"],
    "what do you think": ["let's do it", "no this does not work for me"],
    "great let me": ["may i have the address of the restaurant", "do you have its phone number", "thank you"],
    "here it is": ["thank you"],
    "is there anything": ["no thanks"],
    "you're welcome": [],
}
_RATINGS = (8, 5, 2)
_RULES = {
    "Fixed wording.": "It was trained on scripted dialogues, and knows only their sentences.",
    "Silences.": 'After "i\'m on it" or "let me look", it waits for you to say nothing. Send an empty message.',
    "api_call.": (
        "A reply such as `api_call italian rome four cheap` is its search: the cuisine, the city, the party's size and "
        "the price. Nothing runs that search. Click the example that gives it made-up results, or type facts yourself, "
        "as in `/tool resto_1 R_rating 8`. Then say nothing, and it offers a restaurant."
    ),
}


class BabiGuide(Guide):
    """Walks a visitor through the benchmark's script, and stands in for its database."""

    def what(self) -> str:
        return (
            "A research model for the bAbI benchmark, in which a scripted user books a restaurant table. "
            "Follow the examples to go through a whole booking."
        )

    def limits(self) -> str:
        return "It understands only the fixed wording of its training dialogues. It has no database, and books nothing."

    def examples(self, turns: Sequence[Turn]) -> list[str]:
        replies = replies_of(turns)
        if not replies:
            return ["hello", "good morning"]
        if turns[-1].role == "tool":
            return [SILENCE]
        return next((texts for start, texts in _ANSWERS.items() if replies[-1].response.startswith(start)), [SILENCE])

    def panel(self, turns: Sequence[Turn]) -> str:
        return heading("How to talk to it") + "".join(prose(text, lead) for lead, text in _RULES.items())

    def read(self, text: str, turns: Sequence[Turn]) -> Message:
        if text == RESULTS:
            return {"role": "tool", "content": _made_up_results(turns)}
        return super().read("" if text == SILENCE else text, turns)


def _made_up_results(turns: Sequence[Turn]) -> str:
    """Restaurants that match the last search, named as the benchmark names them."""
    for reply in reversed(replies_of(turns)):
        match reply.response.split():
            case ["api_call", cuisine, city, people, price]:
                facts = []
                for rating in _RATINGS:
                    name = f"resto_{city}_{price}_{cuisine}_{rating}stars"
                    cells = {"phone": f"{name}_phone", "cuisine": cuisine, "address": f"{name}_address"}
                    cells |= {"location": city, "number": people, "price": price, "rating": str(rating)}
                    facts += [f"{name} R_{column} {cell}" for column, cell in cells.items()]
                return "\n".join(facts)
    raise ManyturnError("there is no api_call with a cuisine, a city, a party's size and a price to give results for")
