"""The conversation that asks for an extraction. All of it but the text is the same each time, so it stays cached."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from structgen.chat.messages import Message
from structgen.frontends.json_schema import Problem
from structgen.tasks.extraction.results import dotted
from structgen.tasks.extraction.trees import quoted

_SYSTEM = (
    "Extract facts from the text as JSON. Copy each value exactly from the text. "
    "Use null for a fact that the text does not give."
)
# Any key may come first, and any may be null, since each optional field is asked for as the first of an answer.
_LESSONS: list[tuple[str | None, str, dict[str, Any]]] = [
    (
        '{code: string, day: "YYYY-MM-DD", rows: [{task: string, hours: number}], tools: [string], paid?: boolean}',
        "Timesheet T-82, 9 June 2030\nPainting 3.5 h\nTiling 12 h\nUsed a roller and a ladder. Not paid yet.",
        {
            "code": "T-82",
            "day": "2030-06-09",
            "rows": [{"task": "Painting", "hours": 3.5}, {"task": "Tiling", "hours": 12}],
            "tools": ["roller", "ladder"],
            "paid": False,
        },
    ),
    (
        "{carrier?: string, deadline?: string, destination?: string, quantity?: integer, recipient?: string}",
        "send two lamps to Ingrid Holm in Bergen by next friday",
        {
            "quantity": 2,
            "destination": "Bergen",
            "carrier": None,
            "recipient": "Ingrid Holm",
            "deadline": "next friday",
        },
    ),
    (
        None,
        "Our Swift Air Pro laptop keeps overheating",
        {"colour": None, "error_codes": [], "device_type": "laptop", "model_name": "Swift Air Pro", "owner": "Our"},
    ),
    (
        None,
        "Show me a part time nurse job at Green Valley Care in Ohio",
        {"contract_type": "part time", "salary": None, "company": "Green Valley Care", "job_title": "nurse"},
    ),
    (
        None,
        "Move the largest report to the old tax papers folder",
        {"folder": "old tax papers", "author": None, "file_kind": "report", "ranking": "largest"},
    ),
    (
        None,
        "anything from 14 May 2031 that needs welding?",
        {"skills": ["welding"], "start": "2031-05-14", "region": None},
    ),
]


def user(content: str) -> Message:
    return {"role": "user", "content": content}


def assistant(content: str) -> Message:
    return {"role": "assistant", "content": content}


def _heading(outline: str | None, instructions: str = "") -> str:
    return "" if outline is None else "\n".join(filter(None, [f"Fields: {outline}", instructions.strip()])) + "\n\n"


class Conversation:
    def __init__(
        self,
        outline: str,
        instructions: str,
        examples: Sequence[tuple[str, Any]],
        glosses: Callable[[str], list[str]],
        *,
        lessons: bool,
    ) -> None:
        """The built-in lessons come before the schema, so that all schemas share them."""
        self._glosses = glosses
        self._opening: list[Message] = [{"role": "system", "content": _SYSTEM}]
        for shown, text, answer in _LESSONS if lessons else ():
            self._opening += [user(_heading(shown) + text), assistant(quoted(answer))]
        self._lead = _heading(outline, instructions)
        for text, answer in examples:
            self._opening += [self._asking(text), assistant(quoted(answer))]
            self._lead = ""

    def about(self, text: str, notes: Iterable[str] = ()) -> list[Message]:
        """`notes` are the rules that an answer broke. A small model that is shown its wrong answer tends to copy it."""
        return [*self._opening, self._asking(text, notes)]

    def _asking(self, text: str, notes: Iterable[str] = ()) -> Message:
        asides = [*self._glosses(text), *dict.fromkeys(notes)]
        return user(self._lead + text + "\n" * bool(asides) + "".join(f"\n({aside})" for aside in asides))


def with_absences(examples: Iterable[tuple[str, Any]], optional: Sequence[str]) -> list[tuple[str, Any]]:
    """Each example shows just one of the fields that it lacks, as null, and not always in the same place."""
    shown = []
    for number, (text, answer) in enumerate(examples):
        if isinstance(answer, Mapping) and (lacking := [key for key in optional if answer.get(key) is None]):
            members = [member for member in answer.items() if member[0] not in lacking]
            members.insert((number + 1) % (len(members) + 1), (lacking[number % len(lacking)], None))
            answer = dict(members)
        shown.append((text, answer))
    return shown


def correction(said: str, faults: Iterable[tuple[str, str]]) -> list[Message]:
    """The wrong answer, then each wrong value with its reason: for a model that a reminder did not help."""
    reasons = " ".join(f"{literal} is wrong: {note}." for literal, note in faults)
    return [assistant(said), user(f"{reasons} Rewrite it.")]


def note_on(problem: Problem) -> str:
    reason = problem.message.removeprefix("Value error, ").removeprefix("Assertion failed, ")
    return f"{dotted(problem.path)} {reason}" if problem.path else reason
