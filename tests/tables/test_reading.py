import random
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font

from apps.core.sandbox import Unreadable
from apps.knowledge.formats.passages import Totals
from apps.knowledge.formats.sheets import lines, spreadsheet_blocks
from apps.knowledge.formats.sheets.number_formats import shown
from tests.knowledge.files import zipped
from tests.tables.files import read, rewritten, xlsx

CLEAN = ["= Услуга|Цена, руб", "Стрижка|900,50", "Мытьё, сушка|1 200,00", "Когти|300,5"]
ROWS = [line.removeprefix("= ").split("|") for line in CLEAN]
PRICES = [["Service", "Price"], ["Wash", 20], ["Trim", 30]]


def saved(separator=";", end="\r\n", quote=""):
    return "".join(separator.join(f"{quote}{cell}{quote}" for cell in row) + end for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        *(saved().encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1251")),
        *(saved(separator) for separator in ("\t", "|", "; ")),
        *(saved(end=end) for end in ("\n", "\r", "\n\n", "\r\r\n", ";;\n", "\n;\n")),
        saved(",", quote='"'),
        saved(", ", quote='"'),
        "sep=;\n" + saved(),
        "\n\n" + saved(";;"),
        saved() + "Услуга;Цена, руб\n",
    ],
    ids=range(18),
)
def test_csv_reads_the_same_however_it_was_saved(content):
    assert read(content) == CLEAN


@pytest.mark.parametrize("extension", ["", ".txt", ".2026"])
@pytest.mark.parametrize("separator", ";\t")
def test_a_table_is_known_by_its_content(extension, separator):
    assert read(saved(separator).encode("utf-16"), extension) == CLEAN


@pytest.mark.parametrize("title", ["Прайс на март;;", "Прайс на март"])
def test_a_title_and_empty_rows_do_not_hide_a_table_without_an_extension(title):
    content = f"{title}\n;;\nТовар;Цена;Остаток\nКорм;1 200,50;3\n;;\nЛежанка;990;\nМиска;;7\n".encode("cp1251")
    assert read(content, ".2026") == read(content, ".csv")


@pytest.mark.parametrize("mark", "\v\x85\u2028")
def test_a_soft_break_in_a_cell_does_not_end_its_row(mark):
    assert read(f"Item,Price\nLong{mark}lead,5\nBowl,7") == ["= Item|Price", "Long lead|5", "Bowl|7"]


@pytest.mark.parametrize(
    "text", ["Well, hello.\nYes, we do.\nNo, sorry.\n", "a = 1;\nb = 2;\nc = 3;\n", "\ta\n\tb\n\tc"]
)
def test_prose_is_no_table(text):
    assert spreadsheet_blocks(Path(), text.encode(), ".txt", Totals()) is None


