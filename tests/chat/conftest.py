import pytest

from structgen.backends.vocabulary import Vocabulary


@pytest.fixture(scope="session")
def smol(model_path):
    return Vocabulary.from_gguf(model_path)
