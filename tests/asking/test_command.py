import pytest

from apps.asking.models import Inquiry
from tests.asking.support import KNEES, say, start
from tests.attention.conftest import ADMIN
from tests.attention.support import reply_to, told
from tests.support import catch_up, rows, tables_holding, work


@pytest.fixture
def bot(bot):
    bot.make_admin(ADMIN)
    say(bot, "My knee hurts in *Zanzibar* <b>")
    catch_up()
    bot.account.sent.clear()
    return bot


def test_an_admin_gets_the_list_and_nothing_of_it_is_stored_or_reaches_the_model(coach, model):
    before = coach.messages(ADMIN)
    coach.ask(f"/ask {KNEES}", chat=ADMIN)
    started, listed = told(coach)
    assert "The list will come here" in started
    assert "People found: 1\n• Person1 (id 1): “My knee hurts in *Zanzibar* <b>”" in listed
    assert "Period: all time\nChats covered: 2 of 2." in listed
    assert listed.endswith(f"/questions/{coach.listed('questions')[0]['id']}/")

    reply_to(coach, "Thanks", about="People found")
    assert coach.messages(ADMIN) == before
    model.calls.clear()
    coach.ask("Who was it?", chat=ADMIN)
    assert not any("Zanzibar" in call.text or "knee" in call.text for call in model.seen("reply"))
    assert tables_holding("Zanzibar") == ["chats_message"]


@pytest.mark.parametrize(
    "where",
    [
        {"chat": 2},
        {"chat": -5, "user": ADMIN},
        {"chat": ADMIN, "forward_origin": {"type": "hidden_user", "sender_user_name": "Bo", "date": 1}},
    ],
)
def test_nobody_else_can_ask_and_never_in_a_group(coach, where):
    assert "Zanzibar" not in coach.ask(f"/ask{coach.mention} {KNEES}", **where)
    assert not rows(Inquiry).exists()


def test_an_admin_is_told_why_not(coach):
    assert "such as: who mentioned" in coach.ask("/ask", chat=ADMIN)
    start(coach), start(coach)
    assert "Other questions are being answered" in coach.ask(f"/ask {KNEES}", chat=ADMIN)
    coach.owner.set_plan("free")
    assert "needs the Plus plan" in coach.ask(f"/ask {KNEES}", chat=ADMIN)


def test_the_list_is_written_as_it_is_sent(coach):
    coach.write(f"/ask {KNEES}", chat=ADMIN)
    work("asking.answer")
    coach.in_chat("DELETE")
    work()
    assert "People found: 0" in told(coach)[-1]


def test_an_owners_own_ask_keeps_its_meaning(coach):
    coach.change(commands=[{"command": "ask", "description": "Ask the coach"}])
    assert "People found" not in coach.ask(f"/ask {KNEES}", chat=ADMIN)
    assert "People found" in coach.ask(f"/ask_everyone {KNEES}", chat=ADMIN)


@pytest.mark.parametrize("command", ["/forget all", "/forget knee pain"])
def test_an_admins_questions_are_their_own_data(coach, command):
    coach.ask(f"/ask {KNEES}", chat=ADMIN)
    exported = coach.in_chat("GET", "export/", chat=ADMIN)["chats"][0]["questions_about_everyone"]
    assert [one["question"] for one in exported] == [KNEES]
    coach.ask(command, chat=ADMIN)
    assert coach.listed("questions") == []
