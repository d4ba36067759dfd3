"""What a user's type checker must infer. It is never run: `mypy` reads it, as does pyright in .ci/check-package."""

from typing import assert_type

from pydantic import BaseModel

from structgen import Extractor, Grammar, Model


class Invoice(BaseModel):
    total: float


async def usage(model: Model, text: str) -> None:
    assert_type(model.extract(text, Invoice), Invoice)
    assert_type(await model.aextract(text, Invoice), Invoice)
    assert_type(model.extract(text, list[Invoice]), list[Invoice])
    assert_type(Extractor(model, Invoice).run(text).value, Invoice)
    assert_type(model.generate(text, Invoice).require_finished(), Invoice)
    assert_type(Grammar.from_type(Invoice).matches(text), bool)
