"""One person, one card; one thing said, one statement."""

import pytest

from tests.cards.reading import card, group, said_on, titles

IVAN = {"from": "Иван Петров", "from_id": "user77"}


def test_one_person_named_three_ways_in_three_chats_gets_one_card_with_all_sources(bot):
    group(bot, 1, [IVAN | {"text": "I > plays chess"}])
    group(bot, 2, ["Петрову > sells a boat"], day=1)
    group(bot, 3, ["Vanya Petrov > has two cats"], day=2)
    assert titles(bot) == ["Иван Петров"]
    assert said_on(bot, "Иван Петров") == {
        "plays chess": [("Group 1", "1")],
        "sells a boat": [("Group 2", "1")],
        "has two cats": [("Group 3", "1")],
    }
    assert bot.listed("suggestions") == []


def test_a_telegram_id_a_username_and_a_nickname_lead_to_the_same_card(bot):
    bot.change(tools=["cards"])
    group(bot, 1, ["@vanp > collects stamps"])
    group(bot, 2, ["Шершень > runs marathons"])
    group(bot, 3, [IVAN | {"text": "I > plays chess"}, "Иван Петров (Шершень) > keeps bees"])
    bot.ask("I > likes tea", chat=77, **{"from": {"id": 77, "first_name": "🙂", "username": "vanp"}})
    group(bot, 4, ["nothing at all here"])
    assert titles(bot) == ["Иван Петров"]
    assert len(said_on(bot, "Иван Петров")) == 5


def test_namesakes_stay_two_and_a_bare_first_name_is_only_a_suggestion(bot, owner):
    group(bot, 1, ["Саша Иванов > builds houses", "Саша Орлов > sings tenor"])
    group(bot, 2, [{"text": "I > drives a truck", "from": "Олег", "from_id": "user8"}])
    group(bot, 3, [{"text": "I > bakes bread", "from": "Олег", "from_id": "user9"}])
    assert (titles(bot), bot.listed("suggestions")) == (["Олег", "Олег", "Саша Иванов", "Саша Орлов"], [])

    group(bot, 4, ["Sasha > owns a parrot"])
    suggested = {frozenset(one["title"] for one in pair["cards"]): pair["id"] for pair in bot.listed("suggestions")}
    assert suggested.keys() == {frozenset(["Sasha", name]) for name in ("Саша Иванов", "Саша Орлов")}
    owner.call("DELETE", f"suggestions/{suggested[frozenset(['Sasha', 'Саша Иванов'])]}/")
    owner.call("POST", f"cards/{card(bot, 'Саша Орлов')['id']}/merge/", {"card_id": card(bot, "Sasha")["id"]})
    assert (sorted(said_on(bot, "Саша Орлов")), bot.listed("suggestions")) == (["owns a parrot", "sings tenor"], [])


def test_two_of_one_name_in_one_chat_are_told_apart_by_who_they_are(bot):
    group(bot, 1, ["Маша [dentist] > works on Fridays", "Маша [neighbour] > has our spare key"])
    assert sorted(one["who"] for one in bot.listed("cards")) == ["dentist", "neighbour"]


def test_a_split_is_not_undone_by_later_messages(bot, owner):
    first = ["Иван Петров > plays chess"]
    group(bot, 1, first)
    group(bot, 2, ["Иван Петров > sells a boat"])
    whole = card(bot, "Иван Петров")
    new = owner.call(
        "POST", f"cards/{whole['id']}/split/", {"mentions": [whole["mentions"][1]["id"]], "title": "Boatman"}
    )
    group(bot, 1, [*first, "Иван Петров (Ivan Petrov, @chess_ivan) > won a cup"])
    assert [one["text"] for one in new["statements"]] == ["sells a boat"]
    assert (titles(bot), sorted(said_on(bot, "Иван Петров"))) == (
        ["Boatman", "Иван Петров"],
        ["plays chess", "won a cup"],
    )

    moved = {"statements": [card(bot, "Иван Петров")["statements"][0]["id"]]}
    assert "name" in owner.api("POST", f"cards/{whole['id']}/split/", moved).json()["detail"]
    owner.call("POST", f"cards/{whole['id']}/split/", moved | {"title": "Another"})
    assert (len(said_on(bot, "Another")), len(said_on(bot, "Иван Петров"))) == (1, 1)


def test_a_fact_said_again_gains_a_source_and_one_that_changes_is_superseded(bot):
    group(bot, 1, ["Иван Петров > home: Казань", "Иван Петров > играет в шахматы"])
    group(bot, 2, ["Иван Петров > home: Москва", "Петров > играл в шахматы", "Петров > не играет в го"], day=30)
    group(bot, 3, ["Иван Петров > home: Kazan", "Петров > играет в го"], day=-30)
    found = {one["text"]: one for one in card(bot, "Иван Петров")["statements"]}
    dates = {
        text: (one["since"][:10], one["until"] and one["until"][:10], len(one["sources"]))
        for text, one in found.items()
    }
    assert dates == {
        "Lives in: Москва": ("2023-12-14", None, 1),
        "Lives in: Kazan": ("2023-10-15", "2023-12-14", 2),
        "играет в шахматы": ("2023-11-14", None, 2),
        "не играет в го": ("2023-12-14", None, 1),
        "играет в го": ("2023-10-15", None, 1),
    }


def test_a_fact_that_comes_true_again_is_current_from_then_and_keeps_its_sources(bot):
    for number, city in enumerate(["Kazan", "Omsk", "Kazan"], 1):
        group(bot, number, [f"Ivan Petrov > home: {city}"], day=number)
    assert {
        one["text"]: (one["since"][:10], one["until"] and one["until"][:10], len(one["sources"]))
        for one in card(bot, "Ivan Petrov")["statements"]
    } == {"Lives in: Kazan": ("2023-11-17", None, 2), "Lives in: Omsk": ("2023-11-16", "2023-11-17", 1)}


