"""Resident memory while one process masks ever more schemas that share no key, enum, pattern or bound."""

import argparse
import lzma
import random
import string
import tempfile
from pathlib import Path

import numpy as np
import psutil

from structgen import Grammar, Matcher, Vocabulary


def made_up_schema(chance):
    def word():
        return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 12)))

    kinds = [
        lambda: {"type": "string", "maxLength": chance.randint(1, 5000)},
        lambda: {"type": "string", "pattern": f"^{word()}-[{word()}]+$"},
        lambda: {"type": "integer", "minimum": chance.randint(0, 10**6)},
        lambda: {"enum": [word() for _ in range(4)]},
    ]
    properties = {word(): chance.choice(kinds)() for _ in range(5)}
    return {"type": "object", "properties": properties, "required": list(properties)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with vocab/*.gguf.xz")
    parser.add_argument("--vocab", default="llama-bpe")
    parser.add_argument("--schemas", type=int, default=85_000)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "vocab.gguf"
        path.write_bytes(lzma.decompress((args.data / "vocab" / f"{args.vocab}.gguf.xz").read_bytes()))
        vocabulary = Vocabulary.from_gguf(path)
    chance, process, row = random.Random(0), psutil.Process(), np.zeros(vocabulary.bitmask_words, np.int32)
    peak = 0
    for done in range(1, args.schemas + 1):
        matcher = Matcher(Grammar.from_json_schema(made_up_schema(chance)), vocabulary)
        for token in matcher.completion():
            matcher.fill_bitmask(row)
            matcher.accept_token(token)
        peak = max(peak, process.memory_info().rss)
        if done % (args.schemas // 10) == 0:
            print(f"{done:8,} schemas: peak {peak / 2**20:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
