from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.search.periods import periods_in

TODAY = date(2026, 3, 18)  # A Wednesday.
PERIODS = {
    ("2026-03-12", "2026-03-18"): [
        *("Сколько шагов за неделю?", "за последнюю неделю", "за последние 7 дней", "за семь дней", "past week"),
        *("over the last week", "in the last seven days", "How much did I lose in a week?", "steps for the week"),
    ],
    ("2026-03-05", "2026-03-18"): [
        *("last 14 days", "за последние 14 дней", "за две недели", "за 2 недели", "the past two weeks"),
        *("over the last fortnight", "последние пару недель", "в течение двух недель"),
    ],
    ("2026-02-19", "2026-03-18"): ["Шаги за месяц?", "in the last month", "за последний месяц"],
    ("2025-09-19", "2026-03-18"): ["за полгода", "last 6 months"],
    ("2025-03-19", "2026-03-18"): ["за год", "over the past year"],
    ("2026-03-03", "2026-03-12"): [
        *("с 3 по 12 марта", "с 3 марта по 12 марта", "3–12 марта", "from March 3 to March 12", "March 3-12"),
        *(
            "between 3 and 12 March",
            "с 03.03 по 12.03",
            "с 3.03 по 12.03",
            "03.03-12.03",
            "с 3 по 12",
            "с 3-го по 12-е",
        ),
        *("2026-03-03 to 2026-03-12", "from the 3rd to the 12th", "from the 3rd to the 12th of March"),
        *("с 03.03.2026 по 12.03.2026", "с 3 по 12 марта 2026 года"),
    ],
    ("2025-03-03", "2025-03-12"): ["с 3 по 12 марта 2025", "from March 3 to March 12, 2025"],
    ("2025-12-25", "2026-01-05"): ["с 25 декабря по 5 января", "Dec 25 - Jan 5", "с 25 по 5 января"],
    ("2026-03-01", "2026-03-18"): [
        *("how many steps this month?", "в этом месяце", "за этот месяц", "с начала месяца", "in March", "за март"),
        *("since the start of the month", "since March 1", "с 1 марта", "с 1 по 31 марта", "за текущий месяц"),
    ],
    ("2026-03-16", "2026-03-18"): [
        *("this week", "на этой неделе", "since Monday", "с понедельника", "с начала недели", "за 3 дня"),
        *("from Monday to Wednesday", "с понедельника по сегодня"),
    ],
    ("2026-03-09", "2026-03-15"): ["last week", "на прошлой неделе", "за прошлую неделю"],
    ("2026-02-01", "2026-02-28"): ["last month", "в прошлом месяце", "в феврале", "for February"],
    ("2025-11-01", "2026-01-31"): ["from November to January", "с ноября по январь"],
    ("2026-01-01", "2026-03-18"): ["this year", "с начала года", "since January", "с января"],
    ("2025-05-01", "2025-05-31"): ["in May"],
    ("2026-03-14", "2026-03-15"): ["на выходных", "last weekend"],
    ("2026-03-03", "2026-03-03"): ["What did he eat on 3 March?", "третьего марта"],
    ("1970-01-01", "2026-03-18"): ["за всё время", "all-time record"],
}


@pytest.mark.parametrize(("text", "span"), [(text, span) for span, texts in PERIODS.items() for text in texts])
def test_period_is_read(text, span):
    assert [(str(one.first), str(one.last)) for one in periods_in(text, TODAY)] == [span]


@pytest.mark.parametrize(
    "text",
    ["Гуляли с 3 до 5", "from 82 to 80 kg", "7-8 hours", "The vet is in 3 days", "May I feed him?", "с 40 по 50"],
)
def test_other_numbers_are_no_period(text):
    assert periods_in(text, TODAY) == []


def test_two_periods_can_be_compared():
    assert {one.first.day for one in periods_in("this week against last week", TODAY)} == {9, 16}


WORDS = "с по до from to since за last 0 3 31 99 9999 31.02 2026-02-30 марта february дней years monday - 1900 the"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_any_words_give_past_periods_or_none(words):
    assert all(one.first <= one.last <= TODAY for one in periods_in(" ".join(words), TODAY))


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("Сколько шагов за 2025 год?", ["2025-01-01 2025-12-31"]),
        ("за 2 последние недели", ["2026-10-02 2026-10-15"]),
        ("за три последних дня", ["2026-10-13 2026-10-15"]),
        *((text, ["2026-10-09 2026-10-15"]) for text in ("Как прошла неделя?", "итоги недели", "how was my week?")),
        ("за август и сентябрь", ["2026-08-01 2026-08-31", "2026-09-01 2026-09-30"]),
        ("compare August and September", ["2026-08-01 2026-08-31", "2026-09-01 2026-09-30"]),
        *((text, ["2026-09-01 2026-09-30"]) for text in ("итоги сентября", "за 10 дней сентября", "September total?")),
        ("Сравни эту неделю с прошлой", ["2026-10-05 2026-10-11", "2026-10-12 2026-10-15"]),
        ("Is this week better than last?", ["2026-10-05 2026-10-11", "2026-10-12 2026-10-15"]),
        *((text, ["2026-10-06 2026-10-15"]) for text in ("после 5 октября", "after October 5")),
        ("до 10 октября", ["1970-01-01 2026-10-10"]),
        *((text, ["2026-09-28 2026-10-04"]) for text in ("на позапрошлой неделе", "the week before last")),
        ("last quarter", ["2026-07-01 2026-09-30"]),
        ("year to date", ["2026-01-01 2026-10-15"]),
        ("за полтора месяца", ["2026-09-01 2026-10-15"]),
        *((text, ["2026-10-12 2026-10-12"]) for text in ("шаги за 12.10", "что я ела 12.10?")),
        *((text, []) for text in ("вес 12.10", "I ran 10.05 km", "I may march on")),
    ],
)
def test_looser_wordings_are_read(text, spans):
    assert sorted(f"{one.first} {one.last}" for one in periods_in(text, date(2026, 10, 15))) == spans
