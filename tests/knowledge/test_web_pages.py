import quopri

import pytest

from apps.core.sandbox import Unreadable
from tests.knowledge.reading import text_of
from tests.knowledge.word_files import docx_of

CASES = {
    "only what is seen": (
        "<script>a</script><noscript>b</noscript><template>c</template><!-- d --><p hidden>e<p style='display: none'>f"
        "<p>Bath&nbsp;<b>4</b>0 <input type=hidden value=g><span style=visibility:hidden>h</span><dialog>i</dialog>",
        "Bath 40",
    ),
    "style sheet": (
        "<style>#a{display:block} .old,.b,p::odd{display:none} .was{text-decoration:line-through}"
        "@media (min-width:9px){.b{display:block}} @media print{p{display:none}}</style>"
        "<p class=old>Gone<p class=old id=a>One<p class=b>Two <span class=was>40</span>",
        "One\nTwo [struck out: 40]",
    ),
    "headings": ("<title>Salon</title><h1>Prices</h1><h2>Dogs</h2>Bath<br>Cut", "Salon\n# Prices › Dogs\nBath\nCut"),
    "lists": (
        "<ol start=4><li>Pay<ol type=a><li><p>cash<li>card</ol><li value=9>Go</ol><ul><li>Smile</ul>",
        "4. Pay\na. cash\nb. card\n9. Go\n- Smile",
    ),
    "links": (
        "<base href=https://example.com/a/><a href=book>Book</a> <a href=#top>Up</a> <a href=tel:555>555</a>",
        "Book (https://example.com/a/book) Up 555",
    ),
    "marks": ("10<sup>2</sup> H<sub>2</sub>O 1<sup>st</sup> <del>40</del>", "10² H₂O 1st [struck out: 40]"),
    "formula": ("<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></mfrac></math>", "((a+1)/2)"),
    "form": ("<input type=checkbox checked>Cats <select><option>S<option selected>M</select>", "☒ Cats [S / ☒ M]"),
    "pictures": ("See <img alt='A map'> <img alt=''> <img src=a.png>", "See [picture: A map] [picture]"),
    "boxes in a row": ("<div style=display:flex><span>10</span><span>20</span></div>", "10 20"),
    "merged cells": (
        "<table><caption>Baths</caption><tr><th rowspan=2>Dog<th colspan=2>Price<tr><th>S<th>L"
        "<tr><td>Pug<td rowspan=2>5<td>6<tr><td>Chow<td>7<tr><td>Cat<td colspan=2>9</table>",
        "# Baths\nDog | Price S | Price L\nPug | 5 | 6\nChow | 5 | 7\nCat | 9 | 9",
    ),
    "title and sections": (
        "<table><tr><td colspan=2>May<tr><td>Job<td>Price<tr><td colspan=2>Dogs<tr><td>Bath<td>5"
        "<tr><td colspan=2>Cats<tr><td>Bath<td>4<tr><td colspan=2>Cash only</table>",
        "# May\n| Job | Price\nDogs | Bath | 5\nCats | Bath | 4\nCash only |  |",
    ),
    "table that lays out the page": (
        "<table><tr><td>Menu<td><h1>Prices</h1><table><tr><td>Job<td>Price<tr><td>Bath<td>5</table></table>",
        "Menu\n# Prices\nJob | Price\nBath | 5",
    ),
}
ARCHIVE = """From: <Saved by Blink>
Subject: Prices
MIME-Version: 1.0
Content-Type: multipart/related;
\ttype="text/html";
\tboundary="--B"

----B
Content-Type: text/html
Content-Transfer-Encoding: quoted-printable
Content-Location: https://example.com/prices

{}
----B
Content-Type: text/css

.old {{ display: none; }}
----B--
"""


@pytest.mark.parametrize("case", CASES)
def test_a_page_reads_as_a_browser_shows_it(case):
    html, expected = CASES[case]
    assert text_of(f"<!DOCTYPE html>{html}".encode()) == expected


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("windows-1251", "cp1251", "Все дни"),
        ("iso-8859-1", "cp1252", "5 €"),
        ("iso-8859-2", "iso8859-2", "Łódź"),
        ("windows-1251", "utf-8", "Все дни"),
        ("windows-1251", "utf-16", "Все дни"),
        ("utf-8", "cp1251", "Стрижка стоит девятьсот рублей"),
    ],
)
def test_a_page_is_read_in_its_declared_encoding_unless_it_was_saved_in_another(declared, encoding, text):
    page = f'<html><meta http-equiv="Content-Type" content="text/html; charset={declared}"><p>{text}'
    assert text_of(page.encode(encoding)) == text


def test_a_saved_page_keeps_its_address_and_a_single_file_its_styles_too():
    page = "<html><p class=old>Было</p><a href=/book>Запись</a>"
    saved = f"<!DOCTYPE html>\n<!-- saved from url=(0026)https://example.com/prices -->\n{page}"
    assert text_of(saved.encode()) == "Было\nЗапись (https://example.com/book)"
    archive = ARCHIVE.format(quopri.encodestring(page.encode()).decode()).replace("\n", "\r\n")
    assert text_of(archive.encode()) == "Запись (https://example.com/book)"


def test_a_page_inside_a_docx_is_read():
    assert text_of(docx_of('<w:altChunk r:id="aFChunk"/>', aFChunk="<p>Bath 40</p>")) == "Bath 40"


@pytest.mark.parametrize(
    ("html", "cause"), [("<script>draw()</script>", "file_empty"), ("<img src=a.png>", "file_scanned")]
)
def test_a_page_without_text_is_refused(html, cause):
    with pytest.raises(Unreadable, match=cause):
        text_of(html.encode(), "a.html")
