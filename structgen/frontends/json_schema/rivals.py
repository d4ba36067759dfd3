"""Which branches of a oneOf may overlap. Telling them apart by their constants saves comparing every pair."""

from collections.abc import Callable

from structgen.frontends.json_schema.shapes import ConstantShape, NumberShape, ObjectShape, Shape, StringShape
from structgen.frontends.json_schema.strings import few_texts, string_language

_MOST_TEXTS = 16

ShapesOfProperty = Callable[[ObjectShape, str], list[Shape] | None]
Constants = list[tuple[int, object]]


def find_rivals(branches: list[list[Shape]], shapes_of: ShapesOfProperty) -> list[list[int]]:
    """For each branch, given as shapes of one kind, the indexes of the others that may share a value with it."""
    live = [index for index, shapes in enumerate(branches) if shapes]
    rivals: list[list[int]] = [[] for _ in branches]
    if len(live) < 2:
        return rivals
    marks = _marks([branches[index] for index in live], shapes_of)
    holders: dict[object, list[int]] = {}
    for index, constants in zip(live, marks, strict=True):
        for constant in [None] if constants is None else constants:
            holders.setdefault(constant, []).append(index)
    for index, constants in zip(live, marks, strict=True):
        if constants is None:
            others = set(live)
        else:
            others = {other for constant in (None, *constants) for other in holders.get(constant, ())}
        rivals[index] = sorted(others - {index})
    return rivals


def _marks(branches: list[list[Shape]], shapes_of: ShapesOfProperty) -> list[Constants | None]:
    """The constants that each branch is limited to: as a whole or, for objects, in one required property."""
    first = branches[0][0]
    if not isinstance(first, ObjectShape):
        return [_constants(shapes) for shapes in branches]
    best: list[Constants | None] = [None] * len(branches)
    variety = 0
    for tag in first.required:
        if _tag_constants(branches[0], tag, shapes_of) is not None:
            marks = [_tag_constants(shapes, tag, shapes_of) for shapes in branches]
            found = len({tuple(constants) for constants in marks if constants is not None})
            if found > variety:
                best, variety = marks, found
    return best


def _tag_constants(shapes: list[Shape], tag: str, shapes_of: ShapesOfProperty) -> Constants | None:
    values: list[Shape] = []
    for shape in shapes:
        found = shapes_of(shape, tag) if isinstance(shape, ObjectShape) and tag in shape.required else None
        if found is None:
            return None
        values += found
    return _constants(values)


def _constants(shapes: list[Shape]) -> Constants | None:
    constants: Constants = []
    for shape in shapes:
        if isinstance(shape, ConstantShape):
            constants.append((shape.kind, None))
        elif isinstance(shape, (StringShape, NumberShape)) and shape.values is not None:
            constants += [(shape.kind, value) for value in shape.values]
        elif isinstance(shape, StringShape) and shape.patterns:  # such as ^Circle$
            texts = few_texts(string_language(shape, False), _MOST_TEXTS)
            if texts is None:
                return None
            constants += [(shape.kind, text) for text in texts]
        else:
            return None
    return constants
