"""Amounts of money: "£12.50", "two and a half grand", "5 dollars and 20 cents"."""

from fractions import Fraction
from typing import NamedTuple

from manyturn.nlu.grammar.currencies import AMBIGUOUS, common_currency
from manyturn.nlu.grammar.numbers import Number
from manyturn.nlu.grammar.parser import alias, constant, filler, phrases, rule

_HUNDREDTH = Fraction(1, 100)


class Money(NamedTuple):
    """An amount, with an ISO code or `AMBIGUOUS`."""

    amount: Number
    currency: str


phrases(
    "small_change",
    {
        "p|pence|penny|pennies": Money(_HUNDREDTH, "GBP"),
        "c|¢|ct|cts|cent|cents|centavo|centavos|centime|centimes": Money(_HUNDREDTH, AMBIGUOUS),
        "us cent|us cents": Money(_HUNDREDTH, "USD"),
        "euro cent|euro cents|eurocent|eurocents": Money(_HUNDREDTH, "EUR"),
        "paisa|paise": Money(_HUNDREDTH, "INR"),
    },
)
phrases(
    "coin_or_note",
    {
        "fiver|fivers": Money(5, "GBP"),
        "tenner|tenners": Money(10, "GBP"),
        "nickel|nickels": Money(5 * _HUNDREDTH, "USD"),
        "dime|dimes": Money(10 * _HUNDREDTH, "USD"),
    },
)


@rule("price", "<currency> <amount:number>", "<amount:quantity> <currency>")
def _price(amount: Number, currency: str) -> Money:
    return Money(amount, currency)


@rule(
    "price", "<first:currency> <amount:number> <second:currency>", "<first:currency> <second:currency> <amount:number>"
)
@rule("price", "<amount:number> <first:currency> in? <second:currency>")
def _price_named_twice(amount: Number, first: str, second: str) -> Money | None:
    currency = common_currency(first, second)
    return Money(amount, currency) if currency else None


@rule("sum", "<price> ,? and|&? <hundredths:small_number> <small_change>")
def _price_and_change(price: Money, hundredths: int, small_change: Money) -> Money | None:
    if small_change.currency not in (price.currency, AMBIGUOUS):
        return None
    return _price_and_hundredths(price.amount, price.currency, hundredths)


@rule("sum", "<amount:quantity> <currency> and? <hundredths:small_number>")
def _price_and_hundredths(amount: Number, currency: str, hundredths: int) -> Money | None:
    return Money(amount + hundredths * _HUNDREDTH, currency) if amount.denominator == 1 else None


@rule("sum", "<amount:quantity> <currency> and <fraction>")
def _price_and_a_half(amount: Number, currency: str, fraction: Fraction) -> Money | None:
    return Money(amount + fraction, currency) if amount < 1000 else None


@rule("sum", "<quantity> <piece:small_change>", "<quantity>? <piece:coin_or_note>")
def _pieces(piece: Money, quantity: Number = 1) -> Money:
    return Money(quantity * piece.amount, piece.currency)


@rule("sum", "£ <number> p")
def _pounds_with_a_p(number: Number) -> Money | None:
    """Only a decimal shows that the pounds are meant: "£50p" is often 50 pence."""
    return Money(number, "GBP") if number.denominator > 1 else None


@rule("sum", "<number>")
def _bare_amount(number: Number) -> Money:
    return Money(number, AMBIGUOUS)


alias("sum", "<price>")
alias("signed_sum", "+? <sum>")


@rule("signed_sum", "<_minus> <sum>")
def _negative(sum: Money) -> Money:
    return Money(-sum.amount, sum.currency)


@rule("signed_sum", "<currency> - <number>")
def _negative_after_sign(currency: str, number: Number) -> Money:
    return Money(-number, currency)


filler("_rate", "each|apiece|in total|total|in cash|cash|worth")
constant("_rate", True, "a|an|per|/ hour|hr|night|day|week|wk|month|mo|year|yr|person|head")
filler("_rate", "pp|pcm")
alias("money", "for|of? <_about>? <signed_sum> <_rate>? <_or_so>?")
