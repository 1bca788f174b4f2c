"""The command menu, and the owner's own commands."""

import pytest

from apps.assistant.notices import MENU
from apps.core.models import Job
from tests.dashboard.test_pages import submit
from tests.fakes.telegram import HANG_UP, Refuse
from tests.support import LiveBot, work

PRICES = {"command": "prices", "description": "Show the price list"}
FROM_BOTFATHER = [{"command": "help", "description": "Call us"}]


def listed(bot):
    work(retries=3)
    return [entry["command"] for entry in bot.account.menu]


def connected(owner, account, **fields):
    body = {"name": "Shop", "system_prompt": "You sell.", "telegram_token": account.token, **fields}
    return LiveBot(owner, owner.call("POST", "bots/", body)["id"], account)


def test_menu_follows_the_settings_and_goes_back_to_the_usual_one(bot):
    assert listed(bot) == [*MENU]
    bot.change(commands=[{"command": "/Prices", "description": " Show the\nprice list"}], hidden_commands=[*MENU][:-1])
    assert (listed(bot), bot.account.menu[0]) == (["prices", "help"], PRICES)
    assert [line.split()[0] for line in bot.ask("/help").splitlines()[2:]] == [
        "/prices",
        "/forget",
        "/privacy",
        "/help",
    ]
    bot.change(commands=[], hidden_commands=[*MENU])
    assert listed(bot) == []
    bot.change(commands=[PRICES])
    assert listed(bot) == ["prices"]
    bot.change(commands=[], hidden_commands=[])
    assert listed(bot) == [*MENU]
    bot.change(language="ru")
    work()
    assert bot.account.menu[0]["description"] == MENU["memory"]("ru")


def test_menu_made_in_botfather_stays_until_one_is_set_here(owner, telegram):
    account = telegram.new_account()
    account.menu = FROM_BOTFATHER
    bot = connected(owner, account)
    bot.change(language="ru")
    owner.call("POST", f"bots/{bot.id}/reconnect/", {})
    assert listed(bot) == ["help"]
    bot.change(commands=[PRICES])
    assert listed(bot) == ["prices", *MENU]


@pytest.mark.parametrize("trouble", [Refuse(502), Refuse(429, parameters={"retry_after": 1}), HANG_UP])
def test_menu_is_retried_on_connecting_and_on_saving(owner, telegram, trouble):
    account = telegram.new_account()
    account.script["setMyCommands"].extend([trouble, None, trouble])
    bot = connected(owner, account, commands=[PRICES])
    assert listed(bot) == ["prices", *MENU]
    bot.change(hidden_commands=[*MENU])
    assert (listed(bot), bot.problems(), Job.objects.count()) == (["prices"], [], 0)


def test_owner_is_told_of_a_refused_menu_until_one_is_taken(bot):
    bot.account.script["setMyCommands"].append(Refuse(400))
    bot.change(commands=[PRICES])
    assert (listed(bot), bot.problems()) == ([*MENU], ["telegram_menu"])
    bot.change(hidden_commands=["new"])
    assert (listed(bot)[0], bot.problems()) == ("prices", [])


def test_own_command_reaches_the_model_with_its_meaning(owner):
    bot = owner.bot(commands=[PRICES])
    assert bot.ask("/prices sofas").endswith("/prices (Show the price list) sofas")
    assert bot.talk("/PRICES").endswith("/prices (Show the price list)")
    for text in ("/prices", f"/prices{bot.mention}"):
        assert bot.ask(text, chat=-100, user=7).endswith(": /prices (Show the price list)")
    assert bot.ask("/prices@another_bot", chat=-100, user=7) == bot.ask("/other", chat=-100, user=7) == ""


@pytest.mark.parametrize(
    ("commands", "error"),
    [
        ([PRICES | {"command": "цены"}], "Latin letters"),
        ([PRICES | {"command": "x" * 33}], "up to 32"),
        ([PRICES | {"command": "start"}], "built-in"),
        ([PRICES, PRICES], "twice"),
        ([{"command": "prices"}], "needs a description"),
        ([PRICES | {"description": "x" * 257}], "longer than 256"),
        ([PRICES | {"command": f"c{number}"} for number in range(51)], "at most 50"),
        (["prices"], "dictionary"),
    ],
)
def test_bad_commands_are_refused_with_the_reason(bot, owner, commands, error):
    response = owner.api("PATCH", f"bots/{bot.id}/", {"commands": commands})
    assert (response.status_code, error in response.text) == (400, True)


def test_web_admin_takes_commands_as_people_write_them(bot, owner):
    browser, address = owner.browser(), f"/bots/{bot.id}/buttons/"
    stale = browser.get(address)
    lines = "prices - Show the price list\n\n/hours: When - and where\nmap — How to find us\ncall Ring me"
    submit(browser, address, commands=lines, starter_buttons="B\nA", listed=["help"])
    submit(browser, stale, answer_buttons="on")
    stored = bot.get("")
    assert [tuple(entry.values()) for entry in stored["commands"]] == [
        ("prices", "Show the price list"),
        ("hours", "When - and where"),
        ("map", "How to find us"),
        ("call", "Ring me"),
    ]
    assert (stored["starter_buttons"], stored["answer_buttons"]) == (["B", "A"], True)
    assert listed(bot) == ["prices", "hours", "map", "call", "help"]
    assert "“my-prices” cannot be a command" in submit(browser, address, commands="my-prices - Prices").text
    assert "/prices needs a description" in submit(browser, address, commands="prices").text
