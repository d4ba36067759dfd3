"""A changed, cut or foreign state file is refused or loads rightly. It never harms the model or the process."""

import contextlib
import dataclasses
import struct

import pytest

from structgen.errors import StructgenError
from structgen.tasks.generation import GeneratingModel, SavedState
from tests.decoder.tiny_models import write_model

NO_TOKENS = [None, -1, 1.5, 259, 2**70, "", "1", "\ud800", [], [5], {}]
ODD_NUMBERS = [0, 1, 2, 7, 255, 256, 4096, -1, -2, 2**31 - 1, -(2**31)]
ROUNDING = 0.1
SETUPS = [("llama", 0, True), ("llama", 0, False), ("llama", 1, True), ("mamba", 0, True)]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    with contextlib.ExitStack() as stack:
        loaded = []
        for index, (architecture, seed, flash) in enumerate(SETUPS):
            path = write_model(folder / f"{index}.gguf", architecture, seed)
            loaded.append(
                stack.enter_context(GeneratingModel(path, threads=1, context_size=256, flash_attention=flash))
            )
        yield loaded


def splice(chance, data, other):
    at = chance.choice([chance.randrange(len(data) + 1), chance.randrange(min(len(data), 400) + 1)])
    return chance.choice(
        [
            data[:at],
            data[at:],
            data[:at] + other[at:],
            data[:at] + bytes(len(data) - at),
            data[:at] + chance.randbytes(1) + data[at + 1 :],
            data[:at] + data[at + chance.randint(1, 12) :],
            data[:at] + chance.choice([b"[" * 5000, b"9" * 5000, b"\n", b" ", b"\xff"]) + data[at:],
            data[: at & ~3] + struct.pack("<i", chance.choice(ODD_NUMBERS)) + data[(at & ~3) + 4 :],
            data + other,
            data.replace(b"\n", b"\r\n"),
        ]
    )


def misassemble(chance, state, other):
    """Parts that do not belong together, which `save` then puts under a right checksum."""
    change = chance.choice(
        [
            {"data": state.data[: chance.randrange(len(state.data) + 1)]},
            {"data": state.data + other.data},
            {"data": other.data if len(other.tokens) != len(state.tokens) else b""},
            {"fingerprint": chance.choice([other.fingerprint, *NO_TOKENS])},
            {"tokens": state.tokens[: chance.randrange(len(state.tokens))]},
            {"tokens": state.tokens + other.tokens},
            {"tokens": (*state.tokens[:-2], chance.choice(NO_TOKENS), 5)},
        ]
    )
    return dataclasses.replace(state, **change)


def scores(model, prompt, **options):
    [token] = model.generate(prompt, max_tokens=1, logit_bias={2: -1000}, logprobs=3, **options).tokens
    return [logprob for _, logprob in token.alternatives]


def test_a_state_file_is_refused_or_right(fuzz, models, tmp_path):
    path = tmp_path / "state"

    def content(state):
        state.save(path)
        return path.read_bytes()

    def check(chance):
        model, stranger = chance.choice(models), chance.choice(models)
        prompt, another = (chance.choices(range(3, 259), k=chance.randint(1, 40)) for _ in range(2))
        state, other = model.evaluate(prompt), stranger.evaluate(another)
        kind = chance.choice(["whole", "foreign", "spliced", "spliced", "misassembled", "misassembled"])
        if kind == "spliced":
            path.write_bytes(splice(chance, content(state), content(other)))
        else:
            {"whole": state, "foreign": other}.get(kind, misassemble(chance, state, other)).save(path)
        expected = scores(model, another, repeatable=True)  # which also empties the cache
        try:
            loaded = SavedState.load(path)
            found = scores(model, loaded)
        except StructgenError:
            assert kind != "whole"
            loaded = None
        assert scores(model, another) == pytest.approx(expected, abs=ROUNDING)
        if loaded is not None:
            assert kind == "misassembled" or loaded in (state, other)
            assert found == pytest.approx(scores(model, loaded.tokens, repeatable=True), abs=ROUNDING)

    fuzz(check, 300)
