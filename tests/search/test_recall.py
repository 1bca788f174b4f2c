"""Which older messages reach a reply in a long chat with a wordy bot."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from apps.chats.models import Message
from apps.core.text import estimate_tokens
from apps.memory.models import Trait
from apps.search import cues
from apps.search.excerpts import excerpt
from apps.search.terms import terms_of
from tests.cards.reading import run
from tests.fakes.provider import use
from tests.support import rows, sets, work

START = datetime(2025, 3, 1, 9, tzinfo=UTC)
PADDING = {
    "en": "It depends on habits, weather and patience, so go step by step. " * 12,
    "ru": "Всё зависит от привычек, погоды и терпения, поэтому идите шаг за шагом. " * 12,
}
WARNING = {"en": "Only some of the matches are shown", "ru": "Показаны не все совпадения"}


class Talk:
    """A bot's first chat, in one language."""

    def __init__(self, bot, model, language):
        self.bot, self.model, self.language = bot, model, language
        self.padding = PADDING[language]

    def __call__(self, english, russian):
        return english if self.language == "en" else russian

    def filler(self, count=15):
        return [(self(f"Puzzle {n} is solved", f"Задачка {n} решена"), self.padding) for n in range(count)]

    def load(self, turns, minutes_apart=24 * 60):
        """Each turn is what the person said and what the bot answered."""
        table = [
            {"session_id": "1", "role": role, "content": text}
            | {"created_at": (START + timedelta(minutes=n * minutes_apart, seconds=role != "user")).isoformat()}
            for n, turn in enumerate(turns)
            for role, text in zip(("user", "assistant"), turn, strict=True)
        ]
        state = self.bot.upload("t.json", json.dumps(table).encode(), "imports", cards=False, sessions_as="telegram")
        assert state["status"] == "done"

    def teach(self, text, kind, label, value):
        """Says something that becomes an entry, a trait or a claim, and then enough to make it nobody's neighbour."""
        trait = {"set": [], "profile": [{"label": label, "value": value, "source": 1}]}
        self.model.next("memory", {"entry": sets(label, value), "trait": trait}.get(kind, {"set": []}))
        for said in (text, "one", "two", "three"):
            self.bot.ask(said)
        if kind == "claim":
            self.model.always("cards", lambda call: claims(call, text, label, value))
            self.bot.change(tools=["cards"])
            run(self.bot)

    def recall(self, question, chat=1):
        self.bot.ask("/new", chat=chat)
        self.bot.ask(question, chat=chat)
        self.prompt = self.model.seen("reply")[-1].text
        return self.prompt.partition("<recalled>\n")[2].partition("</recalled>")[0]


@pytest.fixture(params=["en", "ru"])
def talk(request, bot, model, settings):
    settings.EMBEDDING_MODEL = "none"
    bot.change(language=request.param)
    return Talk(bot, model, request.param)


def claims(call, text, aspect, value):
    """The card writer's answer: one fact about whoever said the text."""
    sources = [(n, re.search(r"\((s\d+)\)", line)[1]) for n, line in call.numbered.items() if text in line]
    said = [{"src": [n], "about": who, "aspect": aspect, "text": value} for n, who in sources[:1]]
    return {"subjects": [], "statements": said}


def test_the_persons_words_come_whole_and_in_no_more_tokens_than_a_search_takes(talk):
    said = [
        talk(
            f"The week was long, and the garden took most of it. By the way, kayak {n} is red.",
            f"Неделя была долгой, почти всю её занял сад. Кстати, каяк {n} красный.",
        )
        for n in range(10)
    ]
    echo = (
        talk("A red kayak is a fine kayak, and red suits a kayak. ", "Красный каяк хорош, и каяку идёт красный. ") * 12
    )
    turns = [*((text, talk.padding) for text in said), *talk.filler(), *((f"#{n}", echo) for n in range(8))]
    talk.load(turns)
    question = talk("Which kayaks are red?", "Какие каяки красные?")
    hits = talk.bot.search(question, limit=8)
    block = talk.recall(question)
    assert hits.count(echo.strip()) >= 6
    assert all(f"User: {text}\n" in block for text in said)
    assert len("".join(re.findall(" Bot: (.*)", block))) < len(block) / 2
    assert estimate_tokens(block) <= sum(estimate_tokens(hit[:600]) for hit in hits)


def test_a_replys_words_bring_the_message_that_it_answered(talk):
    said = talk("I have adopted a beagle", "Я взял бигля")
    talk.load([*talk.filler(), (said, talk("What a dog! ", "Вот это собака! ") + talk.padding), *talk.filler()])
    assert said in talk.recall(talk("What dog is it?", "Что за собака?"))


def test_the_bots_own_words_are_found_when_asked_about(talk):
    advice = talk("The best hostel is Blue Heron.", "Лучший хостел называется «Синяя цапля».")
    musing = talk("I am thinking about a hostel", "Думаю про хостел")
    answer = f"{talk.padding}{advice} {talk.padding}"
    talk.load([("?", answer), *((f"{musing} {n}", talk.padding) for n in range(30))])
    assert advice in talk.recall(talk("Which hostel did you recommend?", "Какой хостел ты советовал?"))


def test_an_operators_words_count_as_a_persons(talk):
    promises = [talk(f"Refund {n} is approved.", f"Возврат {n} одобрен.") for n in range(7)]
    talk.load(talk.filler())
    talk.bot.ask("hello")
    talk.bot.in_chat("PATCH", "", {"paused": True})
    for text in promises:
        talk.bot.in_chat("POST", "messages/", {"text": text})
        work()
    talk.bot.in_chat("PATCH", "", {"paused": False})
    block = talk.recall(talk("Is the refund approved?", "Возврат одобрен?"))
    assert all(f"Operator: {text}" in block for text in promises)


