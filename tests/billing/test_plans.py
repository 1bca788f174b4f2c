import pytest
from django.core.management import CommandError, call_command

from apps.billing.entitlements import entitlements_of
from apps.billing.models import Usage
from tests.support import Owner, at_once, rows


def plan_of(owner):
    with owner.scope():
        return entitlements_of(owner.member.workspace).plan


def test_first_account_has_plus_only_without_stripe(service, telegram, settings):
    first, second = Owner("a@example.com", None, telegram), Owner("b@example.com", None, telegram)
    assert (plan_of(first), plan_of(second)) == ("plus", "free")
    settings.STRIPE_SECRET_KEY = "sk_test"
    assert plan_of(first) == "free"


def test_plan_set_by_hand_wins_until_its_date(service, telegram):
    first = Owner("a@example.com", None, telegram)
    call_command("set_plan", "A@example.com", "free", "--until", "2999-01-01")
    assert plan_of(first) == "free"
    call_command("set_plan", "a@example.com", "free", "--until", "2001-01-01")
    assert plan_of(first) == "plus"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["who@example.com", "plus"], "no account"), (["owner@example.com", "plus", "--until", "01/02/27"], "YEAR")],
)
def test_set_plan_names_what_is_wrong(owner, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("set_plan", *arguments)


def test_bot_limit_holds_under_simultaneous_requests(owner):
    owner.set_plan("free")
    responses = at_once(lambda _: owner.api("POST", "bots/", {"name": "A", "system_prompt": "B"}), range(6))
    assert sorted(response.status_code for response in responses) == [201, 201, 400, 400, 400, 400]
    assert {response.json().get("code") for response in responses} == {None, "bot_limit"}


def test_every_call_is_recorded_and_the_record_outlives_the_bot(bot, owner):
    bot.ask("hello")
    chat = bot.chat()["id"]
    owner.call("DELETE", f"bots/{bot.id}/")
    assert [
        (u.workspace_id, str(u.bot_id), str(u.chat_id), u.purpose, u.model, u.input_tokens, u.output_tokens)
        for u in rows(Usage).order_by("id")
    ] == [
        (owner.member.workspace_id, bot.id, chat, "reply", "talker", 11, 7),
        (owner.member.workspace_id, bot.id, chat, "memory", "thinker", 11, 7),
    ]