LAYOUTS = {
    "title and notes": (
        "Prices in euros\nValid from:,1 March\n\nService,Price\nWash,20\nTrim,30\n\nCash only",
        "# Prices in euros › Valid from: 1 March/= Service|Price/Wash|20/Trim|30/Cash only",
    ),
    "narrow lines above": (
        "Shop,Paws\nPhone,555 0100\nItem,Size,Price,Stock\nLead,S,5,1\nBowl,M,6,2",
        "# Shop | Paws › Phone | 555 0100/= Item|Size|Price|Stock/Lead|S|5|1/Bowl|M|6|2",
    ),
    "a title with a comma": (
        "Paws, price list\nItem,Price\nLead,5\nBowl,7",
        "# Paws, price list/= Item|Price/Lead|5/Bowl|7",
    ),
    "a header with spaces": ("Item, Price\nAdvice,free\nLead,5\nBowl,7", "= Item|Price/Advice|free/Lead|5/Bowl|7"),
    "no header": ("Wash,20\nTrim,30\nNails,5", "= /Wash|20/Trim|30/Nails|5"),
    "no header, no first price": ("Advice,free\nWash,20\nTrim,30", "= /Advice|free/Wash|20/Trim|30"),
    "years": ("Item,2025,2026\nWash,20,22\nTrim,30,33", "= Item|2025|2026/Wash|20|22/Trim|30|33"),
    "weights": ("Food,1 kg,5 kg\nDry,$5,$20\nWet,$7,$30", "= Food|1 kg|5 kg/Dry|$5|$20/Wet|$7|$30"),
    "blank corner": (",36,38\nBoots,5,6\nShoes,7,8", "= |36|38/Boots|5|6/Shoes|7|8"),
    "only a header": ("Service,Price", "= Service|Price"),
    "two header rows": (
        "Breed,Wash,,Trim,\n,Small,Large,Small,Large\nPug,1,2,3,4\nLab,5,6,7,8",
        "= Breed|Wash, Small|Wash, Large|Trim, Small|Trim, Large/Pug|1|2|3|4/Lab|5|6|7|8",
    ),
    "units": ("Dog,Weight,Note\n,kg,\nRex,5,a\nBim,6,b", "= Dog|Weight, kg|Note/Rex|5|a/Bim|6|b"),
    "a blank heading": ("Name,,City\nAnn,x,Rome\nBob,y,Oslo", "= Name||City/Ann|x|Rome/Bob|y|Oslo"),
    "sections": (
        "Service,Price\nDogs,\nWash,20\nTrim,30\nCats,\nWash,15",
        "= Service|Price|Section/Wash|20|Dogs/Trim|30|Dogs/Wash|15|Cats",
    ),
    "rows without a price": (
        "Service,Price\nWash,20\nAdvice,\nTrim,30\nNails,",
        "= Service|Price/Wash|20/Advice|/Trim|30/Nails|",
    ),
    "words after a gap": (
        "Service,Price\nWash,20\nDry,5\n\nShow cut,on request\nTrim,30\nNails,5",
        "= Service|Price/Wash|20/Dry|5/Show cut|on request/Trim|30/Nails|5",
    ),
    "two tables": (
        "Service,Price\nWash,20\nTrim,30\n\nFood\nBrand,Kilos,Cost\nAcme,2,9\nBest,5,20",
        "= Service|Price/Wash|20/Trim|30/# Food/= Brand|Kilos|Cost/Acme|2|9/Best|5|20",
    ),
    "a second table of words": (
        "Service,Price\nWash,20\nTrim,30\n\nDay,Groomer\nMonday,Ann\nTuesday,Bob",
        "= Service|Price/Wash|20/Trim|30/= Day|Groomer/Monday|Ann/Tuesday|Bob",
    ),
    "side by side": (
        "Service,Price,,Food,Cost\nWash,20,,Dry,5\nTrim,30,,Wet,6\nNails,5,,,",
        "= Service|Price/Wash|20/Trim|30/Nails|5/= Food|Cost/Dry|5/Wet|6",
    ),
    "a spacer": ("A,B,,C,D\nx,1,,y,2\nz,3,,w,4", "= A|B|C|D/x|1|y|2/z|3|w|4"),
    "one column": ("Weight\n12,4\n7,25\n3", "= Weight/12,4/7,25/3"),
    "stray quotes": (
        'Item,Price\n"Best shampoo,5\n"Top" comb,7\nLead 20",6\n"Two\nlines",8',
        '= Item|Price/"Best shampoo|5/Top comb|7/Lead 20"|6/Two\nlines|8',
    ),
    "kept zeros": ('Item,Code\nLead,="007"\nBowl,0012', "= Item|Code/Lead|007/Bowl|0012"),
    "a longer row": ("Item,Price\nLead,5\nBowl,6,new\nComb,7", "= Item|Price|/Lead|5|/Bowl|6|new/Comb|7|"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(name):
    assert read(LAYOUTS[name][0]) == LAYOUTS[name][1].split("/")


def test_no_layout_loses_a_cell():
    for seed in range(600):
        dice = random.Random(seed)
        kinds, density = ["w{}x", "{}", "{} kg", "W{}X:", "A long note {} here."], dice.uniform(0.3, 1)
        rows = [
            [dice.choice(kinds).format(1000 + 10 * row + at) * (dice.random() < density) for at in range(width)]
            for width in [dice.randint(1, 6)]
            for row in range(dice.randint(1, 12))
        ]
        rows = [[] if dice.random() < 0.2 else row for row in rows]

        def change(sheet, dice=dice, rows=rows):
            for number, row in enumerate(rows, 1):
                sheet.cell(number, 1).font = Font(bold=dice.random() < 0.2)
                if (at := dice.randrange(6)) + 1 < len(row) and row[at] and not row[at + 1]:
                    sheet.merge_cells(start_row=number, end_row=number, start_column=at + 1, end_column=at + 2)

        content = xlsx(rows, change) if seed % 4 == 0 else "\n".join(map(";".join, rows))
        text = " ".join(read(content))
        assert not [cell for row in rows for cell in row if cell.removesuffix(":") not in text], seed


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (4607001234567, "General", "4607001234567"),
        (1e-7, "General", "0.0000001"),
        (2.675, "0.00", "2.68"),
        (0.155, "0.0%", "15.5%"),
        (15, '0"%"', "15%"),
        (42, "00000", "00042"),
        (1200.5, '#,##0.00\\ "₽"', "1200.50 ₽"),
        (1200, "#\\ ##0\\ [$₽-419]", "1200 ₽"),
        (1200, '_-* #,##0.00\\ "р."_-;\\-* #,##0.00\\ "р."_-;_-* "-"??\\ "р."_-;_-@_-', "1200.00 р."),
        (-5, '_("$"* #,##0.00_)_("$"* \\(#,##0.00\\)_("$"* "-"??_)_(@_)', "$(5.00)"),
        (-5, "[$€-2]0.00", "-€5.00"),
        (-5, "0;[Red]0", "-5"),
        (0, '0;-0;"free"', "free"),
        (0, "#,##0", "0"),
        (500, '"от "General', "от 500"),
        (5, "@", "5"),
        (1_500_000, '0.0,," млн"', "1.5 млн"),
        (9161234567, "[<=9999999]###-####;\\(###\\)\\ ###\\-####", "(916) 123-4567"),
        (1.5, "# ?/?", "1 1/2"),
        (12000, "0.00E+00", "12000"),
        (77, ";;;", ""),
        (True, "General", "TRUE"),
        (date(2026, 3, 1), "mm-dd-yy", "2026-03-01"),
        (date(2026, 3, 1), "dd\\.mm\\.yy;@", "01.03.2026"),
        (date(2026, 3, 1), "[$-419]mmmm\\ yyyy", "март 2026"),
        (date(2026, 3, 1), "d-mmm", "1 March"),
        (date(2026, 3, 1), "dddd", "Sunday"),
        (datetime.fromisoformat("2026-03-01T09:29:59.999"), "m/d/yy h:mm", "2026-03-01 09:30"),
        (time(18, 30), "h:mm AM/PM", "18:30"),
        (timedelta(hours=36, minutes=5), "[h]:mm", "36:05"),
    ],
)
def test_values_read_as_they_are_shown(value, code, text):
    assert shown(value, code) == text


