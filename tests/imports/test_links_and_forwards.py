"""An export and account sync keep links, the authors of forwards, and what was shared."""

import json
from datetime import UTC, datetime

from telethon import types

from tests.fakes.cards import reads_marks
from tests.imports.files import load, page_of, stored
from tests.imports.test_sync import ANNA, OLEG, network, night, synced  # noqa: F401
from tests.support import export_of

URL = "https://vet.example/?a=1&b=2"
WORDS = f"🐶 [book]({URL}) ~~now~~ @anna\n> said\n(buttons: [Go]({URL}))"
PARTS = ["🐶 ", {"type": "text_link", "text": "book", "href": URL}, " ", {"type": "strikethrough", "text": "now"}]
PARTS += [" ", {"type": "mention", "text": "@anna"}, "\n", {"type": "blockquote", "text": "said"}, ""]
POST = {"text": PARTS, "inline_bot_buttons": [[{"type": "url", "text": "Go", "data": URL}]], "forwarded_from": "Oleg"}


def origins(bot, chat=None):
    messages = bot.messages(chat or bot.chats()[0]["external_id"])
    return [(one["forwarded_from"], one["written_at"]) for one in messages]


def test_a_json_export(bot):
    invoice = json.dumps({"title": "Visit", "amount": 500, "currency": "JPY"})
    shared = [
        {"location_information": {"latitude": 1.5, "longitude": 2}},
        {"poll": {"question": "When?", "answers": [{"text": "Mon", "voters": 2}]}},
        {"todo_list": {"title": "Trip", "answers": [{"text": "Lead", "id": 1}]}},
        {"invoice_information": invoice},
    ]
    load(bot, export_of([POST, *shared]))
    assert stored(bot) == {"Anna": [WORDS, "1.5, 2", "When?\n- Mon (votes: 2)", "Trip\n- Lead", "Visit\n500 JPY"]}
    assert origins(bot)[:2] == [("Oleg", None), ("", None)]


def test_a_page(bot):
    origin = '<div class="from_name">\nOleg<span class="date details"> 01.03.2024 22:30:00</span>\n</div>'
    link = f'<a href="{URL.replace("&", "&amp;")}">'
    words = f'🐶 {link}book</a> <s>now</s> <a href="https://t.me/anna">@anna</a><br><blockquote>said</blockquote>'
    button = f'<table><tr><td><div class="bot_button">\n{link}\n<div>\nGo\n</div>\n</a>\n</div></td></tr></table>'
    place = '<a class="media media_location" href="https://maps.google.com/maps?q=1.5,2&amp;z=16"></a>'
    poll = '<div class="media_poll"><div class="question">\nWhen?\n</div>\n<div class="answer">\n- Mon\n</div></div>'
    rich = f"\n<p>\n{link}book</a>\n</p>\n<table><tr>\n<td>a</td>\n<td>b</td></tr></table>"
    texts = [
        ("", f'<div class="forwarded body">{origin}<div class="text">\n{words}\n</div></div>{button}'),
        ("joined", f'<div class="forwarded body"><div class="media_wrap">{place}</div></div>'),
        ("joined", f'<div class="media_wrap">{poll}</div>'),
        ("joined", f'<div class="text rich_message">{rich}</div>'),
    ]
    load(bot, page_of(texts), "messages.html")
    assert stored(bot) == {"Anna": [WORDS, "1.5, 2", "When?\n- Mon", f"[book]({URL})\na | b"]}
    assert origins(bot) == [("Oleg", "2024-03-01T22:30:00Z")] * 2 + [("", None)] * 2


def test_a_chat_that_was_stored_without_its_links_is_still_recognised(bot):
    load(bot, page_of(["🐶 book now @anna said"]), "messages.html")
    load(bot, export_of([POST, "more"]))
    assert stored(bot) == {"Anna": ["🐶 book now @anna said", "more"]}


def test_sync(synced, network, night, model):  # noqa: F811
    def words(text):
        return types.TextWithEntities(text, [])

    model.always("cards", reads_marks)
    entities = [types.MessageEntityTextUrl(3, 4, URL), types.MessageEntityStrike(8, 3)]
    entities.append(types.MessageEntityBlockquote(18, 4))
    button = types.KeyboardInlineButton("Go", types.InlineButtonTypeUrl(URL))
    keyboard = types.ReplyInlineMarkup([types.KeyboardInlineButtonRow([button])])
    origin = types.MessageFwdHeader(datetime(2024, 3, 1, tzinfo=UTC), from_id=types.PeerUser(OLEG.id))
    network.say(ANNA, "🐶 book now @anna\nsaid", ANNA, entities=entities, reply_markup=keyboard, fwd_from=origin)
    tasks = types.TodoList(words("Trip"), [types.TodoItem(1, words("Lead"))])
    network.say(ANNA, "", ANNA, media=types.MessageMediaToDo(tasks))
    network.say(ANNA, "", ANNA, media=types.MessageMediaUnsupported())
    night()
    assert [(one["attachment"], one["text"]) for one in synced.messages(2)] == [
        ("", WORDS),
        ("checklist", "Trip\n- [ ] Lead"),
        ("unsupported", ""),
    ]
    assert origins(synced, 2)[0] == ("Oleg", "2024-03-01T00:00:00Z")
    assert '[forwarded from "Oleg", written Friday 2024-03-01' in model.seen("cards")[-1].text
