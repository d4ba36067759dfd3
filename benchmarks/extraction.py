"""How right extractions are, and how well their probabilities rank right values above wrong ones.

    python benchmarks/extraction.py CORPUS --model MODEL [--examples 3] [--options '{"verbatim": true}']

The corpus is JSON Lines, plain or .xz. Each line has a `text`, a flat `schema` with a title, and the `expected` object.
Texts are taken from the middle of each schema's rows, and examples from their end.
"""

import argparse
import json
import lzma
import time
from collections import defaultdict
from pathlib import Path

from structgen import Extraction, Extractor, Model


def f1(right: int, given: int, wanted: int) -> float:
    return 200 * right / max(given + wanted, 1)


def auroc(scored: list[tuple[float, bool]]) -> float:
    """The chance that a right value has a higher probability than a wrong one."""
    right, wrong = ([chance for chance, is_right in scored if is_right == kind] for kind in (True, False))
    return sum((a > b) + (a == b) / 2 for a in right for b in wrong) / max(len(right) * len(wrong), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--each", type=int, default=40, help="texts for each schema")
    parser.add_argument("--examples", type=int, default=0)
    parser.add_argument("--options", type=json.loads, default={})
    arguments = parser.parse_args()

    groups = defaultdict(list)
    with (lzma.open if arguments.corpus.suffix == ".xz" else open)(arguments.corpus, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            groups[row["schema"]["title"]].append(row)

    kept: list[tuple[float, bool]] = []
    omitted: list[tuple[float, bool]] = []
    wanted = texts = failures = tokens = 0
    seconds = 0.0
    with Model(arguments.model, threads=arguments.threads) as model:
        for title, rows in groups.items():
            split = len(rows) - arguments.examples
            examples = [(row["text"], row["expected"]) for row in rows[split:]]
            tests = rows[len(rows) // 2 : split][: arguments.each]
            extractor = Extractor(model, rows[0]["schema"], examples=examples, **arguments.options)
            extractor.run(rows[0]["text"])  # puts the prefix in the cache
            began, evaluated, start = time.perf_counter(), model.scheduler.stats.evaluated_tokens, len(kept)
            for row, result in zip(tests, extractor.map([row["text"] for row in tests]), strict=True):
                if not isinstance(result, Extraction):
                    failures += 1
                    continue
                pairs = {((key,), str(value).lower()) for key, value in row["expected"].items()}
                for scored, fields in ((kept, result.fields.values()), (omitted, result.omitted)):
                    scored += [(one.probability, (one.path, str(one.value).strip().lower()) in pairs) for one in fields]
            seconds += time.perf_counter() - began
            tokens += model.scheduler.stats.evaluated_tokens - evaluated
            own = sum(len(row["expected"]) for row in tests)
            wanted, texts = wanted + own, texts + len(tests)
            print(f"{title:24} F1 {f1(sum(right for _, right in kept[start:]), len(kept) - start, own):.1f}")

    print(f"{texts} texts, {failures} failed: F1 {f1(sum(right for _, right in kept), len(kept), wanted):.1f}")
    print(f"AUROC {auroc(kept):.2f} among the values kept, {auroc(kept + omitted):.2f} with those left out")
    print(f"{tokens / texts:.0f} tokens and {1000 * seconds / texts:.0f} ms a text, once the prefix is cached")


if __name__ == "__main__":
    main()
