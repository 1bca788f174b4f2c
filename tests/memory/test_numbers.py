import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.memory.numbers import NumberReader


@pytest.mark.parametrize(
    ("field", "value", "number"),
    [
        *(("Вес", value, 58.35) for value in ("58,350 кг", "58,350", "58.350", "58,35", "58 кг 350 г")),
        *(("Weight", value, 58.35) for value in ("58,350 kg", "58.350 kg", "58,350")),
        *(("Шаги", value, 8500) for value in ("8,500", "8.500 шагов", "8 500", "8,5 тыс", "8.5k", "≈8500")),
        ("Бег", "5,250 км", 5.25),
        ("Вода", "1,500 л", 1.5),
        ("Вода", "1,500 мл", 1500),
        ("Баланс", "1,250", 1.25),
        ("Баланс", "10,000", 10_000),
        ("Balance", "1,250", 1250),
        ("Balance", "1.250", 1.25),
        ("Balance", "1.234,5", 1234.5),
        ("Balance", "$1,234,567.5", 1_234_567.5),
        ("Distance", "1,250 km", 1250),
        ("Sleep, hours", "7:30", 7.5),
        ("Sleep, hours", "7h 30m", 7.5),
        ("Тренировка, минут", "1 ч 15 мин", 75),
        ("Mood", "7/10", 7),
        ("Meals", "twice", 2),
        ("Meals", "2 (oats, 1 fish)", 2),
        ("Steps", "8000 steps, 6 km", 8000),
        *(("Anything", value, None) for value in ("120/80", "23:30", "2 eggs, 1 toast", "3 km + 5 km", "92,4; 82,4")),
    ],
)
def test_value_is_read_by_its_language_and_unit(field, value, number):
    assert NumberReader(field, "", [value]).read(value) == number


@pytest.mark.parametrize(
    ("label", "values", "numbers"),
    [
        ("Reading", ["58.1", "58,350", "58.6"], [58.1, 58.35, 58.6]),
        ("Выручка", ["48000", "58,350"], [48_000, 58_350]),
        ("Freight", ["11000 kg", "12,500 kg"], [11_000, 12_500]),
        ("Water", ["1.5 l", "2 l", "500 ml", "500", "2 glasses"], [1.5, 2, 0.5, None, None]),
        ("Run", ["4 km", "5k", "800 m", "6 km"], [4, 5, 0.8, 6]),
        ("Spent", ["$10", "$5", "300 руб"], [10, 5, None]),
        ("Times he ate", ["2", "3 times", "3 feedings", "1"], [2, 3, 3, 1]),
        ("Food", ["2 eggs", "3 eggs", "5 apples"], [2, 3, None]),
    ],
)
def test_value_is_read_by_the_fields_other_values(label, values, numbers):
    reader = NumberReader(label, "", values)
    assert [reader.read(value) for value in values] == numbers


@given(st.lists(st.text("0123456789,. -:/kгкhm$≈()+", max_size=14), max_size=4))
def test_any_text_gives_a_finite_number_or_none(values):
    reader = NumberReader("Weight", "kg", values)
    assert all(abs(reader.read(value) or 0) < 1e30 for value in values)


def test_people_are_sorted_and_filtered_by_the_number_that_was_meant(owner):
    bot = owner.bot(memory_prompt="Reading: <its value>\nName: <name>", daily_fields=[])
    for chat, value in enumerate(("101", "70.5", "58,350"), 1):
        bot.ask("hi", chat=chat)
        bot.put_memory(f"Reading: {value}", chat)
    field = bot.get("")["memory_fields"][0]["id"]

    def found(query):
        return [row["cells"][0]["value"] for row in bot.get(f"table/?sort={field}&{query}")["results"]]

    assert found("") == ["58,350", "70.5", "101"]
    assert found(f"field={field}&test=at_least&value=60,500") == ["70.5", "101"]


@pytest.mark.parametrize(
    ("label", "hint", "values", "numbers"),
    [
        ("Отжимания", "", ["60", "3х20", "3 по 20", "40 за 2 минуты"], [60, None, None, 40]),
        ("Water", "glasses", ["3 glasses", "500 ml", "2"], [3, None, 2]),
        ("Water", "litres or glasses", ["2 l", "1.5 l", "3 glasses"], [2, 1.5, None]),
        ("Weight", "lb", ["7 lb 4 oz", "7 lb 12 oz"], [7.25, 7.75]),
        ("Steps", "", ["8'000", "9000 out of 10 000"], [8000, 9000]),
        ("Сон", "часы", ["7 с половиной часов", "6 hours and a half"], [7.5, 6.5]),
        ("Вес", "", ["3,250 kg"], [3.25]),
    ],
)
def test_no_part_of_a_value_is_taken_for_the_whole(label, hint, values, numbers):
    reader = NumberReader(label, hint, values)
    assert [reader.read(value) for value in values] == [pytest.approx(number, abs=1e-3) for number in numbers]
