"""Whatever a message holds reaches the model, or somebody is told that it did not."""

import pytest

from apps.chats.models import Chat
from apps.core.formatting import formatted
from tests.support import rows, tables_holding, work

GROUP, URL = -100, "https://vet.example/book?id=7"
POINT = {"latitude": 48.2082, "longitude": 16.3738}
TASKS = {"title": "Trip", "tasks": [{"id": 1, "text": "Lead", "completion_date": 5}, {"id": 2, "text": "Bowl"}]}


def span(kind, offset, length, **more):
    return {"type": kind, "offset": offset, "length": length, **more}


def link(offset, length):
    return span("text_link", offset, length, url=URL)


def heard(bot, model, text=None, **fields):
    bot.ask(text, **fields)
    return model.seen("reply")[-1].dialog[-1]["content"]


@pytest.mark.parametrize(
    ("text", "entities", "written"),
    [
        ("🐶 book here", [link(8, 4), span("bold", 3, 9)], f"🐶 book [here]({URL})"),
        ("5 mg 2 mg", [span("strikethrough", 0, 4)], "~~5 mg~~ 2 mg"),
        ("ab", [link(0, 1), span("strikethrough", 0, 2)], f"~~[a]({URL})b~~"),
        ("a\nb\nc\nd", [span("expandable_blockquote", 2, 3), link(4, 1)], f"a\n> b\n> [c]({URL})\nd"),
        ("Mum", [span("text_mention", 0, 3, user={"id": 7, "first_name": "Ann"})], '[Mum](tg://user?id=7 "Ann")'),
        ("then", [span("date_time", 0, 4, unix_time=86400)], "then (1970-01-02 00:00 UTC)"),
        (URL, [link(0, len(URL))], URL),
        ("a", [link(5, 1), link(-1, 1), link(0, 9), {"type": "text_link"}], f"[a]({URL})"),
    ],
)
def test_formatting_that_changes_the_meaning_is_kept(text, entities, written):
    assert formatted(text, entities) == written


OPTIONS = [{"text": "Mon", "voter_count": 2}, {"text": "Tue", "media": {"link": {"url": URL}}}]
RICH = [{"type": "url", "text": "book", "url": URL}, " ", {"type": "strikethrough", "text": "now"}]
KINDS = [
    ({"video": {}, "caption": "book", "caption_entities": [link(0, 4)]}, f"[video] [book]({URL})"),
    ({"video": {"file_name": "limp.mp4"}, "caption": "see"}, "[video: limp.mp4] see"),
    ({"text": "see", "link_preview_options": {"url": URL}}, f"see\n(link preview: {URL})"),
    ({"text": "a.example", "link_preview_options": {"url": "http://a.example/"}}, "a.example"),
    (
        {"text": "Sale", "reply_markup": {"inline_keyboard": [[{"text": "Go", "url": URL}], [{"text": "No"}]]}},
        f"Sale\n(buttons: [Go]({URL}) | No)",
    ),
    ({"rich_message": {"blocks": [{"type": "paragraph", "text": RICH}]}}, f"[book]({URL}) ~~now~~"),
    ({"rich_message": {"blocks": [{"type": "map", "location": POINT}]}}, "[location] 48.2082, 16.3738"),
    ({"location": {"latitude": 0, "longitude": -10.0}}, "[location] 0, -10"),
    (
        {"location": POINT, "venue": {"title": "Paws", "address": "1 High St", "location": POINT}},
        "[venue] Paws, 1 High St\n48.2082, 16.3738",
    ),
    (
        {"contact": {"first_name": "Ann", "phone_number": "+15", "vcard": "TEL:+15\nEMAIL;WORK:a@b.c\nPHOTO:AAAA"}},
        "[contact] Ann, +15\nemail: a@b.c",
    ),
    (
        {"poll": {"question": "Remember to come?", "options": OPTIONS, "type": "quiz", "correct_option_ids": [0]}},
        f"[poll] Remember to come?\n- Mon (votes: 2) (correct)\n- Tue [link] {URL}\n(kind: quiz)",
    ),
    ({"checklist": TASKS}, "[checklist] Trip\n- [x] Lead\n- [ ] Bowl"),
    ({"dice": {"emoji": "🎲", "value": 4}}, "[dice] 🎲 4"),
    ({"game": {"title": "Fetch", "description": "Run"}}, "[game] Fetch\nRun"),
    ({"invoice": {"title": "Visit", "currency": "USD", "total_amount": 1450}}, "[invoice] Visit\n14.50 USD"),
    ({"users_shared": {"users": [{"user_id": 7, "first_name": "Ann"}]}}, "[users shared] Ann, id 7"),
    ({"web_app_data": {"button_text": "Book", "data": "slot=3"}}, "[web app data] Book: slot=3"),
    ({"gift": {"gift": {"star_count": 15}, "text": "Thanks"}}, "[gift] 15 Telegram Stars\nThanks"),
    ({"hologram": {"id": 1}, "caption": "see"}, "[hologram] see"),
    ({"text": "see", "hologram": {"id": 1}, "is_new": True}, "see\n(left out: hologram)"),
    ({"text": "hm", "reply_to_checklist_task_id": 1}, "hm"),
    (
        {"text": "far?", "external_reply": {"origin": {"sender_user_name": "Ann", "date": 60}, "location": POINT}},
        '> [from another chat, by "Ann", written 1970-01-01 00:01 UTC]\n> [location] 48.2082, 16.3738\nfar?',
    ),
]


