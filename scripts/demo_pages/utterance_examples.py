"""Utterances that an NLU model gets right. A checkpoint keeps no training text, so they are made from its labels."""

import re
from collections.abc import Mapping
from typing import Any

from manyturn.modeling.inference.answering import Answerer
from manyturn.modeling.utterances.label_phrases import label_phrases
from manyturn.scripts.demo_pages.parts import MOST_EXAMPLES

Labels = Mapping[str, Mapping[str, Any]]

# Whole sentences for common subjects. One is tried if each of its words is in the name of some intent.
_STOCK = {
    "I'd like to book 2 rooms from 10 March to 12 March for 3 adults": ("book", "room"),
    "Can I move my spa booking to Friday at 4 pm?": ("spa", "change"),
    "The wifi in my room is not working": ("wifi", "wrong"),
    "How much is parking for three nights?": ("parking", "much"),
    "I want to transfer £250 to my savings account tomorrow": ("transfer",),
    "I lost my card yesterday, can you freeze it?": ("card", "lost"),
    "Why was my direct debit of £42 declined on Monday?": ("debit", "why"),
    "What is the balance of my account?": ("balance",),
    "Can I book a table for 4 people on Friday at 7 pm?": ("book", "table"),
    "Please cancel my booking for tomorrow": ("cancel",),
    "When are you open on Sunday?": ("hours",),
    "Where is my order?": ("order",),
}
_DETAILS = {"count": "for 2", "money": "for £25", "date": "on Friday", "time": "at 7 pm"}
_TAKES_DETAILS = re.compile(r"\b(?:book|reserv|order|chang|cancel|transfer|pay|schedul|appoint|deliver|move|remind)")
_MOST_TRIED = 12  # intents


def utterance_examples(model: Answerer, intents: Labels, slots: Labels) -> list[str]:
    """A few utterances, each for another intent, in which `model` finds that intent.

    Args:
        model: An NLU pipeline.
        intents: Its intents' entries, by name.
        slots: Its slots' entries, by name.
    """
    tried: list[tuple[str, list[str]]] = []  # a text, and the intents of which it must have one
    for text, words in _STOCK.items():
        named = [[name for name in intents if word in name.lower()] for word in words]
        if all(named):
            tried.append((text, [name for names in named for name in names]))
    types = {entry["type"] for entry in slots.values()}
    details = " ".join(words for kind, words in _DETAILS.items() if kind in types)
    for name in sorted(intents, key=lambda name: not _TAKES_DETAILS.search(name.lower()))[:_MOST_TRIED]:
        phrase = label_phrases(name)[0]
        if details and _TAKES_DETAILS.search(phrase):
            tried.append((f"{phrase.capitalize()} {details}", [name]))
        tried += [(f"{phrase.capitalize()}, please", [name]), (f"I have a question about {phrase}", [name])]
    if not intents and details:
        return [details.capitalize()]
    examples, shown = [], set[str]()
    for text, meant in tried:
        if shown.isdisjoint(meant) and (found := {one["label"] for one in model(text)["intents"]}.intersection(meant)):
            examples.append(text)
            shown |= found
        if len(examples) == MOST_EXAMPLES:
            break
    return examples
