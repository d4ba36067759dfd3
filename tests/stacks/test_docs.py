"""The Python blocks of the pages that need these packages."""

import re
from pathlib import Path

import pyarrow.parquet

from tests.server.support import serving

DOCS = Path(__file__).parents[2] / "docs"


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL))


def test_server_page(model, capsys):
    with serving(model) as server:
        exec(code_of("server.md").replace("http://127.0.0.1:8000/v1", server.url), {"__name__": "__main__"})
    assert capsys.readouterr().out.count("name='Ada' age=36") == 4


def test_integrations_page(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.jsonl").write_text('{"text": "The capital of Norway is Oslo."}\n')
    exec(code_of("integrations.md"), {"__name__": "__main__"})
    assert pyarrow.parquet.read_table("capitals")["value"].to_pylist() == [{"city": "Oslo"}]