def test_merged_cells_hold_for_all_that_they_cover():
    rows = [
        ["Spring prices"],
        ["Breed", "Price"],
        [None, "Small", "Large"],
        ["Dogs"],
        ["Pug", 10, 20],
        ["Lab", None, 30],
    ]

    def merge(sheet):
        for cells in ("A1:C1", "A2:A3", "B2:C2", "A4:C4", "B5:B6", "B7:C7", "A8:C9"):
            sheet.merge_cells(cells)

    assert read(xlsx([*rows, ["Toy", 5], ["Cash only"]], merge)) == [
        "# Spring prices",
        "= Breed|Price, Small|Price, Large|Section",
        *("Pug|10|20|Dogs", "Lab|10|30|Dogs", "Toy|5|5|Dogs"),
        "Cash only",
    ]


def test_links_comments_and_struck_text_are_carried():
    def mark(sheet):
        sheet["A2"].hyperlink, sheet["B2"].font = "https://example.com/wash", Font(strike=True)
        sheet["A3"].comment = Comment("Small dogs\nonly", "Ann")
        sheet["B3"] = CellRichText(TextBlock(InlineFont(strike=True), "30 "), "25")
        sheet.append(['=HYPERLINK("https://example.com/n","Nails")', 5])

    assert read(xlsx(PRICES, mark))[1:] == [
        "Wash (https://example.com/wash)|[struck out: 20]",
        "Trim [note: Small dogs only]|[struck out: 30] 25",
        "Nails (https://example.com/n)|5",
    ]


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        ("><f>B2*2</f><v>40</v>", "40"),
        (' t="str"><f>B2*2</f><v></v>', ""),
        (' t="e"><f>B2*2</f><v>#REF!</v>', "#REF!"),
        ("><f>B2*2</f>", "[formula with no saved value]"),
        ("><f>B2*2</f><v>0</v>", "[formula with no saved value]"),  # The workbook asks to be calculated on opening.
    ],
)
def test_a_formula_reads_as_its_stored_value(stored, text):
    content = rewritten(xlsx([*PRICES, ["Both", "=B2*2"]]), r"><f>B2\*2</f><v ?(/>|></v>)", stored)
    assert read(content)[-1] == f"Both|{text}"


