"""Corrections to Pydantic's JSON Schema, where it says more or less than Pydantic's validation asks."""

import json
import re
from datetime import date, datetime, time
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from structgen.frontends.pydantic_patterns import pattern_source
from structgen.frontends.time_bounds import out_of_bounds

_BOUNDS = ("ge", "gt", "le", "lt", "multiple_of")
_MOST_LISTED_KEYS = 256
_MOST_DECIMAL_DIGITS = 100


class ExactJsonSchema(GenerateJsonSchema):
    ignored_warning_kinds = GenerateJsonSchema.ignored_warning_kinds | {"non-serializable-default"}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        result = super().str_schema(schema)
        return result | {"pattern": pattern_source(schema["pattern"])} if "pattern" in schema else result

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        """RFC 3339's date-time would make a model invent an offset that its text does not give."""
        zone = schema.get("tz_constraint")
        name = "iso-date-time" if zone is None else "date-time-local" if zone == "naive" else "date-time"
        return {"type": "string", "format": name, **out_of_bounds(schema, datetime)}

    def time_schema(self, schema: core_schema.TimeSchema) -> JsonSchemaValue:
        name = "time" if schema.get("tz_constraint") == "aware" else "iso-time"
        return {"type": "string", "format": name, **out_of_bounds(schema, time)}

    def timedelta_schema(self, schema: core_schema.TimedeltaSchema) -> JsonSchemaValue:
        return {"type": "string", "format": "iso-duration"}

    def date_schema(self, schema: core_schema.DateSchema) -> JsonSchemaValue:
        return {"type": "string", "format": "date", **out_of_bounds(schema, date)}

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        """Pydantic bounds only the numeric form, and counts digits in neither."""
        settings: Any = schema
        bounds: Any = {name: float(settings[name]) for name in _BOUNDS if settings.get(name) is not None}
        number = self.float_schema(core_schema.float_schema(**bounds))
        layouts = _decimal_layouts(schema.get("max_digits"), schema.get("decimal_places"))
        if layouts != [(None, None)]:
            number["anyOf"] = [_decimal_number(*layout) for layout in layouts]
        if bounds not in ({}, {"ge": 0}):
            return number | {"format": "decimal"}
        pattern = "|".join(_decimal_pattern(*layout) for layout in layouts)
        string = {"type": "string", "pattern": f"^{'' if bounds else '-?'}({pattern})$"}
        return {"anyOf": [number, string], "format": "decimal"}

    def url_schema(self, schema: core_schema.UrlSchema) -> JsonSchemaValue:
        result = super().url_schema(schema)
        del result["minLength"]
        schemes = schema.get("allowed_schemes")
        if schemes == ["file"]:
            return result | {"pattern": "^file:///"}
        if schemes:
            return result | {"format": "host-url", "pattern": f"^({'|'.join(map(re.escape, schemes))}):"}
        if schema.get("host_required"):
            return result | {"format": "host-url"}
        del result["format"]
        hostless = {"format": "uri", "pattern": "^(?!(https?|wss?|ftp):)[a-z]+:([^/]|///)"}
        return result | {"anyOf": [{"format": "host-url"}, hostless]}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        """Pydantic says nothing of keys that are not strings, and leaves keys that miss their pattern free."""
        values = self.generate_inner(schema["values_schema"]) if "values_schema" in schema else {}
        result: JsonSchemaValue = {"type": "object", "additionalProperties": values or True}
        names = self._key_names(self.generate_inner(schema["keys_schema"])) if "keys_schema" in schema else {}
        if names not in ({}, {"type": "string"}):
            result["propertyNames"] = names
        self.update_with_validations(result, schema, self.ValidationsMapping.object)
        return result

    def _key_names(self, keys: JsonSchemaValue) -> JsonSchemaValue:
        """The strings that spell a value of the keys' schema."""
        resolved = self.resolve_ref_schema(keys)
        listed = resolved.get("enum", [resolved["const"]] if "const" in resolved else None)
        kind = resolved.get("type")
        if kind == "string":
            return keys
        if listed is not None:
            return {"enum": [key if isinstance(key, str) else json.dumps(key) for key in listed]}
        if kind == "boolean":
            return {"enum": ["true", "false"]}
        if kind in ("integer", "number"):
            return _numeric_names(resolved)
        return {"anyOf": [self._key_names(part) for part in resolved["anyOf"]]} if "anyOf" in resolved else keys

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        result = super().tagged_union_schema(schema)
        # A function picks the branch, so a value may well fit several.
        return result if "discriminator" in result else {"anyOf": result["oneOf"]}


def _decimal_layouts(digits: int | None, places: int | None) -> list[tuple[int | None, int | None]]:
    """The pairs of most digits before the point and most digits after it."""
    if places is not None:
        before = None if digits is None else min(max(digits - places, 0), _MOST_DECIMAL_DIGITS)
        return [(before, min(places, digits or places, _MOST_DECIMAL_DIGITS))]
    if digits is None:
        return [(None, None)]
    digits = min(digits, _MOST_DECIMAL_DIGITS)
    return [(digits - after, after) for after in range(digits + 1)]


def _decimal_number(before: int | None, after: int | None) -> JsonSchemaValue:
    step = {"multipleOf": float(f"1e-{after}") if after else 1}
    return step if before is None else step | {"exclusiveMinimum": -(10**before), "exclusiveMaximum": 10**before}


def _decimal_pattern(before: int | None, after: int | None) -> str:
    whole = "0" if before == 0 else f"[0-9]{{1,{before or 40}}}"
    return whole if after == 0 else rf"{whole}(\.[0-9]{{1,{after or 40}}})?"


def _numeric_names(keys: JsonSchemaValue) -> JsonSchemaValue:
    """Bounds that are too wide to list are left to Pydantic, but for the sign."""
    low = keys["exclusiveMinimum"] + 1 if "exclusiveMinimum" in keys else keys.get("minimum")
    high = keys["exclusiveMaximum"] - 1 if "exclusiveMaximum" in keys else keys.get("maximum")
    if keys["type"] == "number":
        return {"pattern": r"^-?(0|[1-9][0-9]{0,18})(\.[0-9]{1,17})?$"}
    if isinstance(low, int) and isinstance(high, int) and high - low < _MOST_LISTED_KEYS:
        return {"enum": [str(key) for key in range(low, high + 1) if key % keys.get("multipleOf", 1) == 0]}
    start = "0|-?" if low is None or low < 0 else "0|" if low == 0 else ""
    return {"pattern": f"^({start}[1-9][0-9]{{0,18}})$"}
