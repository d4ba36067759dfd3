import json

from hypothesis import given, settings
from hypothesis import strategies as st

from structgen.tasks.generation.partial import PartialJson

TEXTS = st.text(st.sampled_from('ab"\\/\n é🌕{}[],:u'), max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=12,
)


def grows_into(earlier, later):
    if isinstance(earlier, dict):
        return list(earlier) == list(later)[: len(earlier)] and all(grows_into(earlier[k], later[k]) for k in earlier)
    if isinstance(earlier, list):
        return len(earlier) <= len(later) and all(map(grows_into, earlier, later))
    return later.startswith(earlier) if isinstance(earlier, str) else earlier == later


@settings(max_examples=200, deadline=None, derandomize=True)
@given(VALUES, st.integers(1, 5), st.booleans(), st.sampled_from([None, 1]))
def test_partial_values_only_grow_and_end_as_json_reads_them(value, step, ensure_ascii, indent):
    text, parser, snapshots = json.dumps(value, ensure_ascii=ensure_ascii, indent=indent), PartialJson(), []
    for start in range(0, len(text), step):
        parser.feed(text[start : start + step])
        snapshots.append((parser.snapshot(), json.dumps(parser.value)))
    parser.feed("", final=True)
    assert parser.value == value
    for snapshot, then in snapshots:
        assert json.dumps(snapshot.value()) == then
        assert snapshot.value() is None or grows_into(snapshot.value(), value)
    for path, part, start, end in parser.spans:
        found = value
        for key in path:
            found = found[key]
        assert found == part == json.loads(text[start:end])


def test_values_are_reported_as_they_close():
    parser = PartialJson()
    parser.feed('{"a": [1, "tw')
    assert (parser.finished, parser.value) == ([(("a", 0), 1)], {"a": [1, "tw"]})
    parser.feed('o"], "b": 12')
    assert (parser.finished, parser.value) == ([(("a", 1), "two"), (("a",), [1, "two"])], {"a": [1, "two"]})


def test_a_long_text_is_not_kept_to_be_read_again():
    parser = PartialJson()
    parser.feed('["')
    for _ in range(50_000):
        parser.feed("ab")
        parser.snapshot()
    assert parser.value == ["ab" * 50_000] and not parser._unread
