"""Finding in a message the words for a service, its intents and its slots."""

import re

from manyturn.assistant import cues
from manyturn.assistant.words import SMALL_WORDS, is_slip, plain, stem, stems
from manyturn.schema import Service, Slot
from manyturn.schema.service import in_words

_PRICE_QUESTION = re.compile(r"\b(?:how much|costs?|price(?! range)|charges?|total)\b")
_PRICE = re.compile(r"\b(?:price(?! ?range)|cost|fare|fee|rent)\b")
_WHERE_QUESTION = re.compile(
    r"\b(?:where(?:s| is| are| (?:exactly|abouts) (?:is|are)| (?:can|do|will) (?:i|we) find) "
    r"(?:it|that|this|they|them)|where (?:it|that) is|whereabouts)"
    r"(?: (?:one|place|exactly|located|based|held|then|please|is it|is that))*(?:$| and )"
)
_WHEREABOUTS = ("address", "location", "where", "venue", "street", "floor", "area", "neighbourhood", "town", "city")
_SAME_VERBS = (
    {"book", "reserve", "schedule", "arrange"},
    {"find", "search", "looking", "recommend", "suggest"},
    {"buy", "purchase"},
    {"hire", "rent"},
    {"reschedule", "rearrange", "postpone", "push", "move", "change", "amend", "modify", "update"},
    {"block", "freeze"},
    {"track", "trace"},
    {"enrol", "enroll", "register", "join", "sign"},
)
_VAGUE_VERBS = frozenset({"get", "make", "do", "take", "have", "see", "a", "an", "the", "to", ""})
_VAGUE_NOUNS = stems("free first must may most part name after at place")
_BEFORE_A_NOUN = frozenset({"my", "our", "the", "your", "their", "that", "this", "cancel", "existing"})  # "my order"
_ASKED_FOR = re.compile(
    r"\b(?:what|which|(?:is|are|whats|me|know|check|see|about|and|need|get|have) (?:the|its|their)|"
    r"(?:is|whats|me|know|check|see) my) (?!\w+ (?:do|have|can) you)(?=(\w+(?: \w+)?))"
)
_WANTED_THING = re.compile(r"\b(?:make|place|like|want|need|get) (?:an?|another) (?:new )?(\w+)")
_AS_A_PLACE = re.compile(r"(?<!back )\b(?:to|from|at|near|by) (?:the|my|our|that) \w+")  # as in "a taxi to the hotel"


