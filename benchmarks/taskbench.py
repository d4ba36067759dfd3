#!/usr/bin/env python3
"""Whole tasks on a real model: structgen beside its peers, on the same items and threads.

  extract  fill a schema from a sentence (Snips); score = F1 over (field, value) pairs
  call     choose tools and arguments, or none (BFCL); score = share of items exactly right
  json     write an example for a real-world schema (MaskBench) at temperature 0.7;
           score = share of outputs that are valid and that the model itself finished

Every engine gets the same text, schema or tools and the same token limit, and is used the way
its documentation suggests. Items are dealt to the engines in rounds, so the machine's drift hits
them alike. --batch N hands N items over at once; without it they go one by one. Loading the model
is not timed. Read the speed beside the score and the count of values: an empty object is quick.

The --data folder holds xz-compressed JSON Lines, one item a line, each with a "name":
  extraction.jsonl.xz  text, schema (with a title), expected {field: value}   from sonos/nlu-benchmark
  calls.jsonl.xz       messages, tools, expected [{name, arguments}]          from ShishirPatil/gorilla
  maskbench.jsonl.xz   schema, tests [{valid, data}]                          from guidance-ai/jsonschemabench
"""

import argparse
import contextlib
import json
import multiprocessing
import time
from pathlib import Path

from task_engines import ENGINES, TRICKS, make_engine
from task_items import FILES, count_values, is_valid, load, score


def serve(pipe, name, args):
    engine = make_engine(name, args)
    try:
        pipe.send("ready")
        while (items := pipe.recv()) is not None:
            began = time.perf_counter()
            answers = engine.run(args.task, items)
            stats = engine.model.scheduler.stats if hasattr(engine, "model") else None
            pipe.send((time.perf_counter() - began, answers, stats))
    finally:
        if hasattr(engine, "process"):
            engine.process.terminate()


class Worker:
    """An engine in its own process. If that dies, its items have no answer and it starts again."""

    def __init__(self, name, args):
        self.name, self.args, self.seconds, self.answers, self.deaths = name, args, 0.0, [], 0
        self.stats = None
        self.launch()

    def launch(self):
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(far_end, self.name, self.args))
        self.process.start()
        far_end.close()
        self.pipe.recv()

    def run(self, items):
        step = 1 if self.args.batch == 1 or self.name == "llama-cpp-python" else len(items)
        for start in range(0, len(items), step):
            self.pipe.send(items[start : start + step])
            try:
                spent, answers, self.stats = self.pipe.recv()
            except EOFError:
                spent, answers = 0.0, [RuntimeError("the process died")] * step
                self.deaths += 1
                self.launch()
            self.seconds += spent
            self.answers += answers

    def close(self):
        with contextlib.suppress(OSError):
            self.pipe.send(None)
        self.process.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=FILES)
    parser.add_argument("--model", required=True, help="a .gguf file")
    parser.add_argument("--engines", default="structgen,llama-cpp-python", help=f"of {', '.join(ENGINES)}")
    parser.add_argument("--llama-server", default="llama-server", help="that program's path")
    parser.add_argument("--without", default="", help=f"also run structgen without each of: {', '.join(TRICKS)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder of the data files")
    parser.add_argument("--sample", type=int, default=64)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="items whose name contains this")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--options", type=json.loads, default={}, help="JSON: keywords for structgen's calls")
    parser.add_argument("--model-options", type=json.loads, default={}, help="JSON: keywords for structgen's Model")
    parser.add_argument("--show", action="store_true", help="print every answer")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    args = parser.parse_args()

    items, size = load(args), max(8, 2 * args.batch)
    names = args.engines.split(",") + [f"no {trick}" for trick in args.without.split(",") if trick]
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(contextlib.closing(Worker(name, args))) for name in names]
        for start in range(0, len(items), size):
            for worker in workers:
                worker.run(items[start : start + size])

    if args.show:
        for index, item in enumerate(items):
            print(item["name"], item.get("text", ""), item.get("expected", ""))
            for worker in workers:
                print(f"  {worker.name}: {worker.answers[index]!r}")
    table = {}
    for worker in workers:
        valid = [is_valid(args.task, item, answer) for item, answer in zip(items, worker.answers, strict=True)]
        table[worker.name] = {
            "ms an item": 1000 * worker.seconds / len(items),
            "time / first": worker.seconds / workers[0].seconds,
            "valid %": 100 * sum(valid) / len(items),
            "score": score(args.task, items, worker.answers, valid),
            "values each": sum(map(count_values, worker.answers)) / len(items),
            "deaths": worker.deaths,
        }
    print(f"{args.task}: {len(items)} items, batch {args.batch}, {args.threads} threads, {Path(args.model).name}")
    print(" " * 18 + "".join(f"{key:>14}" for key in table[workers[0].name]))
    for name, row in table.items():
        print(f"{name:18}" + "".join(f"{value:14.2f}" for value in row.values()))
    for worker in workers:
        if stats := worker.stats:
            outside = table[worker.name]["outside passes %"] = 100 * (1 - stats.pass_seconds / worker.seconds)
            print(
                f"{worker.name}: {stats.passes / len(items):.1f} passes and {stats.evaluated_tokens / len(items):.1f} "
                f"evaluated tokens an item, {outside:.1f}% of the time outside them"
            )
    if args.json:
        args.json.write_text(json.dumps(table, indent=1))


if __name__ == "__main__":
    main()
