import pytest
from django import db
from django.utils import timezone

from apps.asking.judging import span_of
from apps.asking.models import Candidate
from apps.billing.models import Usage
from apps.chats.models import Chat
from apps.core.models import Job
from tests.asking.support import KNEES, again, ask, found, gaps, judged, picks, say, start
from tests.fakes.provider import Fail
from tests.support import at_once, catch_up, days_ago, export_of, meanwhile, rows, work


@pytest.fixture
def by_words(settings):
    settings.EMBEDDING_MODEL = "none"


def test_people_are_listed_once_each_with_their_messages(coach, model):
    say(coach, "My knee hurts", 1, date=days_ago(2))
    say(coach, "The knee hurts again", 1)
    say(coach, "My knee no longer hurts", 2)
    say(coach, "Hello", 3)
    say(coach, "In here too: my knee hurts", -5, user=4, date=days_ago(1))
    answer = ask(coach)
    assert list(found(answer).items()) == [
        ("Person1", ["The knee hurts again", "My knee hurts"]),
        ("Person4", ["In here too: my knee hurts"]),
    ]
    assert (answer["status"], answer["chats_covered"], answer["messages_read"], gaps(answer)) == ("done", 4, 5, [])
    first = answer["people"][0]["messages"][0]
    assert (first["message_id"], first["quote"]) == (coach.messages()[2]["id"], "knee hurts")
    assert [one["people_count"] for one in coach.listed("questions")] == [2]
    assert rows(Candidate).count() == 3
    assert rows(Usage).filter(bot_id=coach.id, chat_id=None, purpose="questions").count() == 2


def test_only_peoples_own_words_in_this_bots_live_chats_are_read(coach, model, stranger):
    for other in (stranger.bot(), coach.owner.bot()):
        say(other, "Elsewhere a knee hurts")
    coach.upload("result.json", export_of(["An imported knee hurts"]), "imports")
    coach.owner.browser().post(f"/bots/{coach.id}/", {"text": "A tester's knee hurts"})
    say(coach, "A friend's knee hurts", forward_origin={"type": "hidden_user", "sender_user_name": "Bo", "date": 1})
    model.next("reply", "Tell me if your knee hurts")
    say(coach, "Hello", 2)
    answer = ask(coach)
    assert (judged(model), answer["people"], answer["chats_covered"]) == (["Hello"], [], 2)


def test_words_are_found_in_any_form_and_in_the_models_translation(coach, model, by_words):
    for chat, text in enumerate(("После бега болят колени", "Both knees ache", "I mentioned my month"), 1):
        say(coach, text, chat)
    model.next("widen", {"words": ["колено"]})
    answer = ask(coach, "Who mentioned a knee in the last month?")
    assert sorted(judged(model)) == ["Both knees ache", "После бега болят колени"]
    assert (list(found(answer)), gaps(answer)) == (["Person1"], ["by_words_alone"])


def test_a_message_without_the_questions_words_is_found_by_meaning(coach, model, monkeypatch):
    monkeypatch.setattr("apps.asking.job.NEAREST", 1)
    say(coach, "We took a puppy", 1)
    say(coach, "I need a tyre", 2)
    ask(coach, "Who has a pet?")
    assert judged(model) == ["We took a puppy"]


@pytest.mark.parametrize("question", ["Whose knee hurt in the last 7 days?", "У кого болело колено за неделю?"])
def test_the_period_is_kept_to_and_told(coach, question):
    say(coach, "My knee hurts", 1, date=days_ago(9))
    say(coach, "My knee hurts", 2, date=days_ago(3))
    answer, today = ask(coach, question), timezone.localdate()
    assert (list(found(answer)), answer["chats_covered"]) == (["Person2"], 2)
    assert answer["periods"] == [{"first": str(today - timezone.timedelta(days=6)), "last": str(today)}]
    assert len(ask(coach, question, all_time=True)["people"]) == 2


