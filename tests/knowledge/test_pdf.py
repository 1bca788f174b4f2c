import random

import pytest

from tests.knowledge.pdf_files import at, form_object, pdf_of, rows, rule, stream
from tests.knowledge.reading import records_of, text_of

HEAD, REX, MAX = ("Dog", "Morning", "Evening"), ("Rex", "1 tablet", ""), ("Max", "", "1 tablet")
DOSES = "Dog | Morning | Evening\nRex | 1 tablet |\nMax |  | 1 tablet"
FRAME = "".join(rule(68, y, 420, y) for y in (712, 696, 666)) + "".join(
    rule(x, 666, x, 712) for x in (68, 196, 326, 420)
)
LEFT = [
    "The groomer washes the dog with",
    "warm water and a mild shampoo,",
    "then dries it with a soft towel",
    "and combs it with care.",
]
RIGHT = [
    "The vet looks at the teeth and",
    "ears of every new patient, and",
    "writes down what it weighs",
    "on the day of the visit.",
]
PROSE = f"{' '.join(LEFT)}\n{' '.join(RIGHT)}"
BESIDE = "/Rect[200 695 400 713]"
PICTURE = stream("0", "/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8")


def column(x, lines):
    return rows(*([line] for line in lines), xs=[x])


def with_annotation(annotation, drawn=""):
    return pdf_of(at(72, 700, "Allergy:") + at(72, 685, "Age: 3"), annotations=[annotation], drawn=drawn)


