"""`structgen extract` on files as people save them."""

import contextlib
import csv
import io
import json
import resource
from pathlib import Path

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from structgen import UsageError
from structgen.cli.app import app
from structgen.cli.options import ModelOptions
from structgen.tasks.extraction.files.inputs import Inputs
from structgen.tasks.extraction.files.journal import Journal
from structgen.tasks.extraction.files.layouts import Csv, JsonLines

SCHEMA = '{"properties": {"word": {"type": "string"}}, "required": ["word"]}'
TEXTS = ["Åsa came, late", 'two\nlines "quoted"']


@pytest.fixture
def extract(scripted, monkeypatch, tmp_path):
    """Runs the command in an empty folder, on a model that answers with the text's first word."""
    monkeypatch.chdir(tmp_path)
    model = scripted(lambda text: {"word": text.split()[0]})
    monkeypatch.setattr(ModelOptions, "load", lambda options: model)

    def run(*arguments, schema=SCHEMA, stdin=None):
        return CliRunner().invoke(app, ["extract", "-s", schema, *arguments], stdin, catch_exceptions=False)

    run.model = model
    return run


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def table(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_bytes().decode("utf-8-sig"), newline="")))


def test_one_text_gives_one_value(extract):
    assert json.loads(extract(stdin="Åsa came").stdout) == {"word": "Åsa"}
    result = extract(str(write("a.txt", "\ufeffBo came\r\n")), "--details", "--show")
    assert json.loads(result.stdout)["details"]["fields"][0]["span"] == [0, 2]
    assert "Bo came" in result.stderr


def test_a_python_type_runs_its_validators(extract):
    source = "from typing import Annotated\nimport pydantic\nclass Loud(pydantic.BaseModel):\n"
    write("loud_types.py", source + "    word: Annotated[str, pydantic.AfterValidator(str.upper)]\n")
    assert json.loads(extract(schema="loud_types.py:Loud", stdin="hey you").stdout) == {"word": "HEY"}


def test_a_folder_with_bad_files_in_it(extract):
    contents = {"a.txt": "one", "b.txt": b"caf\xe9", "c.txt": " ", "d.pdf": "%PDF-1.7", ".hidden": "x", "e/f.md": "two"}
    for name, content in contents.items():
        write(f"in/{name}", content)
    for _ in range(2):
        assert extract("in", "in/a.txt", "-o", "in/out.jsonl").exit_code == 1
        rows = records(Path("in/out.jsonl").read_text())
        assert [row["source"] for row in rows] == ["in/a.txt", "in/b.txt", "in/c.txt", "in/d.pdf", "in/e/f.md"]
    assert [row.get("value") for row in rows] == [{"word": "one"}, None, None, None, {"word": "two"}]
    assert all(cause in row["error"] for cause, row in zip(["--encoding", "empty", "binary"], rows[1:], strict=False))


