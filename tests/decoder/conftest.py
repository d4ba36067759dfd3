import pytest

from structgen.engine import Matcher
from structgen.runtime import Options, Request, Scheduler
from structgen.runtime.costs import CostCurve
from tests.decoder.fake import FakeContext, noise, reciting


class Rig:
    """A scheduler on a fake context."""

    def __init__(self, vocabulary, logits, **sizes):
        self.vocabulary = vocabulary
        self.context = FakeContext(logits, **sizes)
        self.scheduler = Scheduler(self.context, vocabulary)

    def request(self, prompt=b">", grammar=None, *, hook=None, prefix=(), negative_prompt=None, state=None, **options):
        matcher = None if grammar is None else Matcher(grammar.for_generation(), self.vocabulary)
        return Request(list(prompt), matcher, Options(**options), hook, (), negative_prompt, prefix, state)

    def submit(self, *arguments, **options):
        return self.scheduler.submit(self.request(*arguments, **options))

    def run(self, *arguments, **options):
        return self.submit(*arguments, **options).result()


@pytest.fixture
def rig(tiny_vocabulary, monkeypatch):
    """Makes rigs whose model recites a text, follows a function, or is noise. Passes cost as on an accelerator."""
    monkeypatch.setattr(CostCurve, "record", lambda curve, size, seconds: None)
    made = []

    def make(model=None, **sizes):
        if not callable(model):
            model = noise(tiny_vocabulary) if model is None else reciting(tiny_vocabulary, model)
        made.append(Rig(tiny_vocabulary, model, **sizes))
        return made[-1]

    yield make
    for one in made:
        one.scheduler.close()
