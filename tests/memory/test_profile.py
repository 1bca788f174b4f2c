import re

import pytest

from tests.support import meanwhile, tables_holding, work

GROUP = -100


@pytest.fixture
def bot(bot, model):
    """It learns "I:Label=value" as a lasting fact about the sender."""

    def reads_traits(call):
        found = (
            (number, re.search(r"I:(\w+)=(.*)", line.rpartition('")')[2])) for number, line in call.numbered.items()
        )
        return {"set": [], "profile": [{"label": m[1], "value": m[2], "source": n} for n, m in found if m]}

    model.always("memory", reads_traits)
    return bot


def profile(model):
    """Without the day that ends each line."""
    lines = model.seen("reply")[-1].system.partition("<profile>")[2].partition("</profile>")[0].strip()
    return re.sub(r" \(\w+ [\d-]{10}\)$", "", lines, flags=re.MULTILINE)


def test_facts_follow_a_person_across_sessions_and_nobody_else(bot, owner, model):
    bot.talk("I:Name=Ann", "one", user_id="ann")
    bot.talk("hi", "two", user_id="ann")
    assert profile(model) == "Name: Ann"
    assert "About you:\nName: Ann" in bot.talk("/memory", "two", user_id="ann")
    for other, session, user in ((bot, "three", "bob"), (bot, "four", ""), (owner.bot(), "one", "ann")):
        other.talk("hi", session, user_id=user)
        assert profile(model) == ""
    owner.set_plan("free")
    bot.talk("hi", "two", user_id="ann")
    assert profile(model) == ""


def test_the_latest_value_wins_and_can_be_taken_back(bot, model):
    bot.talk("I:City=Omsk", "one", user_id="ann")
    bot.talk("I:city=Kazan", "two", user_id="ann")
    bot.talk("I:City=", "one", user_id="ann")
    assert profile(model) == "city: Kazan"
    bot.talk("hi", "three", user_id="ann")
    assert profile(model) == ""


def test_nothing_learned_in_private_or_another_group_reaches_a_group(bot, model):
    bot.ask("I:Illness=asthma")
    bot.ask(f"{bot.mention} I:Party=surprise", chat=-200, user=1)
    before = len(model.calls)
    bot.ask(f"{bot.mention} I:Team=red", chat=GROUP, user=1)
    bot.ask(f"{bot.mention} hi", chat=GROUP, user=1)
    assert profile(model) == "[Person1 (id 1)] Team: red"
    said = bot.ask("/memory", chat=GROUP, user=1) + "".join(call.text for call in model.calls[before:])
    assert not re.search("asthma|surprise", said)
    bot.ask("hi")
    assert profile(model) == "Illness: asthma\nParty: surprise\nTeam: red"


def test_a_session_with_several_users_counts_as_a_group(bot, model):
    bot.talk("I:Illness=asthma", "own", user_id="ann")
    before = len(model.calls)
    bot.talk("hi", "room", user_id="bob")
    bot.talk("hi", "room", user_id="ann")
    assert not any("asthma" in call.text for call in model.calls[before:])


def test_a_fact_has_its_source_follows_an_edit_and_can_be_deleted(bot, owner):
    update = bot.write("I:Name=Ann")
    work()
    bot.deliver(bot.account.edit(update, "I:Name=Anna"))
    work()
    path = f"people/{bot.person()['id']}/profile/"
    (trait,) = owner.call("GET", path)["results"]
    assert (trait["value"], trait["message_id"]) == ("Anna", bot.messages()[0]["id"])
    owner.call("DELETE", f"traits/{trait['id']}/")
    assert owner.call("GET", path)["results"] == []


@pytest.mark.parametrize(
    "given",
    [
        "Ann",
        [{"label": "Name"}],
        [{"label": "Name", "value": "Ann", "source": 9}],
        [{"label": "", "value": "A", "source": 1}],
    ],
)
def test_a_bad_profile_is_dropped_and_memory_is_still_updated(bot, model, given):
    model.next("memory", {"set": [{"label": "Name", "value": "Rex", "sources": [1]}], "profile": given})
    bot.ask("hi")
    bot.ask("hi")
    assert (profile(model), bot.entry("Name")["value"]) == ("", "Rex")


def test_forwarded_words_are_not_about_their_sender(bot, model):
    bot.ask("I:Name=Bob", forward_origin={"type": "hidden_user"})
    bot.ask("hi")
    assert profile(model) == ""


@pytest.mark.parametrize("command", ["/forget asthma", "/forget my illness", "/forget all"])
def test_forgetting_in_one_session_reaches_the_profile_in_all(bot, model, command):
    bot.talk("I:Illness=asthma", "one", user_id="ann")
    assert bot.talk(command, "two", user_id="ann").startswith("Done")
    bot.talk("hi", "three", user_id="ann")
    assert profile(model) == ""


def test_forgetting_in_a_group_neither_shows_nor_touches_private_facts(bot, model):
    bot.ask("I:Illness=asthma")
    bot.ask(f"{bot.mention} hi", chat=GROUP, user=1)
    assert "found nothing" in bot.ask("/forget asthma", chat=GROUP, user=1)
    bot.ask("/forget all", chat=GROUP, user=1)
    bot.ask("hi")
    assert profile(model) == "Illness: asthma"


def test_an_update_that_was_running_does_not_bring_an_erased_fact_back(bot, model):
    bot.talk("I:Home=Zanzibar", "one", user_id="ann")
    echo = {"set": [], "profile": [{"label": "Home", "value": "Zanzibar", "source": 1}]}
    model.next("memory", meanwhile(lambda: bot.in_chat("DELETE", chat="one"), echo))
    bot.talk("hello", "two", user_id="ann")
    assert tables_holding("Zanzibar") == []