CLEAN = 'id,text\n1,"Åsa came, late"\n2,"two\nlines ""quoted"""\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Export of May\n\n" + CLEAN + ",\n\n",
        "sep=;\n" + CLEAN.replace(',"', ';"').replace("id,", "id;"),
        "text\n" + CLEAN,
        CLEAN.replace(',"', '\t"').replace("id,text", "ID\t Text "),
        CLEAN.replace(',"', ', "').rstrip(),
        CLEAN.replace("\n2", "\nid,text\n2"),
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    documents = Inputs([write(tmp_path / "a.csv", content)], "text", keep=["id"])
    assert [(document.kept["id"], document.text) for document in documents] == list(zip("12", TEXTS, strict=True))


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("a.csv", CLEAN, None, "--column"),
        ("a.txt", CLEAN, "text", "--input-format"),
        ("a.csv", CLEAN, "body", "no column 'body'"),
        ("a.csv", "text,text\na,b\n", "text", "2 columns"),
        ("a.csv", 'text\nfine\n"open\nrest\n', "text", "a.csv:3: the quotes"),
        ("a.csv", CLEAN.encode("cp1252"), "text", "--encoding"),
        ("a.csv", CLEAN.encode("utf-16-le"), "text", "--encoding"),
        ("a.jsonl", '{"body": "x"}\n', "text", "no key 'text', only 'body'"),
        ("a.jsonl", '[\n{"text": "x"},\n{"text": "y"}\n]', "text", "one JSON object on each line"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused_with_the_cause(tmp_path, name, content, column, message):
    with pytest.raises(UsageError, match=message):
        list(Inputs([write(tmp_path / name, content)], column))


def test_a_bad_row_spoils_only_itself(tmp_path):
    rows = Inputs([write(tmp_path / "a.csv", "id,text\n1,a, b\n2\n3,c\n")], "text")
    lines = Inputs([write(tmp_path / "a.jsonl", '{"text": 1}\n{oops\n\n{"text": "c\u2028"}')], "text")
    for documents, line in ((rows, "4"), (lines, "4")):
        assert [document.problem is None for document in documents] == [False, False, True]
        assert [*documents][-1].source.endswith(line)


def test_a_row_that_holds_the_columns_name_is_not_the_header(tmp_path):
    path = write(tmp_path / "a.csv", "text\none\ntwo;text\nthree\n")
    assert [document.text for document in Inputs([path], "text")] == ["one", "two;text", "three"]


@pytest.mark.parametrize("encoding", ["utf-8", "UTF8"])
def test_a_byte_order_mark_is_no_part_of_the_text(tmp_path, encoding):
    assert [one.text for one in Inputs([write(tmp_path / "a.txt", "\ufeffone")], encoding=encoding)] == ["one"]


def test_other_encodings_and_long_cells(tmp_path):
    path = write(tmp_path / "a.csv", f"text\n{'é' * 200_000}\n".encode("utf-16"))
    assert [len(document.text) for document in Inputs([path], "text", encoding="utf-16")] == [200_000]


def test_cells_that_begin_like_a_formula_stay_text(extract):
    words = ["=1+1", "+1", "-1+1", "@x", "a;=1", "-4.50"]
    write("=in.jsonl", "".join(json.dumps({"text": word, "n": -5, "note": "\t=1"}) + "\n" for word in words))
    extract("=in.jsonl", "-c", "text", "--keep", "n", "--keep", "note", "-o", "out.csv")
    rows = table("out.csv")
    assert [row["word"] for row in rows] == ["'=1+1", "'+1", "'-1+1", "'@x", "a;=1", "-4.50"]
    assert (rows[0]["_source"], rows[0]["_input.n"], rows[0]["_input.note"]) == ("'=in.jsonl:1", "-5", "'\t=1")
    assert '"a;=1"' in Path("out.csv").read_text()


@pytest.mark.parametrize("layout", [JsonLines(), Csv(["word"], ["text"], details=False, bom=True)])
def test_a_kill_at_any_byte_loses_and_doubles_nothing(tmp_path, layout):
    documents = list(Inputs([write(tmp_path / "a.csv", CLEAN)], "text", keep=["text"]))

    def finished(start):
        journal = Journal(stream := io.BytesIO(start), layout, "settings")
        journal.recover(Path("out"), documents)
        journal.begin(truncate=True)
        for document in documents:
            if document not in journal:
                journal.write(document, {"value": {"word": document.text}})
        return stream.getvalue()

    whole = finished(b"")
    assert all(finished(whole[:size]) == whole for size in range(len(whole) + 1))


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_a_rerun_does_only_what_is_left_and_reviews_it_all(extract, output):
    arguments = (str(write("a.csv", CLEAN)), "-c", "text", "-o", output, "--review", "page.html")
    extract(*arguments)
    whole = Path(output).read_bytes()
    write(output, whole[:-9])
    extract.model.heard.clear()
    assert "1 from an earlier run" in extract(*arguments).stderr
    assert Path(output).read_bytes() == whole and extract.model.heard == TEXTS[1:]
    assert ">Åsa</mark>" in Path("page.html").read_text("utf-8")


def test_an_output_of_another_job_is_left_alone(extract):
    write("a.txt", "one")
    extract("a.txt", "-o", "out.jsonl")
    before = Path("out.jsonl").read_bytes()
    with pytest.raises(UsageError, match="another schema, model or options"):
        extract("a.txt", "-o", "out.jsonl", "--verbatim")
    with FileLock(".out.jsonl.lock"), pytest.raises(UsageError, match="another job is writing"):
        extract("a.txt", "-o", "out.jsonl")
    write("a.txt", "two")
    with pytest.raises(UsageError, match=r"a\.txt, which has changed"):
        extract("a.txt", "-o", "out.jsonl")
    assert Path("out.jsonl").read_bytes() == before
    extract("a.txt", "-o", "out.jsonl", "--overwrite")
    assert [row["value"] for row in records(Path("out.jsonl").read_text())] == [{"word": "two"}]


@pytest.mark.parametrize(
    ("name", "content"), [("o.jsonl", '{"a": 1}'), ("o.jsonl", '{"source": 1}'), ("o.csv", "a,b"), ("o.json", "{}")]
)
def test_a_users_own_file_is_never_replaced_unasked(extract, name, content):
    path = write(name, content)
    with pytest.raises(UsageError, match="--overwrite"):
        extract("-o", name, stdin="one")
    assert path.read_text() == content


def test_a_review_replaces_only_a_review(extract):
    for _ in range(2):
        assert extract("--review", "page.html", stdin="one").exit_code == 0
    with pytest.raises(UsageError, match="not a review page"):
        extract("--review", str(write("notes.html", "mine")), stdin="one")
    assert Path("notes.html").read_text() == "mine"


@contextlib.contextmanager
def room_for(size):
    """As on a full disk, a write past this size fails after its first part."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_a_job_that_fills_the_disk_goes_on_once_there_is_room(extract, output):
    arguments = (str(write("a.csv", CLEAN)), "-c", "text", "-o", output)
    extract(*arguments)
    whole = Path(output).read_bytes()
    with pytest.raises(UsageError, match=f"cannot write {output}.*goes on"), room_for(len(whole) - 9):
        extract(*arguments, "--overwrite")
    assert "1 from an earlier run" in extract(*arguments).stderr
    assert Path(output).read_bytes() == whole


def test_a_full_disk_spares_the_file_that_was_to_be_replaced(extract):
    write("a.json", "{}")
    with pytest.raises(UsageError, match=r"cannot write a\.json"), room_for(5):
        extract("-o", "a.json", "--overwrite", stdin="one")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("a.json", "{}")]


def test_a_key_to_keep_that_no_line_has_is_a_mistake(tmp_path):
    with pytest.raises(UsageError, match=r"no line .* 'ID'"):
        list(Inputs([write(tmp_path / "a.jsonl", '{"id": 1, "text": "x"}')], "text", keep=["ID"]))


def test_an_input_cannot_be_the_output(extract):
    with pytest.raises(UsageError, match="both an input"):
        extract(str(write("a.csv", CLEAN)), "-c", "text", "-o", "a.csv", "--overwrite")
    assert Path("a.csv").read_text("utf-8") == CLEAN


def test_examples_from_a_file(extract):
    write("good.jsonl", '\ufeff{"text": "a b", "value": {"word": "a"}}\r\n\r\n')
    assert json.loads(extract("--examples", "good.jsonl", stdin="c d").stdout) == {"word": "c"}
    with pytest.raises(UsageError, match=r"bad\.jsonl:1"):
        extract("--examples", str(write("bad.jsonl", '{"text": "a"}')), stdin="c d")
