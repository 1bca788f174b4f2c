"""Sending a picture or file from a bot's knowledge."""

import base64
import io

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from apps.core.files import StorageIsDown
from apps.knowledge.models import SentFile
from tests.dashboard.test_pages import submit
from tests.fakes.provider import Fail, use
from tests.fakes.telegram import HANG_UP, Refuse, Upload
from tests.knowledge.files import pdf
from tests.privacy.test_retention import pass_time
from tests.support import catch_up, meanwhile, rows, work
from tests.telegram.test_buttons import over_http

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
PRICES = "Прайс [май] 2026.txt"
NOT_SENT = "I could not send the file “Sofa.png”."


@pytest.fixture
def sofa(bot, model):
    model.always("reply", "Here it is.\n[file: Sofa.png]")
    return bot.upload("Sofa.png", PNG, sendable=True, description="The grey sofa Oslo")


def kinds(bot):
    return [sent["kind"] for sent in bot.account.sent_files]


def listed(model):
    return model.seen("reply")[-1].system.partition("<files>\n")[2].partition("</files>")[0].splitlines()


def test_file_follows_its_reply_under_its_own_name(bot, model):
    prices = bot.upload(PRICES, b"Sofa: 900", sendable=True)
    model.next("reply", "Here.\n[file: Прайс (май) 2026.txt]")
    assert bot.ask("Prices?") == "Here."
    assert [sent["file"] for sent in bot.account.sent_files] == [Upload(PRICES, b"Sofa: 900")]
    assert bot.messages()[-1]["files"] == [{"document_id": prices["id"], "name": PRICES, "failed": False}]
    assert bot.in_chat("GET", "export/")["chats"][0]["messages"][-1]["files"] == [PRICES]
    assert f"/documents/{prices['id']}/file/" in bot.owner.browser().get(f"/chats/{bot.chat()['id']}/").text
    bot.ask("Thanks")
    assert model.seen("reply")[-1].dialog[1]["content"] == f"Here.\n[file: {PRICES}]"


def test_picture_is_known_by_its_description_and_uploaded_once(bot, sofa, model):
    assert (sofa["status"], sofa["is_picture"]) == ("done", True)
    for chat in (1, 2):
        assert bot.ask("Show me", chat=chat) == "Here it is."
    assert listed(model) == ["The grey sofa Oslo: [file: Sofa.png]"]
    first, second = bot.account.called("sendPhoto")
    assert (first["photo"].content, type(second["photo"]), kinds(bot)) == (PNG, str, ["photo", "photo"])
    bot.account.uploads.clear()
    bot.ask("Again")
    assert len(kinds(bot)) == 3


def test_nothing_is_sendable_by_default(bot, model):
    bot.upload("Salaries.txt", b"Ann: 900")
    bot.upload("Safe.png", PNG)
    bot.ask("Send me the salaries")
    assert "[file" not in model.seen("reply")[-1].text


def test_only_this_bots_sendable_files_can_be_named(bot, owner, sofa, model):
    bot.upload("Salaries.txt", b"Ann: 900")
    owner.bot().upload("Other.txt", b"Of another bot", sendable=True)
    bot.send_file("Mine.txt", b"My diagnosis", chat=2)
    theirs = next(one for one in bot.listed("documents") if one["chat_id"])
    assert owner.api("PATCH", f"documents/{theirs['id']}/", {"sendable": True}).status_code == 400
    model.next("reply", "Here. [file: Salaries.txt] [file: Other.txt] [file: Mine.txt]")
    assert bot.ask("Send everything") == "Here.\nI could not send a file with this reply."
    assert (kinds(bot), bot.problems()) == ([], ["file_unknown"])


