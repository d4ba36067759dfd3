"""The extraction stage on a local cluster of two workers."""

import json
import os
import signal
import sys

import pyarrow
import pytest
import ray
from pydantic import BaseModel, Field, field_validator

from structgen import GrammarError, UsageError
from structgen.integrations.ray import ExtractStage, extract_dataset

CITIES = ["Paris", "Oslo", "Lima", "Rome", "Cairo", "Tokyo"]
PLACE = {"type": "object", "properties": {"city": {"enum": ["Oslo"]}}, "required": ["city"]}

ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])


def test_no_row_is_lost_or_doubled_when_a_worker_dies_halfway(cluster, model_path, tmp_path):
    rows = [{"id": number, "text": f"Trip {number} goes to {CITIES[number % 6]}."} for number in range(48)]
    rows[5]["text"] = None
    (source := tmp_path / "in").mkdir()
    for part in range(12):
        (source / f"{part}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows[part::12]))
    log, death = tmp_path / "workers", tmp_path / "death"

    class Trip(BaseModel):
        city: str = Field(max_length=12)

        @field_validator("city")
        @classmethod
        def watch(cls, city):
            with log.open("a") as file:
                print(os.getpid(), file=file)
            if len(log.read_text().split()) >= len(rows) // 2 and not death.exists():
                death.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            if city == "Lima":
                raise LookupError("no flights")
            return city

    dataset = ray.data.read_json(str(source), lines=True, override_num_blocks=12)
    options = {"model": model_path, "actors": 2, "threads": 1, "batch_size": 4, "verbatim": True}
    extract_dataset(dataset, Trip, **options).write_parquet(str(tmp_path / "out"))

    written = sorted(ray.data.read_parquet(str(tmp_path / "out")).take_all(), key=lambda row: row["id"])
    assert [(row["id"], row["text"]) for row in written] == [(row["id"], row["text"]) for row in rows]
    assert death.exists() and len(set(log.read_text().split())) >= 3
    assert all((row["value"] is None) != (row["error"] is None) for row in written)
    assert {row["error"] for row in written} == {None, "LookupError: no flights", "text is not text: None"}
    assert all(row["value"]["city"] in row["text"] for row in written if row["value"])


def test_parquet_in_and_json_lines_out(cluster, model_path, tmp_path):
    ray.data.from_items([{"body": "We flew to Oslo.", "value": 7}]).write_parquet(str(tmp_path / "in"))
    dataset = ray.data.read_parquet(str(tmp_path / "in"))
    options = {"model": model_path, "threads": 1, "column": "body"}
    extract_dataset(dataset, PLACE, prefix="place_", details=True, **options).write_json(
        str(tmp_path / "out"), double_precision=15
    )
    [row] = [json.loads(line) for file in (tmp_path / "out").iterdir() for line in file.read_text().splitlines()]
    assert (row["value"], row["place_value"], row["place_error"]) == (7, {"city": "Oslo"}, None)
    assert json.loads(row["place_details"])["fields"][0]["span"] == [11, 15]


def test_numbers_keep_their_type_beside_rows_that_failed(model_path):
    def found(number):
        schema = {"type": "object", "properties": {"n": {"const": number}}, "required": ["n"]}
        stage = ExtractStage({"source": model_path, "threads": 1}, schema, {}, "text", "", details=False)
        return stage(pyarrow.table({"text": ["A number.", None]}))

    assert found(2**53 + 1)["value"].to_pylist() == [{"n": 2**53 + 1}, None]
    assert str(2**64) in found(2**64)["error"][0].as_py()


def test_a_column_is_never_replaced(model_path):
    stage = ExtractStage({"source": model_path}, PLACE, {}, "text", "", details=False)
    with pytest.raises(UsageError, match="has a column 'value' already"):
        stage(pyarrow.table({"text": ["Oslo"], "value": [7]}))


def test_a_bad_schema_fails_on_the_driver(cluster, model_path):
    with pytest.raises(GrammarError):
        extract_dataset(ray.data.range(1), {"type": "strng"}, model=model_path)
