"""The engines of the task benchmark, each used as its documentation suggests."""

import contextlib
import json
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from task_items import EXAMPLE, Cut, plain_request

MAX_TOKENS, CONTEXT = 256, 2048
TRICKS = ("force_tokens", "drafts", "reuse_prompt", "split_passes", "fold_forbidden", "curb_runs", "outline", "compact")
"""All but two are options of a call. The last two, the prompt's outline and the layout, apply to `json`."""


def read_reply(reply):
    choice = reply["choices"][0]
    value = json.loads(choice["message"]["content"])
    return Cut(value) if choice["finish_reason"] == "length" else value


def attempt(function, *arguments):
    """An error, or an output that does not parse, is an item without an answer."""
    try:
        return function(*arguments)
    except Exception as error:
        return RuntimeError(f"{type(error).__name__}: {error}"[:200])


class Structgen:
    def __init__(self, args, without=None):
        import structgen

        self.model = structgen.Model(args.model, threads=args.threads, **args.model_options)
        self.options, self.without = {"max_tokens": MAX_TOKENS, **args.options}, without
        if without in TRICKS[:-2]:
            self.options[without] = False
        self.grammar_of, self.pool = structgen.Grammar.from_json_schema, ThreadPoolExecutor(args.batch)

    def one(self, task, item):
        if task == "extract":
            return self.model.extract(item["text"], item["schema"], **self.options)
        if task == "json":
            return self.example(item)
        reply = self.model.chat(item["messages"], tools=item["tools"], temperature=0, **self.options)
        return [{"name": call.name, "arguments": call.arguments} for call in reply.tool_calls]

    def example(self, item):
        prompt, output, options = EXAMPLE, item["schema"], {"temperature": 0.7, "seed": 1, **self.options}
        if self.without == "outline":
            prompt, options["show_schema"] = plain_request("json", item)[0], False
        if self.without == "compact":
            output = self.grammar_of(output, whitespace="flexible")
        result = self.model.generate(prompt, output, **options)
        return Cut(result.value) if result.finish_reason == "length" else result.value

    def run(self, task, items):
        return list(self.pool.map(lambda item: attempt(self.one, task, item), items))


class LlamaCppPython:
    """It decodes one sequence at a time, with or without --batch."""

    def __init__(self, args):
        import llama_cpp

        threads = {"n_threads": args.threads, "n_threads_batch": args.threads}
        self.llama = llama_cpp.Llama(args.model, n_ctx=CONTEXT, verbose=False, **threads)

    def one(self, task, item):
        messages, schema, temperature = plain_request(task, item)
        reply = self.llama.create_chat_completion(
            messages,
            response_format={"type": "json_object", "schema": schema},
            temperature=temperature,
            seed=1,
            max_tokens=MAX_TOKENS,
        )
        return read_reply(reply)

    def run(self, task, items):
        return [attempt(self.one, task, item) for item in items]


class LlamaServer:
    """llama.cpp's own server on the loopback address: prompt cache, one slot for each item of a batch."""

    def command(self, args):
        sizes = f"-t {args.threads} -np {args.batch} -c {CONTEXT * args.batch}"
        return [args.llama_server, "-m", args.model, *sizes.split()]

    def __init__(self, args):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [*self.command(args), "--host", "127.0.0.1", "--port", str(port)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.url, self.pool = f"http://127.0.0.1:{port}", ThreadPoolExecutor(args.batch)
        self.open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        for _ in range(600):
            if self.process.poll() is not None:
                break
            with contextlib.suppress(OSError), self.open(f"{self.url}/health"):
                return
            time.sleep(0.2)
        self.process.kill()
        raise RuntimeError(f"did not start: {command}")

    def one(self, task, item):
        messages, schema, temperature = plain_request(task, item)
        body = {
            "model": "default",
            "messages": messages,
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
            "temperature": temperature,
            "seed": 1,
            "max_tokens": MAX_TOKENS,
        }
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/v1/chat/completions", json.dumps(body).encode(), headers)
        with self.open(request, timeout=600) as response:
            return read_reply(json.load(response))

    def run(self, task, items):
        return list(self.pool.map(lambda item: attempt(self.one, task, item), items))


class StructgenServer(LlamaServer):
    """Gets the very requests that llama-server gets."""

    def command(self, args):
        return [sys.executable, "-m", "structgen", "serve", "--model", args.model, "--threads", str(args.threads)]


ENGINES = {
    "structgen": Structgen,
    "structgen-server": StructgenServer,
    "llama-cpp-python": LlamaCppPython,
    "llama-server": LlamaServer,
}


def make_engine(name, args):
    trick = name.removeprefix("no ")
    return Structgen(args, trick) if trick in TRICKS else ENGINES[name](args)
