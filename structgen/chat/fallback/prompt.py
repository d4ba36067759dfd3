"""The prompt for a model that was never taught to call tools: worked examples, then a short list beside the request."""

from collections.abc import Sequence
from typing import Any

from structgen.chat.messages import Message, paragraphs

_INSTRUCTION = (
    "If a function does what the user asks, reply with a list of calls. If none does, reply briefly in words."
)
_SHIPPING = """shipping.quote: Price a parcel.
- destination (str)
- weight (float): in kilograms
- express (bool, optional)"""
_WATERING = """water_plants: Water the plants.
- minutes (int)"""
_LAMP = """set_lamp: Set a lamp's brightness.
- room (str)
- brightness (float): from 0 to 1"""
_NOTES = """notes.search: Search the notes.
- topic (str)
- tags (list[str], optional)
- limit (int, optional): most notes to return
- folder (str, optional)"""
_PRINTING = """print_file: Print a file.
- title (str)
- copies (int)"""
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
        f"{_NOTES}\nwater_plants(minutes): Water the plants.",
        "Show me three notes about tax returns that are tagged urgent and home.",
        '[notes.search(topic="tax returns", tags=["urgent", "home"], limit=3)]',
    ),
    (_WATERING, "Find me 4 plants to buy.", "Sorry, I have no function for that."),
    (
        _PRINTING,
        "Print 6 copies each of the Agenda, the Budget Plan and the Map.",
        '[print_file(title="Agenda", copies=6), print_file(title="Budget Plan", copies=6), '
        'print_file(title="Map", copies=6)]',
    ),
)


def with_examples(messages: Sequence[Message], listing: str) -> list[dict[str, Any]]:
    """The examples come first and never change, so they are evaluated once."""
    turns = [dict(message) for message in messages]
    own_system = turns.pop(0)["content"] if turns[0]["role"] == "system" else ""
    if latest := next((turn for turn in reversed(turns) if turn["role"] == "user"), None):
        latest["content"] = _request(listing, latest["content"])
    else:
        turns.insert(0, {"role": "user", "content": _request(listing, "")})
    examples = [
        {"role": "assistant" if place % 2 else "user", "content": content}
        for tools, request, *rest in _EXAMPLES
        for place, content in enumerate([_request(tools, request), *rest])
    ]
    return [{"role": "system", "content": paragraphs(_INSTRUCTION, own_system)}, *examples, *turns]


def _request(tools: str, request: str) -> str:
    return f"Functions:\n{tools}\n\nRequest: {request}"
