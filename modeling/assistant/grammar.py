"""Drawing sentences from the rules in this folder's YAML files.

A rule is a list of wordings. In one, `(a|b|)` is a choice, `<name>` is another rule, and `{name}` is a field.
"""

import functools
import random
import re
from pathlib import Path

import yaml

_RULE = re.compile(r"<(\w+)>")
_CHOICE = re.compile(r"\(([^()]*)\)")
_FIELD = re.compile(r"\{(\w+)\}")
_WRONG_ARTICLE = re.compile(r"\b([Aa]) (?=[aeioAEIO]|8|eight)")


@functools.cache
def rules() -> dict[str, list[str]]:
    """Every rule's wordings, by its name."""
    texts = [path.read_text("utf-8") for path in sorted(Path(__file__).with_name("phrases").glob("*.yaml"))]
    return {name: wordings for text in texts for name, wordings in yaml.load(text, yaml.BaseLoader).items()}


class Grammar:
    """Says things in many ways.

    Args:
        rng: Makes every choice.
    """

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng

    def say(self, rule: str, **fields: str | None) -> str:
        """One wording of a rule.

        Args:
            rule: Its name.
            **fields: Text for its fields, which is taken as it is. A wording that needs an empty one is not drawn.
        """
        given = {name for name, text in fields.items() if text}
        wording = self._wording(rule, given)
        while _CHOICE.search(wording):
            wording = _CHOICE.sub(lambda found: self.rng.choice(found[1].split("|")), wording)
        text = " ".join(_FIELD.sub(lambda found: str(fields[found[1]]), wording).split())
        return _WRONG_ARTICLE.sub(r"\1n ", text) if re.search(r"\b[Aa] \{", wording) else text

    def chance(self, probability: float) -> bool:
        """True with that probability."""
        return self.rng.random() < probability

    def _wording(self, rule: str, given: set[str]) -> str:
        usable = [wording for wording in rules()[rule] if given.issuperset(_FIELD.findall(wording))]
        return _RULE.sub(lambda found: self._wording(found[1], given), self.rng.choice(usable))
