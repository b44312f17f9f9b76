"""The whole of a `date_period` or `time_period` span: ranges, lengths, and things that repeat."""

from enum import Enum

from manyturn.nlu.grammar.lengths import DAY, HOUR, MONTH, QUARTER, WEEK, YEAR, Length
from manyturn.nlu.grammar.parser import alias, constant, filler, phrases, rule


class Unbounded(Enum):
    """A period that has no ends and no length. Its value is the `type` that it is given."""

    PERIODIC = "periodic"
    AMBIGUOUS = "ambiguous"


filler("_to", "to|until|till|til|untill|through|thru|through to|through until|up to|up until|-|~")
filler("_from", "from|starting|starting from|starting on|starting at|beginning|beginning on")
filler("_during", "in|for|during|over|on|at|throughout|within|all|all of|whole|whole of|entire|for whole|for all of")

phrases(
    "frequency",
    {
        "hourly": HOUR,
        "daily|nightly": DAY,
        "weekly": WEEK,
        "fortnightly": WEEK.times(2),
        "monthly": MONTH,
        "quarterly": QUARTER,
        "yearly|annual|annually|per annum": YEAR,
    },
)
phrases("duration", {"all day|whole day": DAY, "a weekend|one weekend": DAY.times(2), "fortnight": WEEK.times(2)})
alias(
    "duration",
    "<length> long|longer|more|stay?",
    "extra|additional <unit>",
    "once a|an|per <unit>",
    "per <unit>",
    "a? <frequency> basis?",
)


@rule("duration", "<nights:number> night|nights and|/? <days:number> day|days")
@rule("duration", "<days:number> day|days and|/? <nights:number> night|nights")
def _nights_and_days(nights: int, days: int) -> Length | None:
    return DAY.times(nights) if abs(days - nights) <= 1 else None


filler("_plural_days", "mondays|tuesdays|wednesdays|thursdays|fridays|saturdays|sundays|weekends|weekdays|everyday")
filler("_plural_days", "mornings|afternoons|evenings|biweekly|bi weekly|bimonthly|bi monthly|biannually|semiannually")
constant("_repeated", True, "<unit>", "<length>", "weekend|weekday", "working|business day", "<part_of_day>")
constant("_repeated", True, "<weekday> <part_of_day>?", "<month_name>", "<season_name>", "<holiday_name>")
constant("_repeated", True, "<yearly_day>", "<ordinal_day> of month", "<weekday> and|& <_repeated>")
constant("_every", True, "each|every other|single? <position>? <_repeated>", "<_plural_days>")
constant("_every", True, "<_plural_days> and|& <_plural_days>", "<weekday> mornings|afternoons|evenings|nights")
constant("_every", True, "twice|thrice a|an|per|every <unit>", "<number> time|times a|an|per|every <unit>")
constant("_day_in_cycle", True, "<position> day?", "<position>? <weekday>", "<edge>", "<clear_time>", "once")
constant(
    "unbounded",
    Unbounded.PERIODIC,
    "<_every>",
    "<_day_in_cycle> of|in|on? <_every>",
    "<_every> on|at? <_day_in_cycle>",
    "<_every> at <bare_face>",
    "each|every <position> <weekday> of|in month",
)
phrases(
    "unbounded",
    {
        "lately|recently|recent|early|late|of late|soon|shortly|later|earlier|a while|a bit"
        "|a long time|long time|some time|ages"
        "|minutes|hours|days|weeks|months|years|past|future|near future|so far": Unbounded.AMBIGUOUS
    },
)
constant("unbounded", Unbounded.AMBIGUOUS, "several|some|many|recent <unit>")

alias("days", "<date_range>", "<days_from_now>", "<named_period>", "<duration>", "<unbounded>")
alias("days", "<plain_day>", "<counted_day>")
alias("date_period", "<_during>? <days> <_or_so>?")
alias("times", "<hours>", "<duration>", "<short_length>", "<unbounded>")
alias("time_period", "<_during>? <times> <_or_so>?")
