"""The lists of fields below are model-labelled."""

import pytest

from apps.bots.starters import starters
from apps.memory.kinds import guess_kinds
from apps.memory.prompt import parse_prompt

FIELDS = {
    "lasting": """
        Dog's name; Name: the pet's name; Breed; Age: years; Food: what it eats; Favourite food; Target weight: kg;
        Daily calorie goal; Number of children; Shoe size; Height: cm; Allergies: what they cannot eat; City; Phone;
        Starting weight; Birth weight; Step goal: a number; Usual bedtime; Workout preferences; Diet: vegan or not;
        Medications: what they take regularly; Diagnosis; Blood type; Last visit: date; Next appointment; Budget;
        Monthly income; Salary; Sober since: date; Triggers: what makes them want to drink; Orders: what they bought;
        Company size; Deal stage; Level: A1 to C2; Usual mistakes; Lessons done: a number; Interests; Goal;
        Workouts per week; Feeding schedule; Walk route: where he likes to walk; Sleep problems; Next steps;
        Fears: what scares it; Vet; Vaccinations: which it has had; Parcel weight; Pain points: what the lead needs;
        Style: clothes they like; Meals per day: how many he usually gets; Total spent: over all time; Toy; Notes;
        Bed: where it sleeps; Education: where they studied; Work experience: where they worked; Water filter model;
        Favourite drink; Coping strategies: what helps; Savings goal; Injuries; Personal best; Days sober; Кличка;
        Имя: как зовут; Порода; Возраст; Любимая еда; Еда: что ест; Целевой вес; Желаемый вес: кг; Рост: см;
        Норма калорий в день; Количество детей; Размер обуви; Аллергии: что нельзя есть; Город; Телефон: номер;
        Заказы: что покупал; Начальный вес; Вес при рождении; Цель по шагам; Диагноз; Группа крови; Бюджет;
        Лекарства: что принимает постоянно; Последний визит; Доход в месяц; Дата отказа от алкоголя; Уровень;
        Частые ошибки; Интересы; Тренировок в неделю; Режим кормления; Корм: какой марки; Следующий шаг; Водитель;
        Опыт: где работал; Прививки: какие делали; Этап сделки; Что любит; Чего боится; Вес посылки; Стаж курения
    """,
    "summed": """
        Times he ate; What he ate; Times he ate: a number; What he ate: the food; Meals; Meals: how many, a number;
        Steps; Water: glasses; Walks; Calories; Protein: grams; Workout: what they did; Money spent; Expenses;
        Breakfast; Lunch; Snacks; Feedings; Diapers; Naps; Formula: ml drunk; Cigarettes: how many smoked;
        Drinks: how many they had; Cravings: how many times; New words: words they learned; Minutes practised;
        Pages read; Calls made; Sales today; Revenue: for the day; Pills taken; Panic attacks: how many; Push-ups;
        Distance: km run; Hours worked; Tasks done; Screen time; Food: what the pet ate; Coffee: cups; Poops;
        Today's plan; Gratitude: three good things; How many times he went out; Exercises solved; Daily spending;
        Сколько раз ел; Что ел; Сколько раз гулял: число; Шаги; Вода: стаканов; Прогулки; Калории; Кормлений; Белок: г;
        Тренировка: что делал; Расходы; Потрачено; Завтрак; Ужин; Перекусы; Подгузники; Сигареты: сколько выкурил;
        Новые слова: какие выучил; Минут: сколько занимался; Прочитано страниц; Звонки: сколько сделал; Выручка;
        Продажи за день; Отжимания; Пробежка: км; Сделано; Еда: что ел; Что съела; Выпито воды; План на сегодня;
        Приступы: сколько раз; Таблетки: какие принял; Траты; Приёмы пищи
    """,
    "measured": """
        Weight; Weight: kg; Mood; Mood: 1 to 10; Temperature; Blood pressure; Pulse; Blood sugar; How he feels;
        Pain level; Anxiety: 0-10; Energy; Stress level; Sleep: hours slept; Sleep quality; Bedtime; Woke up at;
        Appetite; Waist: cm; Resting heart rate; Today's weight; Current weight; Wellbeing; Body fat: %; Вес; Вес: кг;
        Настроение; Температура; Давление; Пульс; Сахар в крови; Самочувствие; Как себя чувствует; Уровень боли;
        Тревога: от 1 до 10; Уровень стресса; Сон: сколько часов спал; Аппетит; Талия: см; Вес утром; Во сколько лёг;
        Текущий вес; Энергия; Сатурация
    """,
}
# Written after the rules, to see how they do on wording that they were not made for.
RARER_FIELDS = {
    "lasting": """
        Horse's name; Stable; Coat colour; Spayed; Flea treatment: which product; Sleeping spot; Child's age; Nursery;
        First words; School year; Subjects; Learning style; Homework policy; Ring size; Wishlist;
        Complaints: past issues; Therapy goals; Medication allergies; Family history; Emergency contact; Mortgage;
        Credit score; Net salary; Quit date; Why they quit; Industry; Competitors; Contract value; Training days;
        Dietary restrictions; Water goal: litres; Wake-up goal; Running shoes; Marathon time; Pregnancy week; Partner;
        Cuisine: what they enjoy; Cooking skill; Plants: which they own; Visa status; Guests: how many;
        Bedrooms: a number; Food allergies; Имя ребёнка; Детский сад; Школа; Предметы; Размер кольца; Список желаний;
        Цели терапии; Наследственность; Экстренный контакт; Ипотека; Зарплата; Почему бросил; Отрасль; Конкуренты;
        Сумма договора; Дни тренировок; Ограничения в еде; Норма воды; Кроссовки; Партнёр; Кухня: какую любит;
        Растения; Сколько комнат; Гостей: сколько; Пищевая аллергия; Любимое лакомство; Чем кормят;
        Хронические болезни; Место работы; Сколько детей; Питомец; Вуз
    """,
    "summed": """
        Times fed; What the cat ate; Hay: kg given; Rides: minutes; Dirty diapers; Milk: ml; Tantrums: how many;
        Problems solved; Vocabulary learned; Reading: pages; Coffees; Taxi fares: what they paid; Income today;
        Vapes: how many puffs; Meetings held; Leads contacted; Pull-ups; Cycling: km; Carbs; Junk food: what they had;
        Meditation: minutes; Meds taken; Seizures; Kind acts; What I ate; Outings: how many times; Active minutes;
        Money in; Hot flashes: a count; Glasses of water; Cash spent; Bathroom trips; Сколько раз кормили;
        Что съел кот; Сено: сколько дали; Молоко: мл; Истерики: сколько было; Выучено слов; Чтение: страниц;
        Кофе: чашек; Такси: сколько заплатил; Доход за сегодня; Затяжки: сколько; Обработано заявок; Приседания;
        Велосипед: км; Углеводы; Медитация; Принятые лекарства; Что я ел; Выгулы; Сколько воды выпил; Сколько прошёл;
        Потраченные деньги; Сколько раз покакал; Съел за день; Занятия: сколько минут
    """,
    "measured": """
        Baby's weight; Fasting glucose; BP; Oxygen level; Sleep score; Anxiety level; Motivation: 1-10; Knee pain;
        Mood today; How they are feeling; Fever; Neck: cm; Skin condition; Tiredness; Lights out: time;
        Confidence: 1 to 5; Вес малыша; Сахар натощак; Артериальное давление; Качество сна; Уровень тревоги;
        Мотивация: 1-10; Настроение дня; Как самочувствие; Температура тела; Шея: см; Усталость; Во сколько встал;
        Уверенность: от 1 до 5; Пульс в покое
    """,
}


