"""A document that is read in chunks, with each list item shown as soon as it is settled.

python examples/long_document.py [MODEL]
"""

import sys

from pydantic import BaseModel, Field

from structgen import Extraction, Extractor, Model, Verbatim

LOG = """\
Log of the ship Marigold.

On Monday we loaded timber in Bergen. The wind was kind, and the crew slept well.

On Wednesday we reached Aberdeen, where the cook bought flour and mended his stove.

On Saturday we anchored at Hull. Fog kept us there, so we painted the deck.

On Tuesday we unloaded the timber in Rotterdam, and everyone was paid.
"""


class Stop(BaseModel):
    day: Verbatim
    port: Verbatim


class Voyage(BaseModel):
    ship_name: Verbatim
    stops: list[Stop] = Field(max_length=12)


def main(model: Model) -> Extraction[Voyage]:
    # Chunks are far longer by default. Short ones let a short text show the merging.
    for update in Extractor(model, Voyage, chunk_tokens=48).stream(LOG):
        for item in update.items:
            print(item.value)
    result = update.result
    assert result is not None
    result.show()
    return result


if __name__ == "__main__":
    main(Model(sys.argv[1] if len(sys.argv) > 1 else None))
