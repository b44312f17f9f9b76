"""Finding where a value starts and ends when it may be any words, as a name, a place or a reason may."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz, process

from manyturn.assistant import cues, persons
from manyturn.assistant.scanning import shaped_spans
from manyturn.assistant.spotting import CHANGE_TO, Spotter
from manyturn.assistant.traits import End, Shape, is_free
from manyturn.assistant.values import WEEKDAYS
from manyturn.assistant.words import SMALL_WORDS, plain, stems, stems_in_order
from manyturn.spans import Span

_LEAD_IN = re.compile(
    r"(?i)(?:(?:no|nope|um+|er+m?|uh+|hm+|oh|ok|okay|well|so|sure|yes|yeah|yep|actually|maybe|probably|just|sorry|oops|"
    r"wait|hi|hello|hang on|hold on|one (?:moment|sec\w*)|please|of course|i think|i guess|make (?:it|that)|"
    r"let['’]?s (?:say|do|go with)|(?:it|that)(?:['’]?s| is| will be|['’]ll be| would be|['’]d be| should be)|this is|"
    r"(?:i|we)(?:['’]?m|['’]re| am| are| live|['’]ll be| will be)|(?:she|he)(?:['’]s| is)|(?:can|could) you|you can|"
    r"(?:i|we)(?:['’]d| would)? (?:like|want|need)(?: it| to go)?|(?:call|name) (?:it|me|her|him)|called|named|"
    r"(?:put|book) (?:it|me|us)(?: down)?|(?:the )?name(?: is|['’]s| of|:)?|(?:send|deliver|bring|take|collect|"
    r"get)(?: (?:it|me|us|them))?|"
    r"(?:pick|drop)(?: (?:it|me|us|them))? (?:up|off)|going|heading|headed|departing|(?:how|what) about|off|flying|"
    r"travell?ing|leaving|under|use|in|at|"
    r"for|to|from|as)(?:[,.! ]+|…))*"
)
_SIGN_OFF = re.compile(
    r"(?i)(?:[, ]+(?:please|pls|thanks|thank you|cheers|then|here|speaking|for (?:me|us)|i think|instead|sorry|"
    r"if possible))*[.!? ]*$"
)
_IS = re.compile(r"(?i)(?:['’]s| is| are| was| (?:should|will|would|needs to) (?:be|read)|:| to) (?=\S)")
_CLAUSE_END = re.compile(
    r"(?i)(?<!\b[a-z])(?<!\b[dms][rst])(?<!\bmrs)\. |[;!?]|,? (?:not|instead of|rather than|but|because|and (?:i|we|"
    r"my|the|it))\b|"
    r", (?!(?-i:[A-Z][a-z]|[A-Z]+\d|\d))| - "
)
_NO_VERB = r"(?!(?:be|go|get|leave|depart|arrive|travel|head|start|come|take|pick|drop|have|book|make|do)\b)"
_GOING = re.compile(
    r"(?i)(?:\w+[,.] )*(?:i|we|it|you|can|could|please|the (?:taxi|cab|car|driver))\b(?-i:[a-z'’ ]*?) "
    rf"(?:from|to|at|for) {_NO_VERB}"
)
_QUOTED = re.compile(r"""(?:^|\s)["“]([^"“”]+)["”]\W*(?:please|thanks)?\W*$""")
_DICTATION = re.compile(r"(?i)(?:please |just |can you )*(?:write|say|it should say):? (?=\w)")
_CAPITALISED = r"(?:(?:Mr|Mrs|Ms|Dr)\.? )?[A-Z][\w'’-]*(?: (?:van |von |de |[A-Z]\. )*(?!I\b)[A-Z][\w'’-]*)*"
_RELATIVE = re.compile(rf"(?:(?:[Mm]y|[Oo]ur|[Mm]e)\b[a-z ]*,?|[Tt]he [a-z ]+,) ({_CAPITALISED})")
_OWN_NAME = re.compile(
    rf"(?i:\b(?:i['’]?m|i am|this is|it['’]?s|under(?: the name(?: of)?)?|name(?: of)?|for)) ({_CAPITALISED})|"
    rf"(?:^|[,.] )({_CAPITALISED})(?= here\b| speaking\b)|(?i:\bunder (?:the name (?:of )?)?)([a-z]+(?: [a-z]+)?)$"
)
_PLACE = re.compile(
    r"(?i)\b(from|to|(?:me|us) up at|(?:me|us|it) off at) "
    r"((?:(?!(?:to|from|at|on|for|by|and|please|with|in|after|before|around|so|now|asap|\w+ing (?:at|by|after))\b)"
    r"[\w'’&-]+\.?(?: |\b)){1,6})"
)
_NAMED_ROW = re.compile(
    rf"(?i:\b(?:book|reserve|try|at|with|prefer|called|about) )(?:((?i:the )(?:[\w'’-]+ ?){{1,3}})|({_CAPITALISED}))"
)
_NAME_ENDS = r"(?=[,.!]? *$|, | (?:for|on|at|please|instead|then|tonight|tomorrow|this|next|[a-z]+day)\b)"
_BOOKED = re.compile(rf"(?i)\b(?:book|reserve) (?:the )?((?:[a-z'’]+ ){{1,2}}?[a-z]+){_NAME_ENDS}")
_NUMBERED = re.compile(rf"(?i)(?<!\ba )\b([a-z]+ \d{{1,3}}){_NAME_ENDS}")
_NO_NAMES = stems(
    "same first second third last next other place spot table room moment weekend time day morning afternoon evening "
    "night end latest earliest least most cheapest best minute rest whole lot way price number address some any "
    "good great nice cheap big small new free "
    "tasty decent different another particular specific certain what which"
)
_HESITATION = re.compile(r"(?i)(?:h+m+|u+m+|e+r+m*|wait|hold on|hang on|one (?:moment|sec\w*)|let me|sorry|pardon)\b")
_SENTENCE = re.compile(r"\b(?:i|im|ill|ive|id|we|you|it|its|is|are|was|dont|cant|thats|not)\b")
_LONGEST = {"person": 5, "name": 8, "place": 14}  # words
_LONGEST_OTHER = 8
_MOST_ROWS_COMPARED = 1000
_SHORTEST_MISSPELT_NAME = 8  # characters
_LONGEST_MISSPELT_NAME = 4  # words
_NEARLY = 87  # per cent


