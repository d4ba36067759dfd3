import pytest

from structgen import Model, Vocabulary
from structgen.backends.importing.convert import convert
from tests.chat.scripts import TEMPLATE
from tests.models.checkpoints import write_checkpoint


@pytest.fixture(scope="session")
def smol(model_path):
    return Vocabulary.from_gguf(model_path)


@pytest.fixture(scope="session")
def puppet_path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("puppet")
    write_checkpoint(folder, max_position_embeddings=8192)
    convert(folder, folder / "puppet.gguf", "F16", "puppet")
    return folder / "puppet.gguf"


@pytest.fixture(scope="session")
def puppet(puppet_path):
    """A tiny model with random weights and a template with tools and thinking. A `Script` tells it what to say."""
    with Model(puppet_path, threads=1, chat_template=TEMPLATE) as model:
        yield model


@pytest.fixture(scope="session")
def untrained(puppet_path):
    """The same with a template that knows nothing of tools."""
    with Model(puppet_path, threads=1) as model:
        yield model
