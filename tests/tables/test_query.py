from decimal import Decimal

import pytest

from apps.core.errors import Refusal
from apps.tables.query import Query, Run
from apps.tables.totals import total_rows
from apps.tables.values import moment_in, number_in

GOODS = """Товар|Цена|Штук|Наличие|Дата
Корм для щенков|1 200,50 ₽|2|в наличии|01.03.2026
Корм для кошек|от 500|3|нет в наличии|15.03.2026 18:30
Ёршик|0,10 руб.|1|В наличии|2 апреля 2026 г.
Котлета|по запросу|4|под заказ|
Домик для кота||1|в наличии|28.02.2026"""


def ask(table=GOODS, *where, **query):
    names, *rows = [line.split("|") for line in table.split("\n")]
    conditions = [dict(zip(("column", "test", "value"), one, strict=False)) for one in where]
    return Run(Query(where=conditions, **query), names, rows, []).answer()


def found(*where, **query):
    return [line.split(" |")[0] for line in ask(GOODS, *where, **query).split("\n") if " |" in line][1:]


@pytest.mark.parametrize(
    ("cell", "value", "unit"),
    [
        ("1\u00a0200,50 ₽", "1200.50", "₽"),
        ("$1,200.50", "1200.50", "$"),
        ("1.200,50 EUR", "1200.50", "€"),
        ("1'200.5", "1200.5", ""),
        ("от 500 рублей", "500", "₽"),
        ("500–700 р.", "500", "₽"),
        ("−5%", "-5", "%"),
        ("(1,200.00)", "-1200", ""),
        ("$(5.00)", "-5", "$"),
        ("1,2 млн", "1200000", ""),
        ("12 м2", "12", "м2"),
        ("300 руб/100 г", "300", "₽/100 г"),
        ("[struck out: 30] 25 [note: until 5 May]", "25", ""),
        ("1.5E+3", "1500", ""),
        ("0,125", "0.125", ""),
    ],
)
def test_numbers_as_people_write_them(cell, value, unit):
    assert number_in(cell)[:2] == (Decimal(value), unit)


@pytest.mark.parametrize(
    "cell",
    [
        "",
        "free",
        "[struck out: 30]",
        "01.03.2026",
        "2026-03-01",
        "10:30",
        "A4",
        "10; 200",
        "2 x 5",
        "1/2",
        "1 ч 30 мин",
    ],
)
def test_what_is_no_number(cell):
    assert number_in(cell) is None


@pytest.mark.parametrize("cell", ["2026-03-01", "1.3.26", "01/03/2026", "1 марта 2026 г.", "March 1, 2026"])
def test_dates_as_people_write_them(cell):
    assert moment_in(cell).isoformat() == "2026-03-01T00:00:00"


def test_a_sum_is_exact_and_tells_what_it_left_out():
    answer = ask(calculate="sum", of="цена")
    assert "sum of “Цена”: 1700.60 ₽ (over 3 rows)" in answer
    assert "in 2 rows: “по запросу” (1), blank (1)" in answer
    assert "taken as the first number, in 1 rows: “от 500”" in answer


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ({"calculate": "count"}, "count: 5"),
        ({"calculate": "distinct", "of": "Наличие"}, ": 3"),
        ({"calculate": "average", "of": "Штук"}, ": 2.2"),
        ({"calculate": "sum", "of": "Цена", "times": "Штук"}, ": 3901.10 ₽"),
        ({"calculate": "min", "of": "Цена"}, "\nЁршик | 0,10"),
        ({"calculate": "max", "of": "Дата"}, ": 2 апреля 2026 г."),
        ({"group_by": "Наличие"}, "Наличие | rows\nв наличии | 3\n"),
        ({"group_by": "Наличие", "calculate": "sum", "of": "Штук", "descending": False}, "\nнет в наличии | 1 | 3\nв "),
        ({"limit": 2, "offset": 1}, "Only rows 2 to 3 of 5 are shown"),
    ],
)
def test_figures(query, told):
    assert told in ask(**query)


