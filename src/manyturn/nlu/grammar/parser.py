"""Finds every way in which a whole span can be read as a symbol of the grammar.

A symbol is defined by any number of rules, phrase tables and terminals. A rule's pattern is a row of items:

    word|other    one of these words
    <symbol>      a symbol, whose value reaches the rule's function as the keyword argument `symbol`
    <name:symbol> the same, as the argument `name`
    <_symbol>     a symbol that has no value
    item?         an optional item

A function returns the rule's value, which must be hashable, or None to reject the reading. No rule may start with
the symbol that it defines.
"""

import functools
import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from manyturn.nlu.grammar.tokens import tokenize

NUMERAL, WORD = "<numeral>", "<word>"

Function = TypeVar("Function", bound=Callable[..., Any])
Match = tuple[int, Any]  # the position after the last token read, and the value

_SYMBOL_ITEM = re.compile(r"<(?:(\w+):)?(\w+)>")
_JOINING_HYPHEN = re.compile(r"(?<=\w)-(?=[^\W\d])")


class _Item(NamedTuple):
    words: frozenset[str]
    symbol: str | None
    argument: str | None
    optional: bool

    @classmethod
    def from_text(cls, text: str) -> "_Item":
        optional, text = text.endswith("?"), text.removesuffix("?")
        if reference := _SYMBOL_ITEM.fullmatch(text):
            name, symbol = reference.groups()
            return cls(frozenset(), symbol, None if symbol.startswith("_") else name or symbol, optional)
        return cls(frozenset(text.split("|")), None, None, optional)


@dataclass
class _Rule:
    pattern: str
    build: Callable[..., Any]

    @functools.cached_property
    def items(self) -> list[_Item]:
        return [_Item.from_text(text) for text in self.pattern.split()]

    @functools.cached_property
    def starts(self) -> frozenset[str]:
        starts: frozenset[str] = frozenset()
        for item in self.items:
            starts |= _starts(item.symbol) if item.symbol else item.words
            if not item.optional:
                break
        return starts

    def problem(self) -> str | None:
        if undefined := [item.symbol for item in self.items if item.symbol and item.symbol not in _DEFINITIONS]:
            return f"{undefined[0]} is not defined"
        with_values = [item for item in self.items if item.argument]
        for items in (with_values, [item for item in with_values if not item.optional]):
            if self.build is _only_value and len(items) != 1:
                return "an alias needs exactly one value"
            try:
                inspect.signature(self.build).bind(**{str(item.argument): None for item in items})
            except TypeError as error:
                return str(error)
        return None

    def match(self, chart: "_Chart", start: int) -> Iterator[Match]:
        partial: list[tuple[int, dict[str, Any]]] = [(start, {})]
        for words, symbol, argument, optional in self.items:
            extended = list(partial) if optional else []
            for position, arguments in partial:
                if symbol:
                    for end, value in chart.matches(symbol, position):
                        extended.append((end, {**arguments, argument: value} if argument else arguments))
                elif chart.words[position] in words:
                    extended.append((position + 1, arguments))
            if not extended:
                return
            partial = extended
        for end, arguments in partial:
            yield end, self.build(**arguments)


@dataclass
class _Phrases:
    load: Callable[[], Mapping[str, Any]]

    @functools.cached_property
    def starts(self) -> dict[str, list[tuple[list[str], Any]]]:
        by_first_word = defaultdict(list)
        for alternatives, value in self.load().items():
            for phrase in alternatives.lower().split("|"):
                words = tokenize(phrase)
                by_first_word[words[0]].append((words, value))
        return dict(by_first_word)

    def match(self, chart: "_Chart", start: int) -> Iterator[Match]:
        for words, value in self.starts[chart.words[start]]:
            if chart.words[start : start + len(words)] == words:
                yield start + len(words), value


@dataclass
class _Terminal:
    starts: frozenset[str]
    convert: Callable[[str], Any]

    def match(self, chart: "_Chart", start: int) -> Iterator[Match]:
        yield start + 1, self.convert(chart.tokens[start])


_DEFINITIONS: dict[str, list[_Rule | _Phrases | _Terminal]] = {}


