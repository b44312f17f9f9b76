"""Counts of people and things: "three", "ten of us", "my wife and I", "two double rooms"."""

from typing import NamedTuple

from manyturn.nlu.grammar.numbers import Number
from manyturn.nlu.grammar.parser import WORD, alias, constant, filler, phrases, rule, terminal

PEOPLE, ROOMS, ANYTHING = "people", "rooms", "anything"

_ONE_PERSON = (
    "adult|person|guest|passenger|traveller|traveler|visitor|diner|customer|client|student|senior|pensioner|member"
    "|individual|occupant|attendee|schoolchild|twin sister|twin brother|nanny|babysitter|stepson|stepdaughter"
    "|child|kid|baby|infant|toddler|newborn|teen|teenager|minor|youngster|boy|girl|little one|grown up|grownup"
    "|man|woman|lady|gentleman|guy|friend|mate|buddy|colleague|coworker|co worker|boss|assistant|companion|carer"
    "|wife|husband|spouse|partner|girlfriend|boyfriend|fiance|fiancee|other half|significant other|plus one"
    "|son|daughter|mother|mum|mom|father|dad|parent|brother|sister|sibling|cousin|aunt|uncle|niece|nephew|relative"
    "|grandmother|grandma|granny|grandfather|grandpa|grandad|grandson|granddaughter|grandchild|roommate|flatmate"
)
_ONE_ROOM = "room|bedroom|suite|single|double|twin|triple|apartment|studio"
_ONE_THING = "bed|cot|crib|seat|ticket|table|place|space|bag|item|piece|unit|card|car|night|day|week|month|year|time"
# Words that end in s and yet change a number, rather than name what is counted.
_NOT_COUNTED = frozenset(
    {"ones", "twos", "threes", "fours", "fives", "tens", "hundreds", "thousands", "dozens", "scores", "lakhs", "lacs"}
    | {"crores", "halves", "thirds", "quarters", "pairs", "couples", "twins", "triplets", "families", "groups"}
    | {"plus", "minus", "tops", "upwards", "onwards", "downwards", "perhaps"}
)

# Words that would make "a ... room" more or less than one.
_NOT_MODIFIERS = frozenset(
    {"and", "n", "or", "nor", "but", "with", "without", "plus", "for", "per", "each", "every", "of", "no", "not"}
    | {"a", "an", "another", "the", "my", "our", "his", "her", "their", "i", "me"}
    | {"half", "few", "couple", "pair", "dozen", "hundred", "thousand", "million"}
    | set(_ONE_PERSON.split("|"))
)


class Count(NamedTuple):
    """A number of people, rooms or other things. Only counts of one kind add up."""

    number: Number
    kind: str


phrases("one_noun", {_ONE_PERSON: PEOPLE, _ONE_ROOM: ROOMS})
phrases("one_noun", {thing: thing for thing in _ONE_THING.split("|")})
phrases("plural_noun", {_ONE_PERSON.replace("|", "s|") + "s": PEOPLE, _ONE_ROOM.replace("|", "s|") + "s": ROOMS})
phrases("plural_noun", {"people|ppl|pax|children|babies|men|women|ladies|gentlemen|grandchildren|grandkids": PEOPLE})
phrases("plural_noun", {"folks|buddies|others|of us|of them|of you": PEOPLE})
filler(
    "_adjective",
    "more|other|extra|additional|new|separate|same|little|small|big|large|young|younger|youngest|old|older|oldest"
    "|elder|eldest|elderly|teenage|adult|child|baby|best|good|nice|cheap|quiet|single|double|twin|triple|family|king"
    "|queen|size|sized|standard|basic|regular|superior|deluxe|luxury|executive|junior|master|private|hotel|adjoining"
    "|adjacent|connecting|en suite|ensuite|accessible|disabled|wheelchair|pet|friendly|smoking|non smoking|sea view"
    "|available|bedded|return|one way|first class|economy|business",
)
constant("_adjective", True, "<age:small_number> -? year|years|yr|month|months old")
constant("_size", True, "<small_number> bed|beds|bedroom|person|people")
constant("_adjectives", True, "<_adjective> <_adjectives>?")
constant("_ages", True, "<small_number> ,|and|&? <_ages>?")
constant("_detail", True, "aged|ages <_ages>", "under|over <small_number>", "in law")
filler("_determiner", "a|an|another|the|my|our|his|her|their|your|this|that")
filler("_possessive", "the|my|our|his|her|their|your|all|all the|these|those|another")


