"""`Extractor` as a stage of a Ray Data pipeline."""

import json
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Unpack

import pyarrow
from ray.data import ActorPoolStrategy, Dataset

from structgen.errors import UsageError
from structgen.frontends.python_types import schema_for
from structgen.integrations.arrow_columns import column_for
from structgen.tasks.extraction import ExtractingModel, Extraction, Extractor, Failure
from structgen.tasks.extraction.plan import ExtractKeywords


def extract_dataset(
    dataset: Dataset,
    output: Any,
    *,
    model: str | os.PathLike[str],
    column: str = "text",
    prefix: str = "",
    details: bool = False,
    actors: int = 1,
    threads: int = 4,
    gpus: float = 0,
    batch_size: int = 32,
    model_options: Mapping[str, Any] | None = None,
    **options: Unpack[ExtractKeywords],
) -> Dataset:
    """The dataset with the columns `value` (typed from the schema), `confidence` and `error`, each named with `prefix`.

    Each actor loads the model once and reserves `threads` CPUs and `gpus` GPUs. A text that fails has an `error` and
    no `value`. A batch whose actor dies is run again. The other options are those of `Extractor`.
    """
    column_for(schema_for(output).source)  # A bad schema should fail here, and not on every actor.
    if "examples" in options:
        options["examples"] = list(options["examples"])
    loading = {"source": model, "threads": threads, **(model_options or {})}
    return dataset.map_batches(
        ExtractStage,
        fn_constructor_args=(loading, output, options, column, prefix, details),
        batch_format="pyarrow",
        batch_size=batch_size,
        compute=ActorPoolStrategy(size=actors),
        num_cpus=threads,
        num_gpus=gpus,
        udf_modifying_row_count=False,
    )


class ExtractStage:
    """What each actor runs."""

    def __init__(
        self, loading: Mapping[str, Any], output: Any, options: ExtractKeywords, column: str, prefix: str, details: bool
    ) -> None:
        self._loading, self._output, self._options = loading, output, options
        self._column, self._prefix = column, prefix
        self._value = column_for(schema_for(output).source)
        self._types = {"value": self._value.type, "confidence": pyarrow.float64(), "error": pyarrow.string()}
        self._types |= {"details": pyarrow.string()} if details else {}

    @cached_property
    def _extractor(self) -> Extractor[Any]:
        """Made for the first batch, so that a failure to load reaches the driver as the error that it is."""
        return Extractor(ExtractingModel(**self._loading), self._output, **self._options)

    def __call__(self, batch: pyarrow.Table) -> pyarrow.Table:
        if self._column not in batch.column_names:
            raise UsageError(f"there is no column {self._column!r}; the columns are {', '.join(batch.column_names)}")
        for name in {self._prefix + name for name in self._types}.intersection(batch.column_names):
            raise UsageError(f"the dataset has a column {name!r} already; give a prefix for the new columns")
        texts = batch[self._column].to_pylist()
        usable = {index: text for index, text in enumerate(texts) if isinstance(text, str)}
        outcomes = dict(zip(usable, self._extractor.map(usable.values(), progress=False), strict=True))
        rows = [
            self._cells(outcomes[index]) if index in usable else {"error": f"{self._column} is not text: {text!r:.80}"}
            for index, text in enumerate(texts)
        ]
        # The types are given, so that a batch with no errors has the same ones as any other.
        for name, kind in self._types.items():
            batch = batch.append_column(self._prefix + name, pyarrow.array([row.get(name) for row in rows], kind))
        return batch

    def _cells(self, outcome: Extraction[Any] | Failure) -> dict[str, Any]:
        if isinstance(outcome, Failure):
            return {"error": f"{type(outcome.error).__name__}: {outcome.error}"}
        try:
            value = self._value.cell(outcome.data)
            pyarrow.array([value], self._value.type)  # An integer may need more than 64 bits.
        except (OverflowError, ValueError, KeyError) as error:
            return {"error": f"the answer {json.dumps(outcome.data)} does not fit its column: {error}"}
        details = json.dumps(outcome.details(), ensure_ascii=False) if "details" in self._types else None
        return {"value": value, "confidence": outcome.confidence, "details": details}