def kinds_in(prompt):
    return [str(kind) for kind in guess_kinds(parse_prompt(prompt))]


def mistakes_in(labelled):
    """Each field is guessed alone, with no heading or neighbour to help."""
    fields = [(field.strip().partition(": "), kind) for kind, text in labelled.items() for field in text.split(";")]
    guesses = [(label, hint, kind, *kinds_in(f"{label}: <{hint}>")) for (label, _, hint), kind in fields]
    return [guess for guess in guesses if guess[2] != guess[3]], len(guesses)


def test_common_fields_get_their_kinds():
    assert mistakes_in(FIELDS)[0] == []


def test_rarer_fields_mostly_get_their_kinds_and_a_lasting_one_is_hardly_ever_made_daily():
    mistakes, total = mistakes_in(RARER_FIELDS)
    assert len(mistakes) <= total * 0.12
    assert sum(kind == "lasting" for _label, _hint, kind, _guess in mistakes) <= 2


@pytest.mark.parametrize(
    ("prompt", "kinds"),
    [
        ("Dog's name:\nTimes he ate:\nWhat he ate:", "lss"),
        ("Dog's name:\nTimes he ate: <a number>\nWhat he ate: <food>", "lss"),
        ("Keep this:\n- Dog’s name: his name\n- Times he ate: how many\n- What he ate: a list", "lss"),
        ("Times he ate: <usually 2 or 3>\nWhat he ate: <brand, and whether he likes it>", "ss"),
        ("Кличка собаки:\nСколько раз ела:\nЧто ела:", "lss"),
        ("Hobby: <a>\nEach day:\nKnitting: <rows>\nMood: <word>\n\nYarn: <which>", "lsml"),
        ("Каждый день записывай:\nИмя: <имя>\nСтихи: <какие>\nЦель по шагам: <число>", "lsl"),
        ("Имя: <имя>\n\n## Дневник\nСтихи: <какие>", "ls"),
        ("Веди дневник клиента:\nИмя:\nСтихи:\nЕда:\nСимптомы:", "llss"),
        ("Name:\nFood:\nSymptoms:", "lll"),
        ("Name:\nFood:\nSteps:", "lss"),
        ("Permanent:\nWeight: <kg>\n\nDaily:\nSteps: <number>", "ls"),
        ("Yarn: <which>\nKnitting: <rows>\nReset knitting every day.", "ls"),
        ("Yarn: <which>\nKnitting: <rows>\nDo not reset yarn every day.", "ll"),
        ("The user writes to you every day.\nYarn: <which>\nCity: <where>", "ll"),
    ],
)
def test_headings_sentences_and_neighbours_count(prompt, kinds):
    assert "".join(kind[0] for kind in kinds_in(prompt)) == kinds