CASES = {
    "table without lines": (pdf_of(rows(HEAD, REX, MAX)), DOSES),
    "table with lines": (pdf_of(rows(HEAD, REX, MAX) + FRAME + rule(68, 681, 420, 681)), DOSES),
    "table with no lines between its rows": (pdf_of(rows(HEAD, REX, MAX) + FRAME), DOSES),
    "table drawn by columns": (
        pdf_of("".join(map(column, (72, 200, 330), zip(HEAD, REX, MAX, strict=True)))),
        DOSES,
    ),
    "cell merged down": (
        pdf_of(rows(HEAD, ("Rex", "1", "none"), ("Max", "2")) + FRAME + rule(68, 681, 326, 681)),
        "Dog | Morning | Evening\nRex | 1 | none\nMax | 2 | none",
    ),
    "figures on the right of their headings": (
        pdf_of(rows(HEAD) + rows(("Rex", "1"), ("Max", "", "2"), xs=(72, 300, 430), top=685)),
        "Dog | Morning | Evening\nRex | 1 |\nMax |  | 2",
    ),
    "cell that wraps": (
        pdf_of(rows(HEAD, ("Rex", "1 tablet with"), ("", "some food"), MAX)),
        DOSES.replace("1 tablet |", "1 tablet with some food |"),
    ),
    "table between paragraphs": (
        pdf_of(
            at(72, 720, "Give these every day, with food and plenty of water.")
            + rows(HEAD, REX, MAX)
            + at(72, 650, "Call us.")
        ),
        f"Give these every day, with food and plenty of water.\n{DOSES}\n\nCall us.",
    ),
    "table across pages": (
        pdf_of(rows(HEAD, REX) + at(290, 30, "Page 1"), rows(MAX)),
        "Dog | Morning | Evening\nRex | 1 tablet |\nDog | Morning | Evening\nMax |  | 1 tablet\nPage 1",
    ),
    "headings repeated on the next page": (
        pdf_of(rows(HEAD, REX), rows(HEAD, MAX)),
        "Dog | Morning | Evening\nRex | 1 tablet |\nDog | Morning | Evening\nMax |  | 1 tablet",
    ),
    "another table on the next page": (
        pdf_of(rows(HEAD, REX), rows(("Cat", "Noon", "Night"), MAX)),
        "Dog | Morning | Evening\nRex | 1 tablet |\nCat | Noon | Night\nMax |  | 1 tablet",
    ),
    "two columns of prose": (pdf_of(column(72, LEFT) + column(300, RIGHT)), PROSE),
    "two columns drawn line by line": (pdf_of(rows(*zip(LEFT, RIGHT, strict=True), xs=(72, 300))), PROSE),
    "numbered list": (pdf_of(rows(("1.", "Wash"), ("2.", "Dry"), xs=(72, 100))), "1. Wash\n2. Dry"),
    "rotated page": (pdf_of("0 1 -1 0 750 0 cm " + rows(HEAD, REX, MAX), page_entries="/Rotate 90"), DOSES),
    "text up the margin": (
        pdf_of(rows(HEAD, REX, MAX) + "0 1 -1 0 30 0 cm " + at(600, 0, "Draft copy")),
        f"{DOSES}\n\nDraft copy",
    ),
    "form object": (pdf_of("/X Do", drawn=form_object(rows(HEAD, REX, MAX))), DOSES),
    "dots": (pdf_of(at(72, 700, "Bath" + "." * 60 + "40")), "Bath … 40"),
    "ligature": (pdf_of(at(72, 700, r"\256ve \257eas")), "five fleas"),
    "superscript": (pdf_of(at(72, 700, "10") + at(84.3, 704, "2", size=7) + at(92, 700, "cells")), "10² cells"),
    "struck out": (
        pdf_of(at(72, 700, "40 35") + rule(72, 703.5, 84, 703.5) + rule(87, 699, 100, 699)),
        "[struck out: 40] 35",
    ),
    "text off the page": (pdf_of(at(72, 700, "Seen") + at(900, 600, "Unseen")), "Seen"),
    "picture": (pdf_of(at(72, 700, "Map") + "200 0 0 200 72 300 cm /X Do", drawn=PICTURE), "Map\n[picture]"),
    "text field": (with_annotation(f"/Subtype/Widget/FT/Tx/T(a)/V(nuts){BESIDE}"), "Allergy: | nuts\nAge: 3"),
    "list field": (
        with_annotation(f"/Subtype/Widget/FT/Ch/Ff 131072/T(a)/V(2)/Opt[[(1)(eggs)][(2)(nuts)]]{BESIDE}"),
        "Allergy: | nuts\nAge: 3",
    ),
    "check box": (
        with_annotation(f"/Subtype/Widget/FT/Btn/T(a)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>{BESIDE}", form_object("")),
        "Allergy: | ☒\nAge: 3",
    ),
    "hidden field": (with_annotation(f"/F 2/Subtype/Widget/FT/Tx/T(a)/V(nuts){BESIDE}"), "Allergy:\nAge: 3"),
    "typed text": (with_annotation(f"/Subtype/FreeText/Contents(nuts){BESIDE}"), "Allergy: | nuts\nAge: 3"),
    "comment": (
        with_annotation("/Subtype/Highlight/Contents(Ask again)/Rect[70 696 120 712]"),
        "Allergy: [comment: Ask again]\nAge: 3",
    ),
    "stamp": (
        with_annotation("/Subtype/Stamp/Rect[0 0 595 842]/AP<</N 4 0 R>>", form_object(at(72, 500, "CANCELLED"))),
        "Allergy:\nAge: 3\nCANCELLED",
    ),
    "link": (
        with_annotation("/Subtype/Link/A<</S/URI/URI(https://example.com/a)>>/Rect[70 696 120 712]"),
        "Allergy: (https://example.com/a)\nAge: 3",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_pdf_reads_as_its_page_looks(case):
    content, expected = CASES[case]
    assert text_of(content) == expected


def test_a_table_over_many_pages_is_one_table_whose_rows_know_their_pages():
    records = records_of(pdf_of(rows(HEAD, REX), rows(MAX, REX), rows(REX, MAX)))
    assert [record["table"]["headings"] for record in records if "table" in record] == [list(HEAD)]
    assert [record["page"] for record in records if "row" in record] == [1, 2, 2, 3, 3]


def test_a_scan_with_a_page_number_counts_as_a_scan():
    content = pdf_of(at(290, 30, "1") + "595 0 0 842 0 0 cm /X Do", at(72, 700, "Text"), drawn=PICTURE)
    assert records_of(content)[-1] == {"totals": {"pages": 2, "scanned_pages": 1}}


@pytest.mark.parametrize("seed", range(5))
def test_no_word_is_lost_wherever_words_and_lines_stand(seed):
    chance, words, pages = random.Random(seed), [], []
    for _ in range(60):
        places = [(x, y) for y in range(700, 560, -14) for x in range(60, 500, 70) if chance.random() < 0.4]
        if chance.random() < 0.3:
            chance.shuffle(places)
        content = ""
        for x, y in places:
            words.append(word := f"{chance.choice('aA')}{len(words):04}")
            content += at(x + chance.choice((0, 0, 20)), y, word + chance.choice(("", "", " and so on")), size=9)
        for _ in range(chance.choice((0, 4, 12))):
            x, y = chance.randrange(55, 500, 70), chance.randrange(557, 720, 14)
            content += rule(x, y, x, chance.randrange(557, 720, 14)) + rule(x, y, chance.randrange(55, 500, 70), y)
        pages.append(content)
    text = text_of(pdf_of(*pages))
    assert [word for word in words if word not in text] == []
