"""Makes a model say given replies, token by token, through the real decode loop and under the real grammar."""

import json

TEMPLATE = (
    "{% if tools %}[tools] {{ tools | tojson }}</s>{% endif %}"
    "{% for m in messages %}[{{ m.role }}] {{ m.content }}"
    "{% for c in m.tool_calls or [] %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}</s>{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% if opened %}<think>{% endif %}{% endif %}"
)


def call(name, /, **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments}, ensure_ascii=False)}</tool_call>"


class Script:
    """A hook. Each generation gets the next reply. After thinking that was closed for it, it goes on with `then`."""

    def __init__(self, model, *replies, then=None):
        self.vocabulary, self.replies, self.then = model.vocabulary, list(replies), then
        self.reply, self.matcher, self.length = None, None, 0

    def __call__(self, step):
        if self.reply is None or step.matcher is not self.matcher or len(step.text) < self.length:
            self.reply, self.matcher = self.replies.pop(0).encode(), step.matcher
        self.length = len(step.text)
        if not self.reply.startswith(step.text):
            self.reply = step.text[: step.text.index(b"</think>")] + b"</think>" + self.then.encode()
        rest = self.reply[len(step.text) :]
        return self.vocabulary.spell(rest)[0] if rest else self.vocabulary.eos_token