def bare(text: str) -> str:
    """A `text` without the words that only lead into an answer or round it off.

    >>> bare("Um, it's 4 Park Row, thanks.")
    '4 Park Row'
    """
    return text[slice(*_trimmed(text, 0, len(text)))]


def fits(shape: Shape | None, words: str) -> bool:
    """Whether `words` can be a value of that `shape`."""
    if shape in ("email", "phone"):
        return any(span[:2] == (0, len(words)) for span in shaped_spans(words, shape))
    if shape == "person":
        return not re.search(r"[\d@]", words)
    is_like_a_code = re.search(r"\d", words) or words.isupper() or (words.isalpha() and not words.istitle())
    return shape not in ("code", "postcode") or bool(is_like_a_code and len(words.split()) <= 4 and "@" not in words)


def answer(spotter: Spotter, asked: str, text: str, others: Sequence[Span]) -> Span | None:
    """The part of a message that answers the question for a slot that takes any words.

    Args:
        spotter: The service's.
        asked: The slot.
        text: The message.
        others: The values that were spotted in it for other slots. They may be part of it, as in "Friday Street".
    """
    shape = spotter.traits[asked].shape
    if shape != "prose" and (quoted := _QUOTED.search(text)):
        return Span(*quoted.span(1), asked)
    if shape == "prose":
        lead_in = _DICTATION.match(text)
        return Span(lead_in.end() if lead_in else 0, len(text.rstrip(". ")), asked)
    start, end = 0, len(text)
    for stated in _IS.finditer(text):  # "the number is 12"
        if _names(spotter, asked, text[: stated.start()], loosely=True):
            start = stated.end()
            break
    start, end = _trimmed(text, start, end)
    if shape == "place" and (going := _GOING.match(text)):
        start = max(start, going.end())
    if clause_end := _CLAUSE_END.search(text, start, end):
        end = clause_end.start()
    for other in sorted(others, reverse=True):
        lead = re.search(r"(?i)(?:,|\b(?:at|on|for|by|and|from|to|with))(?: \w+){0,3} $", text[start : other.start])
        is_typed = spotter.service.slots[other.slot].type != "text" or spotter.traits[other.slot].shape
        if start <= other.start < end and (lead or (is_typed and other.end >= end)):
            end = start + lead.start() if lead else other.start
    start, end = _trimmed(text, start, end)
    own = _RELATIVE.fullmatch(text[start:end])
    if own and shape in ("person", "name"):
        start += own.start(1)  # "my son Tom"
    if shape != "place" and (article := re.compile(r"an? (?=\w)").match(text, start, end)):
        start = article.end()
    words = text[start:end]
    is_covered = any(other.start <= start and end <= other.end for other in others)
    is_a_sentence = _SENTENCE.search(plain(words)) and not words.istitle()
    is_too_long = len(words.split()) > _LONGEST.get(shape or "", _LONGEST_OTHER)
    if shape == "person" and persons.is_a_thing(words, text):
        return None
    if not stems(words) or is_covered or is_a_sentence or is_too_long or _HESITATION.match(words):
        return None
    return Span(start, end, asked)