@functools.cache
def _starts(symbol: str) -> frozenset[str]:
    """The words, and kinds of token, with which a symbol can begin."""
    return frozenset().union(*(definition.starts for definition in _DEFINITIONS[symbol]))


class _Chart:
    """One span's tokens, with what each symbol has matched at each position."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        # The empty word marks the end, and matches nothing.
        self.words = [*(token.lower() for token in tokens), ""]
        self.kinds = [*(NUMERAL if token[-1].isdecimal() else WORD for token in tokens), ""]
        self.found: dict[tuple[str, int], list[Match]] = {}

    def matches(self, symbol: str, start: int) -> list[Match]:
        if (found := self.found.get((symbol, start))) is None:
            found = self.found[symbol, start] = []
            word, kind = self.words[start], self.kinds[start]
            for definition in _DEFINITIONS[symbol]:
                if word in definition.starts or kind in definition.starts:
                    for match in definition.match(self, start):
                        if match[1] is not None and match not in found:
                            found.append(match)
        return found


def rule(symbol: str, *patterns: str) -> Callable[[Function], Function]:
    """A decorator that makes a function the meaning of some patterns.

    Args:
        symbol: The symbol that the patterns are ways of writing.
        patterns: Rows of items, as this module's docstring describes.
    """

    def register(build: Function) -> Function:
        _DEFINITIONS.setdefault(symbol, []).extend(_Rule(pattern, build) for pattern in patterns)
        return build

    return register


def alias(symbol: str, *patterns: str) -> None:
    """Let `symbol` be written as any of `patterns`, with the value of the one symbol in the pattern that has one."""
    rule(symbol, *patterns)(_only_value)


def constant(symbol: str, value: Any, *patterns: str) -> None:
    """Let `symbol` be written as any of `patterns`, always with the same `value`."""
    rule(symbol, *patterns)(lambda **_: value)


def phrases(symbol: str, table: Mapping[str, Any] | Callable[[], Mapping[str, Any]]) -> None:
    """Let a symbol be written as fixed phrases.

    Args:
        symbol: The symbol.
        table: Values, each keyed by its phrases with bars between them; or a function to call for them on first use.
    """
    _DEFINITIONS.setdefault(symbol, []).append(_Phrases(table if callable(table) else lambda: table))


def filler(symbol: str, alternatives: str) -> None:
    """Define a `symbol` without a value, from `alternatives`: phrases with bars between them."""
    phrases(symbol, {alternatives: True})


def terminal(symbol: str, kind: str) -> Callable[[Function], Function]:
    """A decorator for a function that gives the value of a single token, or None.

    Args:
        symbol: The symbol that the token stands for.
        kind: The tokens that the function is shown: `NUMERAL`, or `WORD` for all others.
    """

    def register(convert: Function) -> Function:
        _DEFINITIONS.setdefault(symbol, []).append(_Terminal(frozenset([kind]), convert))
        return convert

    return register


def readings(text: str, symbol: str, ignore: frozenset[str] = frozenset()) -> list[Any]:
    """Read the whole of a text as a symbol.

    Args:
        text: The span.
        symbol: What to read it as.
        ignore: Tokens that may stand anywhere and mean nothing.

    Returns:
        The value of each reading that accounts for every token.
    """
    # A hyphen before a letter joins "twenty-one" more often than it spans "Mon-Fri".
    for spelling in dict.fromkeys([_JOINING_HYPHEN.sub(" ", text), text]):
        tokens = [token for token in tokenize(spelling) if token.lower() not in ignore]
        if values := [value for end, value in _Chart(tokens).matches(symbol, 0) if end == len(tokens)]:
            return values
    return []


def problems() -> list[str]:
    """The mistakes in the rules, which would otherwise show only when a span happens to reach them."""
    found = []
    for symbol, definitions in _DEFINITIONS.items():
        for definition in definitions:
            if isinstance(definition, _Rule) and (problem := definition.problem()):
                found.append(f"{symbol}: {definition.pattern}: {problem}")
    return found


def _only_value(**values: Any) -> Any:
    (value,) = values.values()
    return value
