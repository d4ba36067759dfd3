"""A nested invoice, with the source and the probability of each field.

python examples/invoice.py [MODEL]
"""

import datetime
import sys

from pydantic import BaseModel, Field

from structgen import Extraction, Extractor, Model, Verbatim

TEXT = """\
Invoice number: 2041
Seller: Harbour Supplies
Date: 2026-03-12

3 x Steel bracket at 4.50
10 x Wood screw at 0.20
1 x Cordless drill at 89.00

Total: 104.50
"""


class Seller(BaseModel):
    name: Verbatim


class Item(BaseModel):
    description: Verbatim
    quantity: int = Field(ge=1)
    unit_price: float


class Invoice(BaseModel):
    invoice_number: Verbatim
    seller: Seller
    date: datetime.date
    items: list[Item] = Field(max_length=20)
    total: float
    purchase_order: Verbatim | None = None


def main(model: Model) -> Extraction[Invoice]:
    result = Extractor(model, Invoice).run(TEXT)
    result.show()
    return result


if __name__ == "__main__":
    main(Model(sys.argv[1] if len(sys.argv) > 1 else None))
