"""Number shapes as terms. A spelling is allowed only if the int or float that it parses to is valid too."""

import json
import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from structgen.automata import EMPTY, NOTHING, Term, complement, concat, intersection, repeat, text, union
from structgen.frontends.json_schema.digits import DIGIT, POINT, ZERO, Decimals, digit, exponents, integers, optional
from structgen.frontends.json_schema.intersection import common_multiple
from structgen.frontends.json_schema.multiples import factored, maskable, multiples
from structgen.frontends.json_schema.shapes import Json, NumberShape, exact
from structgen.frontends.json_schema.validation import number_fault
from structgen.ir import Node, checked, lexeme

GENERATED_DIGITS = 19
"""While generating, the digits before the point (enough for 64 bits), unless the schema needs more."""
GENERATED_PLACES = 17
_FINITE_DIGITS = 308
_STEPPED_DIGITS = 24
_EXACT_DIGITS = 15
"""Any decimal of so many digits survives being parsed to a float."""
_EXACT_INTEGERS = 2**53
_MOST_LISTED = 1000
_LARGEST = sys.float_info.max
_MINUS = text("-")
_ONE = Fraction(1)
_DECIMALS = {False: Decimals(None), True: Decimals(GENERATED_PLACES)}


class _Range(NamedTuple):
    low: Json
    low_open: bool
    high: Json
    high_open: bool

    def magnitudes(self, sign: int) -> "_Range":
        """The absolute values of the part on one side of zero, zero included."""
        side = self if sign > 0 else _Range(-self.high, self.high_open, -self.low, self.low_open)
        return side if side.low >= 0 else _Range(0, False, side.high, side.high_open)

    def multiples(self, step: Fraction, digits: int) -> tuple[int, int]:
        """The first and last factor by which the step lies in the range, keeping to `digits` if it can."""
        low = _decimal_value(self.low) / step
        first = math.floor(low) + 1 if self.low_open else math.ceil(low)
        digits = max(digits, len(str(math.floor(first * step))) + 1)
        last = math.ceil(10 ** min(digits, _FINITE_DIGITS + 1) / step) - 1
        if self.high != math.inf:
            high = _decimal_value(self.high) / step
            last = min(last, math.ceil(high) - 1 if self.high_open else math.floor(high))
        return first, last

    def floats(self) -> tuple[float, float]:
        """The first and last float in the range. What lies between them cannot round to a float outside."""
        low, high = float(min(self.low, _LARGEST)), float(min(self.high, _LARGEST))
        if low < self.low or (self.low_open and low == self.low):
            low = math.nextafter(low, math.inf)
        if high > self.high or (self.high_open and high == self.high):
            high = math.nextafter(high, -math.inf)
        return abs(low), high + 0.0


def _decimal_value(bound: Json) -> Fraction:
    """Large floats are compared with integers by their binary value."""
    return exact(bound) if abs(bound) < _EXACT_INTEGERS else Fraction(bound)


def _decimal(value: Fraction, power: int) -> Decimal:
    return Decimal(f"{value * 10**-power}e{power}")


def has_number(shape: NumberShape) -> bool:
    if shape.values is not None:
        return bool(listed_numbers(shape))
    return number_term(shape, False) is not NOTHING


def is_beyond_floats(shape: NumberShape) -> bool:
    return bool(max(shape.low, -shape.high, shape.step or 0) > _LARGEST)


def listed_numbers(shape: NumberShape) -> list[Json]:
    """The values of an enum that meet the shape's other constraints."""
    values = dict.fromkeys(shape.values or ())
    if shape == NumberShape(values=shape.values):
        return list(values)
    others = replace(shape, values=None, bare=False)
    return [value for value in values if number_fault(others, value) is None]


def few_numbers(shape: NumberShape, most: int) -> list[Json] | None:
    """Every number of the shape, or None if there may be more than `most`."""
    if shape.values is not None:
        return listed_numbers(shape)
    step = _step(shape)
    if not max(abs(shape.low), abs(shape.high)) < _EXACT_INTEGERS:
        return None
    if step is None:
        return listed_numbers(replace(shape, values=(shape.low,))) if shape.low >= shape.high else None
    first, last = math.ceil(exact(shape.low) / step), math.floor(exact(shape.high) / step)
    if last - first >= most:
        return None
    values = [factor * step for factor in range(first, last + 1)]
    return listed_numbers(replace(shape, values=tuple([int(v) if v.denominator == 1 else float(v) for v in values])))


