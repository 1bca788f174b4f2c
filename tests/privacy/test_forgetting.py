import pytest

from apps.chats.models import Message
from apps.memory.models import Revision
from tests.fakes.provider import Fail
from tests.fakes.telegram import Refuse
from tests.support import catch_up, meanwhile, rows, sets, tables_holding, work

GROUP = -100


def picking(*words, **more):
    return lambda call: {"ids": [n for n, text in call.numbered.items() if any(w in text for w in words)], **more}


def next_prompt(bot, model, text="and now?", **fields):
    bot.ask(text, **fields)
    return model.seen("reply")[-1].text + model.seen("memory")[-1].text


@pytest.fixture
def told(bot, model):
    model.next("memory", sets("Name", "Rex"), sets("Food", "porridge"), sets("Food", "porridge, salmon"))
    model.next("memory", sets("Fears", "thunder"))
    for text in ("He is Rex", "He likes porridge", "He likes salmon too", "Storms make him hide"):
        bot.ask(text)
    return bot


def test_forget_removes_one_fact_from_memory_versions_and_prompts(told, model):
    model.next("reply", "Salmons are good for him, you said")
    told.ask("Any advice?")
    told.ask("/memory")
    told.ask("Really?", reply_to_message=told.account.update("He likes salmon too")["message"])
    assert told.ask("/forget the salmon") == "Done, I have forgotten that."
    assert told.memory()["text"] == "Name: Rex\nFood: porridge\nFears: thunder"
    assert told.sources()["Food"] == ["He likes porridge"]
    prompt = next_prompt(told, model)
    assert "salmon" not in prompt.lower()
    assert "He likes porridge" in prompt
    assert tables_holding("salmon") == ["chats_message"]
    assert all(message["withheld"] for message in told.messages() if "salmon" in message["text"].lower())


def test_forget_by_label_takes_the_whole_field_and_its_reworded_source(told, model):
    told.ask("/forget his fears")
    assert "Fears: —" in told.memory()["text"]
    prompt = next_prompt(told, model)
    assert "Storms" not in prompt
    assert tables_holding("thunder") == []


def test_forget_matches_russian_word_forms(owner, model):
    bot = owner.bot(memory_prompt="Еда: <что>\nКличка: <как>")
    model.next("memory", sets("Еда", "гречневая каша, рыба"))
    bot.ask("Съел гречневой каши и рыбы")
    bot.ask("/forget про гречневую кашу")
    assert bot.memory()["text"] == "Еда: рыба\nКличка: —"
    assert "гречнев" not in next_prompt(bot, model)


def test_forget_reaches_a_value_that_only_old_versions_hold(told, model):
    model.next("memory", sets("Name", "Max"))
    told.ask("I renamed him Max")
    assert "forgotten" in told.ask("/forget Rex")
    assert "Name: Max" in told.memory()["text"]
    assert not rows(Revision).filter(value__contains="Rex").exists()


def test_forgotten_note_leaves_no_label_behind(owner, model):
    bot = owner.bot()
    model.next("memory", sets("Peanut allergy", "severe"))
    bot.ask("nuts nearly killed me")
    bot.ask("/forget peanut allergy")
    assert tables_holding("peanut") == []


def test_model_finds_what_the_words_do_not(told, model):
    model.next("forget", picking("thunder"))
    told.ask("/forget чего он боится")
    assert told.memory()["text"] == "Name: Rex\nFood: porridge, salmon\nFears: —"


def pass_25_messages(bot, **where):
    for number in range(25):
        bot.write(f"chatter{number}", **where)
    work()
    catch_up()


def is_withheld(bot, text, chat=1):
    return rows(Message).get(chat__external_id=chat, text=text).withheld


def test_an_old_rewording_is_found_by_its_meaning(bot, model):
    for text in ("The puppy is ill", "I have a pet", "I like chess"):
        bot.ask(text)
    pass_25_messages(bot)
    model.next("forget", picking("puppy"))
    bot.ask("/forget my pet")
    prompt = next_prompt(bot, model)
    assert ("puppy" in prompt, "chess" in prompt) == (False, True)