def unasked(spotter: Spotter, text: str, slots: Sequence[str], others: Sequence[Span]) -> list[Span]:
    """The values that a message marks out for free slots, as "I'm Ann", "the note is ..." and "from ... to ..." do.

    Args:
        spotter: The service's.
        text: The message.
        slots: Those that it may be about.
        others: The values that were spotted in it.
    """
    free = [name for name in slots if is_free(spotter.service.slots[name])]
    found: list[Span] = []
    for span in (*_stated(spotter, text, free), *_own_name(spotter, text, free), *_places(spotter, text, free)):
        inside = [other for other in others if other.overlaps(span)]
        typed = [other.start for other in inside if spotter.service.slots[other.slot].type != "text"]
        is_prose = spotter.traits[span.slot].shape == "prose"
        start, end = span[:2] if is_prose else _trimmed(text, span.start, min([span.end, *typed]))
        words = text[start:end]
        is_new = not any(other.slot == span.slot or other.overlaps(span) for other in found)
        may_grow = spotter.traits[span.slot].shape == "place" and not re.search(
            r"\b[a-z]+$", words
        )  # by a house's name
        is_taken = any(
            (other.start <= start and end <= other.end) or (other.slot == span.slot and not may_grow)
            for other in inside
        )
        if stems(words) and is_new and not is_taken and fits(spotter.traits[span.slot].shape, words):
            found.append(Span(start, end, span.slot))
    return found


def unknown_name(spotter: Spotter, text: str, others: Sequence[Span]) -> str | None:
    """The name in "book the Ritz", if it is neither the schema's words nor one of the `others` that were spotted."""
    for found in _NAMED_ROW.finditer(text):
        group = found.lastindex or 0
        words = re.split(r"(?i) (?:for|on|at|in|to|with|and|please|then|instead|tonight|tomorrow)\b", found[group])[0]
        span = Span(found.start(group), found.start(group) + len(words), "")
        is_ordinary = any(spotter.names.is_known(word) for word in plain(words).split()[-1:])
        is_a_name = words != words.lower() or not is_ordinary
        is_new = not all(map(spotter.names.is_known, plain(words).split())) and not stems(words) & _NO_NAMES
        if is_a_name and is_new and not re.search(r"\d", words) and not any(map(span.overlaps, others)):
            return words.strip()
    return next(_like_a_row(spotter, text, others), None)


def misspelt_row(spotter: Spotter, text: str, others: Sequence[Span]) -> str | None:
    """The words of `text` that are nearly a row's name, unless that is short or they are one of the `others`."""
    names = spotter.service.known_values(str(spotter.service.key))
    if len(names) > _MOST_ROWS_COMPARED:
        return None
    long_names = [name.lower() for name in names if len(name) >= _SHORTEST_MISSPELT_NAME]
    tokens, near = list(re.finditer(r"[\w'’]+", text)), {}
    for index, first in enumerate(tokens):
        for last in tokens[index : index + _LONGEST_MISSPELT_NAME]:
            span, words = Span(first.start(), last.end(), ""), text[first.start() : last.end()]
            found = process.extractOne(words.lower(), long_names, scorer=fuzz.ratio, score_cutoff=_NEARLY)
            is_new = found and not all(map(spotter.names.is_known, plain(words).split()))
            cut = [one for one in others if one.overlaps(span) and not span.start <= one.start < one.end <= span.end]
            # "A theatre" is a kind of place, however like "ADC Theatre" it is spelt.
            is_other = any(one.overlaps(span) and stems(words) <= stems(text[one.start : one.end]) for one in others)
            if found and is_new and not cut and not is_other:
                near[words] = found[1]
    return max(near, key=near.__getitem__, default=None)


def unknown_kinds(spotter: Spotter, text: str, others: Sequence[Span]) -> dict[str, str]:
    """The "Martian" of "Martian food", by slot, if no row has it. It must not be passed over as if it were not said."""
    service, found = spotter.service, {}
    kinds = [name for name in service.state_slots if name in spotter.listed and name != service.key]
    unlisted = [name for name in kinds if not service.slots[name].values]
    for pair in re.finditer(r"(?i)\b(?:an?|some|serv\w+|want|like|for|about) ([a-z]{3,})(?= ([a-z]+))", text):
        word, noun = pair[1], stems(pair[2])
        slots = [name for name in kinds if noun & spotter.own_words(name) and not spotter.traits[name].end]
        if word.istitle() and noun & stems(service.name) and len(unlisted) == 1:
            slots = unlisted
        is_new = not spotter.names.is_known(word.lower()) and not stems(word) & _NO_NAMES
        if len(slots) == 1 and is_new and not any(map(Span(*pair.span(1), "").overlaps, others)):
            found[slots[0]] = word
    return found


