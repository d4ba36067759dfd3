"""The automaton for multipleOf, which reads a decimal and keeps its remainder."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import count

from structgen.automata import Term, concat, machine, repeat, text, union
from structgen.frontends.json_schema.digits import POINT, ZERO, optional

LARGEST_MODULUS = 9999
"""The automaton has a state for each remainder. Steps with more significant digits are checked on closing."""

_WHOLE = -1


def factored(step: Fraction) -> tuple[int, int]:
    """The significant digits of a step, and the power of ten that they stand at: 0.25 is 25 and -2."""
    power = 0
    while step.denominator != 1:
        step, power = step * 10, power - 1
    digits = step.numerator
    while digits % 10 == 0:
        digits, power = digits // 10, power + 1
    return digits, power


def maskable(steps: Iterable[Fraction]) -> list[Fraction]:
    """As many of the steps as one automaton can follow together."""
    kept, modulus = [], 1
    for step in steps:
        joint = math.lcm(modulus, factored(step)[0])
        if joint <= LARGEST_MODULUS:
            kept.append(step)
            modulus = joint
    return kept


@dataclass(frozen=True)
class _Remainders:
    """A state is the remainder so far and the number of places read, which is `_WHOLE` before the point."""

    modulus: int
    places: int

    def accepts(self, state: tuple[int, int]) -> bool:
        remainder, read = state
        return remainder * pow(10, self.places - max(read, 0), self.modulus) % self.modulus == 0

    def least(self, state: tuple[int, int]) -> int:
        """The digits that it takes to leave no remainder. Zeros that need not be written may cancel twos and fives."""
        modulus = self.modulus // math.gcd(self.modulus, 10**self.places)
        return next(digits for digits in count() if -state[0] * 10**digits % modulus < 10**digits)

    def moves(self, state: tuple[int, int]) -> Iterator[tuple[int, int, tuple[int, int] | Term]]:
        remainder, read = state
        if read == self.places:
            if not remainder:
                yield ord("0"), ord("0"), repeat(ZERO)
            return
        if read == _WHOLE and self.places:
            yield ord("."), ord("."), (remainder, 0)
        for value in range(10):
            code = ord("0") + value
            yield code, code, ((remainder * 10 + value) % self.modulus, read if read == _WHOLE else read + 1)


@lru_cache(maxsize=256)
def multiples(step: Fraction) -> Term:
    """Of the well-formed decimals without sign or exponent, exactly the multiples of the step."""
    modulus, power = factored(step)
    digits = machine(_Remainders(modulus, max(-power, 0)), (0, _WHOLE))
    if power < 0:
        return digits
    return concat(union(ZERO, concat(digits, text("0" * power))), optional(concat(POINT, repeat(ZERO, 1))))
