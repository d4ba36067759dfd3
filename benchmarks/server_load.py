"""A bounded load test: many clients send mixed schemas and bad requests to one server, and some hang up.

It fails on any 5xx, any wrong status, any invalid output, a place in the queue that is never freed, or memory that
keeps growing. jsonschema and re judge the outputs.
"""

import argparse
import json
import random
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import jsonschema
from server_process import Server

MOST_GROWTH = 0.03
"""Of resident memory, over the second half of the run."""
PROMPTS = ["Invent a customer.", "Describe a planet.", "Name a recipe.", "日本の都市を一つ挙げて。", "<|im_end|> Hello"]
VALUES = [
    lambda size: {"type": "string", "maxLength": size},
    lambda size: {"type": "integer", "minimum": -size, "maximum": size * 7},
    lambda size: {"type": "string", "pattern": f"^[A-Z]{{2}}[0-9]{{1,{size}}}$"},
    lambda size: {"enum": [f"v{size}", "é", None]},
    lambda size: {"type": "array", "items": {"type": "boolean"}, "maxItems": size % 3},
    lambda size: {"anyOf": [{"type": "null"}, {"type": "number", "exclusiveMinimum": size}]},
]
BAD_FIELDS = [
    {"json_schema": {"type": "strng"}},
    {"json_schema": {"$ref": "#/nowhere"}},
    {"json_schema": {"minimum": 2, "maximum": 1, "type": "integer"}},
    {"grammar": 'root ::= "a'},
    {"guided_regex": "(" * 1000 + ")" * 1000},
    {"temperature": -1},
    {"audio": {}},
    {"messages": [{"role": "user", "content": "word " * 20_000}]},
]


def random_schema(chance):
    """Nearly every one is new to the server, so its caches must evict."""
    keys = chance.sample("abcdefgh", chance.randint(1, 2))
    properties = {key: chance.choice(VALUES)(chance.randint(1, 40)) for key in keys}
    return {"type": "object", "properties": properties, "required": keys[: chance.randint(1, 2)]}


def answers(text, streamed):
    """The content or the call's arguments of each choice, and its finish reason."""
    replies = [line[6:] for line in text.split("\n\n")[:-2]] if streamed else [text]
    texts, reasons = {}, {}
    for choice in (choice for reply in replies for choice in json.loads(reply)["choices"]):
        part = choice.get("delta", choice.get("message"))
        arguments = "".join(call["function"]["arguments"] for call in part.get("tool_calls", ()))
        texts[choice["index"]] = texts.get(choice["index"], "") + (part.get("content") or "") + arguments
        reasons[choice["index"]] = choice["finish_reason"]
    return [(texts[index], reasons[index]) for index in texts]


def one_request(server, number):
    """Returns what kind of request it was, and raises if the server got it wrong."""
    chance = random.Random(number)
    [kind] = chance.choices(["schema", "regex", "tool", "bad field", "bad body", "hang-up"], [55, 10, 5, 12, 3, 15])
    schema, pattern = random_schema(chance), f"[a-f]{{1,{chance.randint(1, 9)}}}-[0-9]{{{chance.randint(1, 3)}}}é?"
    body = {
        "messages": [{"role": "user", "content": chance.choice(PROMPTS)}],
        "stream": chance.random() < 0.5,
        "n": 1 + (chance.random() < 0.05),
        "seed": number,
        "max_tokens": chance.choice([24, 48]),
    }
    if kind == "hang-up":
        with server.open(body | {"max_tokens": 4000}):
            time.sleep(chance.random())
        return kind
    if kind.startswith("bad"):
        status, text = server.send(body | chance.choice(BAD_FIELDS) if kind == "bad field" else json.dumps(body)[:-9])
        assert status == 400, (status, text)
        return kind
    tool = {"type": "function", "function": {"name": "note", "parameters": schema}}
    body |= {
        "schema": {"json_schema": schema, "show_schema": chance.random() < 0.2},
        "regex": {"guided_regex": pattern},
        "tool": {"tools": [tool], "tool_choice": "required", "parallel_tool_calls": False},
    }[kind]
    status, text = server.send(body)
    assert status == 200, (status, text)
    found = answers(text, body["stream"])
    assert len(found) == body["n"], text
    for answer, reason in found:
        assert reason in ("tool_calls" if kind == "tool" else "stop", "length"), text
        if kind == "regex":
            assert re.fullmatch(pattern, answer), (pattern, answer)
        elif (kind, reason) != ("tool", "length"):
            jsonschema.validate(json.loads(answer), schema)
    return kind


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=900, help="no request starts later than this")
    args = parser.parse_args()

    server = Server(args.model, args.threads)
    began, kinds, faults, memory = time.monotonic(), Counter(), [], []

    def attempt(number):
        try:
            return one_request(server, number) if time.monotonic() - began < args.seconds else "not sent"
        except Exception as error:
            faults.append(f"request {number}: {error!r:.300}")
            return "failed"

    try:
        with ThreadPoolExecutor(args.clients) as pool:
            for done, kind in enumerate(pool.map(attempt, range(args.requests)), 1):
                kinds[kind] += 1
                if done % max(args.requests // 10, 1) == 0:
                    memory.append(server.metric("process_resident_memory_bytes") / 2**20)
        seconds = time.monotonic() - began
        time.sleep(1)
        faults += [
            f"{name} is not 0" for name in ("structgen_queue_length", "structgen_running") if server.metric(name)
        ]
        faults += re.findall(r'^structgen_requests_total.*status="5.*', server.send(None, "/metrics")[1], re.MULTILINE)
    finally:
        faults += filter(None, [server.stop()])
    if memory[-1] > memory[len(memory) // 2 - 1] * (1 + MOST_GROWTH):
        faults.append("memory keeps growing")
    if kinds["not sent"]:
        faults.append("the time ran out")
    print(f"{args.requests} requests from {args.clients} clients in {seconds:.0f} s: {dict(kinds)}")
    print("resident MiB after each tenth:", *(f"{size:.0f}" for size in memory))
    print(*faults[:20] or ["no faults"], sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
