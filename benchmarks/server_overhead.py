"""What the server adds to the library's time, and what a slow schema costs the requests beside it."""

import argparse
import json
import threading
import time

from server_process import Server

from structgen import Model

SUBJECTS = ["baker", "pilot", "nurse", "farmer", "poet", "judge", "diver", "tailor"]
PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}, "city": {"type": "string"}},
    "required": ["name", "age", "city"],
}


def question(number):
    return [{"role": "user", "content": f"Invent person {number}, a {SUBJECTS[number % len(SUBJECTS)]}."}]


def timed(function, *arguments, **keywords):
    began = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - began


def ask(server, number, stream=False):
    status, text = server.send({"messages": question(number), "json_schema": PERSON, "stream": stream})
    assert status == 200, text


def beside_slow_schemas(server, numbers):
    """The seconds of ordinary requests while another client keeps the server compiling, and those of each compile."""
    finished, compiles = threading.Event(), []

    def compile_schemas():
        for round_ in range(1000):
            schema = {"enum": [f"{round_} {choice}" for choice in range(20_000)]}
            # One token is too few, so the request is refused once its schema has been compiled.
            body = json.dumps({"messages": question(0), "json_schema": schema, "max_tokens": 1})
            compiles.append(timed(server.send, body))
            if finished.is_set():
                return

    (thread := threading.Thread(target=compile_schemas)).start()
    try:
        return sum(timed(ask, server, number) for number in numbers), compiles
    finally:
        finished.set()
        thread.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--requests", type=int, default=32)
    args = parser.parse_args()

    server, count = Server(args.model, args.threads), args.requests
    try:
        with Model(args.model, threads=args.threads) as model:
            ask(server, -1)
            model.chat(question(-1), output=PERSON)
            for first, stream in ((0, False), (count, True)):
                library = served = 0.0
                for number in range(first, first + count):
                    library += timed(model.chat, question(number), output=PERSON)
                    served += timed(ask, server, number, stream)
                figures = f"library {library / count * 1000:.1f} ms, server {served / count * 1000:.1f} ms"
                print(f"{'streamed' if stream else 'whole':9}{figures}: {served / library - 1:+.1%}")
        slowed, compiles = beside_slow_schemas(server, range(2 * count, 2 * count + 8))
        each = sum(compiles) / len(compiles)
        print(f"beside schemas that take {each * 1000:.0f} ms each to compile: {slowed / 8 * 1000:.1f} ms")
    finally:
        server.stop()


if __name__ == "__main__":
    main()
