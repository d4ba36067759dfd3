import pytest

from structgen.engine import TokenTable

TEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# Pieces that span lexemes, cut characters in two, and spell the name of a control token.
TINY_PIECES = [
    *(bytes([byte]) for byte in range(256)),
    *(
        piece.encode()
        for piece in [
            *["ab", "ba", "aa", "abc", "aab", "bb", "ca", "abab", "aaaaaa", "é", "éa", "aé", "日本", "🌕", " a", "  "],
            *['{"', '":', '":"', '": ', '",', '","', '"}', '"]', '""', '"a', 'a"', '"a"', 'a":', 'b":', ', "', ' "'],
            *['","a"', '":1,"a":', '":1,"', "},", "}]", "[]", "{}", '["', "1,", "1]", "1,1", "12", "00", "0.", "\\u"],
            *['\\"', "\\n", "\\u0061", '\\u0061"', "true", "false", "null", "name", "<e", "nd>", "\n\n", ",\n"],
        ]
    ),
    *[b"a\xc3", b"\xa9a", b"\xe6\x97", b"\xa5\xe6", b"\x9c\xac", b"\xf0\x9f", b"\x8c\x95", b'\xa9"', b"\xed\xa0", b""],
    *[b"<start>", b"<end>", b"<stop>"],
]


@pytest.fixture(scope="session")
def tiny_vocabulary():
    size = len(TINY_PIECES)
    return TokenTable(TINY_PIECES, end_tokens=[size - 2, size - 1], control_tokens=[size - 3])


@pytest.fixture(scope="session")
def model_path():
    from structgen.backends.sources import locate

    return locate(TEST_MODEL)


@pytest.fixture(scope="session")
def model(model_path):
    from structgen import Model

    # One thread: two spin badly when a test runner shares the cores with anything else.
    with Model(model_path, threads=1) as loaded:
        yield loaded


def pytest_addoption(parser):
    parser.addoption("--fuzz-minutes", type=float, default=0, help="processor time for each test in tests/fuzz")
    parser.addoption("--fuzz-seed", type=int, default=0, help="the first seed of each test in tests/fuzz")
