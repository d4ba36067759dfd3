"""Messages to prompt tokens, through a chat template."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from structgen.backends.vocabulary import Vocabulary
from structgen.chat.formats import patterns
from structgen.chat.formats.turns import turn_format
from structgen.chat.guard import Guard, unwedged
from structgen.chat.messages import Message, as_messages, merge_neighbours
from structgen.errors import UsageError

if TYPE_CHECKING:
    import jinja2

_PLAIN_LAYOUT = (
    "{% for message in messages %}{{ message.role | capitalize }}: {{ message.content }}\n\n{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)
_SYSTEM = {"role": "system", "content": "Zq rule"}
_QUESTION = {"role": "user", "content": "Zq question"}
_ANSWER = {"role": "assistant", "content": "Zq answer", "reasoning_content": ""}
_FOLLOW_UP = {"role": "user", "content": "Zq follow-up"}


class TemplateError(UsageError):
    """A chat template is malformed, or refuses the messages."""


@dataclass(frozen=True)
class ChatTemplate:
    """A Jinja template over `messages`. Without `stop`, the text that ends a turn is read from the template."""

    source: str
    stop: str | Sequence[str] = ()

    @cached_property
    def _compiled(self) -> "jinja2.Template":
        import jinja2

        from structgen.chat.sandbox import ENVIRONMENT

        if "messages" not in self.source:
            raise TemplateError(f"a chat template is Jinja text that reads `messages`, unlike {self.source!r:.80}")
        try:
            return ENVIRONMENT.from_string(self.source)
        except jinja2.TemplateSyntaxError as error:
            raise TemplateError(f"line {error.lineno} of the chat template: {error.message}") from None

    def render(self, variables: Mapping[str, Any]) -> str:
        compiled = self._compiled
        try:
            return compiled.render(variables)
        except Exception as error:  # a template is a program, and can fail in any way
            raise TemplateError(f"the chat template refused the messages: {error}") from error


def thinking_variables(wanted: bool | None) -> dict[str, Any]:
    """The names under which templates take the switch. None leaves each its default."""
    return {"enable_thinking": wanted, "thinking": wanted}


class Prompter:
    """One model's template and vocabulary. It may be shared between threads."""

    def __init__(self, vocabulary: Vocabulary, template: ChatTemplate | str | None) -> None:
        self.vocabulary = vocabulary
        self.template = template if isinstance(template, ChatTemplate) else ChatTemplate(template or _PLAIN_LAYOUT)
        named = {"bos_token": vocabulary.bos_token, "eos_token": vocabulary.eos_token}
        self._defaults: dict[str, Any] = {
            name: "" if token is None else vocabulary.decode([token], special=True) for name, token in named.items()
        }
        self._defaults["add_generation_prompt"] = True
        self.turn = turn_format(self.template.source)

    def encode(self, messages: str | Sequence[Message], *, prefill: str = "", **variables: Any) -> list[int]:
        """The tokens up to the answer, past any thinking, and `prefill`, its start. Only the template makes markers."""
        return self.tokenize(self._up_to_answer(messages, variables) + self.guard.wedged(prefill))

    def render(self, messages: str | Sequence[Message], *, prefill: str = "", **variables: Any) -> str:
        """The text of what `encode` gives, for people to read."""
        return unwedged(self._up_to_answer(messages, variables)) + prefill

    def encode_raw(self, text: str) -> list[int]:
        """A text to be continued as it is, with no template."""
        return self._with_bos(self.vocabulary.encode(text))

    def lay_out(self, messages: Sequence[Message], **variables: Any) -> str:
        """Runs the template on the output of `as_messages`. The result holds the guard's wedges, for `tokenize`."""
        fitted = self._fit_system_messages(messages)
        try:
            prompt = self._run(fitted, **variables)
        except TemplateError:
            # Strict templates want the roles to alternate, or a reasoning in every answer.
            strict = merge_neighbours(fitted, ("user", "assistant"))
            for message in strict:
                if message["role"] == "assistant":
                    message.setdefault("reasoning_content", "")
            prompt = self._run(strict, **variables)
        header = self.turn.header if variables.get("add_generation_prompt", True) else ""
        return prompt.removesuffix(header) + header

    def tokenize(self, laid_out: str) -> list[int]:
        parts = self.vocabulary.marker_pattern.split(laid_out)
        return self._with_bos(self.vocabulary.encode_parts([unwedged(part) for part in parts]))

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.vocabulary.markers)

    @cached_property
    def stop(self) -> tuple[str, ...]:
        """The texts that end a free answer to `encode`'s prompt, where no end token does."""
        return (patterns.lead(self.turn.answer_end),) * bool(self.turn.answer_end) + self.turn_stop

    @cached_property
    def turn_stop(self) -> tuple[str, ...]:
        """Those of them that end the assistant's whole turn."""
        if stop := self.template.stop:
            return (stop,) if isinstance(stop, str) else tuple(stop)
        if self.turn.answer_end:
            return ()
        closing = self._probe([_QUESTION, _ANSWER]).partition(_ANSWER["content"])[2]
        between = self._probe([_QUESTION, _ANSWER, _FOLLOW_UP]).partition(_ANSWER["content"])[2]
        between = between.partition(_FOLLOW_UP["content"])[0]
        ends = set(self.vocabulary.end_tokens)
        if not ends.isdisjoint(self.vocabulary.encode(closing + between, special=True)):
            return ()
        ending = closing if closing.strip() and between.startswith(closing) else between
        if marker := self.vocabulary.marker_pattern.match(ending.lstrip()):
            return (marker[0],)
        # A line break before "User:" is part of what makes it a turn; one is enough.
        line_break = "\n" if ending.lstrip(" ").startswith("\n") else ""
        return (line_break + ending.strip(),) if ending.strip() else ()

    def _up_to_answer(self, messages: str | Sequence[Message], variables: Mapping[str, Any]) -> str:
        prompt = self.lay_out(as_messages(messages), **{**thinking_variables(False), **variables})
        if not variables.get("add_generation_prompt", True):
            return prompt
        return prompt + self.turn.skip_thinking(prompt) + self.turn.answer_start

    def _run(self, messages: Sequence[Message], **variables: Any) -> str:
        given = {name: value for name, value in variables.items() if value is not None}
        return self.template.render(self._defaults | self.guard.wedged(given | {"messages": messages}))

    def _probe(self, messages: Sequence[Message]) -> str:
        try:
            return self._run(messages, add_generation_prompt=False)
        except TemplateError:
            return ""

    @cached_property
    def _keeps_first_system(self) -> bool:
        return _SYSTEM["content"] in self._probe([_SYSTEM, _QUESTION])

    @cached_property
    def _keeps_later_system(self) -> bool:
        text = self._probe([_SYSTEM | {"content": "Zq start"}, _QUESTION, _ANSWER, _SYSTEM, _FOLLOW_UP])
        return "Zq start" in text and _SYSTEM["content"] in text

    def _fit_system_messages(self, messages: Sequence[Message]) -> list[dict[str, Any]]:
        """A system message that the template would refuse or drop is said by the user instead."""
        fitted = merge_neighbours(messages, ("system",))
        refused = [
            message
            for index, message in enumerate(fitted)
            if message["role"] == "system" and not (self._keeps_later_system if index else self._keeps_first_system)
        ]
        for message in refused:
            message["role"] = "user"
        return merge_neighbours(fitted, ("user",)) if refused else fitted

    def _with_bos(self, tokens: list[int]) -> list[int]:
        bos = self.vocabulary.bos_token
        return [bos, *tokens] if bos is not None and self.vocabulary.adds_bos and tokens[:1] != [bos] else tokens