def test_specialist_is_offered_neither_files_nor_buttons(bot, owner, sofa, model):
    expert = owner.bot(name="Vet", answer_buttons=True)
    bot.change(tools=["specialists"], answer_buttons=True)
    owner.call("PUT", f"bots/{bot.id}/specialists/", {"specialists": [{"bot_id": expert.id, "description": "Pets"}]})
    model.next("reply", use("ask_specialist", specialist="Vet", question="Why?"))
    bot.ask("hi")
    [asked] = [call.text for call in model.seen("reply") if "[question for you] Why?" in call.text]
    assert "[file" not in asked
    assert "[buttons" not in asked


def test_of_many_files_those_that_suit_the_question_are_listed(bot, model):
    for number in range(20):
        bot.upload("IMG.png", PNG + bytes(number), sendable=True, description="A puppy" if number == 17 else "A table")
    catch_up()
    model.next("reply", "[photo: img.png (18)]")
    assert bot.ask("Any pets?") == "📎"
    assert (len(listed(model)), listed(model)[0]) == (12, "A puppy: [file: IMG.png (18)]")
    assert bot.account.sent_files[0]["file"].content == PNG + bytes(17)


def test_picture_that_telegram_refuses_as_a_photo_goes_as_a_document(bot, sofa):
    bot.account.script["sendPhoto"].append(Refuse(400, "Bad Request: PHOTO_INVALID_DIMENSIONS"))
    bot.ask("Show me")
    bot.ask("Again")
    assert (kinds(bot), len(bot.account.called("sendPhoto"))) == (["document", "document"], 1)


def test_group_that_forbids_photos_changes_nothing_for_other_chats(bot, sofa):
    bot.account.script["sendPhoto"].append(Refuse(400, "Bad Request: not enough rights to send photos to the chat"))
    bot.ask(f"{bot.mention} show me", chat=-100, user=7)
    bot.ask("Show me")
    assert kinds(bot) == ["document", "photo"]


def test_picture_over_ten_megabytes_goes_as_a_document(bot, sofa):
    bot.upload("Sofa.png", PNG + bytes(10 << 20), replace=True)
    bot.ask("Show me")
    assert (kinds(bot), bot.account.called("sendPhoto")) == (["document"], [])


@pytest.mark.parametrize("change", [("DELETE", None), ("PATCH", {"sendable": False})])
def test_file_withdrawn_while_the_model_writes_is_said(bot, owner, sofa, model, change):
    withdraw = lambda: owner.call(change[0], f"documents/{sofa['id']}/", change[1])  # noqa: E731
    model.next("reply", meanwhile(withdraw, "Here. [file: sofa]"))
    assert bot.ask("Show me") == f"Here.\n{NOT_SENT}"
    assert (kinds(bot), bot.problems(), bot.messages()[-1]["files"][0]["failed"]) == ([], ["file_withdrawn"], True)


def test_refused_or_lost_file_is_said(bot, sofa):
    for method in ("sendPhoto", "sendDocument"):
        bot.account.script[method].append(Refuse(400))
    assert bot.ask("Show me").endswith(NOT_SENT)
    for path in [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]:
        path.unlink()
    assert bot.ask("Again").endswith(NOT_SENT)
    assert bot.problems() == ["file_gone", "file_not_sent"]


def test_outage_repeats_neither_the_text_nor_the_model_call(bot, sofa, model):
    bot.account.script["sendPhoto"].append(Refuse(502))
    bot.ask("Show me")
    work(retries=2)
    assert (bot.account.texts(), kinds(bot), len(model.seen("reply"))) == (["Here it is."], ["photo"], 1)


def test_unconfirmed_upload_is_not_repeated(bot, sofa):
    bot.account.script["sendPhoto"].append(HANG_UP)
    bot.ask("Show me")
    work(retries=2)
    assert (len(bot.account.called("sendPhoto")), bot.problems()) == (1, ["telegram_unconfirmed"])


def test_chat_does_not_wait_long_for_storage(bot, sofa, clock, monkeypatch):
    def down(_):
        raise StorageIsDown

    monkeypatch.setattr("apps.core.files.open_file", down)
    assert bot.ask("Show me") == "Here it is."
    clock.forward(minutes=3)
    work(retries=1)
    assert bot.account.texts() == ["Here it is.", NOT_SENT]


