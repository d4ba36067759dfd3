"""Real servers on the loopback address, and a model that says what a test tells it to."""

import contextlib
import http.client
import json
import socket
import threading
import time
from typing import NamedTuple

import numpy as np
import openai
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from structgen.chat.templates import Prompter
from structgen.runtime import Scheduler
from structgen.server.app import create_app
from structgen.server.settings import Settings
from structgen.tasks.chat import ChattingModel
from tests.decoder.fake import FakeContext

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
HELLO = [{"role": "user", "content": "Hello"}]
CITY = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "maxLength": 20},
        "rank": {"type": "integer", "minimum": 1, "maximum": 9},
    },
    "required": ["city", "rank"],
    "additionalProperties": False,
}
WEATHER = {"type": "function", "function": {"name": "weather", "description": "A city's weather.", "parameters": CITY}}

_OPENING = "<|im_start|>assistant\n"
_REASONING_TEMPLATE = """
{%- if tools %}<|im_start|>system
{% for tool in tools %}{{ tool | tojson }}{% endfor %}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{% if message.reasoning_content %}<think>
{{ message.reasoning_content }}
</think>

{% endif %}{{ message.content }}
{%- for call in message.tool_calls or [] %}{{ '\\n' if not loop.first }}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% if enable_thinking is false %}<think>

</think>

{% endif %}{% endif %}"""


class ScriptedModel(ChattingModel):
    """It wants to answer with `script`, and runs a pass only while `running` is set."""

    def __init__(self, vocabulary):
        self.name, self.vocabulary, self.script, self.seen = "scripted", vocabulary, "Hi there.", ""
        self.prompter = Prompter(vocabulary, _REASONING_TEMPLATE)
        self.running = threading.Event()
        self.running.set()
        self.context = FakeContext(self._logits, size=2048)
        self.context.before_pass = lambda entries: self.running.wait(30)
        self.scheduler = Scheduler(self.context, vocabulary)

    def _logits(self, tokens):
        vocabulary = self.vocabulary
        text = b"".join(vocabulary.pieces[token] for token in tokens)
        self.seen = text.decode(errors="replace")
        rest = self.script.encode()[len(text.rpartition(_OPENING.encode())[2]) :]
        row = np.zeros(len(vocabulary), np.float32)
        row[vocabulary.spell(rest[:24])[0] if rest else vocabulary.eos_token] = 40
        return row

    def close(self):
        self.running.set()
        self.scheduler.close()


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def data(self):
        return json.loads(self.text)

    @property
    def error(self):
        return self.data["error"]

    @property
    def content(self):
        assert self.status == 200, self.text
        return self.data["choices"][0]["message"]["content"]

    @property
    def events(self):
        *events, done, nothing = self.text.split("\n\n")
        assert (done, nothing) == ("data: [DONE]", "")
        return [json.loads(event.removeprefix("data: ")) for event in events]


class Address:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/v1"

    def client(self, api_key="none"):
        direct = openai.DefaultHttpxClient(trust_env=False)
        return openai.OpenAI(base_url=self.url, api_key=api_key, max_retries=0, http_client=direct)

    def open(self, path, body=None, headers=None, method=None):
        """Send a request, and leave its response to the caller."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        content = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, content, headers or {})
        return connection

    def send(self, *request, **keywords):
        return finish(self.open(*request, **keywords))

    def chat(self, messages=HELLO, **fields):
        return self.send(CHAT, {"messages": messages, **fields})

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.send("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def finish(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode())


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def serving(model, **settings):
    server = uvicorn.Server(uvicorn.Config(create_app(model, Settings(**settings)), ws="none", log_config=None))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started)
            yield Address(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join(30)
