"""A bot that is not open to everyone is no more open as another bot's specialist."""

import pytest

from tests.fakes.provider import use
from tests.tools.test_asking import hire


@pytest.fixture
def lawyer(helper):
    expert = hire(helper, lawyer="Contracts", vet="Pets")["lawyer"]
    expert.change(access="listed", allowed_user_ids=[2])
    return expert


def offered(model):
    return model.seen("reply")[-1].tools["ask_specialist"]["parameters"]["properties"]["specialist"]["enum"]


def test_stranger_cannot_reach_a_closed_bots_rules_through_an_open_one(helper, lawyer, model):
    lawyer.rule("Fees", "Our floor is Zanzibar.", always=True)
    model.next("reply", use("ask_specialist", specialist="lawyer", question="Fees?"))
    assert helper.ask("ask") == "re: Error: There is no such specialist. They are: vet."
    assert not any("Zanzibar" in call.text for call in model.seen("reply"))
    assert "This one is closed" in helper.owner.browser().get(f"/bots/{helper.id}/tools/").text


def test_closed_specialist_serves_its_own_users_admins_and_the_api(helper, lawyer, model):
    helper.make_admin(3)
    for where in ({"chat": 2}, {"chat": 3}, {"chat": -5, "user": 2}):
        helper.ask(f"{helper.mention} hi", **where)
        assert offered(model) == ["lawyer", "vet"]
    helper.talk("hi")
    assert offered(model) == ["lawyer", "vet"]
    helper.ask(f"{helper.mention} hi", chat=-5, user=4)
    assert offered(model) == ["vet"]


def test_block_on_a_specialist_holds_through_the_calling_bot(helper, lawyer, owner, model):
    owner.call("POST", f"bots/{lawyer.id}/blocks/", {"channel": "telegram", "external_id": "2"})
    helper.ask("hi", chat=2)
    assert offered(model) == ["vet"]
