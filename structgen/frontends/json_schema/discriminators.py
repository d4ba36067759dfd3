"""OpenAPI's discriminator: one property, the tag, says which branch of a union a value belongs to."""

from structgen.frontends.json_schema.assertions import among
from structgen.frontends.json_schema.faults import must_be
from structgen.frontends.json_schema.shapes import ANYTHING, Json, ObjectShape, Subschema, derived


def read_discriminator(node: Subschema, raw: Json) -> tuple[Subschema, ...]:
    """What the discriminator asks on top of the union beside it. Without a union it is an annotation."""
    written = raw["discriminator"]
    branches = node.one_of or node.any_of
    if not branches or not isinstance(written, dict):
        return ()
    tag, mapping = written.get("propertyName"), written.get("mapping", {})
    if not isinstance(tag, str) or not isinstance(mapping, dict):
        raise must_be(raw, "discriminator", "an object with a propertyName and perhaps a mapping")
    if not all(isinstance(target, str) for target in mapping.values()):
        raise must_be(written, "mapping", "an object of references")
    tags_of: dict[str, list[Json]] = {}
    for value, target in mapping.items():
        tags_of.setdefault(target, []).append(value)
    tagged = []
    for branch, spelt in zip(branches, raw["oneOf" if node.one_of else "anyOf"], strict=False):
        reference = spelt.get("$ref") if isinstance(spelt, dict) else None
        if isinstance(reference, str) and not _lists_values(branch, tag):
            name = reference.rpartition("/")[2]
            values = tags_of.get(reference, []) + tags_of.get(name, []) or [name]
            pinned = ObjectShape({tag: among(values, raw, "discriminator")})
            branch = derived(object=pinned, all_of=(branch,))
        tagged.append(branch)
    return (derived(object=ObjectShape({tag: ANYTHING}, (tag,)), any_of=tuple(tagged), evaluates=False),)


def _lists_values(branch: Subschema, tag: str) -> bool:
    """Whether the branch gives the tag an enum or const of its own."""
    for part in branch.with_parts():
        if part.object is not None and tag in part.object.properties:
            for value in part.object.properties[tag].with_parts():
                if isinstance(value.raw, dict) and ("enum" in value.raw or "const" in value.raw):
                    return True
    return False
