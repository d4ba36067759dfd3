"""Masks beyond warm JSON Schema: other grammars, large sources and the other matcher calls, beside llguidance.

Each figure is the median of --rounds fresh processes, so nothing is warm but what a row warms for itself.
"Whole" rows compile the source, then fill a mask and accept a token at every step of one text.
"""

import argparse
import json
import lzma
import multiprocessing
import random
import statistics
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

SQL = r"""
start: query (";" query)*
query: "SELECT" ["DISTINCT"] item ("," item)* "FROM" source join* [where] [group] [order] ["LIMIT" NUMBER]
item: "*" | expression ["AS" NAME]
source: NAME ["AS" NAME] | "(" query ")" "AS" NAME
join: ["LEFT" | "INNER"] "JOIN" source "ON" expression
where: "WHERE" expression
group: "GROUP" "BY" expression ("," expression)* ["HAVING" expression]
order: "ORDER" "BY" expression ["ASC" | "DESC"]
expression: expression "OR" conjunction | conjunction
conjunction: conjunction "AND" negation | negation
negation: "NOT" negation | sum [("=" | "<" | ">" | "<=" | ">=" | "<>" | "LIKE") sum] | sum "IN" "(" query ")"
sum: sum ("+" | "-") product | product
product: product ("*" | "/") atom | atom
atom: NUMBER | STRING | NAME ["." NAME] | NAME "(" (expression | "*") ")" | "(" expression ")"
NAME: /[a-z_][a-z0-9_]*/
NUMBER: /[0-9]+(\.[0-9]+)?/
STRING: /'[^']*'/
%ignore /[ \n]+/
"""
QUERIES = """SELECT c.name, count(*) AS orders, sum(o.total * (1 - o.discount)) AS spent FROM customers AS c
LEFT JOIN orders AS o ON o.customer_id = c.id WHERE c.country = 'New Zealand' AND NOT o.total < 12.5
GROUP BY c.name HAVING count(*) > 3 ORDER BY spent DESC LIMIT 20;
SELECT DISTINCT title FROM books WHERE author_id IN (SELECT id FROM authors WHERE born >= 1950 OR name LIKE 'A%')"""

LANGUAGE = r"""
start: function+
function: "fn" NAME "(" [parameter ("," parameter)*] ")" ["->" type] block
parameter: NAME ":" type
type: NAME ["<" type ("," type)* ">"] | "[" type "]"
block: "{" statement* "}"
statement: "let" NAME [":" type] "=" expression ";" | "return" [expression] ";" | "while" expression block
    | "for" NAME "in" expression block | branch | postfix ("=" | "+=" | "-=") expression ";" | expression ";"
branch: "if" expression block ["else" (block | branch)]
expression: expression "||" both | both
both: both "&&" comparison | comparison
comparison: sum [("==" | "!=" | "<" | ">" | "<=" | ">=") sum]
sum: sum ("+" | "-") product | product
product: product ("*" | "/" | "%") unary | unary
unary: ("-" | "!") unary | postfix
postfix: postfix "(" [arguments] ")" | postfix "[" expression "]" | postfix "." NAME | atom
arguments: expression ("," expression)*
atom: NUMBER | STRING | NAME | "(" expression ")" | "[" [arguments] "]"
NAME: /[A-Za-z_][A-Za-z0-9_]*/
NUMBER: /[0-9]+(\.[0-9]+)?/
STRING: /"([^"\\\n]|\\.)*"/
%ignore /[ \t\n]+/
"""
PROGRAM = """fn search(items: [Pair<Text, Number>], wanted: Text) -> Number {
    let low = 0;
    let high: Number = items.length() - 1;
    while low <= high && !items.empty() {
        let middle = (low + high) / 2;
        if items[middle].first == wanted {
            return items[middle].second;
        } else if compare(items[middle].first, wanted) < 0 {
            low = middle + 1;
        } else {
            high -= high - middle + 1;
        }
    }
    for line in ["not found:", wanted] { print(line, "\\n"); }
    return -1;
}"""

RECORD = (
    r"\d{4}-\d\d-\d\d [A-Z][a-z]{2,11} [a-z0-9._]{1,30}@[a-z]{2,20}\.(com|org|net) (GET|POST) (/[a-z0-9_-]{1,20}){1,6}"
)
SMALL_SCHEMA = {
    "type": "object",
    "properties": {"customer_name": {"type": "string"}, "total_amount": {"type": "number"}},
    "required": ["customer_name", "total_amount"],
    "additionalProperties": False,
}


