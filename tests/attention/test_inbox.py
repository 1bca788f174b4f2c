"""Open items, rules made from questions, and the digest."""

from tests.attention.support import inbox, told
from tests.support import routine, tables_holding, work


def stump(bot, model, question, **fields):
    model.next("reply", "I do not know. [unanswered]")
    return bot.ask(question, **fields)


def test_unanswered_question_waits_in_the_inbox_and_disturbs_nobody(watched, model, owner):
    assert stump(watched, model, "Do you deliver to Omsk?") == "I do not know."
    stump(owner.bot(), model, "And to Tver?")
    assert [one["words"] for one in owner.call("GET", "attention/")["results"]] == [
        *("And to Tver?", "Do you deliver to Omsk?")
    ]
    (item,) = inbox(watched)
    assert (item["kind"], item["done"], told(watched)) == ("unanswered", False, [])
    assert owner.call("PATCH", f"attention/{item['id']}/", {"done": True})["done"] is True
    assert (inbox(watched), len(inbox(watched, "?done=true"))) == ([], 1)


def test_rule_from_a_question_closes_its_item_and_answers_the_next_person(bot, model, owner):
    stump(bot, model, "Do you deliver to Omsk?")
    owner.call("POST", f"messages/{inbox(bot)[0]['message_id']}/rule/", {"text": "Yes, within five days."})
    bot.ask("delivery to Omsk?", chat=2)
    assert ("within five days" in model.seen("reply")[-1].system, inbox(bot)) == (True, [])


def test_rule_from_a_wrong_reply_loses_the_question_when_its_author_is_erased(bot, owner):
    bot.ask("Is the Zanzibar shop open on Sunday?")
    rule = owner.call("POST", f"messages/{bot.messages()[-1]['id']}/rule/", {"text": "We are closed on Sundays."})
    assert rule["title"] == "Is the Zanzibar shop open on Sunday?"
    owner.call("PATCH", f"rules/{rule['id']}/", {"text": "We are closed at weekends."})
    bot.ask("/forget all")
    assert (tables_holding("Zanzibar"), bot.listed("rules")[0]["text"]) == ([], "We are closed at weekends.")


def test_one_chat_cannot_bury_the_inbox(bot, model):
    for number in range(7):
        stump(bot, model, f"Question {number}?")
    assert len(inbox(bot)) == 5


def digest_at(bot, clock, moment):
    clock.set(moment)
    before = len(told(bot))
    for _ in range(2):
        routine("attention.digests.start_digests")
        work()
    return told(bot)[before:]


def test_digest_counts_the_new_the_silent_the_open_and_the_changed(watched, owner, clock):
    owner.call("PATCH", f"bots/{watched.id}/digest/", {"repeat": "daily", "time": "09:00", "silent_days": 2})
    watched.ask("Name=Rex")
    watched.ask("/human", chat=2)
    figures = watched.get("digest/figures/")
    assert [figures[name] for name in ("new", "silent", "open_items", "changed")] == [3, 0, 1, 1]
    due = watched.get("digest/")["next_at"]
    (text,) = digest_at(watched, clock, due[:19])
    assert all(part in text for part in ("New people: 3", "Open in the inbox: 1", "Person1 — Name: Rex"))
    (text,) = digest_at(watched, clock, watched.get("digest/")["next_at"][:19])
    assert all(part in text for part in ("New people: 0", "for 2 days: 0", "memory changed: 0"))
    (text,) = digest_at(watched, clock, watched.get("digest/")["next_at"][:19])
    assert "for 2 days: 3" in text


def test_digest_by_email_and_none_on_free_or_with_nothing_to_tell(bot, owner, clock, mailoutbox):
    def sent_by_the_next():
        mailoutbox.clear()
        digest_at(bot, clock, bot.get("digest/")["next_at"][:19])
        return len(mailoutbox)

    owner.call("PATCH", f"bots/{bot.id}/digest/", {"repeat": "weekly", "weekday": "fri", "via": "email"})
    assert sent_by_the_next() == 0
    bot.ask("/human")
    assert sent_by_the_next() == 1
    owner.set_plan("free")
    assert sent_by_the_next() == 0
    assert owner.api("PATCH", f"bots/{bot.id}/digest/", {"repeat": "daily"}).status_code == 403
