"""The starter template, end to end. The scripted model sees only its prompt, so it counts from what memory shows it."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db.models.functions import Now
from django.utils import timezone

from apps.bots.starters import starters
from apps.core.jobs.enqueue import enqueue
from apps.core.models import Job
from apps.memory.prompt import parse_prompt
from tests.support import meanwhile, work

ZONE = ZoneInfo("Asia/Vladivostok")
STORIES = {
    "en": {
        "messages": ["His name is Rex", "He ate porridge", "We went for two walks", "He had fish", "He has a limp"],
        "facts": ["Rex", "porridge", "2", "fish", "a limp"],
    },
    "ru": {
        "messages": ["Его зовут Тузик", "Съел кашу", "Гуляли два раза", "Потом ел рыбу", "Вечером хромал"],
        "facts": ["Тузик", "каша", "2", "рыба", "хромал"],
    },
}


class Diary:
    def __init__(self, owner, model, language):
        starter = starters()[f"pet-diary.{language}"]
        self.bot = owner.bot(**starter.values, daily_fields=starter.daily_fields, time_zone=ZONE.key)
        self.labels = [field.label for field in parse_prompt(starter.values["memory_prompt"]).fields]
        self.messages, self.facts = STORIES[language].values()
        model.always("memory", self.read)

    def read(self, call):
        name, meals, food, walks, odd = self.labels
        days_ago = int("yesterday" in str(call.numbered))
        section = call.last.split("(days_ago 1)\n" if days_ago else "\nMEMORY\n")[1].split("\n\n")[0]
        known = {
            label: value for label, value in re.findall(r"^(.+?)(?: \(.*\))?: (.*)", section, re.M) if value != "—"
        }
        sources = {}
        for number, text in call.numbered.items():
            index = next(index for index, message in enumerate(self.messages) if message in text)
            fact = self.facts[index]
            if index in (1, 3):
                new = {meals: str(int(known.get(meals, 0)) + 1), food: ", ".join(filter(None, [known.get(food), fact]))}
            else:
                new = {{0: name, 2: walks, 4: odd}[index]: fact}
            known |= new
            for label in new:
                sources.setdefault(label, []).append(number)
        changes = [{"label": label, "value": known[label], "sources": numbers} for label, numbers in sources.items()]
        return {"set": [change | {"days_ago": days_ago} for change in changes], "remove": []}

    def card(self, *values):
        return "\n".join(f"{label}: {value}" for label, value in zip(self.labels, values, strict=True))

    def assert_whole_day(self):
        name, porridge, _, fish, limp = self.facts
        assert self.bot.memory()["text"] == self.card(name, 2, f"{porridge}, {fish}", 2, limp)
        sources = [[self.messages[index] for index in indexes] for indexes in ([0], [1, 3], [1, 3], [2], [4])]
        assert self.bot.sources() == dict(zip(self.labels, sources, strict=True))


@pytest.fixture
def clock(monkeypatch):
    """Sets the local time in the bot's zone, and returns it as Telegram's timestamp."""

    def set_to(day, hour=12, minute=0):
        moment = datetime(2027, 3, 1, hour, minute, tzinfo=ZONE) + timedelta(days=day - 1)
        monkeypatch.setattr(timezone, "now", lambda: moment.astimezone(UTC))
        return int(moment.timestamp())

    return set_to


@pytest.fixture(params=STORIES)
def diary(request, owner, model):
    return Diary(owner, model, request.param)


def test_five_messages_fill_the_card(diary, clock):
    for text in diary.messages:
        diary.bot.ask(text, date=clock(1))
    diary.assert_whole_day()


def test_it_is_the_same_when_they_arrive_as_one_batch(diary, clock):
    for text in diary.messages:
        diary.bot.write(text, date=clock(1))
    work()
    diary.assert_whole_day()


def test_it_is_the_same_when_every_update_job_runs_twice(diary, model, owner, clock):
    def second_worker():
        Job.objects.filter(kind="memory").update(lease_until=Now() - timedelta(seconds=1), token=None)
        work("memory")

    for text in diary.messages:
        model.next("memory", lambda call: meanwhile(second_worker, diary.read(call))(call))
        diary.bot.ask(text, date=clock(1))
        enqueue("memory", diary.bot.chat()["id"], owner.member.workspace_id)
        work()
    assert len(model.seen("memory")) == 10
    diary.assert_whole_day()


def test_day_thirty_shows_that_day_alone_and_replies_see_the_last_few(diary, model, clock):
    name, porridge, _, fish, limp = diary.facts
    diary.bot.ask(diary.messages[0], date=clock(1))
    for day in range(1, 30):
        for text in diary.messages[1:]:
            diary.bot.write(text, date=clock(day))
        work()
    clock(30, hour=0)
    assert diary.bot.memory()["text"] == diary.card(name, "—", "—", "—", "—")
    diary.bot.ask(diary.messages[3], date=clock(30))
    assert diary.bot.memory()["text"] == diary.card(name, 1, fish, "—", "—")
    system = model.seen("reply")[-1].system
    assert f"2027-03-29\n{diary.card(name, 2, f'{porridge}, {fish}', 2, limp).partition(chr(10))[2]}" in system
    assert "2027-03-26" not in system
    assert len(diary.bot.memory()["entries"]) == 1 + 29 * 4 + 2


def test_message_counts_for_its_own_local_day_however_late_it_is_applied(diary, clock):
    diary.bot.write(diary.messages[1], date=clock(1, 23, 59))
    diary.bot.write(diary.messages[3], date=clock(2, 0, 1))
    clock(5)
    work()
    eaten = {e["day"]: e["value"] for e in diary.bot.memory()["entries"] if e["label"] == diary.labels[2]}
    assert eaten == {"2027-03-01": diary.facts[1], "2027-03-02": diary.facts[3]}


def test_yesterday_updates_yesterdays_entry(diary, clock):
    diary.bot.ask(diary.messages[1], date=clock(1))
    diary.bot.ask(f"yesterday: {diary.messages[3]}", date=clock(2))
    meals = {e["day"]: e["value"] for e in diary.bot.memory()["entries"] if e["label"] == diary.labels[1]}
    assert meals == {"2027-03-01": "2"}
