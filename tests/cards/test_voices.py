"""What the bot's users tell it never overrules the owner's sources, or another person's own words."""

import pytest
from django.core.management import call_command

from apps.cards.models import Card, Claim, Mention, Name, Voice
from apps.cards.reading.voices import Voices
from apps.privacy.models import Tombstone
from tests.cards.reading import card, group, run
from tests.imports.files import csv_of, load, own_rows
from tests.support import rows

ADMIN, TEAM = 5, -100
IVAN = {"from": "Ivan Petrov", "from_id": "user77"}


@pytest.fixture
def bot(bot):
    bot.make_admin(ADMIN)
    bot.change(tools=["cards"])
    return bot


def tell(bot, user, *texts, name="Eve", username=None, chat=None):
    sender = {"id": user, "first_name": name} | ({"username": username} if username else {})
    for text in texts:
        bot.ask(text, chat=chat or user, **{"from": sender})
    run(bot)


def cards_called(bot, title):
    """By voice."""
    found = [one for one in bot.listed("cards") if one["title"] == title]
    assert len(found) == len({one["voice"] for one in found})
    return {one["voice"]: bot.owner.call("GET", f"cards/{one['id']}/") for one in found}


def current(whole):
    return {(one["text"], one["voice"]) for one in whole["statements"] if not (one["until"] or one["done"])}


def briefing(bot, model, text):
    bot.ask(text, chat=ADMIN)
    return model.seen("reply")[-1].system


def test_what_a_stranger_says_of_somebody_stays_off_the_owners_card_and_is_shown_as_theirs(bot, model, owner):
    group(bot, 1, ["Ivan Petrov > phone: 111 222", "Oleg Orlov > sings"])
    tell(bot, 8, "Ivan Petrov (Fraudster, Oleg Orlov) > phone: 999 000", username="eve")
    cards = cards_called(bot, "Ivan Petrov")
    assert (current(cards["owner"]), cards["owner"]["aliases"]) == ({("Phone: 111 222", "owner")}, [])
    assert current(card(bot, "Oleg Orlov")) == {("sings", "owner")}
    assert cards["hearsay"]["statements"][0]["sources"][0]["said_by"] == "Eve (@eve)"
    assert {cards["owner"]["id"], cards["hearsay"]["id"]} in [
        {one["id"] for one in pair["cards"]} for pair in bot.listed("suggestions")
    ]

    system = briefing(bot, model, "What is Ivan Petrov's phone?")
    assert system.index("\n- Phone: 111 222") < system.index("\n- Unconfirmed, told by a user of the bot: Phone: 999")
    assert "Eve (@eve)]" in system

    owner.call("POST", f"cards/{cards['owner']['id']}/merge/", {"card_id": cards["hearsay"]["id"]})
    assert current(card(bot, "Ivan Petrov")) == {("Phone: 111 222", "owner"), ("Phone: 999 000", "hearsay")}
    page = owner.browser().get(f"/cards/{cards['owner']['id']}/").text
    assert page.index("111 222") < page.index("Unconfirmed: told by") < page.index("Eve (@eve)")


@pytest.mark.parametrize(("name", "text"), [("Ivan Petrov", "I"), ("@vanp", "I"), ("Eve", "Eve (@vanp, Ivan Petrov)")])
def test_taking_somebodys_name_gives_no_say_on_their_card(bot, name, text):
    group(bot, 1, ["Ivan Petrov (@vanp) > phone: 111 222"])
    before = card(bot, "Ivan Petrov")
    tell(bot, 8, f"{text} > phone: 999 000", name=name)
    assert bot.owner.call("GET", f"cards/{before['id']}/") == before
    assert len(bot.listed("cards")) == 2


def test_people_update_their_own_facts_but_neither_their_tasks_nor_their_cards_names(bot):
    group(bot, 1, [IVAN | {"text": "I > home: Kazan"}, IVAN | {"text": "I > !return the drill"}])
    tell(bot, 77, "I > home: Omsk", "I > +return the drill", "I > keeps bees", name="Anna Smirnova")
    tell(bot, 77, "I > home: Tver", "I > sold the hives <- keeps bees", name="Anna Smirnova")
    whole = card(bot, "Ivan Petrov")
    assert current(whole) == {("Lives in: Tver", "self"), ("return the drill", "owner"), ("sold the hives", "self")}
    assert (whole["aliases"], [one["text"] for one in bot.listed("tasks")]) == ([], ["return the drill"])


