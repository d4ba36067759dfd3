"""How often a number, date or time is extracted exactly, for each way of writing it. Texts are drawn from a seed."""

import argparse
import random
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal

from pydantic import BaseModel

from structgen import ExtractionError, Extractor, Model


class Bill(BaseModel):
    vendor: str
    total: float


class Payment(BaseModel):
    payer: str | None = None
    amount: Decimal


class Line(BaseModel):
    quantity: int
    price: float


class Terms(BaseModel):
    issued: date
    due: date


class Shift(BaseModel):
    who: str
    start: datetime


NAMES = ["Bolt Ltd", "Nordic Foods", "Kestrel Labs", "Mira Tools", "Okafor & Sons"]
SENTENCES = [
    (Bill, "total", "{name} billed us {amount} on 12 March 2026."),
    (Bill, "total", "Invoice 4471 from {name}\nShipping: {other}\nTotal: {amount}"),
    (Payment, "amount", "We received {amount} from {name} last week."),
]


def marked(number, marks):
    return f"{number:,}".translate(str.maketrans(",.", marks))


STYLES = {  # Each writes a number of cents, and gives the value that it wrote.
    "$1299.50": lambda cents: (f"${cents / 100}", cents / 100),
    "$1,299": lambda cents: (f"${cents // 100:,}", cents // 100),
    "$1,299.50": lambda cents: (f"${cents * Decimal('0.01'):,}", cents / 100),
    "1,299,500 USD": lambda cents: (f"{cents * 10:,} USD", cents * 10),
    "1.299,50 EUR": lambda cents: (f"{marked(cents * Decimal('0.01'), '.,')} EUR", cents / 100),
    "1 299,50 €": lambda cents: (f"{marked(cents * Decimal('0.01'), ' ,')} €", cents / 100),
    "CHF 1'299.50": lambda cents: ("CHF " + marked(cents * Decimal("0.01"), "'."), cents / 100),
    "49,90 €": lambda cents: (f"{marked(cents % 9973 * Decimal('0.01'), '.,')} €", cents % 9973 / 100),
    "$2.5 million": lambda cents: (f"${cents // 10_000 / 10} million", cents // 10_000 * 100_000),
}
NEIGHBOURS = {  # Two numbers that look like one.
    "A row: 2,150.00": "item,quantity,price\nlamp,{quantity},{price}",
    "A table: 2 150.00": "Item Quantity Price\nLamp {quantity} {price}",
}
DATES = {
    "3 May 2027": "{0.day} {0:%B %Y}",
    "May 3, 2027": "{0:%B} {0.day}, {0.year}",
    "03.05.2027": "{0:%d.%m.%Y}",
}


def cases(chance, count):
    for style, write in STYLES.items():
        for index in range(count):
            output, field, sentence = SENTENCES[index % len(SENTENCES)]
            (words, value), (other, _) = (write(Decimal(chance.randint(100_000, 999_999))) for _ in range(2))
            yield style, output, field, sentence.format(name=chance.choice(NAMES), amount=words, other=other), value
    for style, text in NEIGHBOURS.items():
        for _ in range(count):
            price = chance.randint(10_000, 99_999) * Decimal("0.01")
            yield style, Line, "price", text.format(quantity=chance.randint(1, 9), price=price), price
    for style, layout in DATES.items():
        for _ in range(count):
            start = datetime(2027, 1, 1) + timedelta(minutes=15 * chance.randrange(35_000))
            due, clock = start.date() + timedelta(chance.randint(5, 30)), f"{start:%I:%M %p}".lstrip("0")
            terms = f"Invoice dated {layout.format(start)}, payable by {layout.format(due)}."
            yield style, Terms, "due", terms, due
            yield "9:15 PM on a date", Shift, "start", f"Bo starts at {clock} on {layout.format(start)}.", start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--each", type=int, default=6, help="texts for each style")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print the wrong values")
    args = parser.parse_args()

    right, asked = Counter(), Counter()
    with Model(args.model, threads=args.threads) as model:
        extractors = {output: Extractor(model, output) for output in (Bill, Payment, Line, Terms, Shift)}
        for style, output, field, text, value in cases(random.Random(args.seed), args.each):
            try:
                found = getattr(extractors[output].run(text).value, field)
            except ExtractionError as error:
                found = error
            found = Decimal(str(found)) if isinstance(found, float) else found
            right[style] += found == value
            asked[style] += 1
            if args.show and found != value:
                print(f"{text!r}: {found}", flush=True)
    for style, count in right.items():
        print(f"{style:20}{count} of {asked[style]}")
    print(f"{'All':20}{right.total()} of {asked.total()}")


if __name__ == "__main__":
    main()
