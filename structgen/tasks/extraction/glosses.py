"""The plain values of those numbers, dates and times in a text that JSON spells differently.

Left to itself, a small model often turns $1,299.50 into 129950 and 9:15 pm into 19:15. It also believes whatever it is
told, so only words whose reading is beyond doubt get a gloss.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from structgen.tasks.extraction.mentions import SCALES, Mention, dates_in, has_am_or_pm, numbers_in, spelled, times_in

_NUMERIC_TYPE = re.compile(r'"type": (?:\[[^]]*)?"(?:number|integer)"')
_DATE_FORMAT = re.compile(r'"format": "(?:iso-)?date(?:-time)?(?:-local)?"')
_TIME_FORMAT = re.compile(r'"format": "(?:iso-)?(?:date-)?time(?:-local)?"')

_CURRENCY = r"(?:[$€£¥₹₽]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|CNY|INR|BRL|SEK|NOK|DKK|PLN|CZK|kr|zł|(?i:euros?))\b)"
_PRICE_BEFORE = re.compile(rf"{_CURRENCY}\s?\Z")
_UNIT_AFTER = re.compile(rf"\s?(?:{_CURRENCY}|%|°|(?:[kcm]?m|[km]?g|m?l|kWh)\b)")
_SCALE_WORD = re.compile(r"\s?(thousand|million|billion|bn)\b", re.IGNORECASE)
_SCALE_OF_A_PRICE = re.compile(r"([km])\b", re.IGNORECASE)
_IN_A_ROW = re.compile(r"(?<=,)\d|(?<=\d),\S")
_REACH = 8
"""Characters before a number in which its currency is looked for."""

_HABITS = [
    (re.compile(r",\d\d?\Z"), re.compile(r"-?(?:\d+,\d\d|[1-9]\d{0,2}\.\d{3})")),
    (re.compile(r",\d{3}[.,]\d"), re.compile(r"-?[1-9]\d{0,2},\d{3}")),
]
"""A sure number shows how the text uses its marks, which settles these doubtful ones."""
_SURELY_ONE_NUMBER = re.compile(
    r"\d{1,3}(?:,\d\d\d?)*,\d{3}\.\d+"  # 1,299.50
    r"|\d\d?(?:,\d\d\d?)+,\d{3}"  # 1,250,000, but 101,102,103 may be a list
    r"|\d{1,3}(?:\.\d{3})+,\d+"  # 1.299,50
    r"|\d{1,3}(?:['’\u00a0\u202f]\d{3})+(?:[.,]\d+)?"
)
_ONE_NUMBER_IF_MEASURED = re.compile(r"\d{1,3}(?:(?:[.,]\d{3})+|(?: \d{3})+,\d\d?)|\d+,\d\d?")


class Glossary(NamedTuple):
    """Which kinds of value an output has, and so which are worth a gloss."""

    numbers: bool
    dates: bool
    times: bool

    @classmethod
    def for_schema(cls, dumped: str) -> "Glossary":
        return cls(*(bool(sign.search(dumped)) for sign in (_NUMERIC_TYPE, _DATE_FORMAT, _TIME_FORMAT)))

    def notes(self, text: str, most: int) -> list[str]:
        """Totals come last, so the last of each kind are kept."""
        finders = (number_glosses, date_glosses, time_glosses)
        kinds = [find(text) for find, wanted in zip(finders, self, strict=True) if wanted]
        kept = [pair for glosses in kinds for pair in list(glosses.items())[-max(most // len(kinds), 1) :]]
        return [f"{words} = {value}" for words, value in kept]


def date_glosses(text: str) -> dict[str, str]:
    dates = (date for date in sorted(dates_in(text)) if len(date.values) == 1)
    return {date.words: date.values[0] for date in dates if date.words != date.values[0]}


def time_glosses(text: str) -> dict[str, str]:
    return {time.words: time.values[0] for time in times_in(text) if has_am_or_pm(time)}


def number_glosses(text: str) -> dict[str, str]:
    """Words of the text, in its order, each with its value as JSON spells it."""
    numbers = [number for number in _longest(text) if not _is_in_a_row(text, number)]
    sure = {number for number in numbers if len(number.unscaled) == 1 and _is_one_number(text, number)}
    habits = [settled for sign, settled in _HABITS if any(sign.search(number.words) for number in sure)]
    found = {}
    for number in numbers:
        scale = _SCALE_WORD.match(text, number.end)
        scale = scale or (_SCALE_OF_A_PRICE.match(text, number.end) if _is_price(text, number) else None)
        is_settled = len(habits) == 1 and habits[0].fullmatch(number.words)
        if number.unscaled and (number in sure or is_settled or (scale and len(number.unscaled) == 1)):
            value = max(map(Decimal, number.unscaled), key=abs)  # Of two readings, a habit picks the thousands.
            words = number.words + (scale[0] if scale else "")
            found[words] = spelled(value.scaleb(SCALES[scale[1].lower()] if scale else 0))
    return found


def _longest(text: str) -> Iterator[Mention]:
    """1 299,50 € counts as one number and not as its parts, but 2 150.00 may be a quantity and a price."""
    end = 0
    for number in sorted(numbers_in(text), key=lambda number: (number.start, -number.end)):
        if number.start >= end and (" " not in number.words or _is_one_number(text, number)):
            end = number.end
            yield number


def _is_one_number(text: str, number: Mention) -> bool:
    digits = number.words.removeprefix("-")
    is_measured = _is_price(text, number) or _UNIT_AFTER.match(text, number.end)
    return bool(_SURELY_ONE_NUMBER.fullmatch(digits) or (is_measured and _ONE_NUMBER_IF_MEASURED.fullmatch(digits)))


def _is_price(text: str, number: Mention) -> bool:
    return bool(_PRICE_BEFORE.search(text, max(number.start - _REACH, 0), number.start))


def _is_in_a_row(text: str, number: Mention) -> bool:
    """As in CSV, where lamp,1,299.50 holds two numbers."""
    return any(_IN_A_ROW.match(text, edge) for edge in (number.start, number.end))
