import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.telegram.rendering import render, split
from tests.fakes.telegram import utf16


def marked(part):
    units = part.text.encode("utf-16-le")
    return [
        (e["type"], units[2 * e["offset"] : 2 * (e["offset"] + e["length"])].decode("utf-16-le")) for e in part.entities
    ]


def test_markdown_becomes_entities_measured_in_utf16():
    (part,) = render("😀 **жирный** and `code` and [a link](https://example.com)")
    assert part.text == "😀 жирный and code and a link"
    assert marked(part) == [("bold", "жирный"), ("code", "code"), ("text_link", "a link")]


@pytest.mark.parametrize(
    "text",
    [
        "my_var and **bold",
        "1 < 2 & 3 > 2",
        "Use List<String>, <имя>",
        "<div>hi</div>",
        "2*3*4 = 24",
        "$5 or $10",
        "a || b || c",
        "<!-- x -->",
    ],
)
def test_what_only_looks_like_markup_stays_text(text):
    assert [part.text for part in render(text)] == [text]


def test_code_is_not_escaped():
    assert render("`a<b>` and\n```\n<p>2*3*4</p>\n```")[0].text.split() == ["a<b>", "and", "<p>2*3*4</p>"]


def test_bars_in_code_are_not_escaped():
    assert render("```\na || b\n```")[0].text == "a || b"


def test_bars_after_a_link_that_mentions_code_stay_text():
    assert render("[x](https://example.com/CodeBlock) a || b || c")[0].text == "x a || b || c"


def test_link_that_telegram_would_refuse_shows_its_address():
    assert [(part.text, part.entities) for part in render("[here](javascript:x)")] == [("here (javascript:x)", [])]


@pytest.mark.parametrize(("glue", "ending"), [("\n\n", "end"), ("\n", "end"), (". ", "end."), (" ", "")])
def test_long_text_is_split_at_its_most_natural_break(glue, ending):
    parts = split(glue.join(["many words " * 30 + "end"] * 30))
    assert len(parts) == 3
    assert parts[0].text.endswith(ending)
    assert {word for part in parts for word in part.text.split()} <= {"many", "words", "end", "end."}


def test_code_block_stays_code_on_both_sides_of_a_split():
    parts = render("```python\n" + "print(1)\n" * 600 + "```")
    assert [marked(part) for part in parts] == [[("pre", part.text)] for part in parts]


def test_no_part_has_more_entities_than_telegram_shows():
    assert [len(part.entities) for part in render("**a** " * 250)] == [100, 100, 50]


PIECES = st.sampled_from(
    ["**", "*", "_", "`", "```\n", "\n", "\n\n", " ", "> ", "||", "😀" * 900, "слово " * 300, "<a>", "\\("]
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES, max_size=30).map(lambda pieces: "x" + "".join(pieces)))
def test_any_answer_fits_telegram_and_loses_no_words(markdown):
    parts = render(markdown)
    for part in parts:
        assert 0 < utf16(part.text.rstrip()) == utf16(part.text) <= 4096
        assert all(0 <= e["offset"] < e["offset"] + e["length"] <= utf16(part.text) for e in part.entities)
    assert sum(part.text.count("😀") for part in parts) == markdown.count("😀")
