"""The decimal spellings of a range of non-negative numbers, as terms that follow the digits of its bounds."""

from decimal import Decimal
from functools import cache, lru_cache

from structgen.automata import NOTHING, CharSet, Term, chars, concat, repeat, text, union


@cache
def digit(low: int = 0, high: int = 9) -> Term:
    if low >= high:
        return text(str(low)) if low == high else NOTHING
    return chars(CharSet([(ord("0") + low, ord("0") + high)]))


def optional(term: Term) -> Term:
    return repeat(term, 0, 1)


DIGIT = digit()
ZERO = text("0")
POINT = text(".")


@lru_cache(maxsize=1024)
def integers(low: int, high: int) -> Term:
    """From `low` to `high`, without sign or leading zeros."""
    if low > high:
        return NOTHING
    if low == 0 and high > 9:
        return union(ZERO, integers(1, high))
    first, last = str(low), str(high)
    if len(first) == len(last):
        return _same_length(first, last)
    parts = []
    shortest, longest = len(first), len(last)
    if low != 10 ** (shortest - 1):
        parts.append(_same_length(first, "9" * shortest))
        shortest += 1
    if high != 10**longest - 1:
        parts.append(_same_length("1".ljust(longest, "0"), last))
        longest -= 1
    if shortest <= longest:
        parts.append(concat(digit(1, 9), repeat(DIGIT, shortest - 1, longest - 1)))
    return union(*parts)


def _same_length(low: str, high: str) -> Term:
    if low == high:
        return text(low)
    first, last, more = int(low[0]), int(high[0]), len(low) - 1
    if first == last:
        return concat(text(low[0]), _same_length(low[1:], high[1:]))
    parts = []
    if low[1:].strip("0"):
        parts.append(concat(text(low[0]), _same_length(low[1:], "9" * more)))
        first += 1
    if high[1:].strip("9"):
        parts.append(concat(text(high[0]), _same_length("0" * more, high[1:])))
        last -= 1
    return union(*parts, concat(digit(first, last), repeat(DIGIT, more, more)))


class Decimals:
    """Spells fractions. Once a number is clear of its bounds, at most `tail` more digits follow."""

    def __init__(self, tail: int | None) -> None:
        self.tail = tail
        self.any_fraction = self._fraction("", None)
        self.zero_fraction = self._fraction("", "")

    def plain(self, low: Decimal, high: Decimal, *, any_last_fraction: bool = False) -> Term:
        """From `low` to `high` without an exponent. `any_last_fraction` goes on to just below the next integer."""
        if low > high:
            return NOTHING
        (first, low_places), (last, high_places) = _split(low), _split(high)
        upper = None if any_last_fraction else high_places
        if first == last:
            return concat(text(str(first)), self._fraction(low_places, upper))
        parts = []
        if low_places:
            parts.append(concat(text(str(first)), self._fraction(low_places, None)))
            first += 1
        if upper is not None:
            parts.append(concat(text(str(last)), self._fraction("", upper)))
            last -= 1
        return union(*parts, concat(integers(first, last), self.any_fraction))

    def scientific(self, low: Decimal, high: Decimal) -> Term:
        """From `low` to `high` with one digit, not 0, before the point. From a `low` of 0, exponents go to -999."""
        if low > high or not high:
            return NOTHING
        least, most = low.adjusted() if low else -999, high.adjusted()
        one, nine = Decimal(1), Decimal(9)
        low, high = _mantissa(low) if low else one, _mantissa(high)
        if least == most:
            return concat(self.plain(low, high), exponents(least, least))
        parts = [concat(self.plain(one, high), exponents(most, most))]
        if low != one:
            parts.append(concat(self.plain(low, max(low, nine), any_last_fraction=True), exponents(least, least)))
            least += 1
        return union(*parts, concat(digit(1, 9), self.any_fraction, exponents(least, most - 1)))

    def _fraction(self, low: str, high: str | None) -> Term:
        """A point and digits from 0.`low` to 0.`high`, or nothing at all if zero is among them."""
        fraction = concat(POINT, self._places(low, high))
        return fraction if low else optional(fraction)

    def _more_places(self, low: str, high: str | None) -> Term:
        return self._places(low, high) if low else optional(self._places(low, high))

    def _places(self, low: str, high: str | None) -> Term:
        """One digit or more. The bounds have no trailing zeros."""
        if not low and not high:
            return repeat(DIGIT if high is None else ZERO, 1, self.tail)
        free = repeat(DIGIT, 0, self.tail)
        # A run of zeros is one repeat: the smallest double has over 300.
        zeros = min(len(bound) - len(bound.lstrip("0")) for bound in (low, high) if bound)
        if zeros:
            past = concat(text("0" * zeros), self._more_places(low[zeros:], high and high[zeros:]))
            if high is None:
                return union(past, concat(repeat(ZERO, 0, zeros - 1), digit(1, 9), free))
            return past if low else union(past, repeat(ZERO, 1, zeros - 1))
        first, last = int(low[:1] or 0), int(high[0]) if high else 9
        if first == last and high:
            return concat(text(high[0]), self._more_places(low[1:], high[1:]))
        parts = []
        if low[1:]:
            parts.append(concat(text(low[0]), self._places(low[1:], None)))
            first += 1
        if high:
            parts.append(concat(text(high[0]), self._more_places("", high[1:])))
            last -= 1
        return union(*parts, concat(digit(first, last), free))


def exponents(low: int, high: int) -> Term:
    padding = optional(ZERO)
    positive = concat(optional(text("+")), padding, integers(max(low, 0), high))
    negative = concat(text("-"), padding, integers(max(-high, 0), -low))
    return concat(chars(CharSet.of("eE")), union(positive, negative)) if low <= high else NOTHING


def _split(number: Decimal) -> tuple[int, str]:
    whole, _, places = f"{number:f}".partition(".")
    return int(whole), places.rstrip("0")


def _mantissa(number: Decimal) -> Decimal:
    digits = number.as_tuple().digits
    return Decimal((0, digits, 1 - len(digits)))