def test_an_old_rewording_is_found_by_some_of_its_words_and_only_among_ones_own(owner, model):
    owner.set_plan("free")
    bot, said = owner.bot(), {5: "The street where I live is Bakers Row", 6: "My street is quiet"}
    for user, text in said.items():
        bot.write(text, chat=GROUP, user=user)
    pass_25_messages(bot, chat=GROUP, user=5)
    model.next("forget", picking("street"))
    bot.ask("/forget my street address", chat=GROUP, user=5)
    assert [is_withheld(bot, text, GROUP) for text in said.values()] == [True, False]


def test_an_old_rewording_is_found_among_the_sources_of_a_value_that_partly_stays(bot, model, settings):
    settings.EMBEDDING_MODEL = "none"
    model.next("memory", sets("Food", "porridge"), sets("Food", "porridge, salmon"))
    model.next("memory", sets("Food", "porridge, salmon, ham"))
    said = ["He likes porridge", "He likes salmon", "Он любит красную рыбу и ветчину"]
    for text in said:
        bot.ask(text)
    pass_25_messages(bot)
    model.next("forget", picking("рыбу"))
    bot.ask("/forget salmon")
    assert [is_withheld(bot, text) for text in said] == [False, True, True]


def test_a_fact_that_was_reworded_many_times_is_forgotten_everywhere(bot, model):
    for number in range(12):
        bot.write(f"The street is number{number}")
    pass_25_messages(bot)
    model.next("forget", picking("street"))
    bot.ask("/forget my street address")
    assert "street" not in next_prompt(bot, model)


def test_model_that_picks_everything_is_ignored(told, model):
    before = told.memory()
    model.next("forget", picking("", words=["Rex"]))
    assert "found nothing" in told.ask("/forget my bicycle")
    assert told.memory() == before


def test_forget_works_while_the_provider_is_down(told, model):
    model.always("forget", Fail(500))
    told.ask("/forget porridge")
    assert "Food: salmon\n" in told.memory()["text"]


def test_forget_removes_lines_from_the_summary(bot, model):
    model.next(
        "summary", {"known": ["Lives on Baker Street", "Has a flat near the park", "Likes tea"], "discussing": []}
    )
    for number in range(25):
        bot.ask(f"m{number}")
    model.next("forget", picking("flat"))
    bot.ask("/forget Baker Street")
    assert "Likes tea" in next_prompt(bot, model)
    assert tables_holding("Baker") == tables_holding("near the park") == []


def test_update_in_flight_cannot_write_the_fact_back(bot, model):
    def forget():
        bot.write("/forget salmon")
        work("turn")

    model.next("memory", meanwhile(forget, sets("Food", "salmon")))
    bot.ask("He likes salmon")
    assert bot.memory()["entries"] == []


@pytest.mark.parametrize("command", ["/forget all", "/forget ALL.", "/forget всё"])
def test_forget_all_leaves_nothing_in_any_table(told, model, command):
    told.ask("Rex is my dog too", chat=2, user=2)
    told.ask("/memory")
    assert "erased" in told.ask(command)
    for word in ("porridge", "salmon", "thunder", "Storms", "Person1"):
        assert tables_holding(word) == []
    assert told.messages(2)[0]["text"] == "Rex is my dog too"
    model.next("memory", sets("Name", "Max"))
    told.ask("Now I have Max")
    assert told.sources() == {"Name": ["Now I have Max"]}


def test_forget_all_spares_the_messages_after_it(bot):
    for text in ("before", "/forget all", "after"):
        bot.write(text)
    work()
    assert bot.account.texts()[-1] == "re: after"
    assert tables_holding("before") == []


def test_forget_all_does_not_wait_for_an_outage(bot, model):
    model.always("reply", Fail(503))
    bot.ask("secret")
    assert "erased" in bot.ask("/forget all")
    assert tables_holding("secret") == []


