import io

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tests.knowledge.test_documents import passages

LEVELS = [("upperRoman", "Article %1"), ("decimal", "%1.%2."), ("russianLower", "%3)")]


def contract():
    document, saved, space = docx.Document(), io.BytesIO(), nsdecls("w")
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (form, text) in enumerate(LEVELS)
    )
    kind, restart = (
        '<w:abstractNumId w:val="70"/>',
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride>',
    )
    for xml in (
        f'<w:abstractNum {space} w:abstractNumId="70">{levels}</w:abstractNum>',
        f'<w:num {space} w:numId="71">{kind}</w:num>',
        f'<w:num {space} w:numId="72">{kind}{restart}</w:num>',
    ):
        document.part.numbering_part.element.append(parse_xml(xml))

    def number(paragraph, list_id, depth):
        place = f'<w:numPr {space}><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>'
        paragraph.paragraph_format.element.get_or_add_pPr().append(parse_xml(place))

    for text, *place in [("Rent", 71, 0), ("Sum", 71, 1), ("Day", 71, 1), ("cash", 71, 2), ("Pets", 71, 0)]:
        number(document.add_paragraph(text), *place)
    cell = document.add_table(1, 1).cell(0, 0)
    cell.text = "Cats"
    number(cell.paragraphs[0], 71, 1)
    number(document.add_paragraph("Annex"), 72, 0)
    for text, style in (("Sign", "List Number"), ("Send", "List Number"), ("Smile", "List Bullet")):
        document.add_paragraph(text, style)
    document.save(saved)
    return saved.getvalue()


def test_docx_keeps_the_numbers_of_its_lists(bot):
    [(_, _, text)] = passages(bot, "lease.docx", contract())
    assert text.splitlines() == [
        *("Article I Rent", "I.1. Sum", "I.2. Day", "а) cash", "Article II Pets", "II.1. Cats", "Article IX Annex"),
        *("1. Sign", "2. Send", "- Smile"),
    ]
