"""A context with no model behind it. It refuses everything that llama.cpp would refuse or abort on."""

import json
import threading
import zlib

import numpy as np


def noise(vocabulary, spread=3.0):
    """Logits that depend on every token so far, so that any mistake in the cache changes the answer."""

    def logits(tokens):
        seed = zlib.crc32(np.array(tokens).tobytes())
        row = np.random.default_rng(seed).normal(0, spread, len(vocabulary)).astype(np.float32)
        row[list(vocabulary.end_tokens)] = -50
        return row

    return logits


def reciting(vocabulary, text, after=b">"):
    """A model that wants to write this text after the prompt's last `after`, longest tokens first, and then end."""
    wanted = text if isinstance(text, bytes) else text.encode()

    def logits(tokens):
        written = b"".join(vocabulary.pieces[token] for token in tokens).partition(after)[2]
        rest = wanted[len(written) :]
        row = np.array([20 + 5 * len(p) if p and rest.startswith(p) else 0 for p in vocabulary.pieces], np.float32)
        row[list(vocabulary.end_tokens)] = -5 if rest else 30
        return row

    return logits


class FakeContext:
    fingerprint = "fake"
    window = None

    def __init__(self, logits, *, size=1024, sequences=8, parallel=6, batch_size=128, can_rewind=True):
        self.logits = logits
        self.size, self.sequences, self.parallel = size, sequences, parallel
        self.batch_size, self.can_rewind = batch_size, can_rewind
        self.cells = [[] for _ in range(sequences)]
        self.passes = []
        self.before_pass = lambda entries: None
        self.closed = False

    @property
    def evaluated(self):
        return sum(map(len, self.passes))

    def pause_at(self, number):
        """Hold the loop inside the pass with this number. Returns the events `reached` and `resume`."""
        reached, resume = threading.Event(), threading.Event()

        def hold(entries):
            if len(self.passes) == number:
                reached.set()
                assert resume.wait(30)

        self.before_pass = hold
        return reached, resume

    def evaluate(self, entries):
        self.before_pass(entries)
        assert 0 < len(entries) <= self.batch_size and not self.closed
        self.passes.append(list(entries))
        rows = []
        for sequence, position, token, wants_logits, riders in entries:
            assert position == len(self.cells[sequence])
            cell, held = [token], list(map(id, self.cells[sequence])) if riders else None
            assert all(list(map(id, self.cells[rider])) == held for rider in riders)
            for holder in (sequence, *riders):
                self.cells[holder].append(cell)
            if wants_logits:
                rows.append(self.logits([token for [token] in self.cells[sequence]]))
        self._check_size()
        return rows

    def _check_size(self):
        assert len({id(cell) for cells in self.cells for cell in cells}) <= self.size

    def copy(self, source, target, length):
        assert not self.cells[target]
        assert length <= len(self.cells[source]) if self.can_rewind else length == len(self.cells[source])
        self.cells[target] = self.cells[source][:length]

    def shortest_copy(self, sequence):
        return len(self.cells[sequence]) - 1 if self.window and len(self.cells[sequence]) > self.window else 0

    def truncate(self, sequence, length):
        assert self.can_rewind or length == 0
        del self.cells[sequence][length:]

    def export(self, sequence):
        return json.dumps(self.cells[sequence]).encode()

    def restore(self, sequence, data, length):
        assert not self.cells[sequence]
        self.cells[sequence] = json.loads(data)
        assert len(self.cells[sequence]) == length
        self._check_size()

    def close(self):
        self.closed = True