@pytest.fixture
def club(bot, model):
    model.next("memory", sets("Food", "salmon", about="Person5"), sets("Food", "salmon, carrots", about="Person6"))
    model.next("memory", sets("Fears", "thunder", about=None), sets("Fears", "thunder, fireworks", about=None))
    for user, text in ((5, "mine eats salmon"), (6, "salmon and carrots"), (5, "thunder is bad"), (6, "fireworks too")):
        bot.ask(f"{bot.mention} {text}", chat=GROUP, user=user)
    return bot


def facts(bot):
    return {(entry["subject"], entry["value"]) for entry in bot.memory(GROUP)["entries"]}


def test_member_forgets_only_their_own_fact(club, model):
    club.ask("/forget salmon", chat=GROUP, user=5)
    assert facts(club) == {("Person6 (id 6)", "salmon, carrots"), (None, "thunder, fireworks")}
    prompt = next_prompt(club, model, club.mention, chat=GROUP, user=6)
    assert "mine eats" not in prompt
    assert "salmon and carrots" in prompt


def test_member_cannot_forget_what_others_said(club):
    before = club.memory(GROUP)
    assert "found nothing" in club.ask("/forget carrots", chat=GROUP, user=5)
    assert club.memory(GROUP) == before
    assert not any(message["withheld"] for message in club.messages(GROUP))


def test_member_erases_only_their_own_data(club):
    quoted = club.account.update("mine eats salmon", chat=GROUP, user=5)["message"]
    club.ask("wow", chat=GROUP, user=6, reply_to_message=quoted)
    assert "Your messages" in club.ask("/forget all", chat=GROUP, user=5)
    assert facts(club) == {("Person6 (id 6)", "salmon, carrots"), (None, "fireworks")}
    assert tables_holding("mine eats") == tables_holding("thunder") == tables_holding("Person5") == []
    assert [m["text"].split()[-1] for m in club.messages(GROUP) if m["user_id"]] == ["carrots", "too", "wow"]


def test_members_erasure_rewrites_the_summary_without_them(club, model):
    for number in range(22):
        club.ask(f"{club.mention} m{number}", chat=GROUP, user=6)
    for number in range(6):
        club.write(f"chatter{number}", chat=GROUP, user=6)
    club.ask("/forget all", chat=GROUP, user=5)
    first, second = model.seen("summary")
    assert "mine eats" in first.text
    assert "mine eats" not in second.text


@pytest.mark.parametrize("sender", [{"user": 7}, {"user": 1087968824, "sender_chat": {"id": GROUP, "title": "Club"}}])
def test_admin_erases_the_whole_group(club, sender):
    club.account.admins.add(7)
    club.ask("/forget all", chat=GROUP, **sender)
    assert tables_holding("salmon") == tables_holding("Person6") == []


@pytest.mark.parametrize(
    ("memory", "what", "left"),
    [
        ("Address: 12 Baker Street, London\nJob: nurse in London", "my address", "Job: nurse in London"),
        ("Allergies: none\nMedication: none", "allergies", "Medication: none"),
        ("Name: Rex\nOdd: Rex is limping", "the name", "Odd: Rex is limping"),
        ("Drinks: green tea\nFruit: green apples", "green tea", "Fruit: green apples"),
        ("Food: porridge, fish\nToys: ball", "porridge, fish", "Toys: ball"),
    ],
)
def test_forget_spares_other_facts_that_share_a_word(owner, memory, what, left):
    bot = owner.bot()
    bot.ask("hi")
    bot.put_memory(memory)
    bot.ask(f"/forget {what}")
    assert bot.memory()["text"] == left


def test_what_is_left_of_a_members_edit_still_points_at_them(bot):
    bot.ask("hi")
    bot.put_memory("Food: porridge, salmon")
    bot.ask("/forget salmon")
    assert [(entry["value"], bool(entry["edited_by"])) for entry in bot.memory()["entries"]] == [("porridge", True)]