def made_up_words(count):
    chance, words = random.Random(0), {}
    while len(words) < count:
        words["".join(chance.choice("bdfgklmnprstv") + chance.choice("aeiou") for _ in range(chance.randint(2, 5)))] = (
            None
        )
    return list(words)


def whole_workloads():
    """Each is (kind of source, source, a text that it matches)."""
    words = made_up_words(20_000)
    wide = {"type": "object", "properties": {word: {"type": "integer"} for word in words[:2000]}}
    article = " ".join(random.Random(1).choices(words[:1500], k=3000))[:20_000]
    record = "2031-04-17 Wellington ada.k_92@example.org POST /api/v2/orders/4411/items"
    return {
        "cold first schema": ("schema", SMALL_SCHEMA, '{"customer_name": "Ada King", "total_amount": 12.5}'),
        "Lark SQL": ("lark", SQL, QUERIES),
        "Lark programming language": ("lark", LANGUAGE, PROGRAM),
        "ambiguous": ("lark", 'start: e\ne: e "+" e | e "*" e | "(" e ")" | /[0-9]+/', "+".join(["(1*22+3)*4"] * 30)),
        "left-recursive": ("lark", 'start: list\nlist: list "," W | W\nW: /[a-z]+/', ",".join(words[:300])),
        "long regex": ("regex", f"({RECORD}\\n){{1,50}}", (record + "\n") * 10),
        "enum of 20,000": ("schema", {"type": "array", "items": {"enum": words}}, json.dumps(words[::1000])),
        "object of 2,000 keys": ("schema", wide, json.dumps(dict.fromkeys(words[:2000:10], 7))),
        "span of 20 kB": ("span", article, article[9000:9200]),
    }


class Structgen:
    def __init__(self, path):
        import lark  # noqa: F401  (imports are not timed)

        import structgen.frontends.json_schema
        import structgen.frontends.lark

        self.sg, self.vocabulary = structgen, structgen.Vocabulary.from_gguf(path)
        grammar = structgen.Grammar
        self.compilers = {
            "schema": grammar.from_json_schema,
            "lark": grammar.from_lark,
            "regex": grammar.from_regex,
            "span": grammar.span_of,
        }
        self.mask = np.zeros((64, self.vocabulary.bitmask_words), np.int32)
        self.row = self.mask[0]

    def matcher(self, kind, source, compact=False):
        options = {"generation": True} if compact else {}
        return self.sg.Matcher(self.compilers[kind](source, **options), self.vocabulary)

    def step(self, matcher, token):
        matcher.fill_bitmask(self.row)
        matcher.accept_token(token)

    def mask_logits(self, matcher, logits):
        matcher.sample_grammar(logits)

    def forced(self, matcher):
        return matcher.forced_tokens()

    def copy(self, matcher):
        return matcher.copy()

    def fill_batch(self, matchers):
        self.sg.fill_bitmasks(matchers, self.mask)


class Llguidance:
    def __init__(self, path):
        import llama_cpp
        import llguidance.numpy
        from llguidance.llamacpp import lltokenizer_from_vocab

        self.llg, self.llama = llguidance, llama_cpp.Llama(path, vocab_only=True, verbose=False)
        self.tokenizer = lltokenizer_from_vocab(self.llama._model.vocab)
        self.mask = llguidance.numpy.allocate_token_bitmask(64, self.tokenizer.vocab_size)
        self.row = self.mask.ctypes.data, self.mask[0].nbytes
        self.executor = llguidance.LLExecutor()

    def matcher(self, kind, source, compact=False):
        matchers = self.llg.LLMatcher
        if kind == "schema":
            spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
            grammar = matchers.grammar_from_json_schema(source, overrides=spacing if compact else None)
        elif kind == "span":
            grammar = f"start: SPAN\nSPAN: %regex {json.dumps({'substring_chars': source})}"
        else:
            grammar = getattr(matchers, f"grammar_from_{kind}")(source)
        return matchers(self.tokenizer, grammar, log_level=0)

    def step(self, matcher, token):
        matcher.unsafe_compute_mask_ptr(*self.row)
        if not matcher.consume_token(token):
            raise ValueError(matcher.get_error())

    def mask_logits(self, matcher, logits):
        matcher.unsafe_compute_mask_ptr(*self.row)
        self.llg.numpy.apply_token_bitmask_inplace(logits, self.mask[0])

    def forced(self, matcher):
        return matcher.compute_ff_tokens()

    def copy(self, matcher):
        return matcher.deep_copy()

    def fill_batch(self, matchers):
        rows = [(matcher, row) for row, matcher in enumerate(matchers)]
        self.llg.numpy.fill_next_token_bitmask_par(self.executor, rows, self.mask)


