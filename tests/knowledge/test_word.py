import pytest

from tests.knowledge.reading import text_of
from tests.knowledge.word_files import URL, cell, docx_of, drawing, equation, field, math, paragraph, run, table

UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
MERGE_START, MERGED, TWO_WIDE = '<w:vMerge w:val="restart"/>', "<w:vMerge/>", '<w:gridSpan w:val="2"/>'
BOX = f"<w:txbxContent>{paragraph('Closed on Monday')}</w:txbxContent>"
CLAUSES = (
    '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="4"/><w:numFmt w:val="decimal"/>'
    '<w:lvlText w:val="%1."/></w:lvl><w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="decimal"/>'
    '<w:lvlText w:val="%1.%2."/></w:lvl></w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
)


def clause(text, depth):
    return paragraph(f'<w:pPr><w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr></w:pPr>', text)


def points(kind, *values):
    inside = "".join(f'<c:pt idx="{at}"><c:v>{value}</c:v></c:pt>' for at, value in enumerate(values) if value)
    return f"<c:{kind}><c:strRef><c:strCache>{inside}</c:strCache></c:strRef></c:{kind}>"


def noted(kind):
    body = paragraph("Bath 40", f'<w:r><w:rPr>{UP}</w:rPr><w:{kind}Reference w:id="2"/></w:r>', " a dog")
    note = paragraph(f'<w:hyperlink r:id="link">{run("Not on Sunday")}</w:hyperlink>')
    return docx_of(body, **{f"{kind}s": f'<w:{kind} w:id="2">{note}</w:{kind}>'})