def test_a_date_that_is_the_questions_subject_limits_nothing(coach, model):
    say(coach, "I was born in 1990")
    model.next("widen", {"words": ["born"], "about_silence": False, "date_is_subject": True})
    model.always("judge", picks("born in 1990"))
    answer = ask(coach, "Who was born in 1990?")
    assert (found(answer), answer["periods"]) == ({"Person1": ["I was born in 1990"]}, [])


def test_a_false_citation_lists_nobody_and_is_owned_up_to(coach, model):
    say(coach, "My knee is fine")
    model.always(
        "judge", {"matches": [{"id": 1, "quote": "knee hurts"}, {"id": 7, "quote": "x"}, {"id": 0, "quote": ""}]}
    )
    answer = ask(coach)
    assert (answer["people"], gaps(answer), len(model.seen("judge"))) == ([], ["unread"], 2)


def test_a_quote_under_the_wrong_number_is_judged_again(coach, model):
    say(coach, "My knee hurts")
    model.next("judge", {"matches": [{"id": 2, "quote": "knee hurts"}]})
    assert list(found(ask(coach))) == ["Person1"]


@pytest.mark.parametrize(
    ("quote", "words"),
    [
        ("ВСЕ болит", "Всё, болит"),
        ("всё… ноет", "Всё, болит и ноет"),
        ("🤕", "🤕"),
        ("ноет … болит", None),
        (" … ", None),
    ],
)
def test_a_quote_is_found_whatever_its_case_and_punctuation(quote, words):
    text = "Ох. Всё, болит и ноет 🤕"
    span = span_of(quote, text)
    assert (span and text[slice(*span)]) == words


def test_a_refused_batch_is_tried_in_parts_and_the_rest_is_told(coach, model, monkeypatch):
    monkeypatch.setattr("apps.asking.job.BATCH_SIZES", (25, 1))
    say(coach, "My knee hurts", 1)
    say(coach, "A poisoned knee", 2)
    model.always("judge", lambda call: "No." if "poisoned" in call.last else picks("knee hurts")(call))
    answer = ask(coach)
    assert (list(found(answer)), gaps(answer)) == (["Person1"], ["unread", "model_bad_answer"])


@pytest.mark.parametrize(("status", "cause"), [(503, "model_outage"), (401, "model_key")])
@pytest.mark.parametrize("step", ["widen", "judge"])
def test_a_failing_provider_ends_the_answer_as_failed(coach, model, status, cause, step):
    say(coach, "My knee hurts")
    model.always(step, Fail(status))
    answer = ask(coach)
    assert (answer["status"], gaps(answer)[-1]) == ("failed", cause)


def test_a_short_outage_leaves_no_gap_and_lesser_failures_are_told(coach, model):
    say(coach, "My knee hurts")
    say(coach, "Hello", 2)
    model.next("judge", Fail(503))
    assert gaps(ask(coach)) == []
    model.next("widen", "No.", {"words": [], "about_silence": True})
    model.always("embedding", Fail(503))
    answer = ask(coach)
    assert (list(found(answer)), gaps(answer)) == (["Person1"], ["by_words_alone", "not_widened"])
    assert gaps(ask(coach))[0] == "about_silence"


def test_the_cap_is_shared_among_people_and_told(coach, model, monkeypatch, by_words):
    monkeypatch.setattr("apps.asking.job.MOST_CANDIDATES", 2)
    say(coach, "My knee hurts", 2, date=days_ago(1))
    for _ in range(3):
        say(coach, "My knee hurts", 1)
    answer = ask(coach)
    assert list(found(answer)) == ["Person1", "Person2"]
    assert "left unread: 2." in answer["gaps"][0]["detail"]


def test_no_more_calls_are_made_than_the_cap(coach, model, monkeypatch):
    monkeypatch.setattr("apps.asking.job.BATCH_SIZES", (1, 1))
    monkeypatch.setattr("apps.asking.job.MOST_CALLS", 2)
    for chat in (1, 2):
        say(coach, "My knee hurts", chat)
    answer = ask(coach)
    assert (answer["people_count"], gaps(answer), len(model.seen("judge"))) == (1, ["unread"], 1)


