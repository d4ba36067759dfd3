"""How often a model calls the right tool, or rightly none, when a request does not use the tool's words."""

import argparse
import random
import re
import tomllib
from collections import defaultdict
from pathlib import Path

from structgen import Model
from structgen.chat.events import CallStarted, TextDelta

DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
SETS = ["design", "check"]
TYPES = {"": "string", "int": "integer", "float": "number"}


def read_tool(line):
    name, parameters, description = re.fullmatch(r"(\w+)\((.*?)\): (.*)", line).groups()
    properties = {key: {"type": TYPES[kind]} for key, kind in re.findall(r"(\w+)(?:: (\w+))?", parameters)}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "parameters": schema}


TOOLS = {tool["name"]: tool for tool in map(read_tool, DATA["tools"].splitlines())}


def offered(wanted, count, seed):
    """A web search could answer anything, so it is left out where no call is wanted."""
    chance = random.Random(seed)
    others = [name for name in TOOLS if name != (wanted or "web_search")]
    names = [*filter(None, [wanted]), *chance.sample(others, len(others))][:count]
    return [TOOLS[name] for name in chance.sample(names, len(names))]


def conversation(texts):
    """Each earlier request has been served by the tool with which it is labelled."""
    *earlier, latest = texts
    labels = {text: tool for part in SETS for rows in DATA[part].values() for tool, text, *_ in rows if tool}
    messages = []
    for text in earlier:
        arguments = dict.fromkeys(TOOLS[labels[text]]["parameters"]["properties"], text.split()[-1].strip("?."))
        messages += [
            {"role": "user", "content": text},
            {"role": "assistant", "tool_calls": [{"function": {"name": labels[text], "arguments": arguments}}]},
            {"role": "tool", "content": '{"ok": true}'},
            {"role": "assistant", "content": "There you are."},
        ]
    return [*messages, {"role": "user", "content": latest}]


def first_call(model, messages, tools):
    with model.stream_chat(messages, tools=tools, max_tokens=24) as events:
        first = next((event for event in events if isinstance(event, CallStarted | TextDelta)), None)
    return first.name if isinstance(first, CallStarted) else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--tools", type=int, nargs="+", default=[3, 100], help="how many are offered")
    parser.add_argument("--set", choices=SETS, default="check")
    parser.add_argument("--show", action="store_true", help="print the wrong choices")
    options = parser.parse_args()
    with Model(options.model, threads=options.threads) as model:
        for count in options.tools:
            results = defaultdict(list)
            for kind, rows in DATA[options.set].items():
                for wanted, *texts in rows:
                    called = first_call(model, conversation(texts), offered(wanted, count, texts[-1]))
                    results[kind].append(called == wanted)
                    if options.show and called != wanted:
                        print(f"  {texts[-1]} -> {called or 'no call'}")
            print(f"{count} tools:", ", ".join(f"{kind} {sum(ok)}/{len(ok)}" for kind, ok in results.items()))


if __name__ == "__main__":
    main()
