"""Forwards whose authors are known only by a name on a page, or by their text."""

from django.core.management import call_command

from tests.imports.files import load, page_of, stored
from tests.privacy.test_quotes import BOB, erase, said
from tests.support import days_ago, tables_holding, work

HERS = "I am treated in Zanzibar"


def forward_of(message, *, hidden=False):
    who = {"type": "hidden_user", "sender_user_name": message["from"]["first_name"]}
    origin = who if hidden else {"type": "user", "sender_user": message["from"]}
    content = {key: message[key] for key in ("text", "caption", "photo", "document") if key in message}
    return content | {"forward_origin": origin | {"date": message["date"]}, "user": BOB}


def page_with_forwards():
    sender, origin = '<div class="from_name">Boris</div>', 'Anna Li <span class="date details">01.01.2020</span>'
    first = f'<div class="forwarded body"><div class="from_name">{origin}</div><div class="text">{HERS}</div></div>'
    second = '<div class="forwarded body"><div class="text">Zanzibar again</div></div>'
    return page_of([("", f'{sender}<div class="text">Look</div>'), ("joined", first), ("joined", second)], title="Club")


def check_that_forwards_go_and_stay_out(bot, content, name):
    load(bot, content, name, cards=False)
    bot.ask("hello", chat=2, **{"from": {"id": 2, "first_name": "Anna", "last_name": "Li"}})
    bot.owner.call("DELETE", f"people/{bot.person(2, chat=2)['id']}/")
    assert (stored(bot), tables_holding("Anna")) == ({"Club": ["Look"]}, [])
    assert load(bot, content, name, cards=False)["erased"]
    assert stored(bot) == {"Club": ["Look"]}


def test_forwards_on_a_page_go_and_stay_out(bot):
    check_that_forwards_go_and_stay_out(bot, page_with_forwards(), "messages.html")


def test_forwards_that_were_stored_without_their_author_are_known_by_their_text(bot):
    for text in (HERS, "Thanks!"):
        said(bot, **forward_of(said(bot, text, date=days_ago(1))), chat=BOB)
    call_command("migrate", "privacy", "0002", verbosity=0)
    call_command("migrate", verbosity=0)
    erase(bot, "command")
    work()
    assert [one["text"] for one in bot.messages(BOB) if one["user_id"]] == ["Thanks!"]