def seconds(function, *arguments):
    began = perf_counter()
    function(*arguments)
    return perf_counter() - began


def run_whole(engine, kind, source, tokens):
    matcher = engine.matcher(kind, source)
    for token in tokens:
        engine.step(matcher, token)


def time_calls(engine, tokens):
    """The mean time of each other call, made once at every step of a text, on new grammars in a warm process."""
    spent = dict.fromkeys(["sample_grammar", "forced_tokens", "copy and rollback", "batch of 64 masks"], 0.0)
    logits = np.zeros(32 * engine.mask.shape[1], np.float32)
    first, second = (engine.matcher("schema", SMALL_SCHEMA, compact=True) for _ in range(2))
    batch = [engine.matcher("schema", SMALL_SCHEMA) for _ in range(64)]
    for token in tokens:
        spent["sample_grammar"] += seconds(engine.mask_logits, first, logits)
        spent["forced_tokens"] += seconds(engine.forced, second)
        spent["batch of 64 masks"] += seconds(engine.fill_batch, batch)
        for matcher in first, second, *batch:
            engine.step(matcher, token)
        spent["copy and rollback"] += seconds(lambda: engine.copy(first).rollback(1))
    return {name: total / len(tokens) for name, total in spent.items()}


def time_growth(engine, source, tokens):
    """The mean step over tokens 100 to 200, and over the last hundred."""
    matcher = engine.matcher("lark", source)
    steps = [seconds(engine.step, matcher, token) for token in tokens]
    return statistics.mean(steps[100:200]), statistics.mean(steps[-100:])


def measure(engine_class, path, name, kind, source, tokens):
    engine = engine_class(path)
    try:
        if kind == "calls":
            time_calls(engine, tokens)
            return time_calls(engine, tokens)
        if kind == "growth":
            rows = [f"{name}, step at token {place}" for place in ("100", "10,000")]
            return dict(zip(rows, time_growth(engine, source, tokens), strict=True))
        return {f"{name}, whole": seconds(run_whole, engine, kind, source, tokens)}
    except ValueError as error:
        print(f"{engine_class.__name__} fails on {name}: {str(error)[:100]!r}")
        return {}


def main():
    import llama_cpp

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder with vocab/*.gguf.xz")
    parser.add_argument("--vocab", default="llama-bpe")
    parser.add_argument("--only", default="", help="workloads whose name contains this")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    workloads = whole_workloads() | {
        "calls": ("calls", None, '{"customer_name": "Ada King of Lovelace and Co", "total_amount": 1204.5}'),
        "right-recursive": ("growth", 'start: list\nlist: W "," list | W\nW: /[a-z]+/', "ab," * 10_000),
        "nested": ("growth", 'start: v\nv: "[" v ("," v)* "]" | "1"', "[1," * 5000),
    }
    print(f"{'microseconds':44}{'structgen':>12}{'llguidance':>12}{'speed-up':>10}")
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1, None, (), 1) as pool:
        path = f"{folder}/vocab.gguf"
        Path(path).write_bytes(lzma.decompress((args.data / "vocab" / f"{args.vocab}.gguf.xz").read_bytes()))
        llama = llama_cpp.Llama(path, vocab_only=True, verbose=False)
        for name, (kind, source, text) in workloads.items():
            if args.only not in name:
                continue
            job = path, name, kind, source, llama.tokenize(text.encode(), add_bos=False)[:10_000]
            rounds = [[pool.apply(measure, (e, *job)) for e in (Structgen, Llguidance)] for _ in range(args.rounds)]
            for row in rounds[0][0]:
                ours, theirs = (statistics.median(r[side].get(row, np.nan) for r in rounds) * 1e6 for side in (0, 1))
                print(f"{row:44}{ours:12,.1f}{theirs:12,.1f}{theirs / ours:9.1f}x", flush=True)


if __name__ == "__main__":
    main()
