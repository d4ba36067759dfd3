"""How each family of models sets its thinking apart from its answer."""

from dataclasses import dataclass

from structgen.chat.formats import patterns


@dataclass(frozen=True, slots=True)
class TurnFormat:
    """The patterns around the thinking and around the answer. An empty one is absent."""

    sign: str = ""
    """Text by which to know a template of this format."""
    thinking_start: str = ""
    thinking_end: str = ""
    answer_start: str = ""
    answer_end: str = ""
    header: str = ""
    """What opens the turn. Some templates leave it to the model."""

    def is_thinking(self, prompt: str) -> bool:
        """Whether the prompt ends inside an open marker."""
        return _ends_with(prompt, self.thinking_start)

    def has_thought(self, prompt: str) -> bool:
        """Where the answer has a marker of its own, the thinking ends just as a turn begins, which tells nothing."""
        return not self.answer_start and _ends_with(prompt, self.thinking_end)

    def skip_thinking(self, prompt: str) -> str:
        """The text that closes the thinking, if the prompt opens it."""
        if not self.is_thinking(prompt):
            return ""
        return patterns.write(self.thinking_end) + ("\n\n" if prompt.endswith("\n") else "")


def _ends_with(prompt: str, pattern: str) -> bool:
    return bool(pattern) and prompt.rstrip().endswith(patterns.write(pattern).strip())


def _tags(start: str, end: str) -> TurnFormat:
    return TurnFormat(end, start, end)


TURN_FORMATS = {
    "gpt-oss": TurnFormat(
        "<|channel|>final", "<|channel|>analysis<|message|>", "<|end|><|start|>assistant", "<|channel|>final<|message|>"
    ),
    "Muse": TurnFormat("to=self", " to=self<|message|>", "<|eom|><|start|>assistant", " to=user<|message|>"),
    "Solar Open": TurnFormat("<|tool_call:begin|>", "<|think|>", "<|end|><|begin|>assistant", "<|content|>", "<|end|>"),
    "Command R7B": TurnFormat(
        "<|START_RESPONSE|>", "<|START_THINKING|>", "<|END_THINKING|>", "<|START_RESPONSE|>", "<|END_RESPONSE|>"
    ),
    "Cohere 2": TurnFormat(
        "<|START_TEXT|>", "<|START_THINKING|>", "<|END_THINKING|>", "<|START_TEXT|>", "<|END_TEXT|>"
    ),
    "Inkling": TurnFormat(
        "<|content_thinking|>",
        "<|content_thinking|>",
        "<|end_message|><|message_model|>",
        "<|content_text|>",
        "<|end_message|>",
        header="<|message_model|>",
    ),
    "Kimi K3": TurnFormat(
        "<|end_of_msg|>",
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|><|open|>response<|sep|>",
        answer_end="<|close|>response<|sep|><|close|>message<|sep|>",
    ),
    "Functionary 3.2": TurnFormat(">>>all", answer_start="all\n"),
    "Apriel": TurnFormat(
        "[BEGIN FINAL RESPONSE]",
        "Here are my reasoning steps:",
        "[BEGIN FINAL RESPONSE]",
        answer_end="[END FINAL RESPONSE]",
    ),
    "Gemma 4": _tags("<|channel>thought", "<channel|>"),
    "Magistral": _tags("[THINK]", "[/THINK]"),
    "Seed": _tags("<seed:think>", "</seed:think>"),
    "Apertus": _tags("<|inner_prefix|>", "<|inner_suffix|>"),
    "MiniMax M3": _tags("<mm:think>", "</mm:think>"),
    "K2 Horizon": TurnFormat("ifm|think", "<ifm|think>", "</ifm|think>"),
    "Hunyuan 3": TurnFormat(":opensource", "<think:opensource>", "</think:opensource>"),
    "DeepSeek R1, Qwen 3": TurnFormat("think>", "<think>", "</think>"),
}


def turn_format(template: str) -> TurnFormat:
    return next((known for known in TURN_FORMATS.values() if known.sign in template), TurnFormat())