def test_a_named_day_brings_the_persons_messages_and_few_replies(talk):
    talk.load(turns := talk.filler(20), minutes_apart=5)
    block = talk.recall(talk("What did we talk about on 1 March 2025?", "О чём мы говорили 1 марта 2025?"))
    assert all(f"User: {said}\n" in block for said, _ in turns)
    assert block.count(" Bot: ") <= 4
    assert WARNING[talk.language] not in talk.prompt


@pytest.mark.parametrize("kind", ["entry", "trait", "claim"])
def test_what_was_learned_finds_its_source_unless_that_is_withheld_or_another_chats(talk, kind):
    said = talk("He hides under the bed in a storm", "В грозу он прячется под кровать")
    value, question = talk("thunder", "гром"), talk("What about thunder?", "Что там с громом?")
    talk.bot.ask("a secret of the second chat", chat=2)
    talk.teach(said, kind, "Fears", value)
    assert said in talk.recall(question)
    assert talk.recall(question, chat=2) == ""
    rows(Message).filter(text__endswith=said).update(withheld=True)
    talk.recall(question)
    assert said not in talk.prompt


def test_a_fields_label_finds_the_source_of_its_value(talk):
    talk.bot.change(memory_prompt=talk("Keep:\n---\nBreed: <which>", "Веди:\n---\nПорода: <какая>"))
    said = talk("Rex is a beagle", "Рекс у нас бигль")
    talk.teach(said, "entry", talk("Breed", "Порода"), talk("beagle", "бигль"))
    assert said in talk.recall(talk("What breed?", "Какой он породы?"))


def test_a_replaced_profile_fact_finds_nothing(talk):
    talk.teach("Ann", "trait", "Nickname", "Ann")
    assert rows(Trait).update(replaced=True) == 1
    assert talk.recall("Nickname?") == ""


def test_the_latest_statement_comes_however_often_the_old_one_was_made(talk):
    old = talk("My locker code is 1111", "Код моего шкафчика 1111")
    new = talk(
        "After the swim they made me change the locker code to 2222",
        "После бассейна заставили сменить код шкафчика на 2222",
    )
    talk.load([*[(old, "OK")] * 40, *talk.filler(), (new, "OK"), *talk.filler()])
    block = talk.recall(talk("What is my locker code?", "Какой код у моего шкафчика?"))
    assert block.rindex(old) < block.index(new)


@pytest.mark.parametrize("kind", ["entry", "claim"])
def test_a_change_that_shares_no_word_comes_with_what_it_replaced(talk, kind):
    old, new = (
        talk("My flat overlooks the Spree", "Окна выходят на Шпрее"),
        talk("Hello from Lisbon", "Привет из Лиссабона"),
    )
    talk.bot.change(memory_prompt="Keep:\n---\nHome: <the city>")
    for text, city in ((old, "Berlin"), (new, "Lisbon")):
        talk.teach(text, kind, "Home", city)
    block = talk.recall(talk("Is the Spree near?", "Шпрее рядом?"))
    assert block.index(old) < block.index(new)
    assert new in talk.recall(talk("Where do I live?", "Где я живу?") if kind == "claim" else "Home?")


def test_the_model_is_told_only_when_matches_were_left_out(talk):
    runs = [(talk(f"I ran {n} miles", f"Я пробежал {n} км"), "OK") for n in range(40)]
    talk.load([*runs, (talk("I swam", "Я плавал"), "OK")])
    block = talk.recall(talk("How many times did I run?", "Сколько раз я пробежал?"))
    shown = sum(f"User: {said}\n" in block for said, _ in runs)
    assert re.search(rf"{WARNING[talk.language]}\D+(\d+)", talk.prompt)[1] == str(40 - shown)
    assert talk.recall(talk("When did I swim?", "Когда я плавал?"))
    assert WARNING[talk.language] not in talk.prompt


def test_the_history_tool_says_when_there_is_more(talk):
    talk.bot.change(tools=["history"])
    talk.load([*talk.filler(25), ("zebra", "OK")])
    for words, has_more in ((talk("puzzle", "задачка"), True), ("zebra", False)):
        talk.model.next("reply", use("search_history", words=words), "Done.")
        talk.bot.ask("Look it up")
        assert ("More messages may match" in talk.model.seen("reply")[-1].results[0]) == has_more


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What did you recommend for my knee?", True),
        ("You once mentioned a book", True),
        ("In our previous chat there was a recipe", True),
        ("Что ты мне тогда посоветовал?", True),
        ("Напомни твой список фильмов", True),
        ("Can you recommend a book?", False),
        ("Do you need my address?", False),
        ("What did I buy?", False),
        ("Ты помнишь, что я купил?", False),
        ("Ты знаешь где я работал?", False),
        ("Посоветуй книгу", False),
    ],
)
def test_a_question_about_the_bots_words_is_told_from_a_request(text, expected):
    assert cues.is_about_the_bots_words(text) == expected


def test_an_excerpt_goes_to_the_word_that_is_not_all_over_the_text():
    text = "hostel prices vary. " * 40 + "plain words. " * 20 + "Heron has a garden. " + "plain words. " * 20
    assert "Heron has a garden." in excerpt(text, terms_of("hostel garden"), 120)
