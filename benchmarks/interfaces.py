"""Each feature's time through Python, the server and the command line, on a usual input and one ten times its size.

Python and the server have the model loaded, and see each input for the first time. A command is a new process, so its
time includes the start-up in the first table. Python is given a `Grammar`, so that all three write one JSON layout.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from server_process import Server

from structgen import Grammar, Model
from structgen.cli.walks import Walker

WORDS = "river market copper window garden letter engine winter castle doctor island pencil forest ticket".split()  # noqa: SIM905
VALUES = [{"type": "string", "maxLength": 30}, {"type": "integer", "minimum": 0}, {"enum": WORDS}, {"type": "boolean"}]
COMMAND = [sys.executable, "-m", "structgen"]


def seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def process(*arguments, stdin=""):
    return lambda: subprocess.run(arguments, input=stdin, check=True, capture_output=True, text=True)


def record(keys, chance):
    properties = {f"{chance.choice(WORDS)}_{number}": chance.choice(VALUES) for number in range(keys)}
    return {"type": "object", "properties": properties, "required": list(properties)}


def saved(path, text):
    path.write_text(text)
    return str(path)


def start_ups(loading):
    yield "python", process(sys.executable, "-c", "pass")
    yield "import structgen", process(sys.executable, "-c", "import structgen")
    yield "import Grammar", process(sys.executable, "-c", "from structgen import Grammar")
    yield "--help", process(*COMMAND, "--help")
    for name in ("check", "sample", "compile"):
        yield name, process(*COMMAND, name, '{"type": "boolean"}')
    program = f"from structgen import Model; Model({loading[1]!r}, threads={loading[3]}).generate('Hi', bool)"
    yield "Model, one token", process(sys.executable, "-c", program)
    yield "generate, one token", process(*COMMAND, "generate", "Hi", "-s", '{"type": "boolean"}', *loading)


def without_a_model(scale, folder):
    """Each feature with its call in Python, on the server and as a command."""
    schema = record(20 * scale, random.Random(scale))
    source = saved(folder / "schema.json", json.dumps(schema))
    yield "compile", lambda: Grammar.from_json_schema(schema).to_gbnf(), None, process(*COMMAND, "compile", source)

    def sample():
        walker = Walker(Grammar.from_json_schema(schema).for_generation(), 300, 1)
        return [walker.text() for _ in range(5 * scale)]

    yield "sample", sample, None, process(*COMMAND, "sample", source, "-n", str(5 * scale), "--seed", "1")
    texts = sample()[:5] * 100

    def check():
        return list(map(Grammar.from_json_schema(schema).parse, texts))

    yield "check", check, None, process(*COMMAND, "check", source, saved(folder / "texts.jsonl", "\n".join(texts)))


def with_a_model(scale, model, server, loading):
    chance = random.Random(scale)

    def prompt(words):
        return " ".join(chance.choices(WORDS, k=words))

    def served(text, **fields):
        def send():
            status, reply = server.send({"messages": [{"role": "user", "content": text}], **fields})
            assert status == 200, reply

        return send

    text, schema = prompt(60 * scale), record(2 * scale, chance)
    command = process(*COMMAND, "generate", text, "-s", json.dumps(schema), *loading)
    yield "generate", lambda: model.generate(text, Grammar.of(schema)), served(text, json_schema=schema), command

    text, digits = prompt(8), f"[0-9]{{{2 * scale}}}( [0-9]{{{2 * scale}}}){{7}}"
    command = process(*COMMAND, "chat", "--regex", digits, *loading, stdin=text)
    request = served(text, guided_regex=digits, stream=True)
    yield "stream", lambda: list(model.stream_chat(text, output=Grammar.from_regex(digits))), request, command

    text = prompt(8)
    request = served(text, guided_regex=digits, logprobs=True, top_logprobs=20)
    yield "logprobs", lambda: model.chat(text, output=Grammar.from_regex(digits), logprobs=20), request, None

    text, schema, count = prompt(8), record(2, chance), 3 * scale
    command = process(*COMMAND, "generate", text, "-s", json.dumps(schema), "-n", str(count), "--seed", "1", *loading)
    request = served(text, json_schema=schema, n=count, seed=1)
    yield "n", lambda: model.sample(text, Grammar.of(schema), n=count, seed=1), request, command

    functions = [{"name": f"{chance.choice(WORDS)}_{n}", "parameters": record(2, chance)} for n in range(4 * scale)]
    tools = [{"type": "function", "function": function} for function in functions]
    calling = {"tools": tools, "tool_choice": "required", "parallel_tool_calls": False}
    yield "tools", lambda: model.chat(text, **calling), served(text, **calling), None


def print_rows(features, scale):
    for name, *calls in features:
        cells = [f"{seconds(call) * 1000:10.1f}" if call else f"{'':10}" for call in calls]
        print(f"{name:10}{scale:4}x", *cells, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    loading = ["--model", args.model, "--threads", str(args.threads)]

    print(f"{'start-up, best of 3':20}{'ms':>8}")
    for name, call in start_ups(loading):
        print(f"{name:20}{min(seconds(call) for _ in range(3)) * 1000:8.0f}", flush=True)
    began = time.perf_counter()
    with Server(args.model, args.threads) as server, tempfile.TemporaryDirectory() as folder:
        print(f"{'serve, once':20}{(time.perf_counter() - began) * 1000:8.0f}")
        print(f"\n{'ms':10}{'size':>5}", *(f"{name:>10}" for name in ("Python", "server", "command")))
        with Model(args.model, threads=args.threads) as model:
            model.chat("Hello", output={"type": "object"}, max_tokens=8)  # as the server warms itself
            for scale in (1, 10):
                print_rows(without_a_model(scale, Path(folder)), scale)
                print_rows(with_a_model(scale, model, server, loading), scale)


if __name__ == "__main__":
    main()
