"""What the server adds to the library's time. Both get the same requests in turn, and neither has seen them before."""

import argparse
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from server_process import Server

from structgen import Grammar, Model

SUBJECTS = ["baker", "pilot", "nurse", "farmer", "poet", "judge", "diver", "tailor"]
PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}, "city": {"type": "string"}},
    "required": ["name", "age", "city"],
}
GRAMMAR = Grammar.from_json_schema(PERSON, generation=True)
"""In the server's JSON layout, so that both write the same tokens."""
MODES = {"whole": (False, 1), "streamed": (True, 1), "8 at once": (False, 8)}


def question(number):
    return [{"role": "user", "content": f"Invent person {number}, a {SUBJECTS[number % len(SUBJECTS)]}."}]


def from_library(model, stream, number):
    replies = model.stream_chat(question(number), output=GRAMMAR)
    for _ in replies if stream else ():
        pass
    return replies.reply.content


def from_server(server, stream, number):
    status, text = server.send({"messages": question(number), "json_schema": PERSON, "stream": stream})
    assert status == 200, text
    if not stream:
        return json.loads(text)["choices"][0]["message"]["content"]
    deltas = [json.loads(line[6:])["choices"][0]["delta"] for line in text.split("\n\n")[:-2]]
    return "".join(delta.get("content", "") for delta in deltas)


def compare(library, served, batches):
    """The two take turns to go first, so that neither gains by its place."""
    seconds, answers = {library: [], served: []}, {library: [], served: []}
    with ThreadPoolExecutor(len(batches[0])) as clients:
        for turn, batch in enumerate(batches):
            for ask in (library, served) if turn % 2 else (served, library):
                began = time.perf_counter()
                answers[ask] += clients.map(ask, batch)
                seconds[ask].append(time.perf_counter() - began)
    own = statistics.mean(seconds[library])
    added = [theirs - ours for ours, theirs in zip(seconds[library], seconds[served], strict=True)]
    margin = 2 * statistics.stdev(added) / len(added) ** 0.5
    same = sum(map(str.__eq__, answers[library], answers[served]))
    return (
        f"library {own * 1000:7.1f} ms, server {statistics.mean(seconds[served]) * 1000:7.1f} ms: "
        f"{statistics.mean(added) / own:+.1%} ± {margin / own:.1%}; {same} of {len(answers[served])} answers the same"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="The margin is two standard errors.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--requests", type=int, default=64, help="for each row; at least 16")
    args = parser.parse_args()

    with Server(args.model, args.threads) as server, Model(args.model, threads=args.threads) as model:
        for number in range(-4, 0):  # Each scheduler learns what its passes cost.
            from_server(server, False, number)
            from_library(model, False, number)
        for row, (mode, (stream, size)) in enumerate(MODES.items()):
            numbers = range(row * args.requests, (row + 1) * args.requests)
            batches = [numbers[start : start + size] for start in range(0, len(numbers), size)]
            library, served = partial(from_library, model, stream), partial(from_server, server, stream)
            print(f"{mode:10}", compare(library, served, batches), flush=True)


if __name__ == "__main__":
    main()
