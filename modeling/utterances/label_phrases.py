"""The words that an intent's name and description give for it."""

import re
from collections.abc import Sequence

_QUESTION_OPENING = re.compile(
    r"^is the intent(?: (?:to|asking|ask|talk|about|something|related|some|indicate|say)\b)*"
)


def name_forms(name: str, description: str = "") -> list[str]:
    """The name as a phrase, or its words one by one where the description lists them as alternatives.

    >>> name_forms("reportLostCard"), name_forms("lost_stolen", "something being lost or stolen")
    (['report lost card'], ['lost', 'stolen'])
    """
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [name]
    listed = re.search(rf"\b{re.escape(words[0])}\w*(,| or)", description.lower())
    return words if listed else [" ".join(words)]


def label_phrases(name: str, description: str = "", keywords: Sequence[str] = ()) -> list[str]:
    """The phrases that stand for an intent: the forms of its `name`, the gist of its `description`, its `keywords`.

    >>> label_phrases("wifi", "is the intent to ask about the internet?")
    ['wifi', 'the internet']
    """
    forms = name_forms(name, description)
    gist = _QUESTION_OPENING.sub("", description.lower()).strip(" ?")
    return list(dict.fromkeys(filter(None, [" ".join(forms), *forms, gist, *keywords])))