def number_node(shape: NumberShape, generation: bool) -> Node:
    node = lexeme(number_term(shape, generation))
    if needs_check(shape):
        return checked(node, lambda spelling: number_fault(shape, json.loads(spelling)) is None)
    return node


def needs_check(shape: NumberShape) -> bool:
    return _has_unmasked_step(shape) and few_numbers(shape, _MOST_LISTED) is None


def _has_unmasked_step(shape: NumberShape) -> bool:
    return bool(shape.step or shape.non_steps) and len(_masked_steps(shape)) <= len(shape.non_steps)


def remainders(shape: NumberShape) -> int:
    """How many remainders the shape's automaton tells apart."""
    return math.lcm(*[factored(step)[0] for step in _masked_steps(shape)])


def _masked_steps(shape: NumberShape) -> list[Fraction]:
    return maskable([_step(shape) or _ONE, *shape.non_steps])


def _step(shape: NumberShape) -> Fraction | None:
    return common_multiple(shape.step or _ONE, _ONE) if shape.integer else shape.step


def spellings(values: list[Json], bare: bool, generation: bool) -> Term:
    """While generating, a number has the one spelling that the schema gives it."""
    whole, others = [], []
    for value in values:
        if value % 1 == 0 and abs(value) <= _EXACT_INTEGERS and (bare or not generation):
            whole.append(text(str(int(value))))
        elif bare or isinstance(value, int):
            others.append(text(str(int(value))))
        else:
            others.append(text(json.dumps(value)))
            if not generation and value % 1:
                others.append(concat(text(f"{Decimal(json.dumps(value)):f}"), repeat(ZERO)))
    return union(concat(union(*whole), EMPTY if bare else _DECIMALS[False].zero_fraction), *others)


@lru_cache(maxsize=2048)
def number_term(shape: NumberShape, generation: bool) -> Term:
    """The shape's numbers, or more than those where it `needs_check`."""
    step = _step(shape)
    if step is not None and any(step % other == 0 for other in shape.non_steps):
        return NOTHING
    if shape.values is not None or _has_unmasked_step(shape):
        values = few_numbers(shape, _MOST_LISTED)
        if values is not None:
            return spellings(values, shape.bare, generation)
    sides = {}
    for sign in (1, -1):
        parts = [part.magnitudes(sign) for part in _ranges(shape) if sign > 0 or part.low < 0]
        if sign < 0 and generation and step is not None:  # nothing is gained by writing -0
            parts = [part._replace(low_open=True) if part.low == 0 else part for part in parts]
        sides[sign] = union(*[_unsigned(shape, part, generation) for part in parts if part.low <= part.high])
    term = concat(optional(_MINUS), sides[1]) if sides[1] is sides[-1] else union(sides[1], concat(_MINUS, sides[-1]))
    return number_term(shape, False) if generation and term is NOTHING else term


def _ranges(shape: NumberShape) -> Iterator[_Range]:
    """The shape's range, cut at each excluded number."""
    low, low_open = shape.low, shape.low_open
    if low == math.inf or shape.high == -math.inf:
        return
    for cut in sorted(shape.excluded):
        if low <= cut <= shape.high:
            yield _Range(low, low_open, cut, True)
            low, low_open = cut, True
    yield _Range(low, low_open, shape.high, shape.high_open)


def _unsigned(shape: NumberShape, part: _Range, generation: bool) -> Term:
    step = _step(shape)
    if step is None:
        term = _reals(part, generation, with_exponent=not shape.non_steps)
    elif step.denominator == 1:
        term = _whole_multiples(part, step, shape.bare or (generation and shape.integer), generation)
    else:
        term = _fractional_multiples(part, step, generation)
    if not shape.non_steps:
        return term
    misses = [complement(multiples(other)) for other in shape.non_steps if other in _masked_steps(shape)]
    return intersection(term, _parsed_faithfully(shape.non_steps), *misses)