def test_each_kind_reaches_the_model(bot, model):
    assert [heard(bot, model, chat=chat, **fields) for chat, (fields, _) in enumerate(KINDS, 1)] == [
        written for _, written in KINDS
    ]
    assert model.seen("rule") == []


@pytest.mark.parametrize("fields", [{"hologram": {"id": 1}}, {}, {"location": "here"}, {"poll": []}])
def test_the_sender_is_told_of_what_cannot_be_read(bot, fields):
    assert bot.ask(**fields).startswith("I cannot open")


def test_a_track_has_its_title(bot, model):
    track = bot.account.attach(b"sound", performer="Queen", title="Bicycle", mime_type="audio/mpeg")
    assert heard(bot, model, audio=track).startswith("[audio: Queen – Bicycle]")


def test_a_quote_keeps_its_links_and_its_author(bot, model):
    origin = {"sender_user_name": "Ann", "date": 60}
    whole = bot.account.update("🐶 here or here", entities=[link(11, 4)], forward_origin=origin)["message"]
    mark = '> [forwarded from "Ann", written 1970-01-01 00:01 UTC]\n>'
    assert heard(bot, model, "?", reply_to_message=whole) == f"{mark} 🐶 here or [here]({URL})\n?"
    part = {"text": "here", "position": 11}
    assert heard(bot, model, "?", reply_to_message=whole, quote=part) == f"{mark} [here]({URL})\n?"


def test_an_edit_that_only_adds_a_link_is_followed(bot):
    update = bot.write("book")
    update["message"]["entities"] = [link(0, 4)]
    bot.deliver(bot.account.edit(update, "book"))
    assert bot.messages()[0]["text"] == f"[book]({URL})"


def test_formatting_hides_no_command_or_mention_and_makes_none(bot):
    assert "/memory" in bot.ask("/help", entities=[span("strikethrough", 0, 5)])
    assert bot.ask(f"{bot.mention} hi", chat=GROUP, entities=[link(0, 3)])
    assert not bot.ask("hi", chat=GROUP, entities=[span("text_link", 0, 2, url=f"https://a.example/?{bot.mention}")])


def test_a_live_location_moves_without_an_answer_or_a_model_call(bot, model):
    update = bot.write(location=POINT | {"live_period": 900})
    work()
    calls, epoch = len(model.calls), rows(Chat).get().epoch
    for step in range(1, 4):
        update["message"]["location"]["latitude"] = 50 + step
        bot.deliver(bot.account.edit(update, "", after=step))
        work()
    assert (len(model.calls), rows(Chat).get().epoch) == (calls, epoch)
    bot.ask("where am I?")
    assert "[location] 53, 16.3738 (live)" in model.seen("reply")[-1].text


def test_a_tick_joins_the_dialog_without_an_answer(bot, model):
    checklist = bot.account.update(checklist=TASKS)["message"]
    assert bot.ask(checklist_tasks_done={"checklist_message": checklist, "marked_as_done_task_ids": [2]}) == ""
    assert heard(bot, model, "ready?").startswith("> [checklist] Trip\n> - [x] Bowl\n[checklist tasks done]")


def test_a_links_parameter_reaches_the_model_and_the_first_one_the_owner(bot, owner, model):
    bot.ask("/start spring_ad")
    bot.ask("/start product-42")
    bot.ask("hi")
    assert '"product-42"' in model.seen("reply")[-1].text
    assert bot.chat()["came_from"] == "spring_ad"
    browser = owner.browser()
    for page in (f"/chats/{bot.chat()['id']}/", f"/bots/{bot.id}/chats/?q=spring"):
        assert "Came from" in browser.get(page).text
    table = b"".join(owner.api("GET", f"bots/{bot.id}/table/csv/").streaming_content).decode()
    assert [line.split(",")[-1] for line in table.splitlines()] == ['"Came from"', '"spring_ad"']
    bot.ask("/forget all")
    assert tables_holding("spring_ad") == tables_holding("product-42") == []


def test_an_invite_link_shows_its_name_and_never_its_code(bot, owner, model):
    made = owner.call("POST", f"bots/{bot.id}/invite-links/", {"name": "Flyer"})
    code = made["url"].partition("=")[2]
    for chat, given in enumerate((code, code[:-1], code.upper(), "join-" + "0" * 32, "two words"), 1):
        bot.ask(f"/start {given}", chat=chat)
        bot.ask("hi", chat=chat)
    assert [chat["came_from"] for chat in bot.chats()] == ["Flyer", "", "", "", ""]
    assert not any("parameter" in call.text for call in model.seen("reply"))