def kinds_of(bot):
    return "".join(field["kind"][0] for field in bot["memory_fields"])


STARTERS = {
    "pet-diary": "lssss",
    "language-tutor": "lllllss",
    "fitness-coach": "lllssmm",
    "shop-support": "lllll",
    "personal-assistant": "llllss",
}


@pytest.mark.parametrize("slug", starters())
def test_starter_gets_the_same_kinds_with_its_daily_fields_as_from_its_prompt_alone(owner, slug):
    starter = starters()[slug]
    made = owner.call("POST", "bots/", {**starter.values, "daily_fields": starter.daily_fields})
    guessed = "".join(kind[0] for kind in kinds_in(starter.values["memory_prompt"]))
    assert kinds_of(made) == guessed == STARTERS[slug[:-3]]


COACH = "Name: <the client's name>\nSteps: <how far they walked>\nWeight: <kg>"


def test_kinds_are_guessed_without_a_model(bot, model):
    assert (kinds_of(bot.change(memory_prompt=COACH)), model.calls) == ("lsm", [])


@pytest.mark.parametrize(
    ("told", "kinds"),
    [
        ({"daily_fields": []}, "lll"),
        ({"daily_fields": ["weight", "Name"]}, "slm"),
        ({"field_kinds": {"weight": "lasting"}}, "lsl"),
        ({"daily_fields": ["Steps"], "field_kinds": {"Steps": "measured"}}, "lml"),
    ],
)
def test_what_the_owner_says_wins_and_stays(bot, told, kinds):
    made = bot.change(memory_prompt=COACH, **told)
    assert kinds_of(made) == kinds
    assert kinds_of(bot.change(daily_fields=made["daily_fields"])) == kinds
    assert kinds_of(bot.change(memory_prompt=COACH.replace("Steps", "Mileage") + "\nMood: <word>")) == kinds + "m"
    bot.change(memory_prompt="")
    assert kinds_of(bot.change(memory_prompt=COACH.replace("Steps", "Mileage"))) == kinds


@pytest.mark.parametrize(
    "told",
    [
        {"field_kinds": {"Nothing": "summed"}},
        {"field_kinds": {"Food": "weekly"}},
        {"field_kinds": {"Food": "summed"}, "daily_fields": []},
    ],
)
def test_kind_that_cannot_be_followed_is_refused(bot, owner, told):
    refused = owner.api("PATCH", f"bots/{bot.id}/", told)
    assert (refused.status_code, list(refused.json()["fields"])) == (400, ["field_kinds"])


@pytest.mark.parametrize(
    "line",
    ["Встреча: <когда следующая>", "Занятие: <день и время>", "Steps: <next steps we agreed>", "Breakfast: <included>"],
)
def test_hint_about_what_is_to_come_makes_a_field_lasting(line):
    assert guess_kinds(parse_prompt(f"Meals: <how many today>\n{line}")) == ["summed", "lasting"]
