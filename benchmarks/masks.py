"""Mask speed and JSON Schema conformance of structgen beside its peers, in one run.

Each engine lives in its own process. Schemas are dealt to the engines in turn, so the
machine's drift hits them alike. No schema is seen twice; whatever an engine shares between
grammars stays warm, as it would in a server.

  first mask  compiling the schema, making a matcher and filling its first mask
  step        filling a mask and accepting one token; making or copying the matcher for
              an instance is added to that instance's first step
  pass        every valid instance is accepted and may end; every invalid one is not. As in
              MaskBench itself, a schema without instances (one in seven) need only compile.
              One with only invalid instances may be refused as "unsatisfiable"

Times are compared on the schemas that all engines pass, or that pass in the engine and
its baseline for the ratios. Needs numpy, llama-cpp-python and the engines named.
"""

import argparse
import json
import lzma
import multiprocessing
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from time import perf_counter_ns as now

import numpy as np


def load_vocab(path):
    import llama_cpp

    return llama_cpp.Llama(str(path), vocab_only=True, verbose=False)


class Structgen:
    def __init__(self, path, options):
        import structgen

        self.sg, self.options = structgen, options
        self.vocabulary = structgen.Vocabulary.from_gguf(path)

    def compile(self, schema):
        self.grammar = self.sg.Grammar.from_json_schema(schema, **self.options)

    def start(self, mask):
        matcher = self.sg.Matcher(self.grammar, self.vocabulary)
        return matcher.fill_bitmask, (mask[0],), matcher.accept_token


class Llguidance:
    def __init__(self, path, options):
        import llguidance
        from llguidance.llamacpp import lltokenizer_from_vocab

        self.llg, self.llama = llguidance, load_vocab(path)
        self.tokenizer = lltokenizer_from_vocab(self.llama._model.vocab)

    def compile(self, schema):
        grammar = json.dumps({"grammars": [{"json_schema": schema}]})
        self.fresh = self.llg.LLMatcher(self.tokenizer, grammar, log_level=0)
        if self.fresh.is_error():
            raise ValueError(self.fresh.get_error())

    def start(self, mask):
        matcher = self.fresh.deep_copy()
        return matcher.unsafe_compute_mask_ptr, (mask.ctypes.data, mask.nbytes), matcher.consume_token


class Glrmask:
    """Its default strategy: slow to compile, quickest at each step. One thread, like the others."""

    def __init__(self, path, options):
        os.environ["RAYON_NUM_THREADS"] = "1"
        import glrmask

        self.glr, llama = glrmask, load_vocab(path)
        self.vocab, self.end = glrmask.Vocab.from_llama_cpp(llama), glrmask.TokenSet([llama.token_eos()])

    def compile(self, schema):
        grammar = self.glr.Grammar.from_json_schema(json.dumps(schema))
        self.constraint = self.glr.Grammar.from_expr(self.glr.Expr.sequence(grammar, self.end)).compile(self.vocab)

    def start(self, mask):
        state = self.constraint.start()
        return state.fill_mask, (mask[0],), state.commit_token


ENGINES = {"structgen": Structgen, "llguidance": Llguidance, "glrmask": Glrmask}


def run_schema(engine, mask, eos, schema, instances):
    """Returns (verdict, detail, first-mask ns, ns of each step)."""
    try:
        began = now()
        engine.compile(schema)
        fill, arguments, _ = engine.start(mask)
        fill(*arguments)
        first = now() - began
    except Exception as error:
        if instances and not any(valid for valid, _ in instances) and "unsatisfiable" in str(error).lower():
            return "pass", "", now() - began, []
        return "refused", f"{type(error).__name__}: {error}"[:200], 0, []
    verdict, detail, steps = "pass", "", []
    for index, (valid, tokens) in enumerate(instances):
        began = now()
        fill, arguments, accept = engine.start(mask)
        carried, accepted = now() - began, True
        for token in [*tokens, eos]:
            began = now()
            fill(*arguments)
            spent = now() - began + carried
            accepted = bool(int(mask[0, token >> 5]) >> (token & 31) & 1)
            if accepted and token != eos:
                began = now()
                accept(token)
                spent += now() - began
            steps.append(spent)
            carried = 0
            if not accepted:
                break
        if accepted and not valid:
            verdict, detail = "accepts invalid", f"test {index}"
        elif valid and not accepted and verdict == "pass":
            verdict, detail = "rejects valid", f"test {index}"
    return verdict, detail, first, steps


