import pytest

from apps.core.decoding import decode
from apps.knowledge.formats.passages import LONGEST, Block, Row, Table, passages_from
from tests.knowledge.reading import text_of
from tests.knowledge.test_documents import passages


def texts(*blocks):
    return [piece.text for piece in passages_from(blocks)]


def test_each_passage_with_a_row_has_its_headings_wherever_the_table_starts():
    found = texts(Block("x" * 1190), Table(["Dog", "Kg"], [Row([f"Dog {n}", "1|2"]) for n in range(200)]))
    assert all(text.startswith("Dog | Kg\nDog ") and text.endswith("1\\|2") for text in found[1:])


def test_a_row_too_wide_for_a_passage_labels_its_values_and_repeats_its_first():
    headings = ["Dog", *(f"Dose on day {n}" for n in range(150))]
    found = texts(Table(headings, [Row(["Rex", *map(str, range(150))])]))
    assert all(text.startswith("Dog: Rex | Dose on day") and len(text) <= LONGEST for text in found)
    assert all(f"Dose on day {n}: {n}" in " ".join(found) for n in range(150))


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_a_markdown_table_is_found_right_under_a_line_and_loses_no_cell(name):
    text = "Doses:\n| Dog | am | pm |\n|:--|--|--:|\n| Rex | 1 |\n| Max | | a\\|b | extra |\n\nEnd"
    assert text_of(text.encode(), name) == "Doses:\nDog | am | pm\nRex | 1 |\nMax |  | a\\|b | extra\n\nEnd"


def test_markdown_keeps_html_tables_and_the_addresses_of_links():
    text = "# [Us](https://a.example)\n[Book][1]\n\n<table><tr><th>A<th>B\n\n<tr><td colspan=2>1</table>\n\n[1]: https://b.example"
    assert text_of(text.encode(), "Notes v1.2").split("\n")[:4] == [
        *("# Us (https://a.example)", "[Book][1] (https://b.example)", "A | B", "1 |")
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize(
    "text",
    ["Walk £15", "Service;Price\nWalk;15 €", "½ tablet, 5 µg", "Bath,15 €\nClaws,8 €\nNight stay,40 €\n" * 99 + "End"],
    ids=range(4),
)
def test_western_signs_survive(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("name", ["Price list v1.2", "Прайс 01.03.2026", "Dr. Smith", "example.com", "a.html"])
def test_content_decides_whatever_follows_a_dot(bot, name):
    page = b"<html><p>We open at <b>nine</b>."
    assert passages(bot, name, page) == [("", None, "We open at nine.")]
    assert bot.send_file(name, page).startswith("I have read")
