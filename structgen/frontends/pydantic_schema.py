"""Corrections to Pydantic's JSON Schema, where it says less than Pydantic's validation asks."""

from pydantic.json_schema import GenerateJsonSchema


class ExactJsonSchema(GenerateJsonSchema):
    pass
