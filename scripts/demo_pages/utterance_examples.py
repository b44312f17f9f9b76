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
_SMALL_TALK = {"Hello there": ("greet",), "Thank you very much": ("thank",), "Goodbye": ("bye",)}
_NO_SUBJECT = re.compile(r"(?:how|when|why|what|where|who|greet\w*|thanks?|affirm|deny|acknowledge|\w*bye)\b")
_DETAILS = {"count": "for 2", "money": "for £25", "date": "on Friday", "time": "at 7 pm"}
_TAKES_DETAILS = re.compile(r"(?:book|reserv|order|chang|cancel|transfer|pay|schedul|appoint|deliver|move|remind)")
_MOST_TRIED = 12  # intents


def utterance_examples(model: Answerer, intents: Labels, slots: Labels) -> list[str]:
    """A few utterances, each for another intent, in which `model` finds that intent.

    Args:
        model: An NLU pipeline.
        intents: Its intents' entries, by name.
        slots: Its slots' entries, by name.
    """
    tried = _named(_STOCK, intents)
    types = {entry["type"] for entry in slots.values()}
    details = " ".join(words for kind, words in _DETAILS.items() if kind in types)
    phrases = {name: label_phrases(name)[0] for name in intents}
    telling = [name for name in intents if not _NO_SUBJECT.match(phrases[name]) and len(phrases[name].split()) < 6]
    telling.sort(key=lambda name: (not _TAKES_DETAILS.match(phrases[name]), " " not in phrases[name]))
    for name in telling[:_MOST_TRIED]:
        phrase = phrases[name]
        if _TAKES_DETAILS.match(phrase):
            texts = [f"{phrase} {details}".strip(), f"{phrase}, please"]
        else:
            texts = [f"I have a question about {phrase}", phrase]
        tried += [(text[0].upper() + text[1:], [name]) for text in texts]
    tried += _named(_SMALL_TALK, intents)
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


def _named(sentences: Mapping[str, tuple[str, ...]], intents: Labels) -> list[tuple[str, list[str]]]:
    """Those `sentences` whose words are all in the names of `intents`, each with those intents."""
    found = []
    for text, words in sentences.items():
        named = [[name for name in intents if word in name.lower()] for word in words]
        if all(named):
            found.append((text, [name for names in named for name in names]))
    return found
