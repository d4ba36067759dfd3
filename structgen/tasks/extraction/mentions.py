"""The numbers, dates and times of a text, however they are written, each with the values that it may mean."""

import datetime
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

SCALES = {"%": -2, "k": 3, "thousand": 3, "m": 6, "million": 6, "bn": 9, "billion": 9}
_SIGN = r"(?P<sign>(?<![\w-])[-−][$€£]?)?"
_SCALE = r"(?=\s?(?P<scale>%|(?:k|thousand|m|million|bn|billion)\b)|)"
_NUMERALS = [
    re.compile(rf"{_SIGN}(?P<digits>{digits}){_SCALE}", re.IGNORECASE)
    for digits in (r"\d+(?:[.,'’]\d+)*", r"(?<![\d.,])\d{1,3}(?:[ \u00a0\u202f]\d{3}){1,9}(?:[.,]\d+)?(?!\d)")
]
_PLAIN_NUMBER = re.compile(r"\d{1,100}(?:\.\d{1,100})?")

_MONTHS = "january february march april may june july august september october november december"
_DAY, _YEAR, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<year>\d{4})", r"(?P<month>[^\W\d_]{3,12})\.?"
_DATES = [
    re.compile(rf"(?<!\d){date}(?!\d)")
    for date in (
        rf"{_YEAR}[-/.年년] ?(?P<month>\d\d?)[-/.月월] ?(?P<day>\d\d?)",
        r"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        rf"{_DAY}[\s-](?:of |de )?{_NAME},?[\s-](?:de )?{_YEAR}",
        rf"\b{_NAME}\s{_DAY},?\s{_YEAR}",
    )
]
_TIME = re.compile(r"(?<![\d:.])(\d\d?)(?::(\d\d)(?::(\d\d))?)?(?!\d)(?:\s?([ap])\.?m\b)?", re.IGNORECASE)


class Mention(NamedTuple):
    start: int
    end: int
    words: str
    """As the text has them, with a number's sign."""
    values: tuple[str, ...]
    """As JSON and ISO 8601 spell them. There are several if the words are ambiguous."""
    unscaled: tuple[str, ...] = ()
    """Those of a number's values that leave out a following "%" or "million"."""


def numbers_in(text: str) -> Iterator[Mention]:
    """1.234 may be about one, or over a thousand. The reading that JSON would give comes first."""
    for match in (match for numeral in _NUMERALS for match in numeral.finditer(text)):
        sign, digits = "-" * bool(match["sign"]), match["digits"]
        ungrouped = (
            re.sub(rf"[^\d{point}](?=(?:\d\d,){{0,4}}\d{{3}}(?!\d))", "", digits).replace(point, ".") for point in ".,"
        )
        numbers = [Decimal(sign + plain) for plain in ungrouped if _PLAIN_NUMBER.fullmatch(plain)]
        unscaled = _spellings(numbers)
        if scale := SCALES.get((match["scale"] or "").lower()):
            numbers += [number.scaleb(scale) for number in numbers]
        yield Mention(*match.span("digits"), sign + digits, _spellings(numbers), unscaled)


def _spellings(numbers: Iterable[Decimal]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(spelled, numbers)))


def spelled(number: Decimal) -> str:
    """Equal numbers get one spelling."""
    digits = f"{number:f}"
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits


def dates_in(text: str) -> Iterator[Mention]:
    """01/02/2030 may be in January or in February, and a month's name that is not English may be any month's."""
    for match in (match for date in _DATES for match in date.finditer(text)):
        day, month, year = match["day"], match["month"], match["year"]
        days = [(number, int(day)) for number in _months(month)]
        if match.groupdict().get("mark") in ("/", "-"):
            days.append((int(day), int(month)))
        values = []
        for full in (year,) if len(year) == 4 else ("20" + year, "19" + year):
            for numbers in days:
                with suppress(ValueError):  # There is no such day.
                    values.append(datetime.date(int(full), *numbers).isoformat())
        yield Mention(*match.span(), match[0], tuple(dict.fromkeys(values)))


def _months(written: str) -> Iterable[int]:
    if written.isdecimal():
        return [int(written)]
    named = [number for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(written.lower())]
    return named or range(1, 13)


def has_am_or_pm(time: Mention) -> bool:
    return time.words.endswith(("m", "M"))


def times_in(text: str) -> Iterator[Mention]:
    for match in _TIME.finditer(text):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        if match[4] and hour <= 12:
            hour = hour % 12 + 12 * (match[4] in "pP")
        if (match[2] or match[4]) and hour < 24 and minute < 60 and second < 60:
            yield Mention(*match.span(), match[0], (f"{hour:02}:{minute:02}:{second:02}",))
