"""The plain values of those numbers in a text that JSON spells differently.

Left to convert $1,299.50 by itself, a small model often writes 129950. It also believes whatever it is told, so only
numbers whose reading is beyond doubt get a gloss.
"""

import re
from collections.abc import Iterator
from decimal import Decimal

from structgen.tasks.extraction.mentions import SCALES, Mention, numbers_in, spelled

_CURRENCY = r"(?:[$€£¥₹₽]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|CNY|INR|BRL|SEK|NOK|DKK|PLN|CZK|kr|zł|(?i:euros?))\b)"
_PRICE_BEFORE = re.compile(rf"{_CURRENCY}\s?\Z")
_UNIT_AFTER = re.compile(rf"\s?(?:{_CURRENCY}|%|°|(?:[kcm]?m|[km]?g|m?l|kWh)\b)")
_SCALE_WORD = re.compile(r"\s?(thousand|million|billion|bn)\b", re.IGNORECASE)
_SCALE_OF_A_PRICE = re.compile(r"([km])\b", re.IGNORECASE)
_IN_A_ROW = re.compile(r"(?<=,)\d|(?<=\d),\S")
_REACH = 8
"""Characters before a number in which its currency is looked for."""

_DECIMAL_COMMA = re.compile(r",\d\d?\Z")
_SURELY_ONE_NUMBER = re.compile(
    r"\d{1,3}(?:,\d\d\d?)*,\d{3}\.\d+"  # 1,299.50
    r"|\d\d?(?:,\d\d\d?)+,\d{3}"  # 1,250,000, but 101,102,103 may be a list
    r"|\d{1,3}(?:\.\d{3})+,\d+"  # 1.299,50
    r"|\d{1,3}(?:['’\u00a0\u202f]\d{3})+(?:[.,]\d+)?"
)
_ONE_NUMBER_IF_MEASURED = re.compile(r"\d{1,3}(?:(?:[.,]\d{3})+|(?: \d{3})+,\d\d?)|\d+,\d\d?")


def glosses(text: str) -> dict[str, str]:
    """Words of the text, in its order, each with its value as JSON spells it."""
    numbers = [number for number in _longest(text) if not _is_in_a_row(text, number)]
    sure = {number for number in numbers if _is_one_number(text, number)}
    if any(_DECIMAL_COMMA.search(number.words) for number in sure):  # so the text's other commas are decimal too
        sure.update(number for number in numbers if re.fullmatch(r"-?\d+,\d\d", number.words))
    found = {}
    for number in numbers:
        scale = _SCALE_WORD.match(text, number.end)
        scale = scale or (_SCALE_OF_A_PRICE.match(text, number.end) if _is_price(text, number) else None)
        if (number in sure or scale) and len(readings := number.unscaled) == 1:
            value = Decimal(readings[0]).scaleb(SCALES[scale[1].lower()] if scale else 0)
            found[number.words + (scale[0] if scale else "")] = spelled(value)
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
