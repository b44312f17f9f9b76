"""Holidays that have one date wherever English speakers keep them, or that only one country keeps."""

from datetime import date, timedelta

from dateutil.easter import easter
from dateutil.relativedelta import MO, SU, TH, relativedelta, weekday

from manyturn.nlu.grammar.calendar import Dates, one_day
from manyturn.nlu.grammar.lengths import YEAR
from manyturn.nlu.grammar.parser import alias, phrases


def _on(month: int, day: int, falls_on: weekday | None = None) -> Dates:
    """A day of the year or, with `falls_on`, a weekday counted from that day."""
    return Dates(lambda now: one_day(date(now.year, month, day) + relativedelta(weekday=falls_on)), YEAR)


def _from_easter(days: int) -> Dates:
    return Dates(lambda now: one_day(easter(now.year) + timedelta(days)), YEAR)


def _saint(name: str) -> str:
    return f"st {name}s|saint {name}s|st {name}|saint {name}"


# Each may be followed by "day".
phrases(
    "feast",
    {
        "new year|new years": _on(1, 1),
        "epiphany": _on(1, 6),
        "mlk|martin luther king|martin luther king jr": _on(1, 1, MO(3)),
        f"valentines|valentine|{_saint('valentine')}": _on(2, 14),
        _saint("david"): _on(3, 1),
        f"{_saint('patrick')}|{_saint('paddy')}": _on(3, 17),
        "april fools|april fool": _on(4, 1),
        _saint("george"): _on(4, 23),
        "easter": _from_easter(0),
        "ascension": _from_easter(39),
        "pentecost|whitsun": _from_easter(49),
        "juneteenth": _on(6, 19),
        "halloween|all hallows eve": _on(10, 31),
        "all saints": _on(11, 1),
        "all souls": _on(11, 2),
        "guy fawkes": _on(11, 5),
        "thanksgiving|thanks giving": _on(11, 1, TH(4)),
        _saint("andrew"): _on(11, 30),
        "christmas|xmas|x mas": _on(12, 25),
    },
)
alias("holiday_name", "<feast> day?")
phrases(
    "holiday_name",
    {
        "burns night": _on(1, 25),
        "australia day": _on(1, 26),
        "groundhog day": _on(2, 2),
        "presidents day|washingtons birthday": _on(2, 1, MO(3)),
        "international womens day": _on(3, 8),
        "shrove tuesday|pancake day|mardi gras": _from_easter(-47),
        "ash wednesday": _from_easter(-46),
        "mothering sunday": _from_easter(-21),
        "palm sunday": _from_easter(-7),
        "maundy thursday|holy thursday": _from_easter(-3),
        "good friday": _from_easter(-2),
        "holy saturday": _from_easter(-1),
        "easter sunday": _from_easter(0),
        "easter monday": _from_easter(1),
        "whit sunday": _from_easter(49),
        "whit monday": _from_easter(50),
        "earth day": _on(4, 22),
        "anzac day": _on(4, 25),
        "may day|international workers day": _on(5, 1),
        "cinco de mayo": _on(5, 5),
        "early may bank holiday": _on(5, 1, MO(1)),
        "memorial day|spring bank holiday": _on(5, 31, MO(-1)),
        "fathers day": _on(6, 1, SU(3)),
        "canada day": _on(7, 1),
        "independence day": _on(7, 4),
        "bastille day": _on(7, 14),
        "august bank holiday": _on(8, 31, MO(-1)),
        "labor day": _on(9, 1, MO(1)),
        "columbus day": _on(10, 1, MO(2)),
        "bonfire night|guy fawkes night": _on(11, 5),
        "veterans day|remembrance day|armistice day": _on(11, 11),
        "remembrance sunday": _on(11, 1, SU(2)),
        "black friday": _on(11, 23, weekday(4)),
        "cyber monday": _on(11, 26, MO(1)),
        "christmas eve|xmas eve": _on(12, 24),
        "boxing day": _on(12, 26),
        "new years eve|new year eve|nye|hogmanay": _on(12, 31),
    },
)