@pytest.mark.parametrize(
    ("condition", "names"),
    [
        (("Товар", "contains", "ЩЕНОК корма"), "Корм для щенков"),
        (("Товар", "contains", "кот"), "Домик для кота"),
        (("Товар", "contains", "кошка|ершики"), "Корм для кошек/Ёршик"),
        (("Товар", "contains", "тлет"), "Котлета"),
        (("Товар", "lacks", "для"), "Ёршик/Котлета"),
        (("Товар", "=", "котлеты"), "Котлета"),
        (("Наличие", "!=", "в наличии"), "Корм для кошек/Котлета"),
        (("Цена", ">=", 500), "Корм для щенков/Корм для кошек"),
        (("Цена", "=", "1200.5"), "Корм для щенков"),
        (("Цена", "empty"), "Домик для кота"),
        (("Дата", "=", "2026-03-15"), "Корм для кошек"),
        (("Дата", "<=", "2026-03-01"), "Корм для щенков/Домик для кота"),
    ],
)
def test_filters(condition, names):
    assert found(condition) == names.split("/")


def test_a_filter_shows_what_it_matched_and_what_it_could_not_judge():
    assert "“нет в наличии” (1)" in ask(GOODS, ("Наличие", "contains", "в наличии"), calculate="count")
    assert "could not be compared, in 2 rows" in ask(GOODS, ("Цена", "<", "600"))
    assert "“под заказ” (1)" in ask(GOODS, ("Наличие", "=", "in stock"))


def test_sorting_goes_by_value_and_puts_the_rest_last():
    assert found(sort_by="Цена", descending=True)[:4] == ["Корм для щенков", "Корм для кошек", "Ёршик", "Котлета"]
    assert found(sort_by="Дата")[0] == "Домик для кота"


@pytest.mark.parametrize(
    ("table", "total", "is_guessed"),
    [
        ("Price\n1,200\n5.50", "1205.50", False),
        ("Price\n1,200\n5,50", "6.700", False),
        ("Price\n1,200\n5", "1205", True),
        ("Вес\n1,200\n5", "6.200", True),
        ("Preis\n1.200\n5,50", "1205.50", True),
        ("Price\n$5\n$6\n100 ₽", "11 $ (over 2 rows); 100 ₽ (over 1 rows)", False),
    ],
)
def test_the_column_decides_what_a_mark_means_and_units_stay_apart(table, total, is_guessed):
    answer = ask(table, calculate="sum", of=table.split()[0])
    assert (answer.rpartition("”: ")[2], "was read as" in answer) == (total, is_guessed)


def test_the_column_decides_whether_the_month_comes_first():
    assert "1 of 2" in ask("Day\n03/01/2026\n03/25/2026", ("Day", "=", "2026-03-01"))
    assert "with the day first" in ask("Day\n03/01/2026\n03/02/2026", ("Day", ">", "2026-01-01"))


@pytest.mark.parametrize(
    ("where", "query", "told"),
    [
        ([("Price", ">", "5")], {}, "Use one of: Товар . Цена"),
        ([("Цена", ">", "cheap")], {}, "needs one number"),
        ([("Цена", "=")], {}, "needs a value"),
        ([("Товар", ">", "5")], {}, "It holds: “Корм"),
        ([], {"calculate": "sum"}, "Name the column"),
        ([], {"calculate": "sum", "of": "Товар"}, "has no numbers"),
    ],
)
def test_an_error_says_how_to_ask(where, query, told):
    with pytest.raises(Refusal, match=told):
        ask(GOODS, *where, **query)


@pytest.mark.parametrize(
    ("rows", "totals"),
    [
        ("Wash|20/Trim|30/Total|50", {2}),
        ("Wash|20/Trim|30/ИТОГО:|999", {2}),
        ("Wash|20/Trim|30/Всего к оплате|60", {2}),
        ("Wash|20/Trim|30/Dogs total|50/Comb|1/Dry|2/Cats total|3/Grand Total|53", {2, 5, 6}),
        ("Wash|20/Trim|30/|50", {2}),
        ("Wash|20/Trim|30/|45", set()),
        ("Wash|20/Trim|30/Total Care shampoo|45", set()),
        ("Oil|Total|5/Oil|Shell|6/Oil|Total|7", set()),
        ("Total|5W-30 oil|5/Shell|0W-20 oil|6/Mobil|Grease|7", set()),
        ("Wash|20/Trim|30/Итоговый осмотр|50", set()),
    ],
)
def test_total_rows_are_told_from_goods(rows, totals):
    assert total_rows([row.split("|") for row in rows.split("/")]) == totals
