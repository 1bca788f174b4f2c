from datetime import timedelta

import pytest
from django.db.models import F

from apps.asking.models import Candidate, Inquiry
from tests.asking.support import KNEES, again, ask, found, judged, say
from tests.privacy.test_retention import pass_time
from tests.support import routine, rows, tables_holding

ANNA = {"from": {"id": 1, "is_bot": False, "first_name": "Анна", "last_name": "Зорина"}}

ERASURES = {
    "forget": lambda bot: bot.ask("/forget knee hurts", **ANNA),
    "forget all": lambda bot: bot.ask("/forget all", **ANNA),
    "chat": lambda bot: bot.in_chat("DELETE"),
    "person": lambda bot: bot.owner.call("DELETE", f"people/{bot.person()['id']}/"),
}


def questions(bot):
    return [one["question"] for one in bot.listed("questions")]


@pytest.mark.parametrize("erase", ERASURES.values(), ids=ERASURES)
def test_what_is_erased_leaves_old_answers_and_takes_questions_that_name_the_person(coach, model, erase):
    say(coach, "My knee hurts", 1, **ANNA)
    say(coach, "My other knee hurts", 2)
    answer = ask(coach, "Whose knee hurts?")
    model.next("widen", {"words": ["Зорина"]})
    ask(coach, "Whose knee hurts как у Зориной?")
    erase(coach)
    assert (list(found(again(coach, answer))), again(coach, answer)["people_count"]) == (["Person2"], 1)
    assert questions(coach) == ["Whose knee hurts?"]
    assert "asking_inquiry" not in tables_holding("Зорин")
    routine("asking.inquiries.prune_inquiries")
    assert (rows(Inquiry).count(), rows(Candidate).count()) == (1, 1)
    model.calls.clear()
    ask(coach)
    assert judged(model) == ["My other knee hurts"]


def test_a_group_members_erasure_takes_only_their_own(coach):
    say(coach, "My knee hurts", -5, user=1, **ANNA)
    say(coach, "Her knee hurts", -5, user=2)
    answer = ask(coach)
    for name in ("Анну", "Person2"):
        ask(coach, f"Кто упоминал {name}?")
    coach.ask("/forget all", chat=-5, user=1, **ANNA)
    assert (list(found(again(coach, answer))), questions(coach)) == (["Person2"], ["Кто упоминал Person2?", KNEES])


def test_an_answer_copies_no_words_is_exported_and_expires_with_the_messages(coach):
    coach.change(keep_messages_days=30)
    say(coach, "My knee hurts in Zanzibar")
    answer = ask(coach)
    assert tables_holding("Zanzibar") == ["chats_message"]
    assert [one["seq"] for one in coach.in_chat("GET", "export/")["chats"][0]["listed_in_answers"]] == [1]
    pass_time(40)
    assert (again(coach, answer)["people"], rows(Candidate).count()) == ([], 0)


@pytest.mark.parametrize(("period", "kept"), [(None, 90), (30, 30)])
def test_a_question_is_kept_no_longer_than_messages(coach, period, kept):
    coach.change(keep_messages_days=period)
    ask(coach)
    for days, left in ((kept - 1, [KNEES]), (2, [])):
        rows(Inquiry).update(created_at=F("created_at") - timedelta(days=days))
        routine("asking.inquiries.prune_inquiries")
        assert questions(coach) == left


def test_deleting_the_bot_takes_its_questions(coach):
    say(coach, "My knee hurts")
    answer = ask(coach)
    coach.owner.call("DELETE", f"bots/{coach.id}/")
    assert coach.owner.api("GET", f"questions/{answer['id']}/").status_code == 404
    assert (rows(Inquiry).count(), rows(Candidate).count()) == (0, 0)
