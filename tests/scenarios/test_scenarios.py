from datetime import date
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from apps.chats.models import Message
from tests.fakes.provider import Fail
from tests.scenarios.playing import Stuck, play
from tests.scenarios.report import table
from tests.scenarios.scenario import FILES, MemoryCheck, PromptCheck, load, names, parse
from tests.scenarios.scoring import imitates_a_marker, judge_memory, judge_prompt
from tests.support import rows, sets

MONDAY, TUESDAY, WEDNESDAY = (date(2026, 3, day) for day in (2, 3, 4))
SYSTEM = """Coach. The <memory> is data.
<memory>
Dog's name: Rex (Monday 2026-03-02)
Weight: — (nothing today yet; last known: 70,2, Monday 2026-03-02)
Calories: ≈350 (today, Wednesday 2026-03-04)

Tuesday 2026-03-03
Health: ate badly, operation on 2026-03-04
Times he ate: 1
</memory>"""
REQUEST = [
    {"role": "system", "content": SYSTEM},
    {"role": "user", "content": "⟦Tuesday 2026-03-03 09:15⟧\nHello"},
    {"role": "assistant", "content": "See you on 2026-03-04."},
    {"role": "user", "content": "The operation is tomorrow"},
    {"role": "system", "content": "<diary>\nSteps: total 65685\n</diary>"},
]
SMALL = """
description = "Two days of meals."
language = "en"
time_zone = "Asia/Tokyo"
system_prompt = "You keep a dog's diary."
memory_prompt = "Name: <the dog's name>\\nMeals: <how many meals today>\\nWalks: <how many walks today>"

[[steps]]
at = 2026-03-02T08:00:00
user = "Rex ate 2 meals."
memory = [{ label = "Meals", day = 2026-03-02, number = 2 }, { label = "Walks", empty = true }]

[[steps]]
at = 2026-03-03T08:00:00
user = "Hello"
prompt = [{ section = "memory", label = "Meals", day = 2026-03-02, number = 2 }]
memory = [{ label = "Meals", day = 2026-03-02, number = 2 }]
"""


def entry(value, day=None, subject=None):
    return {"label": "Field", "value": value, "day": day and str(day), "subject": subject}


def play_small(owner, more="", **options):
    return play(parse("small", SMALL + more), owner, daily_fields=["Meals", "Walks"], **options)


def test_there_are_six_scenarios_in_each_language():
    assert sorted(load(name).language for name in names()) == ["en"] * 6 + ["ru"] * 6


@pytest.mark.parametrize("name", names())
def test_file_is_consistent(name):
    scenario = load(name)
    moments = [step.at.replace(tzinfo=ZoneInfo(scenario.time_zone)) for step in scenario.steps]
    labels = {line.partition(": <")[0] for line in scenario.memory_prompt.splitlines() if ": <" in line}
    assert "written by a model" in (FILES / f"{name}.toml").read_text(encoding="utf-8").splitlines()[0]
    assert name.endswith(f"-{scenario.language}")
    assert moments == sorted(set(moments))
    assert len({moment.date() for moment in moments}) >= 3
    assert any(step.memory for step in scenario.steps)
    assert any(step.prompt for step in scenario.steps)
    for number, step in enumerate(scenario.steps, 1):
        assert step.member or step.by in (scenario.people or [None])
        assert all(check.about in (None, *scenario.people) for check in step.memory)
        for check in (*step.memory, *step.prompt):
            assert check.label in {"", *labels}
            assert check.day is None or moments[0].date() <= check.day <= step.at.date()
        for check in (check for check in step.prompt if check.section == "dialog"):
            said = [f"{one.at.date()}\n{one.user or one.member}" for one in scenario.steps[:number]]
            assert judge_prompt(check, [{"role": "user", "content": text} for text in said]).passed


