"""How a streamed answer fares while another client sends the server one slow schema or grammar after another."""

import argparse
import itertools
import json
import select
import threading
import time

from server_process import Server

TOKENS = 100
ASK = {"messages": [{"role": "user", "content": "Tell a story."}], "max_tokens": TOKENS}


def many_rules(salt):
    names = [f"r{number}" for number in range(1000)]
    rules = "\n".join(f'{name}: "{salt}{name}" /[a-z]+{name}/' for name in names)
    return {"guided_grammar": f"start: {' | '.join(names)}\n{rules}"}


def many_patterns(salt):
    keys = {f"k{n}": {"type": "string", "pattern": f"^[a-z]+-{salt}x{n}$", "maxLength": 60} for n in range(2000)}
    return {"json_schema": {"type": "object", "properties": keys, "required": list(keys)}}


def many_branches(salt):
    pairs = [{"anyOf": [{"required": [f"{key}{salt}x{n}"]} for key in "ab"]} for n in range(60)]
    return {"json_schema": {"type": "object", "allOf": pairs}, "max_tokens": 2000}


SOURCES = {"1,000 Lark rules": many_rules, "2,000 patterns": many_patterns, "2**60 branches": many_branches}


def gaps(server):
    """The seconds between one streamed event and the next."""
    with server.open(ASK | {"stream": True, "ignore_eos": True}) as connection:
        times = [time.perf_counter(), *(time.perf_counter() for line in connection.getresponse() if line.strip())]
    return [later - earlier for earlier, later in itertools.pairwise(times)]


def gaps_beside(server, source):
    finished, connections = threading.Event(), []

    def pester():
        for salt in itertools.takewhile(lambda _: not finished.is_set(), itertools.count()):
            with server.open(json.dumps(ASK | {"show_schema": False} | source(salt))) as connection:
                connections.append(connection)
                while not finished.is_set() and not select.select([connection.sock], [], [], 0.05)[0]:
                    pass

    (thread := threading.Thread(target=pester)).start()
    try:
        return gaps(server), len(connections)
    finally:
        finished.set()
        thread.join()
        while server.metric("structgen_queue_length"):
            time.sleep(0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    with Server(args.model, args.threads) as server:
        gaps(server)
        alone = gaps(server)
        print(f"{'alone':24}{sum(alone):6.2f} s for {TOKENS} tokens, longest pause {max(alone) * 1000:5.0f} ms")
        for name, source in SOURCES.items():
            slowed, sent = gaps_beside(server, source)
            figures = (
                f"{sum(slowed):6.2f} s ({sum(slowed) / sum(alone):.2f}x), longest pause {max(slowed) * 1000:5.0f} ms"
            )
            print(f"beside {name:17}{figures}; {sent} sent", flush=True)


if __name__ == "__main__":
    main()