def peak_mb():
    """From /proc, because getrusage would also count the parent's peak."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def serve(pipe, name, path, options, size, eos):
    began = now()
    engine = ENGINES[name](path, options)
    pipe.send((now() - began) / 1e9)
    mask = np.zeros((1, (size + 31) // 32), np.int32)
    while True:
        try:
            job = pipe.recv()
        except EOFError:
            return
        try:
            result = run_schema(engine, mask, eos, *job)
        except Exception as error:
            result = "crash", f"{type(error).__name__}: {error}"[:200], 0, []
        pipe.send((result, peak_mb()))


class Worker:
    def __init__(self, *arguments):
        self.arguments, self.peak_mb = arguments, 0.0
        self.launch()

    def launch(self):
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(far_end, *self.arguments), daemon=True)
        self.process.start()
        far_end.close()
        self.setup_s = self.pipe.recv()

    def run(self, job, timeout):
        self.pipe.send(job)
        try:
            if self.pipe.poll(timeout):
                result, peak = self.pipe.recv()
                self.peak_mb = max(self.peak_mb, peak)
                return result
            verdict = "timeout"
        except (EOFError, OSError):
            verdict = "crash"
        self.process.kill()
        self.process.join()
        self.launch()
        return verdict, "", 0, []


def figures(results, names):
    steps = np.array([step for name in names for step in results[name][3]] or [np.nan]) / 1e3
    firsts = np.array([results[name][2] for name in names] or [np.nan]) / 1e3
    return {
        "step mean": steps.mean(),
        **{f"step p{p}": np.percentile(steps, p) for p in (50, 90, 99, 99.9)},
        "first mask mean": firsts.mean(),
        **{f"first mask p{p}": np.percentile(firsts, p) for p in (50, 99)},
        "whole schema mean": (steps.sum() + firsts.sum()) / len(firsts),
    }


def report(results, workers):
    passed = {e: {n for n, r in rows.items() if r[0] == "pass"} for e, rows in results.items()}
    common = set.intersection(*passed.values())
    table = {}
    for engine, rows in results.items():
        counts = Counter(row[0] for row in rows.values())
        table[engine] = {
            "schemas": len(rows),
            "pass %": 100 * counts["pass"] / len(rows),
            **{v: counts[v] for v in ("refused", "rejects valid", "accepts invalid", "crash", "timeout")},
            "set-up s": workers[engine].setup_s,
            "peak MB": workers[engine].peak_mb,
            **figures(rows, common),
            "step mean, all it passes": figures(rows, passed[engine])["step mean"],
        }
    print(f"times in microseconds, on the {len(common)} schemas that every engine passes")
    print(" " * 26 + "".join(f"{engine:>12}" for engine in table))
    for key in next(iter(table.values())):
        cells = (f"{row[key]:12,.1f}" if isinstance(row[key], float) else f"{row[key]:12,}" for row in table.values())
        print(f"{key:26}" + "".join(cells))
    first, *peers = results
    for peer in peers:
        both = passed[first] & passed[peer]
        ours, theirs = figures(results[first], both), figures(results[peer], both)
        table[f"speed-up over {peer}"] = ratios = {key: theirs[key] / ours[key] for key in ours}
        print(f"{first} speed-up over {peer}: " + ", ".join(f"{k} {v:.2f}x" for k, v in ratios.items()))
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--engines", default="structgen,llguidance", help=f"of {', '.join(ENGINES)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder with the corpus and vocab/*.gguf.xz")
    parser.add_argument("--corpus", default="maskbench.jsonl.xz", help="JSON Lines of name, schema and tests")
    parser.add_argument("--vocab", default="llama-bpe", help="a name in the data's vocab folder")
    parser.add_argument("--sample", type=int, help="this many schemas, drawn with --seed")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="schemas whose name contains this")
    parser.add_argument("--options", type=json.loads, default={}, help="JSON: keywords for from_json_schema")
    parser.add_argument("--timeout", type=float, default=20, help="seconds for one schema")
    parser.add_argument("--failures", action="store_true", help="list what the first engine does not pass")
    parser.add_argument("--slowest", type=int, default=0, help="list the first engine's N slowest schemas")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    args = parser.parse_args()

    with lzma.open(args.data / args.corpus, "rt", encoding="utf-8") as lines:
        rows = [line for line in lines if args.only in line[: line.index('",')]]
    random.Random(args.seed).shuffle(rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "vocab.gguf"
        path.write_bytes(lzma.decompress((args.data / "vocab" / f"{args.vocab}.gguf.xz").read_bytes()))
        llama = load_vocab(path)
        # A SentencePiece tokenizer puts a space before a text; after a newline it does not.
        lead = llama.tokenize(b"\n", add_bos=False) if llama.detokenize(llama.tokenize(b"{", False)) != b"{" else []
        workers = {
            name: Worker(name, str(path), args.options, llama.n_vocab(), llama.token_eos())
            for name in args.engines.split(",")
        }
        results = {name: {} for name in workers}
        for done, line in enumerate(rows[: args.sample]):
            case, instances = json.loads(line), []
            for test in case["tests"]:
                text = json.dumps(test["data"], ensure_ascii=False).encode("utf-8", "backslashreplace")
                tokens = llama.tokenize(b"\n" * bool(lead) + text, add_bos=False)[len(lead) :]
                instances.append((test["valid"], tokens))
            for name, worker in workers.items():
                results[name][case["name"]] = worker.run((case["schema"], instances), args.timeout)
            if sys.stderr.isatty():
                print(f"\r{done + 1}/{len(rows[: args.sample])}", end=" ", file=sys.stderr)

    ours = next(iter(results.values()))
    if args.failures:
        for name, (verdict, detail, *_) in sorted(ours.items(), key=lambda item: item[1][:2]):
            if verdict != "pass":
                print(f"{verdict}: {name}: {detail!r}")
    for name, row in sorted(ours.items(), key=lambda item: -item[1][2] - sum(item[1][3]))[: args.slowest]:
        print(f"{name}: first mask {row[2] / 1e6:.1f} ms, {len(row[3])} steps {sum(row[3]) / 1e6:.1f} ms")
    table = report(results, workers)
    if args.json:
        args.json.write_text(json.dumps(table, indent=1))


if __name__ == "__main__":
    main()