@pytest.mark.parametrize("secret", ["5551234", "Zanzibar"])
def test_fact_that_memory_never_held_is_kept_out_of_later_replies(bot, model, secret):
    model.next("reply", "Noted.", f"I will use {secret} then.")
    bot.ask(f"my password is {secret}")
    bot.ask("thanks")
    model.next("forget", picking("password", words=[secret]) if secret.isalpha() else Fail(500))
    bot.ask("/forget my password")
    assert secret not in next_prompt(bot, model)


@pytest.mark.parametrize(("what", "gone"), [("food", "mutton"), ("mutton", "sheep")])
def test_forget_reaches_an_earlier_value_and_its_source(bot, model, what, gone):
    model.next("memory", sets("Food", "mutton"), None, sets("Food", "rice"))
    model.next("reply", "Noted.", "Mutton is rich.", "Noted.")
    for text in ("He eats sheep", "Advice?", "Only rice now"):
        bot.ask(text)
    bot.ask(f"/forget {what}")
    assert gone not in next_prompt(bot, model).lower()


def replying_to(bot, index, chat=1):
    message = [message for message in bot.messages(chat) if message["role"] == "assistant"][index]
    fields = {"message_id": int(message["external_id"]), "chat": chat, "user": bot.account.id}
    return bot.account.update(message["text"], **fields)["message"]


def test_replying_to_a_forgotten_message_or_a_listing_brings_nothing_back(told, model):
    told.ask("/forget salmon")
    assert "salmon" not in next_prompt(told, model, reply_to_message=replying_to(told, 2))
    told.ask("/memory")
    told.ask("why?", reply_to_message=replying_to(told, -1))
    assert model.seen("reply")[-1].last == "why?"


def test_forget_all_does_not_wait_for_an_undelivered_reply(bot):
    bot.account.script["sendMessage"].append(Refuse(429, parameters={"retry_after": 600}))
    bot.ask("secret")
    bot.ask("/forget all")
    assert tables_holding("secret") == []


def test_members_erasure_spares_answers_to_others_and_shared_counts(club, model):
    model.next("memory", sets("Name", "black Rex", about="Person5"), sets("Name", "1", about=None))
    model.next("memory", sets("Name", "2", about=None))
    for user, text in ((5, "he is black Rex"), (5, "one more"), (6, "is black coffee bad?")):
        club.ask(f"{club.mention} {text}", chat=GROUP, user=user)
    club.ask("/forget all", chat=GROUP, user=5)
    assert [m["withheld"] for m in club.messages(GROUP) if "black coffee" in m["text"]] == [False, False]
    assert (None, "2") in facts(club)


def test_members_erasure_reaches_quotes_of_the_bots_answers_to_them(bot):
    bot.ask(f"{bot.mention} I live in Zanzibar", chat=GROUP, user=5)
    bot.write("how nice", chat=GROUP, user=6, reply_to_message=replying_to(bot, 0, GROUP))
    work()
    bot.ask("/forget all", chat=GROUP, user=5)
    assert not rows(Message).filter(quote__contains="Zanzibar").exists()


def test_forget_says_when_it_could_go_only_by_words(told, settings):
    settings.PLUS_TOKENS_PER_MONTH = 0
    assert told.ask("/forget the salmon").startswith("Done, I have forgotten that. Just now I could look only for your")


def test_a_persons_export_says_when_their_access_ends(bot, owner):
    link = owner.call("POST", f"bots/{bot.id}/invite-links/", {"name": "Class"})
    bot.ask(f"/start {link['url'].partition('start=')[2]}")
    person = bot.person()
    owner.call("PATCH", f"standings/{bot.listed('standings')[0]['id']}/", {"expires_at": "2099-01-01T00:00:00Z"})
    assert owner.call("GET", f"people/{person['id']}/export/")["person"]["expires_at"] == "2099-01-01T00:00:00Z"
