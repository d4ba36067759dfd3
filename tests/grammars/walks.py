"""Random texts written under a grammar's mask."""

import random

from structgen.engine import Matcher, TokenTable

PIECES = [bytes([byte]) for byte in range(256)] + [b"</s>"]
END = len(PIECES) - 1
BYTES = TokenTable(PIECES, [END], [END])


def walks(grammar, count, *, seed=0, longest=30):
    """Each takes random allowed bytes, then the completion. A dead end fails the test."""
    chance = random.Random(seed)
    for _ in range(count):
        matcher, tokens = Matcher(grammar, BYTES), []
        for _ in range(chance.randrange(longest)):
            allowed = [int(token) for token in matcher.allowed_tokens()]
            assert allowed, f"dead end after {bytes(tokens)!r}"
            plain = [token for token in allowed if token < 128]
            if allowed == [END]:
                break
            tokens.append(chance.choice(plain or [token for token in allowed if token != END]))
            matcher.accept_token(tokens[-1])
        yield bytes([*tokens, *matcher.completion()]).decode()