def _like_a_row(spotter: Spotter, text: str, others: Sequence[Span]) -> Iterator[str]:
    """Words that are built as the table's names are, such as "centre court" or "court 7"."""
    for found in (*_NUMBERED.finditer(text), *_BOOKED.finditer(text)):
        words = plain(found[1]).split()
        if found.re is _NUMBERED:
            is_alike = words[0] in spotter.numbered_rows
        else:
            is_plain = not SMALL_WORDS.intersection(words) and not stems(found[1]) & _NO_NAMES
            is_alike = is_plain and words[-1] in spotter.row_nouns
        if is_alike and not any(map(Span(*found.span(1), "").overlaps, others)):
            yield found[1]


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    lead_in = _LEAD_IN.match(text, start, end)
    start = lead_in.end() if lead_in and start <= end else start
    sign_off = _SIGN_OFF.search(text[start:end].rstrip(", "))
    return start, start + (sign_off.start() if sign_off else 0)


def _names(spotter: Spotter, slot: str, before: str, loosely: bool = False) -> bool:
    """Whether the last word of `before` is one of the slot's."""
    last = set(stems_in_order(" ".join(plain(before).split()[-2:]))[-1:])
    cues_of = spotter.traits[slot].cues
    if spotter.traits[slot].shape == "person":
        cues_of |= stems("name")
    return bool(last & (cues_of if loosely else cues_of - spotter.names.topical))


def _stated(spotter: Spotter, text: str, free: list[str]) -> Iterator[Span]:
    for stated in _IS.finditer(text):
        before = re.split(r"[.,;!?]", text[: stated.start()])[-1]
        slots = [name for name in free if _names(spotter, name, before)]
        shared = {name: len(stems(before) & spotter.traits[name].cues) for name in slots}
        slots = [name for name in slots if shared[name] == max(shared.values())]
        if len(slots) > 1 and re.search(r"(?i)\bmy name$", before):
            slots = [name for name in slots if spotter.traits[name].shape == "person"]
        start = stated.end()
        if mended := re.match(r"(?i)(?:wrong|incorrect|misspel+[te]d?|spel+[te]d? wrong\w*)\W+", text[start:]):
            start += mended.end()
        is_a_value = stated[0] != " to " or cues.corrects(before)
        is_a_remark = re.match(r"(?i)(?:wrong|incorrect|not|right|correct|fine|ok|good|misspel|spel)", text[start:])
        is_stating = len(slots) == 1 and is_a_value and not is_a_remark and not cues.is_question(before)
        if is_stating and (found := answer(spotter, slots[0], text[start:], [])):
            yield Span(start + found.start, start + found.end, slots[0])


def _own_name(spotter: Spotter, text: str, free: list[str]) -> Iterator[Span]:
    takers = [name for name in free if spotter.traits[name].shape == "person"]
    for found in _OWN_NAME.finditer(text) if len(takers) == 1 else ():
        group = found.lastindex or 0
        is_known = any(map(spotter.names.is_known, plain(found[group]).split()[:1]))
        if not is_known and found[group] not in WEEKDAYS and not persons.is_no_name(spotter, found[group]):
            yield Span(*found.span(group), takers[0])


def _is_ordinary(spotter: Spotter, word: str) -> bool:
    """Whether a `word` before "to" may be something other than a place."""
    verbs = (
        "fly",
        "get",
        "head",
        "travel",
        "drive",
        "ride",
        "wanna",
        "back",
        "over",
        "off",
        "change",
        "switch",
        "move",
    )
    return spotter.names.is_known(word) or word in verbs or word.endswith("ing") or not bare(f"{word} ")


def _places(spotter: Spotter, text: str, free: list[str]) -> Iterator[Span]:
    places = {spotter.traits[name].end: name for name in free if spotter.traits[name].shape == "place"}
    if not places.keys() >= {"from", "to"}:
        return
    start_ends = -1  # where the place that the journey starts from ends
    opening = re.match(r"(?i)((?:[a-z]+ ){1,3})to ", text)  # "Leeds to York"
    if opening and not any(_is_ordinary(spotter, word) for word in plain(opening[1]).split()):
        start_ends = opening.end(1)
        yield Span(0, start_ends - 1, places["from"])
    for found in _PLACE.finditer(text):
        end: End = "from" if re.search("(?i)from|up", found[1]) else "to"
        words = found[2].partition(". ")[0].rstrip()
        # "To" may as well lead to a verb.
        is_a_place = end == "from" or found.start() == start_ends or re.match(r"(?:the|my|our) |[A-Z\d]", words)
        is_a_change = CHANGE_TO.search(plain(text[: found.end(1)]))
        start_ends = found.start(2) + len(words) + 1 if end == "from" else -1
        if is_a_place and not is_a_change and plain(words) not in SMALL_WORDS | {"here"}:
            yield Span(found.start(2), found.start(2) + len(words), places[end])
