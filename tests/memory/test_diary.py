"""A period's figures in the reply, and the diary as a file."""

import csv
import io
from datetime import date, timedelta

import pytest

from apps.memory.models import Entry, Field
from tests.memory.diaries import fill, say, section
from tests.support import rows, sets

pytestmark = pytest.mark.usefixtures("calendar")


@pytest.fixture
def walker(coach):
    say(coach, "hi")
    fill(coach, "Steps", [4000, "10,000 steps", None, "7 500", "a long walk"], start="2026-02-10")
    fill(coach, "Weight", ["59 kg", None, None, "58,350"], start="2026-02-10")
    fill(coach, "Food", ["2 eggs", "soup", "fish"], start="2026-02-10")
    return coach


def test_figures_fit_each_fields_kind(walker, model, owner):
    say(walker, "How did I do from 1 to 20 February?")
    assert section(model, "diary").splitlines() == [
        "Sunday 2026-02-01 to Friday 2026-02-20; days: 20",
        "Steps (steps): days with a value 4, days with none 16",
        "  total 21500; mean 7166.67",
        "  least 4000 (2026-02-10); most 10000 (2026-02-11); first 4000 (2026-02-10); last 7500 (2026-02-13)",
        "  values that these figures leave out, being no number in this unit: 1 (2026-02-14: a long walk)",
        *("  2026-02-10: 4000", "  2026-02-11: 10,000 steps", "  2026-02-13: 7 500", "  2026-02-14: a long walk"),
        "Weight (kg): days with a value 2, days with none 18",
        "  mean 58.67",
        "  least 58.35 (2026-02-13); most 59 (2026-02-10); first 59 (2026-02-10); last 58.35 (2026-02-13); "
        "change -0.65",
        *("  2026-02-10: 59 kg", "  2026-02-13: 58,350"),
        "Food: days with a value 3, days with none 17",
        *("  2026-02-10: 2 eggs", "  2026-02-11: soup", "  2026-02-12: fish"),
    ]
    told = section(model, "diary")
    fill(walker, "Steps", [1], start="2026-02-10")
    assert walker.trace()["diary"] == told
    assert "total 21500" in owner.browser().get(f"/messages/{walker.messages()[-1]['id']}/why/").text


def test_russian_bot_is_told_in_russian(walker, model):
    walker.change(language="ru")
    say(walker, "Сколько шагов в феврале?")
    assert "всего 21500" in section(model, "diary")


def test_short_question_goes_on_with_the_period_before_it(walker, model):
    say(walker, "Steps last month?")
    say(walker, "And weight?")
    assert "change -0.65" in section(model, "diary")
    say(walker, "Thanks")
    assert section(model, "diary") == ""


def test_period_without_values_says_so(walker, model):
    say(walker, "How many steps in January?")
    assert section(model, "diary") == "Thursday 2026-01-01 to Saturday 2026-01-31; days: 31\nNo values."


def test_another_chat_and_the_free_plan_get_no_diary(walker, model, owner):
    say(walker, "Steps last month?", chat=2)
    owner.set_plan("free")
    say(walker, "Steps last month?")
    assert not any("21500" in call.text or "<diary>" in call.text for call in model.seen("reply"))


def test_year_of_days_is_bounded_and_still_summed_whole(coach, model):
    say(coach, "Name=Ann")
    first = rows(Entry).get()
    rows(Entry).bulk_create(
        Entry(
            workspace=first.workspace, chat=first.chat, field=field, day=date(2026, 3, 1) - timedelta(back), value=value
        )
        for field in rows(Field).filter(daily=True)
        for back in range(400)
        for value in [{"Steps": str(1000 + back), "Weight": "60"}.get(field.label, "porridge and fish " * 30)]
    )
    say(coach, "How many steps over the past year?")
    diary = section(model, "diary")
    assert f"total {sum(range(1000, 1364))}" in diary
    assert f"2026-02: total {sum(range(1001, 1029))}" in diary
    assert len(diary) < 3200


def test_people_of_a_group_are_summed_apart(coach, model, calendar):
    for steps in (100, 200):
        for user in (5, 6):
            model.next("memory", sets("Steps", str(steps * user), about=f"Person{user}"))
            say(coach, coach.mention, chat=-1, user=user)
        calendar.forward(days=1)
    say(coach, f"{coach.mention} steps this week?", chat=-1, user=5)
    first, second = section(model, "diary").split("[Person6")
    assert ("total 1500" in first, "total 1800" in second) == (True, True)


def table(response, delimiter=","):
    return list(csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig")), delimiter=delimiter))


def test_diaries_download_with_their_numbers(walker, owner):
    say(walker, "Food==1+1", chat=2)
    own = table(owner.api("GET", f"chats/{walker.chat()['id']}/diary/csv/"))
    assert own[0] == ["Chat", "Id", "Person", "Day", "Steps", "Steps: number", "Weight", "Weight, kg", "Food"]
    assert own[4] == ["Person1", "1", "", "2026-02-13", "7 500", "7500", "58,350", "58.35", ""]
    assert len(own) == 6
    everyone = table(owner.api("GET", f"bots/{walker.id}/diary/csv/?delimiter=semicolon"), ";")
    assert (everyone[4][7], everyone[6][1:4], everyone[6][-1]) == ("58,35", ["2", "", "2026-03-02"], "'=1+1")
    assert table(owner.browser().get(f"/chats/{walker.chat()['id']}/diary/csv/")) == own


def test_file_keeps_the_days_of_a_field_that_left_the_prompt(walker, owner):
    walker.change(memory_prompt="Name: <name>\nWeight: <kg>")
    assert table(owner.api("GET", f"bots/{walker.id}/diary/csv/"))[0][4:7] == ["Weight", "Weight, kg", "Food"]


def test_period_carries_through_several_short_questions(coach, model, calendar):
    say(coach, "hi")
    fill(coach, "Steps", [1000] * 28)
    for text in ("Сколько шагов за февраль?", "а вес?", "а в среднем?"):
        say(coach, text)
    assert "28000" in section(model, "diary")


@pytest.mark.parametrize(("text", "given"), [("Are my steps getting better?", True), ("Is it going to rain?", False)])
def test_question_about_a_field_gets_recent_figures_without_naming_a_period(coach, model, calendar, text, given):
    say(coach, "hi")
    fill(coach, "Steps", [1000] * 28)
    say(coach, text)
    assert ("total 5000" in section(model, "diary"), "total 28000" in section(model, "diary")) == (given, given)