def test_what_was_written_on_free_is_indexed_or_told_of(coach, monkeypatch, by_words):
    coach.owner.set_plan("free")
    say(coach, "My knee hurts")
    assert start(coach).json()["code"] == "plus_required"
    coach.owner.set_plan("plus")
    monkeypatch.setattr("apps.search.indexing.ROUNDS_BEFORE_A_SEARCH_OF_ALL", 0)
    answer = ask(coach)
    assert (answer["chats_covered"], answer["chats_missed"], gaps(answer)) == (0, 1, ["chats_missed"])
    assert list(found(ask(coach))) == ["Person1"]


def test_a_message_just_written_is_found(coach):
    say(coach, "My knee hurts")
    assert rows(Chat).get(bot=coach.id).indexed_seq == 0
    answer = ask(coach, indexed=False)
    assert (list(found(answer)), gaps(answer)) == (["Person1"], [])


def test_finding_takes_as_many_statements_for_more_chats(coach):
    counts = []
    for chats in ((1,), (2, 3, 4, 5)):
        for chat in chats:
            say(coach, "Hello", chat)
        catch_up()
        start(coach)
        seen = []
        with db.connection.execute_wrapper(lambda run, sql, *rest, seen=seen: (seen.append(sql), run(sql, *rest))[1]):
            work("asking.answer")
        counts.append(sum(not sql.startswith('UPDATE "asking_candidate"') for sql in seen))
    assert counts[0] == counts[1]


def test_only_two_run_at_once_and_deleting_one_stops_it(coach, model):
    answers = at_once(lambda _: start(coach), range(4))
    assert sorted(one.status_code for one in answers) == [201, 201, 409, 409]
    for one in coach.listed("questions"):
        coach.owner.call("DELETE", f"questions/{one['id']}/")
    work()
    assert (model.seen("widen"), coach.listed("questions"), start(coach).status_code) == ([], [], 201)


def test_a_job_that_keeps_crashing_gives_its_place_back(coach):
    started = start(coach).json()
    Job.objects.filter(kind="asking.answer").update(crashes=3)
    work()
    assert (again(coach, started)["status"], gaps(again(coach, started))) == ("failed", ["internal"])


def test_a_chat_erased_while_it_is_judged_is_not_listed(coach, model):
    say(coach, "My knee hurts")
    model.next("judge", meanwhile(lambda: coach.in_chat("DELETE"), {"matches": [{"id": 1, "quote": "knee"}]}))
    assert (ask(coach)["people"], rows(Candidate).count()) == ([], 0)


def test_an_edited_message_loses_its_quote(coach):
    update = say(coach, "My knee hurts")
    answer = ask(coach)
    coach.deliver(coach.account.edit(update, "All is well"))
    [line] = again(coach, answer)["people"][0]["messages"]
    assert (line["words"], line["quote"]) == ("All is well", "")


@pytest.mark.parametrize("question", ["", " ?! ", "x" * 301, None, ["x"]])
def test_a_bad_question_is_refused_by_name(coach, question):
    assert list(start(coach, question).json()["fields"]) == ["question"]


def test_the_pages_ask_poll_and_link_to_the_message_and_a_viewer_only_reads(coach):
    say(coach, "My <b>knee hurts")
    browser, viewer = coach.owner.browser(), coach.owner.colleague("viewer").browser()
    address, htmx = f"/bots/{coach.id}/questions/", {"HX-Request": "true"}
    path = browser.post(address, {"question": KNEES}).url
    assert all("every 2s" in browser.get(one, headers=htmx).text for one in (path, address))
    work()
    assert browser.get(path, headers=htmx).headers["HX-Refresh"] == "true"
    page = viewer.get(path).text
    assert "My &lt;b&gt;<mark>knee hurts</mark>" in page
    assert f"/chats/{coach.chat()['id']}/?at=1#m1" in page
    assert "Chats covered: 1 of 1." in page
    assert "People found: 1" in viewer.get(address).text
    assert viewer.post(address, {"question": KNEES}).status_code == 403
    browser.post(f"{path}delete/")
    assert browser.get(path).status_code == 404
