import pytest

from apps.llm.models import OwnKey
from tests.fakes.provider import Fail
from tests.llm.test_own_keys import KEY, add_key
from tests.support import meanwhile, rows

pytestmark = pytest.mark.usefixtures("providers")

REVOKED = Fail(401, {"message": f"Incorrect API key {KEY}"})


def models_page(owner):
    return owner.browser().get(owner.address("models")).text


def test_refused_key_says_so_until_it_next_works_and_is_told_once(bot, owner, model, mailoutbox):
    add_key(owner)
    model.next("reply", REVOKED, REVOKED)
    model.always("memory", REVOKED)
    bot.ask("a")
    bot.ask("b")
    assert "Refused since" in models_page(owner)
    assert "no longer accepts this key" in models_page(owner)
    assert bot.get("health/")["state"]["code"] == "own_model_key"
    (mail,) = mailoutbox
    assert ("Full has refused your key" in mail.subject, "cannot answer" in mail.body) == (True, True)
    assert KEY not in mail.body

    model.reset()
    bot.ask("c")
    assert "Refused since" not in models_page(owner)
    assert bot.get("health/")["state"]["code"] == "answering"


def test_owner_who_has_topped_up_tests_the_key_and_the_bot_is_back(bot, owner, model):
    add_key(owner)
    model.always("memory", spent := Fail(402))
    model.next("reply", spent)
    model.next("check", spent)
    bot.ask("a")
    address = f"/provider-keys/{rows(OwnKey).get().id}/check/"
    assert address in models_page(owner)
    for code in ("own_model_quota", "answering"):
        owner.browser().post(address)
        assert bot.get("health/")["state"]["code"] == code
    assert "reply" not in [problem["area"] for problem in bot.get("health/")["problems"]]


def test_new_key_is_not_blamed_for_a_call_on_the_old_one(owner, model, mailoutbox):
    bot = owner.bot()
    add_key(owner)
    model.always("memory", Fail(400, {"message": "Invalid"}))
    model.next("reply", meanwhile(lambda: add_key(owner, key="sk-the-new-one-5678"), REVOKED))
    bot.ask("a")
    assert ("Refused since" in models_page(owner), mailoutbox) == (False, [])


def test_mistyped_new_key_does_not_mark_the_saved_one(owner, model):
    add_key(owner)
    model.next("check", REVOKED)
    assert add_key(owner, key="sk-mistyped-0000").status_code == 400
    assert "Refused since" not in models_page(owner)


def test_retired_model_stops_the_bot_but_is_no_fault_of_the_key(bot, owner, model):
    add_key(owner)
    model.always("memory", gone := Fail(404, {"message": "The model does not exist", "code": "model_not_found"}))
    model.next("reply", gone)
    bot.ask("a")
    assert (bot.get("health/")["state"]["code"], "Refused since" in models_page(owner)) == ("own_model_missing", False)
