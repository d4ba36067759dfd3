import json
from html.parser import HTMLParser

from rich.console import Console

from structgen.tasks.extraction import Conflict, ExtractedField, Extraction, Failure, Span, review_page

HOSTILE = '<script>alert(1)</script> [bold]x[/bold] \x1b[2J &amp; {{ 1 }} "><img src=x>'


def result(text, *fields, **more):
    return Extraction(None, text, None, {found.path: found for found in fields}, **more)


def field(name, text, start, end, probability=0.5):
    return ExtractedField((name,), text[start:end], Span(start, end), probability)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.marks, self.place = set(), [], [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if ("class", "source") in attributes:
            self.sources.append("")
            self.place = "source"
        elif self.place:
            self.place = tag

    def handle_endtag(self, tag):
        self.place = "source" if self.place == "mark" else None

    def handle_data(self, data):
        if self.place:
            self.sources[-1] += data
            self.marks += [data] * (self.place == "mark")


def test_text_stays_text_in_a_page_and_a_notebook():
    found = field(HOSTILE, HOSTILE, 0, 12)
    one = result(HOSTILE, found, omitted=[found], conflicts=[Conflict(found.path, found, (found,))])
    for html in (one._repr_html_(), review_page([one, Failure(HOSTILE, ValueError(HOSTILE))], [HOSTILE] * 2)):
        page = Page(html)
        assert not page.tags & {"script", "img", "link"} and set(page.sources) == {HOSTILE}


def test_overlapping_spans_keep_the_text_whole():
    text = "  by Ann Lee\n\nof Oslo "
    page = Page(result(text, field("name", text, 5, 12), field("place", text, 9, 21))._repr_html_())
    assert page.sources == [text] and page.marks == ["Ann ", "Lee", "\n\nof Oslo"]


def test_failures_and_then_the_least_confident_come_first():
    results = [result(text, field("a", text, 0, 1, chance)) for text, chance in [("sure", 0.9), ("unsure", 0.2)]]
    outcomes = [*results, result("nothing"), Failure("failed", ValueError("why"))]
    assert Page(review_page(outcomes)).sources == ["failed", "nothing", "unsure", "sure"]


def test_the_terminal_highlights_fields_and_obeys_nothing():
    console = Console(force_terminal=True, color_system="standard", width=200)
    with console.capture() as captured:
        console.print(result(HOSTILE, field("tag", HOSTILE, 1, 7), ExtractedField(("made",), "up", None, 0.25)))
    shown = captured.get()
    assert "mscript\x1b[0m" in shown and "[bold]x[/bold] \\x1b[2J" in shown and "not in the text" in shown


def test_details_survive_json():
    found = ExtractedField(("a", 0), True, None, 0.75, choices={True: 0.75, False: 0.25})
    other = field("b", "text", 0, 2)
    one = result("text", found, omitted=[other], conflicts=[Conflict(found.path, found, (other,))])
    assert Extraction.from_details("text", None, json.loads(json.dumps(one.details()))) == one
