import pytest

from tests.server.support import ScriptedModel, serving


@pytest.fixture(scope="package")
def server(model):
    with serving(model) as address:
        yield address


@pytest.fixture(scope="package")
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture(scope="package")
def _scripted(model):
    with ScriptedModel(model.vocabulary) as scripted, serving(scripted) as address:
        yield scripted, address


@pytest.fixture
def actor(_scripted):
    scripted, _ = _scripted
    scripted.script = "Hi there."
    yield scripted
    scripted.running.set()


@pytest.fixture
def stage(_scripted, actor):
    """The server of the scripted model."""
    return _scripted[1]
