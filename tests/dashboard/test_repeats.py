"""No form acts twice."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from apps.core import submissions
from apps.core.models import Submission
from apps.dashboard import keys
from tests.dashboard.forms import agree, form_with, forms_of
from tests.support import at_once, routine, tables_holding, work

DONE = "This was already done"


@pytest.fixture
def browser(owner):
    return owner.browser()


@pytest.fixture
def new_alert(bot, browser):
    def opened():
        form = form_with(browser.get(f"/bots/{bot.id}/alerts/"), "title")
        form.values |= {"title": "Pain", "condition": "hurts"}
        return form

    return opened


def button(browser, path, ending):
    return next(form for form in forms_of(browser.get(path)) if form.address.endswith(ending))


def test_reload_says_that_it_was_done_and_leads_where_the_first_did(bot, browser, new_alert):
    form = new_alert()
    first, second = form.send(browser), form.send(browser)
    assert (DONE in first.text, DONE in second.text) == (False, True)
    assert (second.redirect_chain, len(bot.listed("alerts"))) == (first.redirect_chain, 1)
    assert tables_holding("hurts") == ["attention_alert"]


@pytest.mark.parametrize("tabs", [1, 4])
def test_requests_at_the_same_moment_act_once(bot, owner, new_alert, tabs):
    forms = [new_alert() for _ in range(tabs)] * (4 // tabs)
    pages = at_once(lambda pair: pair[0].send(pair[1]).text, [(form, owner.browser()) for form in forms])
    assert (sum(DONE in page for page in pages), len(bot.listed("alerts"))) == (3, 1)


def test_back_to_a_fresh_page_asks_and_can_be_done_again_once(bot, browser, new_alert):
    new_alert().send(browser)
    new_alert().send(browser, title="Another")
    asked = new_alert().send(browser)
    assert (DONE in asked.text, "hurts" in asked.text, len(bot.listed("alerts"))) == (True, False, 2)
    assert f'href="/bots/{bot.id}/alerts/">See the result' in asked.text
    again = form_with(asked, "once_more")
    assert "The alert is added" in again.send(browser).text
    assert (DONE in again.send(browser).text, DONE in new_alert().send(browser).text) == (True, True)
    assert again.send(browser, once_more="damaged").status_code == 400
    assert len(bot.listed("alerts")) == 3


def test_the_same_much_later_or_from_a_colleague_is_no_repeat(bot, owner, browser, new_alert):
    old = new_alert()
    old.send(browser)
    old.send(owner.colleague("editor").browser())
    Submission.objects.update(created_at=timezone.now() - timedelta(hours=2))
    new_alert().send(browser)
    assert (DONE in old.send(browser).text, len(bot.listed("alerts"))) == (True, 3)
    Submission.objects.update(created_at=timezone.now() - timedelta(days=31))
    routine("core.submissions.prune_submissions")
    assert not Submission.objects.exists()


def test_refused_form_can_be_sent_again_corrected_or_unchanged(bot, owner, browser, new_alert):
    form = new_alert()
    assert all("Nothing is saved yet" in form.send(browser, title="").text for _ in range(2))
    assert "The alert is added" in form.send(browser).text
    made = bot.schedule(chat=None, repeat="daily", time="08:00", active=False)
    resume = button(browser, f"/schedules/{made['id']}/", "/switch/")
    owner.set_plan("free")
    assert "notice error" in resume.send(browser).text
    owner.set_plan("plus")
    agree(browser, resume.send(browser))
    assert bot.listed("schedules")[0]["active"]


def test_switch_goes_back_and_forth_and_an_edit_is_saved_twice(bot, browser):
    bot.ask("hi")
    for paused in (True, False, True):
        button(browser, f"/chats/{bot.chat()['id']}/", "/pause/").send(browser)
        assert bot.chat()["paused"] is paused
        assert "Saved." in form_with(browser.get(f"/bots/{bot.id}/tools/"), "seen").send(browser).text


def test_repeated_deletion_is_no_missing_page(bot, browser, new_alert):
    new_alert().send(browser)
    delete = button(browser, f"/bots/{bot.id}/alerts/", "/delete/")
    assert ("is deleted" in delete.send(browser).text, DONE in delete.send(browser).text) == (True, True)


def test_file_is_a_repeat_only_with_the_same_content(bot, browser):
    def upload(content, form=None):
        form = form or form_with(browser.get(f"/bots/{bot.id}/documents/"), "description")
        name = next(name for name, kind in form.editable.items() if kind == "file")
        return form.send(browser, **{name: SimpleUploadedFile("prices.txt", content)})

    assert [DONE in upload(content).text for content in (b"Tea 5", b"Tea 6", b"Tea 5")] == [False, False, True]
    assert DONE not in upload(b"Tea 5", form_with(upload(b"Tea 5"), "once_more")).text


def test_htmx_form_sends_the_same_text_again_but_not_the_same_submission(bot, browser, model):
    form = form_with(browser.get(f"/bots/{bot.id}/"), "text")
    answers = [form.send(browser, text="yes", headers={"HX-Request": "true", "X-Submission": n}) for n in "122"]
    assert ["HX-Refresh" in answer for answer in answers] == [False, False, True]
    work()
    assert browser.get(f"/bots/{bot.id}/").text.count(">yes<") == 2


@pytest.mark.crashes
def test_request_that_crashed_after_acting_is_not_repeated_unasked(owner, browser, monkeypatch):
    form = form_with(browser.get("/keys/"), "name")
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patched.setattr(keys, "render", lambda *arguments: 1 / 0)
        form.send(browser, name="CRM")
    assert "may have been done already" in form.send(browser, name="CRM").text
    assert [key["name"] for key in owner.call("GET", "keys/")["results"]].count("CRM") == 1


def test_request_whose_process_died_is_not_repeated_unasked(bot, browser, new_alert):
    form = new_alert()
    form.send(browser)
    Submission.objects.update(state="running", led_to="", created_at=timezone.now() - submissions.LONGEST_WAIT)
    asked = form.send(browser)
    assert ("may have been done already" in asked.text, len(bot.listed("alerts"))) == (True, 1)
    form_with(asked, "once_more").send(browser)
    assert len(bot.listed("alerts")) == 2
