import pytest

from apps.bots.models import Bot
from tests.routes.test_walk import API, PAGES, call, table
from tests.routes.world import address, furnish
from tests.support import rows


@pytest.mark.parametrize("method", ["POST", "PATCH"])
def test_another_services_webhook_is_replaced_only_when_the_request_confirms_it(bot, owner, telegram, method):
    account, path = telegram.new_account(), "bots/" if method == "POST" else f"bots/{bot.id}/"
    account.webhook = theirs = {"url": f"https://flows.example.org/{account.token}"}
    body = {"name": "Moved", "system_prompt": "Hello.", "telegram_token": account.token}
    refused = owner.api(method, path, body)
    error = refused.json()
    assert (refused.status_code, error["code"], [*error["fields"]]) == (400, "foreign_webhook", ["replace_webhook"])
    assert ("flows.example.org" in error["detail"], account.token in refused.text) == (True, False)
    assert (account.webhook, [one.name for one in rows(Bot).all()]) == (theirs, ["Diary"])
    assert owner.call(method, path, body | {"replace_webhook": True})["telegram"]["live"]
    assert account.webhook["url"].startswith("https://bots.example.com/")


def test_our_own_webhook_needs_no_confirmation(bot, owner):
    assert bot.change(telegram_token=bot.account.token)["telegram"]["live"]
    assert owner.api("POST", f"bots/{bot.id}/reconnect/").status_code == 204


@pytest.mark.usefixtures("providers")
def test_nothing_of_a_deleted_bot_opens_while_it_waits_to_be_erased(keeper, owner, model):
    ids, browser = furnish(keeper, "Zanzibar", model), owner.browser()
    rows(Bot).filter(id=keeper.id).update(deleted=True)
    for route, statuses in (table(PAGES) | table(API)).items():
        if "GET" in statuses and "<" in route and "<workspace>" not in route:
            path = address(route, ids)
            answer = call(owner.key, "GET", path) if route.startswith("api/") else browser.get(path)
            assert answer.status_code == 404, route