def test_a_project_shows_who_is_involved_what_was_decided_and_what_is_unsettled(bot, owner):
    early = ["I > !draw the logo -> #Orion", "#Orion > ?which host to use", "#Orion > ?who pays for ads"]
    early += ["Oleg Smirnov > !sign the lease -> #Orion"]
    group(bot, 1, early)
    group(bot, 1, [*early, "I > +draw the logo", "#Orion > =we use our own server <- which host"])
    project = card(bot, "Orion")
    assert sorted(one["title"] for one in project["involved"]) == ["Anna", "Oleg Smirnov"]
    assert [(one["kind"], one["text"], one["done"], bool(one["until"])) for one in project["statements"]] == [
        ("decision", "we use our own server", False, False),
        ("question", "who pays for ads", False, False),
        ("task", "sign the lease", False, False),
        ("task", "draw the logo", True, False),
        ("question", "which host to use", False, True),
    ]
    (task,) = bot.listed("tasks")
    assert (task["about"]["title"], task["link"]["title"]) == ("Oleg Smirnov", "Orion")
    assert owner.call("PATCH", f"statements/{task['id']}/", {"done": True})["done"]
    assert (bot.listed("tasks"), len(bot.get("tasks/?done=true")["results"])) == ([], 2)


def test_a_member_renames_finds_and_deletes(bot, owner):
    group(bot, 1, ["Иван Петров > plays chess", "Иван Петров > sings", "~Coffee > costs more"])
    ivan = card(bot, "Иван Петров")
    assert owner.call("PATCH", f"cards/{ivan['id']}/", {"title": "Uncle Bob"})["aliases"] == ["Иван Петров"]
    for query in ("q=ivan", "q=петровым", "q=Пет", "q=bob", "kind=person"):
        assert [one["title"] for one in bot.get(f"cards/?{query}")["results"]] == ["Uncle Bob"], query
    assert owner.api("POST", f"cards/{ivan['id']}/merge/", {"card_id": card(bot, "Coffee")["id"]}).status_code == 400
    owner.call("DELETE", f"statements/{card(bot, 'Coffee')['statements'][0]['id']}/")
    owner.call("DELETE", f"cards/{ivan['id']}/")
    assert titles(bot) == []


@pytest.mark.parametrize(
    ("names", "cards"),
    [
        (["Шершень", "Иван Петров", "Иван Петров (Шершень)"], ["Иван Петров"]),
        (["Петров", "Шершень", "Иван Петров (Шершень)"], ["Иван Петров"]),
        (
            ["Иван Петров", "Олег Петров", "Петров", "Иван Петров", "Ivan Petrov"],
            ["Иван Петров", "Олег Петров", "Петров"],
        ),
        (["Саша Шевченко", "Александр Шевченко", "Александра Шевченко"], ["Александра Шевченко", "Саша Шевченко"]),
    ],
)
def test_the_order_in_which_names_are_met_joins_the_right_ones(bot, names, cards):
    for number, name in enumerate(names, 1):
        group(bot, number, [f"{name} > owns item {number}"])
    assert titles(bot) == cards


def test_a_patronymic_tells_somebody_from_a_speaker_of_that_first_name(bot):
    group(bot, 1, ["I > sings", "Анна Сергеевна > teaches maths", "Анна Петровна > teaches art"])
    assert titles(bot) == ["Anna", "Анна Петровна", "Анна Сергеевна"]


@pytest.mark.parametrize(
    ("first", "later", "superseded"),
    [
        ("budget: 1 500 000 руб", "budget: 500 000 руб", True),
        ("occupation: заместитель директора", "occupation: директор", True),
        ("deadline: 2024-06-15", "deadline: 2024-06-06", True),
        ("deadline: 05.06.2024", "deadline: 06.05.2024", True),
        ("email: ivan.petrov@example.com", "email: ivan@example.com", True),
        ("любит кошек, не любит собак", "любит собак, не любит кошек", False),
        ("летит из Москвы в Казань", "летит из Казани в Москву", False),
        ("quit smoking cigars", "smokes cigars", False),
    ],
)
def test_what_only_looks_alike_is_no_repeat(bot, first, later, superseded):
    group(bot, 1, [f"#Orion > {first}"])
    group(bot, 2, [f"#Orion > {later}"], day=1)
    new, old = card(bot, "Orion")["statements"]
    assert (new["text"].endswith(later.split(": ")[-1]), bool(old["until"])) == (True, superseded)


def test_a_tick_outlasts_an_older_message(bot, owner):
    group(bot, 1, ["Oleg Smirnov > !sign the lease"])
    owner.call("PATCH", f"statements/{bot.listed('tasks')[0]['id']}/", {"done": True})
    group(bot, 2, ["Oleg Smirnov > !sign the lease"], day=5)
    assert bot.listed("tasks") == []
    group(bot, 3, ["Oleg Smirnov > !sign the lease"], day=40_000)
    assert len(bot.listed("tasks")) == 1


def test_a_split_within_a_chat_takes_its_name_along(bot, owner):
    said = ["Иван Петров (Шершень) > plays chess", "Шершень > sells boats"]
    group(bot, 1, said)
    whole = card(bot, "Иван Петров")
    owner.call(
        "POST", f"cards/{whole['id']}/split/", {"statements": [whole["statements"][0]["id"]], "title": "Шершень"}
    )
    group(bot, 1, [*said, "Шершень > keeps bees"])
    assert (sorted(said_on(bot, "Шершень")), card(bot, "Иван Петров")["aliases"]) == (["keeps bees", "sells boats"], [])