@terminal("_any_modifier", WORD)
def _any_modifier(token: str) -> bool | None:
    """Whatever describes it, "a ... room" is one room."""
    return (token.isalpha() and token.lower() not in _NOT_MODIFIERS) or None


@terminal("any_plural", WORD)
def _any_plural(token: str) -> str | None:
    word = token.lower()
    is_plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "ths", "illions"))
    return word.removesuffix("s") if is_plural and word not in _NOT_COUNTED else None


alias("noun", "<one_noun>", "<plural_noun>", "<any_plural>")
constant("how_many", 0, "no|without any?", "none")
constant("how_many", 2, "both", "a? pair of")
alias("how_many", "<number> x?", "<couple>")
phrases(
    "group",
    {
        "i|me|myself|he|she|him|her|me myself and i|me , myself and i": Count(1, PEOPLE),
        "couple|a couple|the couple|a married couple": Count(2, PEOPLE),
        "nobody|no one|noone": Count(0, PEOPLE),
        "another|another one|one more|the other": Count(1, ANYTHING),
        "twins|my twins|our twins|the twins|parents|my parents|our parents|my grandparents": Count(2, PEOPLE),
        "triplets|my triplets|our triplets": Count(3, PEOPLE),
    },
)


@rule("group", "<_possessive>? <number:how_many> <_adjectives>? <kind:noun> <_detail>?")
@rule("group", "<_determiner>? <_adjectives>? <kind:one_noun> <_detail>?")
@rule("group", "<_determiner> <_any_modifier> <_any_modifier>? <_adjectives>? <kind:one_noun> <_detail>?")
@rule("group", "a|an|the <_size> <_adjectives>? <kind:one_noun>")
def _counted(kind: str, number: Number = 1) -> Count:
    return Count(number, kind)


@rule("group", "<_determiner> <age:small_number> -? year|yr|month old")
def _child_of_an_age(age: int) -> Count:
    return Count(1, PEOPLE)


@rule("group", "<_determiner>? party|group|family|team of <number> <_people>?")
@rule("group", "us <number>", "<number> other|more")
def _party(number: Number) -> Count:
    return Count(number, PEOPLE)


@rule("group", "<number> couple|couples")
def _couples(number: Number) -> Count:
    return Count(2 * number, PEOPLE)


filler("_people", "people|persons|adults|guests")
filler("_and", ",|and|, and|&|+|plus|with|and then|and also|along with|together with|as well as")
filler("_i_am", "im|i am|i|ill|ill be|i will|i will be|im going to be|i am going to be")
filler("_coming", "come|coming|travel|travelling|traveling|go|going|stay|staying|arrive|arriving")
alias("groups", "<group>")


@rule("groups", "<group> <_and> <rest:groups>")
@rule("groups", "<group> <rest:numbered_groups>")
def _sum(group: Count, rest: Count) -> Count | None:
    kinds = {group.kind, rest.kind} - {ANYTHING}
    return Count(group.number + rest.number, kinds.pop() if kinds else ANYTHING) if len(kinds) < 2 else None


@rule("groups", "<_i_am> <_coming>? with <groups>", "<_i_am> bring|bringing|taking <groups>")
def _speaker_and(groups: Count) -> Count | None:
    return _sum(Count(1, PEOPLE), groups)


@rule("numbered_groups", "<number> <kind:noun> <_and>? <rest:numbered_groups>?")
def _numbered_groups(number: Number, kind: str, rest: Count | None = None) -> Count | None:
    """The later part of "2 adults 2 children"."""
    return _sum(Count(number, kind), rest) if rest else Count(number, kind)


@rule("groups", "<group> +|plus <number>", "<number> +|plus <group>")
def _group_plus_number(group: Count, number: Number) -> Count:
    return Count(group.number + number, group.kind)


@rule("total", "<groups>")
def _total(groups: Count) -> Number:
    return groups.number


phrases("total", {"none|no|without": 0, "a|an|once": 1, "twice|both|pair|a pair": 2, "thrice": 3})
filler("_alone", "alone|solo|by myself|on my own")
constant("total", 1, "<_i_am>? <_coming>? <_alone>")
alias("total", "<signed_number>", "x <number>", "<number> -? star", "<number> x", "a? table for <number> <_people>?")
filler("_count_opening", "for|a total of|total of|we are|were|we will be|there are|there will be|it is|its|it will be")
filler("_count_closing", "in total|total|in all|altogether|all together|including me|including myself")


@rule("count", "<_count_opening>? <_about>? <total> <_count_closing>? <_or_so>?")
@rule("whole_number", "<total:signed_number>")
def _whole(total: Number) -> int | None:
    return int(total) if total.denominator == 1 else None
