"""The Python blocks of the README and the manual run, one page at a time, on the test model."""

import re
from pathlib import Path

import pytest

import structgen
from tests.conftest import TEST_MODEL

ROOT = Path(__file__).parent.parent
# The blocks of these pages need a running server or another stack; tests/server and tests/stacks cover them.
ELSEWHERE = {"server.md", "integrations.md"}
BLOCKS = {
    page.name: re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if page.name not in ELSEWHERE
}


@pytest.mark.parametrize("page", [page for page, blocks in BLOCKS.items() if blocks])
def test_the_blocks_of_a_page_run(page, tmp_path, monkeypatch):
    load, loaded = structgen.Model, []

    def load_small(source=None, **options):
        loaded.append(load(TEST_MODEL, **{**options, "threads": 1}))
        return loaded[-1]

    monkeypatch.setattr(structgen, "Model", load_small)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    try:
        for number, block in enumerate(BLOCKS[page], 1):
            exec(compile(block, f"{page}, block {number}", "exec", dont_inherit=True), names)
    finally:
        for model in loaded:
            model.close()


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name} links to {target}#{anchor}"