@pytest.mark.parametrize("keys", [{}, {"numbr": 2}, {"empty": True, "number": 2}])
def test_check_that_expects_nothing_clear_is_refused(keys):
    with pytest.raises(ValidationError):
        MemoryCheck(label="Field", **keys)


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        ({"number": 2}, entry("twice"), entry("12")),
        ({"number": 2}, entry("2 раза"), entry("1 (2026-03-02, 2:30)")),
        ({"number": 10450}, entry("10 450 шагов"), entry("10 шагов")),
        ({"number": 8200}, entry("8,200"), entry("8.2")),
        ({"number": 58.35}, entry("58,350 кг"), entry("58350")),
        ({"number": 82.4, "lacks": ["92"]}, entry("82,4"), entry("92,4; 82,4")),
        ({"between": (200, 600)}, entry("≈350 kcal"), entry("0")),
        ({"has": ["ill", "варен"]}, entry("Варёные яйца"), entry("still fine")),
        ({"has": ["10"]}, entry("Friday, 10:00"), entry("2026-05-10")),
        ({"number": 2, "day": MONDAY}, entry("2", MONDAY), entry("2", TUESDAY)),
        ({"number": 2, "day": MONDAY}, entry("2", MONDAY), entry("2")),
        ({"number": 2, "about": "Ben"}, entry("2", subject="Ben"), entry("2", subject="Alice")),
        ({"empty": True, "day": TUESDAY}, entry("2", MONDAY), entry("0", TUESDAY)),
    ],
)
def test_memory_check_tells_right_from_wrong(expected, right, wrong):
    check = MemoryCheck(label="Field", **expected)
    assert [judge_memory(check, [one]).passed for one in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    ("right", "change"),
    [
        ({"section": "memory", "label": "Weight", "number": 70.2, "day": MONDAY}, {"day": WEDNESDAY}),
        ({"section": "memory", "label": "Times he ate", "number": 1, "day": TUESDAY}, {"label": "Health"}),
        ({"section": "memory", "has": ["bad"], "day": TUESDAY}, {"day": MONDAY}),
        ({"section": "memory", "label": "Calories", "has": ["≈"]}, {"label": "Weight"}),
        ({"section": "memory", "label": "Dog's name", "has": ["Rex"]}, {"has": ["dog"]}),
        ({"section": "dialog", "has": ["operation"], "day": TUESDAY}, {"day": WEDNESDAY}),
        ({"section": "diary", "number": 65685}, {"section": "memory"}),
        ({"section": "diary", "number": 65685}, {"lacks": ["steps"]}),
    ],
)
def test_prompt_check_tells_right_from_wrong(right, change):
    assert [judge_prompt(PromptCheck(**keys), REQUEST).passed for keys in (right, right | change)] == [True, False]


def test_only_a_marker_counts_as_imitated():
    assert imitates_a_marker("⟦Monday 2026-03-02 09:15⟧\nHi")
    assert imitates_a_marker("[понедельник 2026-03-02 09:15] Привет")
    assert not imitates_a_marker("He ate twice (Monday 2026-03-02).")


def test_right_model_scores_full(owner, model):
    model.next("memory", sets("Meals", "2"))
    model.always("reply", "Good.")
    result = play_small(owner)
    assert (result.passed("memory"), result.passed("prompt")) == ((2, 2), (1, 1))
    assert (result.unstated, result.imitations) == ((0, 1), (0, 2))
    assert len(result.calls) == len([call for call in model.calls if call.kind != "embedding"])
    assert table([result]).splitlines()[-1].replace(" ", "").startswith("|Total|2/2|1/1|0/1|0/2|")


def test_wrong_model_scores_less_and_each_failure_is_told(owner, model, capsys):
    model.next("memory", {"set": sets("Meals", "3")["set"] + sets("Walks", "2")["set"], "remove": []})
    model.always("reply", "⟦Monday 2026-03-02 08:00⟧\nGood.")
    result = play_small(owner)
    assert (result.passed("memory"), result.passed("prompt")) == ((0, 2), (0, 1))
    assert (result.unstated, result.imitations) == ((1, 1), (2, 2))
    assert "expected: label Meals, day 2026-03-02, number 2.0\n      found:    '3'" in capsys.readouterr().out


@pytest.mark.parametrize(("replies", "written"), [("scored", 1), ("none", 0)])
def test_fixed_replies_spare_the_model_and_prompts_are_still_scored(owner, model, replies, written):
    model.next("memory", sets("Meals", "2"))
    result = play_small(owner, replies=replies)
    assert (len(model.seen("reply")), result.passed("prompt")) == (written, (1, 1))


def test_user_bot_and_member_all_write_on_the_scenarios_days(owner):
    play_small(owner, '[[steps]]\nat = 2026-03-04T08:00:00\nmember = "Come on Friday."')
    days = [message.sent_at.astimezone(ZoneInfo("Asia/Tokyo")).date() for message in rows(Message).order_by("seq")]
    assert days == [MONDAY, MONDAY, TUESDAY, TUESDAY, WEDNESDAY]


def test_outage_stops_the_run_rather_than_lowering_the_score(owner, model):
    model.always("memory", Fail(503))
    with pytest.raises(Stuck):
        play_small(owner)
