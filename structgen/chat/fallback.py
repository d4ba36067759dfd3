"""The prompt for a model that was never taught to call tools: worked examples, then a short list beside the request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from structgen.chat.messages import Message, paragraphs
from structgen.chat.relevance import is_english, relevance, stems
from structgen.chat.signatures import Signature
from structgen.chat.transcript import describe_tool

_INSTRUCTION = (
    "You can call functions. If one does what the user asks, reply with a list of calls, one for each thing asked, "
    "using the values that the user gave. If none does, reply in words."
)
_SHIPPING = """shipping.quote: Estimate the cost of sending a parcel.
- destination (str): The city that the parcel goes to.
- weight (float): The weight in kilograms.
- express (bool, optional): Whether to send it by express. Default is false."""
_WATERING = """water_plants: Water the plants in a garden bed.
- bed (str): The name of the bed.
- minutes (int): How long to water."""
_LAMP = """set_lamp: Set the brightness of the lamp in a room.
- room (str): The name of the room.
- brightness (float): The brightness as a fraction from 0 to 1."""
_NOTES = """notes.search: Search the saved notes.
- topic (str): What the notes are about.
- tags (list[str], optional): Tags that the notes must have.
- limit (int, optional): The most notes to return. Default is 10.
- folder (str, optional): The folder to look in."""
_PRINTING = """print_document: Print copies of a document.
- title (str): The title of the document.
- copies (int): The number of copies.
- paper ("A4" | "letter", optional): The paper size."""
# Each is the tools, the request, and the turns that follow it.
_EXAMPLES = (
    (
        _SHIPPING,
        "How much is it to send a 2.5 kg parcel to Lisbon?",
        '[shipping.quote(destination="Lisbon", weight=2.5)]',
        'Result of shipping.quote: {"euros": 14}',
        "It costs 14 euros.",
    ),
    (_WATERING, "Which vegetables grow well in the shade?", "Lettuce, spinach and kale."),
    (
        _LAMP,
        "Dim the kitchen lamp to 40%. Then set the hall lamp to 15%.",
        '[set_lamp(room="kitchen", brightness=0.4), set_lamp(room="hall", brightness=0.15)]',
    ),
    (
        f"{_NOTES}\nwater_plants(bed, minutes): Water the plants in a garden bed.",
        "Show me three notes about tax returns that are tagged urgent and home.",
        '[notes.search(topic="tax returns", tags=["urgent", "home"], limit=3)]',
    ),
    (_SHIPPING, "Cancel my order of 4 chairs.", "Sorry, I have no function for that."),
    (
        _PRINTING,
        "Can you print 12 copies each of the Agenda, the Budget Plan and the Site Map on A4?",
        '[print_document(title="Agenda", copies=12, paper="A4"), print_document(title="Budget Plan", copies=12, '
        'paper="A4"), print_document(title="Site Map", copies=12, paper="A4")]',
    ),
)
_MOST_IN_FULL, _MOST_LISTED = 4, 12
_NO_DOUBT = 1.0
_CLOSE_RIVAL = 1.0
"""A tool whose relevance is within this of the best is listed in full."""


@dataclass(frozen=True, slots=True)
class Shortlist:
    """The tools that are most relevant to the latest request, best first."""

    request: str
    ranked: list[tuple[float, Signature]]
    evidence: float
    """The log-odds that any tool fits."""

    @classmethod
    def of(cls, messages: Sequence[Message], tools: Sequence[Signature]) -> "Shortlist":
        said = [message for message in messages if message["role"] in ("system", "user")]
        request = next((message["content"] for message in reversed(said) if message["role"] == "user"), "")
        own, context = stems(request), stems(" ".join(message["content"] for message in said))
        # Instructions and earlier requests ("And in Rome?") can lift a doubt, but cannot ask for a call.
        scores = [max(relevance(own, tool), min(relevance(context, tool), _NO_DOUBT)) for tool in tools]
        ranked = sorted(zip(scores, tools, strict=True), key=lambda entry: -entry[0])
        # Few shared words mean nothing if the request is in another language than the tools.
        best = max(scores, default=0)
        return cls(request, ranked[:_MOST_LISTED], best if is_english(request) else max(best, _NO_DOUBT))

    def listing(self) -> str:
        best = self.ranked[0][0]
        return "\n".join(
            describe_tool(
                tool.name,
                tool.description,
                tool.parameters,
                briefly=place >= _MOST_IN_FULL or score < best - _CLOSE_RIVAL,
            )
            for place, (score, tool) in enumerate(self.ranked)
        )


def with_examples(messages: Sequence[Message], shortlist: Shortlist) -> list[dict[str, Any]]:
    """The examples come first and never change, so they are evaluated once."""
    turns = [dict(message) for message in messages]
    own_system = turns.pop(0)["content"] if turns[0]["role"] == "system" else ""
    if latest := next((turn for turn in reversed(turns) if turn["role"] == "user"), None):
        latest["content"] = _request(shortlist.listing(), latest["content"])
    else:
        turns.insert(0, {"role": "user", "content": _request(shortlist.listing(), "")})
    examples = [
        {"role": "assistant" if place % 2 else "user", "content": content}
        for tools, request, *rest in _EXAMPLES
        for place, content in enumerate([_request(tools, request), *rest])
    ]
    return [{"role": "system", "content": paragraphs(_INSTRUCTION, own_system)}, *examples, *turns]


def _request(tools: str, request: str) -> str:
    return f"Functions:\n{tools}\n\nRequest: {request}"
