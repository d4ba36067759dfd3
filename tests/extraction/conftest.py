import json
import math
import re
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pytest

from structgen.backends.vocabulary import Vocabulary
from structgen.chat.templates import Prompter
from structgen.runtime import Scheduler
from structgen.tasks.extraction import ExtractingModel
from tests.decoder.fake import FakeContext

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}<|im_start|>assistant\n\n"
)


@dataclass
class Unsure:
    """A value that the scripted model gives only this probability."""

    value: object
    probability: float
    at: int = 0
    """The byte of its JSON at which the model is in doubt."""


class ScriptedModel(ExtractingModel):
    """The real decode loop and vocabulary, with logits that spell `reply(last user message)`.

    It writes an object's keys in whichever order the grammar starts them, and null for a key that it does not have.
    """

    def __init__(self, vocabulary, reply, context_size=8192):
        self.vocabulary, self.reply, self.name = vocabulary, reply, "scripted"
        self.prompter = Prompter(vocabulary, TEMPLATE)
        self.context = FakeContext(self._logits, size=context_size, sequences=40, parallel=32, batch_size=512)
        self.scheduler = Scheduler(self.context, vocabulary)
        self._finalizer = self.scheduler.close
        self.heard = []

    def _logits(self, tokens):
        turn = self.vocabulary.markers["<|im_start|>"]
        starts = [index for index, token in enumerate(tokens) if token == turn]
        message = self.vocabulary.decode(tokens[starts[-2] : starts[-1]]).removeprefix("user\n")
        message = re.sub(r"\AFields: .*?\n\n", "", message, flags=re.DOTALL)
        if message not in self.heard:
            self.heard.append(message)
        written = b"".join(map(self.vocabulary.piece, tokens[starts[-1] + 1 :])).removeprefix(b"assistant\n")
        rest, doubts = self._rest(self.reply(message), written)
        token = self.vocabulary.spell(rest[:40], tokens[-4:])[0]
        probability = math.prod(doubts.get(offset, 1.0) for offset in range(len(self.vocabulary.piece(token))))
        row = np.full(len(self.vocabulary), -30, np.float32)
        row[token] = math.log(probability)
        row[turn] = math.log(1 - probability + 1e-9)
        return row

    @staticmethod
    def _rest(answer, written):
        if isinstance(answer, dict):
            keys = [json.loads(key) for key in re.findall(rb'("[^"]*"): ?', written)]
            first = [key for key in dict.fromkeys(keys) if key in answer or key == keys[0]]
            answer = {key: answer.get(key) for key in (*first, *answer)}
        chances = []

        def marked(unsure):
            chances.append(unsure)
            return ["<unsure>", unsure.value, "</unsure>"]

        wanted = (
            answer if isinstance(answer, bytes) else json.dumps(answer, ensure_ascii=False, default=marked).encode()
        )
        parts = wanted.replace(b', "</unsure>"]', b"").split(b'["<unsure>", ')
        starts = accumulate(map(len, parts))
        rest = b"".join(parts)[len(written) :] or b"}"
        return rest, {
            start + one.at - len(written): one.probability for start, one in zip(starts, chances, strict=False)
        }


@pytest.fixture(scope="session")
def vocabulary(model_path):
    return Vocabulary.from_gguf(model_path)


@pytest.fixture
def scripted(vocabulary):
    made = []

    def make(reply, **sizes):
        made.append(ScriptedModel(vocabulary, reply if callable(reply) else lambda message: reply, **sizes))
        return made[-1]

    yield make
    for model in made:
        model.close()


def optional_strings(*keys):
    return {"type": "object", "properties": {key: {"type": "string"} for key in keys}}