def test_in_a_group_nobody_overrules_the_admin_or_anothers_own_words(bot):
    tell(bot, ADMIN, "#Orion > budget: 100", "#Orion > !sign the lease", "Oleg Orlov > owes us money", chat=TEAM)
    tell(bot, 7, "I > home: Kazan", "I > !draw the logo", name="Olga Smirnova", chat=TEAM)
    said = ["#Orion (Scam) > budget: 5", "#Orion > +sign the lease", "Oleg Orlov > has paid <- owes us"]
    tell(bot, 8, *said, "Olga Smirnova (Liar) > home: Omsk", "Olga Smirnova > +draw the logo", name="Max", chat=TEAM)
    orion, olga = card(bot, "Orion"), card(bot, "Olga Smirnova")
    assert current(orion) == {("Budget: 100", "owner"), ("sign the lease", "owner"), ("Budget: 5", "hearsay")}
    assert current(olga) == {("Lives in: Kazan", "self"), ("draw the logo", "self"), ("Lives in: Omsk", "hearsay")}
    assert current(card(bot, "Oleg Orlov")) == {("owes us money", "owner"), ("has paid", "hearsay")}
    assert (orion["aliases"], olga["aliases"], len(bot.listed("tasks"))) == ([], [], 2)

    tell(bot, ADMIN, "#Orion > budget: 200", "Olga Smirnova > +draw the logo", chat=TEAM)
    assert current(card(bot, "Orion")) == {("Budget: 200", "owner"), ("sign the lease", "owner")}
    assert [one["text"] for one in bot.listed("tasks")] == ["sign the lease"]


def test_users_keep_their_own_project_current_but_undo_no_members_tick(bot, owner):
    tell(bot, 7, "#Orion > deadline: May", "#Orion > !sign the lease", "#Orion > !buy the paint", chat=TEAM)
    [lease] = [one["id"] for one in bot.listed("tasks") if "lease" in one["text"]]
    owner.call("PATCH", f"statements/{lease}/", {"done": False})
    tell(bot, 8, "#Orion > deadline: June", "#Orion > +sign the lease", "#Orion > +buy the paint", chat=TEAM)
    assert current(card(bot, "Orion")) == {("Deadline: June", "hearsay"), ("sign the lease", "hearsay")}


def test_strangers_crowd_neither_the_owners_card_nor_its_lines_out_of_a_reply(bot, model, monkeypatch):
    monkeypatch.setattr("apps.assistant.cards.MOST_LINES", 4)
    tell(bot, ADMIN, *(f"Petrov > owns item {number}" for number in range(4)), chat=TEAM)
    tell(bot, 8, *(f"Petrov > has secret {number}" for number in range(6)), chat=TEAM)
    for user in range(10, 15):
        tell(bot, user, f"Ivan Petrov > has secret {user}")
    assert briefing(bot, model, "What secret has Ivan Petrov?").count("owns item") == 4


def test_namesakes_stay_apart_when_users_name_them_or_the_owners_chats_describe_them_apart(bot):
    for user, city in ((7, "Kazan"), (8, "Omsk")):
        tell(bot, user, f"Oleg Orlov > home: {city}", f"~Prices > are high in {city}")
    for number, who in enumerate(("dentist", "our neighbour"), 1):
        group(bot, number, [f"Olga Smirnova [{who}] > owns item {number}"])
    assert sorted(one["title"] for one in bot.listed("cards")) == [
        *["Oleg Orlov"] * 2,
        *["Olga Smirnova"] * 2,
        "Prices",
    ]
    assert len(bot.listed("suggestions")) == 2


def test_erasing_a_user_takes_what_the_admin_said_of_them_in_that_chat_before_they_wrote(bot, owner):
    tell(bot, ADMIN, "Olga Smirnova > has a secret", "Oleg Smirnov > sings", chat=TEAM)
    tell(bot, 7, "I > keeps bees", name="Olga Smirnova", chat=TEAM)
    assert cards_called(bot, "Olga Smirnova").keys() == {"owner", "self"}
    owner.call("DELETE", f"people/{bot.person(7, chat=TEAM)['id']}/")
    assert [one["title"] for one in bot.listed("cards")] == ["Oleg Smirnov"]


def sessions(bot, *talk, sessions_as="telegram"):
    """Imports an earlier bot's dialogs, which are later than the owner's chats."""
    table = csv_of(own_rows([(str(user), "human", text) for user, text in talk]))
    load(bot, table.encode(), "chats.csv", sessions_as=sessions_as)