class Names:
    """One service's words.

    Args:
        service: The service.

    Attributes:
        general: The stems of its name and description.
        topical: Those, and the stems of its intents' names.
        vocabulary: The stems of every name and description in it.
    """

    def __init__(self, service: Service) -> None:
        self.service = service
        self.general = stems(f"{in_words(service.name)} {service.description}")
        self.topical = self.general | stems(" ".join(map(in_words, service.intents)))
        self._of_intents = {
            name: stems(" ".join([in_words(name), intent.description, *intent.examples]))
            for name, intent in service.intents.items()
        }
        self.vocabulary = self.topical.union(*self._of_intents.values(), *map(self.of_slot, service.slots))

    def of_slot(self, name: str) -> frozenset[str]:
        """The stems of a slot's `name` and description."""
        return stems(f"{in_words(name)} {self.service.slots[name].description}")

    def topical_words(self, text: str) -> frozenset[str]:
        """The stems in `text` that suggest this service. A verb such as "find" suggests none by itself."""
        verbs = {stem(verb) for same in _SAME_VERBS for verb in same} | stems("order get cancel make something")
        return stems(_AS_A_PLACE.sub("", plain(text))) & self.topical.union(*self._of_intents.values()) - verbs

    def slots(self, text: str, loosely: bool = False) -> list[str]:
        """The slots that a text speaks of.

        Args:
            text: It may have a slot's name, label, column or description, or ask "how much".
            loosely: Whether part of a description will do, if that part is no other slot's.
        """
        said, slots, found = stems(text), self.service.slots, {}
        for name, slot in slots.items():
            if self._is_only_the_subject(name, text):
                continue
            wordings = [stems(in_words(one or "")) for one in (name, slot.label, slot.column)]
            wordings.append(stems(slot.description) - self.topical)
            shared = said & self.of_slot(name).union(*wordings)
            part = shared - self.topical
            others = [self.of_slot(other) for other in slots if other != name]
            is_telling = part - _VAGUE_NOUNS and not any(part <= other for other in others)
            if any(words and words <= said for words in wordings) or (loosely and is_telling):
                found[name] = shared
        # "The departure time" does not speak of the departure.
        named = [name for name, own in found.items() if not any(own < other for other in found.values())]
        prices = [name for name, slot in slots.items() if is_price(slot)] if asks_price(text) else []
        named = [name for name in named if not (prices and slots[name].type == "count")]  # "How much are tickets?"
        lengths = [name for name, slot in slots.items() if slot.type == "time_period" and "how long" in plain(text)]
        places = self._whereabouts() if _WHERE_QUESTION.search(plain(text)) else []
        return list(dict.fromkeys([*named, *lengths, *prices, *places]))

    def is_refused(self, intent: str, text: str) -> bool:
        """Whether `text` says that an `intent` is not wanted, and not just that some value is not."""
        vague = self.nouns(intent) | stems("anything yet now after all more just")
        return any(verb in self.verbs(intent) and stems(rest) <= vague for verb, rest in cues.refusals(text))

    def intent(self, text: str) -> str | None:
        """The only intent that has `text` as an example or whose verb `text` has. Other words settle a tie."""
        said, intents = cues.without_supposing(text), self.service.intents
        words = said.split()
        verbs = {
            word
            for index, word in enumerate(words)
            if (index == 0 or words[index - 1] not in _BEFORE_A_NOUN)
            and not cues.negates_next(" ".join(words[:index][-4:]))
        }
        wanted = "".join(_WANTED_THING.findall(said)[:1])  # "make a reservation"
        verbs |= {verb for name in intents for verb in self.verbs(name) if _is_meant(verb, verbs, wanted)}
        named = [name for name in intents if any(plain(example) in said for example in intents[name].examples)]
        by_verb = [name for name in intents if self.verbs(name) & verbs]
        undoing = [name for name in by_verb if self.undoes(name)]  # "cancel order 12" is no order
        return self._best(undoing or named or by_verb, text)

    def hints(self, intent: str, rivals: list[str], text: str) -> int:
        """How many words `text` has, such as "complaint", that are the `intent`'s and none of its `rivals`'."""
        others = (self._of_intents[name] for name in rivals if name != intent)
        return len(stems(text) & self._of_intents[intent].difference(self.general, *others))

    def verbs(self, intent: str) -> set[str]:
        """The words that start an `intent`'s name and its description, with their synonyms."""
        phrases = (in_words(intent), self.service.intents[intent].description)
        verbs = {plain(phrase).partition(" ")[0] for phrase in phrases}
        return verbs.union(*(same for same in _SAME_VERBS if same & verbs)) - _VAGUE_VERBS

    def nouns(self, intent: str) -> frozenset[str]:
        """The stems of the words that describe an `intent`."""
        return self._of_intents[intent]

    def undoes(self, intent: str | None) -> bool:
        """Whether an `intent` changes or cancels an earlier transaction."""
        if intent is None:
            return False
        about = f"{in_words(intent)} {self.service.intents[intent].description}"
        return cues.undoes(about) and not stems("money funds") & stems(about)  # moving money undoes nothing

    def is_known(self, word: str) -> bool:
        """Whether a lower-case `word` is a small one, or one that the schema uses."""
        return word in SMALL_WORDS or stem(word) in self.vocabulary

    def _is_only_the_subject(self, name: str, text: str) -> bool:
        """A florist's column of flowers is meant by "which flowers are in it?", and not by "I need flowers"."""
        own = stems(in_words(name))
        if name in self.service.state_slots or not own <= self.topical or not own & stems(text):
            return False
        is_all_of_it = len(text.split()) <= len(own) + 1 and stems(text) == own
        return not is_all_of_it and not any(own & stems(words) for words in _ASKED_FOR.findall(plain(text)))

    def _whereabouts(self) -> list[str]:
        """The column that says most exactly where a row is, if there is one."""
        columns = [name for name, slot in self.service.slots.items() if slot.column and name != self.service.key]
        return [name for word in _WHEREABOUTS for name in columns if stem(word) in self.of_slot(name)][:1]

    def _best(self, intents: list[str], text: str) -> str | None:
        shared = {name: len(self._of_intents[name] & stems(text)) for name in intents}
        best = [name for name in intents if shared[name] == max(shared.values())]
        return best[0] if len(best) == 1 else None


def _is_meant(verb: str, said: set[str], noun: str) -> bool:
    """Whether one of the words that were `said` is a slip for a `verb`, or whether a `noun` is made from it."""
    nouns = (f"{verb.removesuffix('e')}{ending}" for ending in ("ing", "ation", "ment", "t"))
    is_its_noun = bool(noun) and (stem(noun) == stem(verb) or any(is_slip(noun, one) for one in nouns))
    return is_its_noun or any(is_slip(word, verb) and not word.startswith(verb) for word in said)


def asks_price(text: str) -> bool:
    """Whether `text` speaks of what something costs."""
    return bool(_PRICE_QUESTION.search(plain(text)))


def is_price(slot: Slot) -> bool:
    """Whether a `slot` says what something costs."""
    return slot.type == "money" or bool(_PRICE.search(f"{in_words(slot.name)} {slot.description.lower()}"))