def _reals(part: _Range, generation: bool, *, with_exponent: bool) -> Term:
    decimals = _DECIMALS[generation]
    least, most = part.floats()
    is_huge = part.low > _EXACT_INTEGERS or _EXACT_INTEGERS < part.high < _LARGEST
    # Spelt without a fraction, a number stays an exact integer, also between the large floats.
    terms = [_whole_multiples(part, _ONE, True, generation)] if is_huge else []
    if least > most:
        return union(*terms)
    low, high = Decimal(repr(least)), Decimal(repr(most))
    plain = _plain_reals(max(low, Decimal(least)) if least > _EXACT_INTEGERS else low, high, most, generation)
    terms.append(plain)
    # An exponent must not lure the model into a first digit that the range has no use for.
    if with_exponent and (not generation or plain is NOTHING or (least <= 1 and most == _LARGEST)):
        terms.append(decimals.scientific(low, high))
        if least == 0 and most == _LARGEST and not generation:
            terms.append(concat(integers(0, 10**17 - 1), decimals.any_fraction, exponents(-999, 290)))
    return union(*terms)


def _plain_reals(low: Decimal, high: Decimal, most: float, generation: bool) -> Term:
    if most > _EXACT_INTEGERS:
        high = min(high, Decimal(most))
    if generation and low:
        low = max(low, Decimal(f"1e-{GENERATED_PLACES}"))
    longest = Decimal(10 ** (GENERATED_DIGITS if generation else _FINITE_DIGITS) - 1)
    return _DECIMALS[generation].plain(low, min(high, longest), any_last_fraction=high > longest)


def _whole_multiples(part: _Range, step: Fraction, bare: bool, generation: bool) -> Term:
    digits = GENERATED_DIGITS if generation else _FINITE_DIGITS if step == 1 else _STEPPED_DIGITS
    first, last = part.multiples(step, digits)
    low, high = first * step.numerator, last * step.numerator
    fraction = _DECIMALS[generation].zero_fraction
    if bare:
        term = integers(low, high)
    elif high <= _EXACT_INTEGERS or (step == 1 and low <= _EXACT_INTEGERS and part.high == math.inf):
        term = concat(integers(low, high), fraction)
    else:
        exact_ones = 10**_EXACT_DIGITS
        term = union(concat(integers(low, min(high, exact_ones - 1)), fraction), integers(max(low, exact_ones), high))
    return term if step == 1 or not maskable([step]) else intersection(term, multiples(step))


def _fractional_multiples(part: _Range, step: Fraction, generation: bool) -> Term:
    modulus, power = factored(step)
    if modulus == 1:  # parsing never adds places
        return intersection(_reals(part, generation, with_exponent=False), multiples(step))
    exact_below = Fraction(10) ** (_EXACT_DIGITS + power)
    first, last = part.multiples(step, _STEPPED_DIGITS)
    last_exact = min(last, math.ceil(exact_below / step) - 1)
    term = _DECIMALS[generation].plain(_decimal(first * step, power), _decimal(last_exact * step, power))
    if maskable([step]):
        term = intersection(term, multiples(step))
    if last_exact < last:
        beyond = part if part.low >= exact_below else part._replace(low=math.ceil(exact_below), low_open=False)
        term = union(term, _whole_multiples(beyond, Fraction(step.numerator), True, generation))
    return term


def _parsed_faithfully(non_steps: tuple[Fraction, ...]) -> Term:
    """Decimals that rounding cannot turn into a multiple: short ones, and those well between two multiples."""
    places = max(0, *[-factored(step)[1] for step in non_steps])
    short = [
        concat(repeat(DIGIT, whole, whole), POINT, repeat(DIGIT, 1, _EXACT_DIGITS - whole), repeat(ZERO))
        for whole in range(1, _EXACT_DIGITS)
    ]
    telling = union(concat(repeat(ZERO, 0, 3), digit(1, 8)), concat(repeat(text("9"), 1, 3), digit(0, 8)))
    between = concat(repeat(DIGIT, 1, 10 - places), POINT, repeat(DIGIT, places, places), telling, repeat(DIGIT))
    return union(repeat(DIGIT, 1), *short, between if places < 10 else NOTHING)
