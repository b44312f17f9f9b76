"""What a generated sentence says, where that is certain.

No program can tell whether any sentence at all is true. So a sentence is understood only if each of its words is known:
a placeholder, the name of the slot beside it, or a word that claims nothing. "It is safe" and "it is booked" are not.
"""

import re
from collections.abc import Iterable, Mapping

from manyturn.assistant.memory import Prompt
from manyturn.assistant.rows import slots_taken, transactions
from manyturn.assistant.values import yes_and_no
from manyturn.assistant.words import plain
from manyturn.modeling.dialogs.listening import PLACEHOLDER
from manyturn.schema import Service, Slot
from manyturn.schema.lexicalization import Lexicalizer
from manyturn.schema.placeholders import CHOICE
from manyturn.schema.service import in_words

_NEUTRAL = frozenset(
    {
        *("a", "an", "the", "of", "in", "on", "at", "by", "to", "from", "for", "and", "with", "that", "which", "there"),
        *("i", "id", "you", "it", "its", "they", "their", "is", "are", "has", "have", "will", "would", "found"),
        *("how", "what", "about", "like", "try", "visit", "recommend", "suggest", "options", "choose", "town", "city"),
        *("places", "them"),
    }
)
_ASKING = frozenset(
    {
        *("do", "be", "or", "where", "when", "many", "your", "any", "want", "need", "prefer", "preference", "mind"),
        *("particular", "specific", "certain", "looking", "interested", "travel", "traveling", "travelling"),
    }
)
_COURTESY = re.compile(
    r"thanks?(?: you)?(?: for (?:using|calling|contacting) (?:us|our (?:services?|system)))?(?: today)?|"
    r"youre welcome|you are welcome|have a (?:great|good|nice|wonderful) day|(?:good ?)?bye"
)
_ANYTHING_ELSE = re.compile(
    r"is there anything else(?: that)?(?: i can (?:help|assist)(?: you)? with| i can do for you| you need)?(?: today)?|"
    r"(?:can i help(?: you)? with|do you need) anything else(?: today)?"
)
_BOOKING_OFFER = re.compile(
    r"(?:would you like|do you want)(?: me)? to (?:book|reserve|make)"
    r"(?: (?:it|that|this|(?:(?:a|this|that) )?(?P<thing>\w+)))?(?: for you)?"
)
# A "yes" would answer whatever the user asked, so it is taken off.
_ASSENT = re.compile(r"^(?:(?:yes|sure|ok|okay|great|certainly|of course|i can help(?: you)? with that)[,.!] *)+")
_CRITERIA = re.compile(r" available| that (?:meet|match|fit) (?:your|that|those) (?:criteria|needs|request)")
_COUNTING = re.compile(r"\b(?:there are|i have|i found) $")
_HEAD = re.compile(r"(.*?)(?: (?:of|that|which|where|when|for|at|by|in|to) .*)?")
_MONEY = re.compile(r"(?i)price|fee|cost|fare|rate|charge")
_CELLS_COMPARED = 200


def sentences_of(response: str) -> list[str]:
    """A generated response's sentences, without any opening "yes".

    >>> sentences_of("yes, it is in the [value_area]. anything else?")
    ['it is in the [value_area].', 'anything else?']
    """
    return list(filter(None, (_ASSENT.sub("", one) for one in re.split(r"(?<=[.?!]) +", response.strip()))))


def is_courtesy(sentence: str) -> bool:
    """Whether a `sentence` only thanks the user or takes leave."""
    return _has_only_words(sentence) and bool(_COURTESY.fullmatch(plain(sentence)))