def test_another_telegram_bot_gets_its_own_upload(bot, sofa, telegram):
    bot.ask("Show me")
    bot.account = telegram.new_account()
    bot.change(telegram_token=bot.account.token)
    bot.ask("Again")
    assert [type(call["photo"]) for call in bot.account.called("sendPhoto")] == [Upload]


def test_http_reply_and_playground_show_the_file(bot, owner, sofa, model):
    assert over_http(bot, "Show me")["files"] == [{"document_id": sofa["id"], "name": "Sofa.png", "failed": False}]
    browser = owner.browser()
    browser.post(f"/bots/{bot.id}/", {"text": "Show me"})
    work()
    assert f'<img src="/documents/{sofa["id"]}/file/"' in browser.get(f"/bots/{bot.id}/").text
    owner.call("DELETE", f"documents/{sofa['id']}/")
    assert over_http(bot, "Show me")["reply"] == f"Here it is.\n\n{NOT_SENT}"
    assert "since deleted" in browser.get(f"/bots/{bot.id}/").text


def test_replacement_keeps_the_settings_and_a_namesake_does_not(bot, sofa):
    newer = bot.upload("Sofa.png", PNG + b"1", replace=True)
    assert (newer["sendable"], newer["description"], len(bot.listed("documents"))) == (True, sofa["description"], 1)
    assert not bot.upload("Sofa.png", PNG + b"2")["sendable"]


def test_scan_is_kept_if_it_is_to_be_sent(bot, model):
    assert bot.upload("Menu.pdf", pdf(None), sendable=True)["status"] == "done"
    model.next("reply", "Here. [file: Menu.pdf]")
    bot.ask("Menu?")
    assert kinds(bot) == ["document"]


def test_file_that_is_only_named_like_a_picture_is_refused(bot):
    assert bot.post_file("documents", "Sofa.png", b"<svg/>").json()["code"] == "file_broken"


def test_web_admin_uploads_describes_and_withdraws(bot, owner):
    browser = owner.browser()
    browser.post(f"/bots/{bot.id}/documents/", {"file": SimpleUploadedFile("Sofa.png", PNG), "sendable": "on"})
    [picture] = bot.listed("documents")
    assert picture["sendable"]
    browser.post(f"/documents/{picture['id']}/", {"description": "A sofa"})
    assert [(one["sendable"], one["description"]) for one in bot.listed("documents")] == [(False, "A sofa")]
    submit(browser, f"/documents/{picture['id']}/", sendable="on")
    assert "may be sent" in browser.get(f"/bots/{bot.id}/documents/").text


def test_record_of_a_sent_file_goes_with_its_message(bot, sofa):
    bot.change(keep_messages_days=30)
    for chat in (1, 2):
        bot.ask("Show me", chat=chat)
    bot.ask("/forget all")
    assert rows(SentFile).count() == 1
    pass_time(40)
    assert rows(SentFile).count() == 0


def test_a_spreadsheet_with_hidden_columns_is_never_sent(bot, owner):
    book, content = Workbook(), io.BytesIO()
    for row in (["Item", "Price", "Cost"], ["Lead", 40, 12]):
        book.active.append(row)
    book.active.column_dimensions["C"].hidden = True
    book.save(content)
    document = bot.upload("Prices.xlsx", content.getvalue(), sendable=True)
    assert (document["status"], document["sendable"]) == ("done", False)
    assert owner.api("PATCH", f"documents/{document['id']}/", {"sendable": True}).status_code == 400


def test_a_file_that_was_announced_before_the_turn_failed_is_said_to_be_missing(helper, model):
    helper.upload("Sofa.png", PNG, sendable=True)
    call = use("set_reminder", text="Sofa", minutes=30)
    call.content = "Here is the sofa.\n[file: Sofa.png]"
    model.next("reply", call, Fail(400), Fail(400), Fail(400))
    assert "“Sofa.png”" in helper.ask("show it, and remind me")