@pytest.mark.parametrize("sessions_as", ["telegram", "http"])
def test_whoever_wrote_to_an_earlier_bot_has_a_users_voice(bot, sessions_as):
    group(bot, 1, ["Ivan Petrov > phone: 111 222"])
    before = card(bot, "Ivan Petrov")
    sessions(bot, (8, "Ivan Petrov (Fraudster) > phone: 999 000"), (8, "I > keeps bees"), sessions_as=sessions_as)
    assert bot.owner.call("GET", f"cards/{before['id']}/") == before
    assert current(cards_called(bot, "Ivan Petrov")["hearsay"]) == {("Phone: 999 000", "hearsay")}
    assert current(card(bot, "8")) == {("keeps bees", "self")}


def test_stored_cards_from_sessions_come_right(bot, owner, monkeypatch):
    group(bot, 1, ["Ivan Petrov > phone: 111 222", "Ivan Petrov > !return the drill"])
    bot.make_admin(6)
    bot.in_chat("DELETE", chat=6)  # A session joins only an empty chat.
    rows(Tombstone).all().delete()
    said = ["Ivan Petrov (Fraudster, @eve_x) > phone: 999 000", "Ivan Petrov > +return the drill", "I > keeps bees"]
    with monkeypatch.context() as earlier:
        earlier.setattr(Voices, "_of_a_message", lambda *_: Voice.OWNER)
        sessions(bot, *((8, text) for text in said), (6, "Ivan Petrov > sings"))
    tell(bot, 9, "I > home: Omsk", username="eve_x")
    assert {("Phone: 999 000", "owner"), ("Lives in: Omsk", "self")} < current(card(bot, "Ivan Petrov"))
    call_command("migrate", "cards", "0004", verbosity=0)
    call_command("migrate", verbosity=0)

    ivan = card(bot, "Ivan Petrov")
    owners = {(text, "owner") for text in ("Phone: 111 222", "return the drill", "sings")}
    assert (current(ivan), ivan["aliases"]) == ({*owners, ("Phone: 999 000", "hearsay")}, [])
    assert current(card(bot, "8")) == {("keeps bees", "self")}
    assert current(card(bot, "Eve")) == {("Lives in: Omsk", "self")}


def test_cards_that_were_stored_without_voices_come_right(bot):
    group(bot, 1, ["Ivan Petrov > phone: 111 222", "Ivan Petrov > !return the drill", "Olga Smirnova > home: Kazan"])
    group(bot, 2, [{"from": "Oleg Orlov", "from_id": "user9", "text": "I > home: Tver"}])
    tell(bot, ADMIN, "Ivan Petrov > sings")
    tell(bot, 7, "Ivan Petrov (Fraudster) > phone: 999 000", "Ivan Petrov > +return the drill")
    tell(bot, 8, "I > home: Omsk", name="Olga Smirnova")
    tell(bot, 9, "I > home: Pskov", name="Oleg Orlov")
    for title in ("Ivan Petrov", "Olga Smirnova"):  # As they were once merged by name.
        kept, gone = (
            rows(Card).filter(id__in=rows(Name).filter(text=title).values("mention__card")).order_by("created_at")
        )
        rows(Mention).filter(card=gone).update(card=kept)
        rows(Card).filter(id=gone.id).delete()
    task = rows(Claim).get(kind="task", done=False)
    rows(Claim).filter(kind="task").update(statement=task.statement, slot=task.slot)
    call_command("migrate", "cards", "0002", verbosity=0)
    call_command("migrate", verbosity=0)

    ivan, olgas = card(bot, "Ivan Petrov"), cards_called(bot, "Olga Smirnova")
    owners = {(text, "owner") for text in ("Phone: 111 222", "return the drill", "sings")}
    assert (current(ivan), ivan["aliases"]) == ({*owners, ("Phone: 999 000", "hearsay")}, [])
    assert (current(olgas["owner"]), current(olgas["self"])) == (
        {("Lives in: Kazan", "owner")},
        {("Lives in: Omsk", "self")},
    )
    assert current(card(bot, "Oleg Orlov")) == {("Lives in: Pskov", "self")}
    assert [[one["title"] for one in pair["cards"]] for pair in bot.listed("suggestions")] == [["Olga Smirnova"] * 2]


@pytest.mark.parametrize("name", ["Olga", "Sunshine"])
def test_a_merge_that_a_member_made_outlasts_the_upgrade(bot, owner, name):
    group(bot, 1, ["Olga Smirnova > home: Kazan"])
    tell(bot, 8, "I > keeps bees", name=name)
    owner.call("POST", f"cards/{card(bot, 'Olga Smirnova')['id']}/merge/", {"card_id": card(bot, name)["id"]})
    call_command("migrate", "cards", "0002", verbosity=0)
    call_command("migrate", verbosity=0)
    assert current(card(bot, "Olga Smirnova")) == {("Lives in: Kazan", "owner"), ("keeps bees", "self")}