class Phrasing:
    """Reads generated sentences about one service.

    Args:
        service: The service, with its table.
        lexicalizer: Says which slot a placeholder stands for.
        cue_words: More words that point to a slot, by its name.
    """

    def __init__(self, service: Service, lexicalizer: Lexicalizer, cue_words: Mapping[str, Iterable[str]]) -> None:
        self.service, self.lexicalizer = service, lexicalizer
        self._labels = {
            name: _label_of(slot) | _stems(" ".join(cue_words.get(name, ())))
            for name, slot in service.slots.items()
            if slot.column and not yes_and_no(slot)
        }
        cells = {name: service.known_values(name)[:_CELLS_COMPARED] for name in self._labels if name != service.key}
        shapes = {name: {re.sub(r"\d\d?", "0", cell.lower()) for cell in own} for name, own in cells.items()}
        # Two times, or two stations, are told apart only by the words around them.
        self._rivals = {name: [one for one in shapes if one != name and shapes[one] & shapes[name]] for name in shapes}
        row_words = service.slots[service.key].description if service.key else ""
        listed = " ".join(value for slot in service.slots.values() for value in slot.values)
        self._nouns = _stems(f"{in_words(service.name)} {row_words}") - _stems(listed)  # a guesthouse is no "hotel"

    def slots_stated(self, sentence: str) -> list[str] | None:
        """The slots of a sentence's placeholders if it gives their values and says no more, and otherwise None."""
        texts, names = PLACEHOLDER.split(sentence)[::2], PLACEHOLDER.findall(sentence)
        slots = [self.lexicalizer.slot_of(name) or "" for name in names]
        if not slots or len(set(slots)) < len(slots) or not all(map(_has_only_words, texts)):
            return None
        if CHOICE in slots:
            texts = [_CRITERIA.sub("", text) for text in texts]
            if not _COUNTING.search(texts[slots.index(CHOICE)]):
                return None
        before = plain(texts[0]).split()
        earlier: list[str] = []
        for slot, text in zip(slots, texts[1:]):
            after = plain(text).split()
            labels = self._labels.get(slot, set())
            taken = next((count for count, word in enumerate(after) if _stem(word) not in labels), len(after))
            # In "leaves Ely at 9:10" the verb is the time's too.
            around = [*(earlier if before in (["at"], ["by"]) else ()), *before, *after[:taken]]
            if not self._introduces(slot, [*before, *after[:taken]], around):
                return None
            earlier, before = before, after[taken:]
        is_a_bare_yes = before[-1:] in (["is"], ["are"], ["has"], ["have"], ["will"], ["would"])
        return slots if all(map(self._is_neutral, before)) and not is_a_bare_yes else None

    def question(self, sentence: str) -> Prompt | None:
        """What a sentence asks, if that is one slot of a search, a booking or another task, and it says no more."""
        words = plain(sentence)
        if not sentence.endswith("?") or not _has_only_words(sentence):
            return None
        if _ANYTHING_ELSE.fullmatch(words):
            return Prompt("anything_else")
        if offer := _BOOKING_OFFER.fullmatch(words):
            return self._booking_offered(offer["thing"] or "")
        return self._slot_asked(words)

    def is_a_sum(self, name: str, cell: str) -> bool:
        """Whether a slot's `cell` is an amount of money, which may be for one person, one night or all."""
        slot = self.service.slots[name]
        is_priced = slot.type == "money" or _MONEY.search(f"{name} {slot.column} {slot.description}")
        return bool(re.search(r"[£$€]", cell) or (is_priced and re.search(r"\d", cell)))

    def _is_neutral(self, word: str) -> bool:
        return word in _NEUTRAL or _stem(word) in self._nouns

    def _introduces(self, slot: str, own: list[str], around: list[str]) -> bool:
        """Whether a placeholder's `own` words name no other slot, and those `around` it tell it from its rivals."""
        if slot != CHOICE and slot not in self._labels:
            return False
        labels, said = self._labels.get(slot, set()), set(map(_stem, around))
        if not all(self._is_neutral(word) or _stem(word) in labels for word in own):
            return False
        rivals = [self._labels[name] for name in self._rivals.get(slot, ())]
        return all(said & (labels - rival) and not said & (rival - labels) for rival in rivals)

    def _booking_offered(self, thing: str) -> Prompt | None:
        for name in transactions(self.service):
            intent = self.service.intents[name]
            words = _stems(f"{in_words(name)} {intent.description}")
            is_meant = _stems(thing) <= words | self._nouns | _stems("reservation booking")
            if is_meant and words & _stems("book reserve") and self.service.key in intent.arguments:
                return Prompt("offer_intent", name)
        return None

    def _slot_asked(self, words: str) -> Prompt | None:
        searched = slots_taken(self.service, transactional=False) & self._labels.keys() - {self.service.key}
        labels = {name: self._labels[name] for name in searched}
        known = _stems(self.service.description).union(*labels.values()) - _stems("book reserve")
        if not all(self._is_neutral(word) or word in _ASKING or _stem(word) in known for word in words.split()):
            return None
        # The "to" of "like to" points to no destination.
        said = _stems(re.sub(r"\bto (?=\w)", "", words))
        counts = {name: len(said & own) for name, own in labels.items()}
        best = [name for name, count in counts.items() if count and count == max(counts.values())]
        return Prompt("ask", best[0]) if len(best) == 1 else None


def _label_of(slot: Slot) -> set[str]:
    """The words that name a slot's cell. A bound's description is about the limit, and not the cell."""
    if slot.bound:
        return _stems(in_words(slot.column or ""))
    head = _HEAD.sub(r"\1", plain(slot.description), count=1)
    return _stems(" ".join(word for word in f"{in_words(slot.name)} {head}".split() if word not in _NEUTRAL))


def _has_only_words(text: str) -> bool:
    return not re.search(r"[^\w\s.,:;!?'-]", text)


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w\w)(?:ing|ure|al|ed|es|e|s)$", "", word)


def _stems(text: str) -> set[str]:
    return set(map(_stem, plain(text).split()))