CASES = {
    "link": (
        docx_of(paragraph("Book ", f'<w:hyperlink r:id="link">{run("here")}</w:hyperlink>')),
        f"Book here ({URL})",
    ),
    "link field": (docx_of(paragraph(field(f' HYPERLINK "{URL}" \\l "vet" ', "here"))), f"here ({URL}#vet)"),
    "simple link field": (
        docx_of(paragraph(f"<w:fldSimple w:instr='HYPERLINK \"{URL}\"'>{run('here')}</w:fldSimple>")),
        f"here ({URL})",
    ),
    "fraction": (docx_of(equation("x=", math("f", num="a+b", den="2"), "c")), "x=((a+b)/2)c"),
    "power and root": (
        docx_of(equation(math("sSup", e="w", sup="0.75"), "+", math("rad", deg="3", e="x+1"))),
        "w^(0.75)+root(3, x+1)",
    ),
    "sum": (
        docx_of(equation(math("nary", '<m:chr m:val="∑"/>', sub="i=1", sup="n", e=math("d", e="i+1")))),
        "∑_(i=1)^(n) (i+1)",
    ),
    "clauses": (docx_of(clause("Pay", 0) + clause("Cash", 1), numbering=CLAUSES), "4. Pay\n4.1. Cash"),
    "merged down": (
        docx_of(table(["Dog", "Price"], ["Pug", cell("45", MERGE_START)], ["Chow", cell("", MERGED)])),
        "Dog | Price\nPug | 45\nChow | 45",
    ),
    "merged across": (
        docx_of(table(["Dog", "Bath", "Cut"], ["Pug", cell("45", TWO_WIDE)], ["Chow", "", "9"])),
        "Dog | Bath | Cut\nPug | 45 | 45\nChow |  | 9",
    ),
    "two rows of headings": (
        docx_of(table([cell("Dog", MERGE_START), cell("Dose", TWO_WIDE)], [cell("", MERGED), "am", "pm"], "R12")),
        "Dog | Dose am | Dose pm\nR | 1 | 2",
    ),
    "row that starts late": (
        docx_of(table("ABC", ['<w:trPr><w:gridBefore w:val="1"/></w:trPr>', "2", "3"])),
        "A | B | C\n| 2 | 3",
    ),
    "nested table": (
        docx_of(table(["Dog", "Dose"], ["Rex", table(["am", "pm"], ["1", "2"]) + paragraph()])),
        "Dog | Dose\nRex | am: 1, pm: 2",
    ),
    "footnote": (noted("footnote"), f"Bath 40 [note: Not on Sunday ({URL})] a dog"),
    "endnote": (noted("endnote"), f"Bath 40 [note: Not on Sunday ({URL})] a dog"),
    "comment": (noted("comment"), f"Bath 40 [comment: Not on Sunday ({URL})] a dog"),
    "text box": (
        docx_of(
            paragraph(
                "Open",
                f'<mc:AlternateContent><mc:Choice Requires="wps">{drawing(f"<wps:txbx>{BOX}</wps:txbx>")}</mc:Choice>'
                f"<mc:Fallback><w:r><w:pict><v:shape><v:textbox>{BOX}</v:textbox></v:shape></w:pict></w:r>"
                "</mc:Fallback></mc:AlternateContent>",
                " daily",
            )
        ),
        "Open daily\nClosed on Monday",
    ),
    "header": (
        docx_of(paragraph("Body"), header=paragraph("Valid until May"), footer=paragraph(field("PAGE", "1"))),
        "Body\nValid until May",
    ),
    "check boxes": (
        docx_of(
            paragraph(
                '<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val="1"/></w14:checkbox></w:sdtPr>'
                f"<w:sdtContent>{run('☒')}</w:sdtContent></w:sdt>",
                " Cats ",
                field("FORMCHECKBOX", data='<w:ffData><w:checkBox><w:default w:val="0"/></w:checkBox></w:ffData>'),
                " Dogs",
            )
        ),
        "☒ Cats ☐ Dogs",
    ),
    "drop-down list": (
        docx_of(
            paragraph(
                field(
                    "FORMDROPDOWN",
                    data='<w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="No"/>'
                    '<w:listEntry w:val="Yes"/></w:ddList></w:ffData>',
                )
            )
        ),
        "Yes",
    ),
    "tracked changes": (
        docx_of(
            paragraph("Costs ", "<w:del><w:r><w:delText>40</w:delText></w:r></w:del>", f"<w:ins>{run('45')}</w:ins>")
            + table("AB", ["<w:trPr><w:del/></w:trPr>", "old", "1"], ["new", "2"])
        ),
        "Costs 45\nA | B\nnew | 2",
    ),
    "strikethrough": (
        docx_of(paragraph(run("4", "<w:strike/>"), run("0", "<w:dstrike/>"), run(" 35", '<w:strike w:val="0"/>'))),
        "[struck out: 40] 35",
    ),
    "scripts": (docx_of(paragraph("10", run("2", UP), " H", run("2", DOWN), "O")), "10² H₂O"),
    "symbols": (
        docx_of(
            paragraph(
                '<w:r><w:sym w:font="Symbol" w:char="F0A3"/></w:r>',
                "5 ",
                run("m", '<w:rFonts w:ascii="Symbol"/>'),
                "g ",
                '<w:r><w:sym w:font="Wingdings" w:char="F0FC"/></w:r>',
            )
        ),
        "≤5 μg ✓",
    ),
    "hidden text": (
        docx_of(
            paragraph("Price 40", run(" cost 12", "<w:vanish/>"), run(" margin", '<w:rStyle w:val="Secret"/>')),
            styles='<w:style w:type="character" w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>',
        ),
        "Price 40",
    ),
    "picture": (docx_of(paragraph("See ", drawing("<a:blip/>", "A map"))), "See [picture: A map]"),
    "chart": (
        docx_of(
            paragraph(drawing('<c:chart r:id="chart"/>')),
            chart=f"<c:ser>{points('tx', 'Baths')}{points('cat', 'May', 'June')}{points('val', '', '7')}</c:ser>",
        ),
        "| Baths\nMay |\nJune | 7",
    ),
    "SmartArt": (
        docx_of(
            paragraph(drawing('<dgm:relIds r:dm="diagramData"/>')),
            diagramData="".join(
                f'<dgm:pt modelId="{text}"><dgm:t><a:p><a:r><a:t>{text}</a:t></a:r></a:p></dgm:t></dgm:pt>'
                for text in ("Vet", "Nurse")
            )
            + '<dgm:cxn srcId="Vet" destId="Nurse"/>',
        ),
        "Vet\nVet › Nurse",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_docx_keeps_its_meaning(case):
    content, expected = CASES[case]
    assert text_of(content) == expected
