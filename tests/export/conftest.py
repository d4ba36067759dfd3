import pytest

from tests.export.stock import Stock, write_vocabulary


@pytest.fixture(scope="session")
def byte_vocabulary_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("vocabulary") / "bytes.gguf"
    write_vocabulary(path)
    return path


@pytest.fixture(scope="session")
def stock(byte_vocabulary_path):
    judge = Stock(byte_vocabulary_path)
    yield judge
    judge.close()