def test_what_is_hidden_is_left_out_and_counted():
    def hide(sheet):
        sheet.column_dimensions.group("B", "C", hidden=True)
        sheet.row_dimensions[3].hidden = True
        sheet.parent["Costs"].sheet_state = "veryHidden"

    rows = [["Item", "Cost", "Margin", "Price"], ["Lead", 1, 4, 5], ["Old", 1, 1, 2], ["Bowl", 2, 4, 6]]
    content, totals = xlsx(rows, hide, Costs=PRICES, Empty=[]), Totals()
    assert read(content, totals=totals) == ["= Item|Price", "Lead|5", "Bowl|6"]
    assert +totals.omitted == {"sheets": 1, "rows": 1, "columns": 2}


def test_sheets_are_named_and_far_cells_cost_nothing():
    content = xlsx(PRICES, lambda sheet: sheet.cell(900_000, 9000, "The end of it."), Cats=PRICES)
    table = ["= Service|Price", "Wash|20", "Trim|30"]
    assert read(content) == ["Sheet", *table, "The end of it.", "Cats", *table]


def test_a_workbook_from_1c_is_read():
    content = rewritten(xlsx(PRICES), "^$", "", rename=lambda name: name.replace("sharedStrings", "SharedStrings"))
    assert read(content) == read(xlsx(PRICES))


@pytest.mark.parametrize("content", [saved(), xlsx(ROWS)], ids=["csv", "xlsx"])
@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_COLUMNS", "MOST_CELLS"])
def test_limits(monkeypatch, content, limit):
    monkeypatch.setattr(lines, limit, 1)
    with pytest.raises(Unreadable, match="sheet_too_large"):
        read(content)


BAD = {
    "cut.xlsx": (xlsx(PRICES)[:2000], "file_broken"),
    "words.xlsx": (b"Not a workbook", "file_broken"),
    "blank.xlsx": (xlsx([]), "file_empty"),
    "blank.csv": (b";;\n;;\n", "file_empty"),
    "noise.csv": (bytes(range(256)) * 9, "file_binary"),
    "hidden.xlsx": (xlsx(PRICES, lambda sheet: sheet.column_dimensions.group("A", "B", hidden=True)), "sheet_hidden"),
    "old.xlsx": (b"\xd0\xcf\x11\xe0" + "Workbook".encode("utf-16-le"), "sheet_kind"),
    "locked.xlsx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "file_encrypted"),
    "binary": (zipped("xl/workbook.bin", b"x"), "sheet_kind"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_fails_with_its_cause(bot, name):
    assert bot.upload(name, BAD[name][0])["code"] == BAD[name][1]
