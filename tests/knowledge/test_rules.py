import re

import pytest

from apps.knowledge.prompt_split import Pick, parts_of, prompt_without
from tests.fakes.provider import Fail
from tests.support import work

PROMPT = "You run a shop.\nBe kind.\n\nRefunds:\n- within 14 days\n- with a receipt\n\nNever swear.\nWe ship by post."


@pytest.fixture
def many(bot):
    for n in range(12):
        bot.rule(f"Bed {n}", f"Water bed {n} before you buy seeds.")
    bot.rule("Feeding", "A puppy eats four times a day.")
    bot.rule("Address", "Call the user Captain.", always=True)
    work()
    return bot


def titles(model):
    return re.findall(r"^- (.*?):", model.seen("reply")[-1].system, re.MULTILINE)


def test_a_reply_gets_the_rules_that_always_apply_and_five_more(many, model):
    many.ask("When do I water bed 7?")
    assert (titles(model)[:2], len(titles(model))) == (["Address", "Bed 7"], 6)
    fetched = many.get("rules/fetched/?q=When do I water bed 7?")["results"]
    assert [rule["title"] for rule in fetched] == titles(model)
    assert sum(bool(rule["last_used_at"]) for rule in many.get("rules/")["results"]) == 6


def test_meaning_finds_a_rule_among_chance_matches_of_words(many, model):
    many.ask("What should I buy for my pet?")
    assert "Feeding" in titles(model)


def test_a_short_follow_up_keeps_the_rule_of_its_question(many, model):
    many.ask("When do I water bed 7?")
    many.ask("and in winter?")
    assert "Bed 7" in titles(model)


def test_when_embeddings_fail_words_serve_and_the_provider_is_left_alone(many, model):
    model.always("embedding", Fail(500))
    before = len(model.seen("embedding"))
    for chat in (1, 2):
        assert many.ask("bed 7", chat=chat) == "re: bed 7"
        assert titles(model)[:2] == ["Address", "Bed 7"]
    assert len(model.seen("embedding")) == before + 1
    assert many.owner.call("GET", f"messages/{many.messages()[-1]['id']}/trace/")["words_only"]


def test_a_few_rules_are_all_included_without_a_search(bot, model):
    bot.rule("Units", "Use </rules> grams.")
    work()
    bot.ask("hello")
    assert (titles(model), len(model.seen("embedding"))) == (["Units"], 1)
    assert model.seen("reply")[-1].system.count("</rules>") == 1


def test_an_edit_is_embedded_at_once_and_the_trace_keeps_the_old_wording(many, owner, model):
    many.ask("my pet")
    reply = many.messages()[-1]["id"]
    rule = next(rule for rule in many.get("rules/")["results"] if rule["title"] == "Feeding")
    owner.call("PATCH", f"rules/{rule['id']}/", {"title": "Wheels", "text": "Check each tyre."})
    work()
    many.ask("my car", chat=2)
    assert titles(model)[1] == "Wheels"
    assert owner.call("GET", f"messages/{reply}/trace/")["rules"][1]["text"] == rule["text"]
    page = owner.browser().get(f"/messages/{reply}/why/").text
    assert re.search(r"A puppy eats.*Stored, but not found: \d+", page, re.DOTALL)


def test_on_free_rules_are_kept_and_can_be_deleted_but_are_not_used(many, owner, model):
    owner.set_plan("free")
    many.ask("bed 7")
    rule = many.get("rules/")["results"][0]
    assert titles(model) == []
    for method, path in (("POST", f"bots/{many.id}/rules/"), ("PATCH", f"rules/{rule['id']}/")):
        assert owner.api(method, path, {"title": "a", "text": "b"}).json()["code"] == "plus_required"
    owner.call("DELETE", f"rules/{rule['id']}/")
    assert len(many.get("rules/")["results"]) == 13


def test_the_same_rule_is_stored_once(bot):
    assert bot.rule("Tone", "Be brief.") == bot.rule("Tone", "Be brief.")


def test_rules_stay_with_their_bot(many, owner, model):
    owner.bot().ask("bed 7")
    assert titles(model) == []


@pytest.mark.parametrize("body", [{"title": "a"}, {"title": " ", "text": "b"}, {"title": "a", "text": "b" * 4001}])
def test_a_bad_rule_is_refused(bot, owner, body):
    assert owner.api("POST", f"bots/{bot.id}/rules/", body).status_code == 400


def test_only_so_many_rules_apply_always(many, owner, monkeypatch):
    monkeypatch.setattr("apps.knowledge.rules.MOST_ALWAYS_OF_A_BOT", 1)
    refused = owner.api("POST", f"bots/{many.id}/rules/", {"title": "a", "text": "b", "always": True})
    assert (refused.json()["code"], list(refused.json()["fields"])) == ("rule_limit", ["always"])


def test_a_split_moves_the_owners_own_lines_and_loses_none():
    picks = [Pick(title="Refunds", lines=[5, 3, 4, 99]), Pick(title="", lines=[1, 4, 7]), Pick(title="x", lines=[0])]
    parts = parts_of(PROMPT, picks)
    assert [(part.title, part.text) for part in parts] == [
        ("Refunds", "Refunds:\n- within 14 days\n- with a receipt"),
        ("We ship by post.", "We ship by post."),
    ]
    assert prompt_without(PROMPT, parts) == "You run a shop.\nBe kind.\n\nNever swear."


def test_the_admin_offers_a_split_and_applies_what_is_ticked(bot, owner, model):
    browser, address = owner.browser(), f"/bots/{bot.id}/prompts/split/"
    assert "Split it into rules" not in browser.get(f"/bots/{bot.id}/prompts/").text
    version = bot.change(system_prompt=PROMPT + " Really." * 250)["prompt_version"]
    assert "Split it into rules" in browser.get(f"/bots/{bot.id}/prompts/").text
    model.next("split", Fail(401), {"rules": [{"title": "Refunds", "lines": [3, 4, 5]}]})
    assert "refused the key" in browser.post(address, follow=True, headers={"Referer": address}).text
    assert 'value="3-4-5"' in browser.post(address, follow=True).text
    chosen = {"part": "3-4-5", "title-3-4-5": "Returns"}
    browser.post(address, chosen | {"version": version - 1})
    assert bot.get("rules/")["results"] == [], "the prompt had changed meanwhile"
    browser.post(address, chosen | {"version": version})
    assert [rule["title"] for rule in bot.get("rules/")["results"]] == ["Returns"]
    assert "receipt" not in bot.get("")["system_prompt"]
