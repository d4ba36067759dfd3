"""Waiting for several answers, so that one failure does not cost the others."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from structgen.errors import StructgenError
from structgen.runtime import cancelling
from structgen.tasks.generation.results import Result
from structgen.tasks.generation.streams import Stream


class BatchError(StructgenError):
    """Some answers of a batch failed. `outcomes` has each answer's result or error, in order."""

    def __init__(self, outcomes: list[Result[Any] | Exception]) -> None:
        super().__init__(outcomes)
        self.outcomes = outcomes

    @property
    def errors(self) -> dict[int, Exception]:
        return {index: outcome for index, outcome in enumerate(self.outcomes) if isinstance(outcome, Exception)}

    def __str__(self) -> str:
        (index, first), *_ = errors = self.errors.items()
        return f"{len(errors)} of {len(self.outcomes)} answers failed (`outcomes` has all); at index {index}: {first}"


def all_results(streams: Sequence[Stream[Any]]) -> list[Result[Any]]:
    outcomes: list[Result[Any] | Exception] = []
    with cancelling([stream.job for stream in streams]):
        for stream in streams:
            try:
                outcomes.append(stream.result)
            except Exception as error:
                outcomes.append(error)
    if (batch := BatchError(outcomes)).errors:
        raise batch from next(iter(batch.errors.values()))
    return [stream.result for stream in streams]


async def await_all_results(streams: Sequence[Stream[Any]]) -> list[Result[Any]]:
    with cancelling([stream.job for stream in streams]):
        for stream in streams:
            with suppress(Exception):  # `all_results` reports it.
                await stream.job
    return all_results(streams)
