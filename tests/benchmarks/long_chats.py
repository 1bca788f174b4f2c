"""Long chats between a person and a wordy bot, with questions and the words that answer each.

The generated ones and their labels were written by a model. LoCoMo's labels are its authors'.
"""

import itertools
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

REPLY_LENGTH = 1500
SESSIONS, TURNS = 48, 5


@dataclass
class LongChat:
    messages: list = field(default_factory=list)  # A time, a role and a text.
    questions: list = field(default_factory=list)  # A kind, a text, and the evidence: words of one message each.


WORDS = {
    "en": {
        "things": "bicycle,camera,guitar,aquarium,tent,printer,sofa,telescope,kayak,oven,laptop,piano",
        "places": "Lisbon,Oslo,Kyoto,Tbilisi,Dublin,Quito,Riga,Porto",
        "small talk": [
            "Can you give me some tips on looking after a {thing}?",
            "What should a beginner know before they buy a {thing}, and how much does a good one cost?",
            "I'm planning a trip to {place} and wonder what to see there in three days, if the weather is bad.",
            "That helps, thanks. Could you say more about the second point, and how long it usually takes?",
            "A friend of mine keeps talking about her {thing}. Is it worth repairing an old one, or is that a waste?",
            "Write a short story about a {thing} that was lost in {place}.",
            "I have been busy at work and want a plan for the weekend that leaves some time for rest and for cooking.",
        ],
        "aside": ["By the way, {}.", "Oh, and {}.", "I should add that {}."],
        "echo": [
            "When it comes to {} and {}, it helps to start small and see what suits you.",
            "Many people find that {} matters more than {}, so keep both in mind.",
            "A good rule for {} is to set aside some time each week, and to compare it with {}.",
            "If you buy or pay for anything to do with {}, check the total cost, and ask about {} too.",
        ],
        "bought": ("I got my {thing} from a shop called {name}", "Which shop is my {thing} from?"),
        "total": (
            "I paid {number} euros to have the {thing} repaired",
            "How much did I pay for {thing} repairs in total?",
        ),
        "changed": ("I keep the {thing} in room {number}", "the {thing} has moved to room {number}"),
        "changed question": "Which room do I keep the {thing} in?",
        "bot": ("For insuring a {thing}, try {name}.", "Whom did you suggest for insuring my {thing}?"),
        "dated": ("I had lunch with {name}", "Whom did I meet on {day:%Y-%m-%d}?"),
    },
    "ru": {
        "things": "велосипед,фотоаппарат,синтезатор,аквариум,рюкзак,принтер,диван,телескоп,каяк,чайник,ноутбук,рояль",
        "places": "Лиссабон,Осло,Киото,Тбилиси,Дублин,Кито,Мадрид,Порту",
        "small talk": [
            "Подскажи, как правильно чистить и хранить {thing}?",
            "Что нужно знать новичку, прежде чем купить {thing}, и сколько стоит хороший?",
            "Я собираюсь в {place} и думаю, что там посмотреть за три дня, если будет плохая погода.",
            "Спасибо, это полезно. Расскажи подробнее про второй пункт: сколько времени это обычно занимает?",
            "Подруга всё время хвалит свой {thing}. Есть ли смысл отдавать старый в ремонт, или это пустая трата?",
            "Напиши короткий рассказ про {thing}, который уехал в {place}.",
            "У меня было много работы, и я хочу план на выходные, чтобы осталось время на отдых и готовку.",
        ],
        "aside": ["Кстати, {}.", "Да, и ещё: {}.", "Добавлю, что {}."],
        "echo": [
            "Если говорить про «{}» и «{}», лучше начать с малого и понять, что вам подходит.",
            "Многие считают, что «{}» важнее, чем «{}», поэтому помните о том и о другом.",
            "Хорошее правило для темы «{}»: выделять немного времени каждую неделю и сравнивать с темой «{}».",
            "Прежде чем купить или заплатить за «{}», проверьте общую цену и спросите про «{}».",
        ],
        "bought": ("мой {thing} из магазина {name}", "В каком магазине я брал {thing}?"),
        "total": (
            "я заплатил {number} евро за ремонт, сломался {thing}",
            "Сколько всего я заплатил за ремонт: {thing}?",
        ),
        "changed": ("я держу {thing} в комнате {number}", "{thing} переехал в комнату {number}"),
        "changed question": "В какой комнате я держу {thing}?",
        "bot": ("Застраховать {thing} можно в {name}.", "Где ты советовал застраховать {thing}?"),
        "dated": ("я обедал с {name}", "С кем я виделся {day:%d.%m.%Y}?"),
    },
}


def wordy_reply(chance, said, point, echoes, asides):
    """Repeats the person's words among other talk, with its own point somewhere in the first half."""
    words = re.findall(r"[^\W\d]{4,}", said) or ["that"]
    sentences = []
    while sum(map(len, sentences)) < REPLY_LENGTH:
        echo = chance.choice(echoes).format(chance.choice(words), chance.choice(words))
        sentences.append(echo if chance.random() < 0.5 else chance.choice(asides))
    sentences.insert(chance.randrange(len(sentences) // 2 + 1), point)
    return " ".join(filter(None, sentences))


def generated(chance, language):
    words, chat, numbers = WORDS[language], LongChat(), itertools.count(101)
    things, places = words["things"].split(","), words["places"].split(",")
    start = datetime(2024, 1, 8, 12, tzinfo=UTC)
    times = [start + timedelta(days=3 * (n // TURNS), minutes=2 * (n % TURNS)) for n in range(SESSIONS * TURNS)]
    free, facts, points = chance.sample(range(len(times)), len(times)), {}, {}

    def state(wordings, thing, said=facts):
        turns = sorted(free.pop() for _ in wordings)
        for turn, wording in zip(turns, wordings, strict=True):
            said[turn] = wording.format(thing=thing, number=(number := next(numbers)), name=f"Zed{number}")
        return turns

    for thing in things:
        for kind, count, said in (("bought", 1, facts), ("total", 4, facts), ("bot", 1, points), ("dated", 1, facts)):
            turns = state([words[kind][0]] * count, thing, said)
            question = words[kind][1].format(thing=thing, day=times[turns[0]])
            chat.questions.append((kind, question, [said[turn] for turn in turns]))
        old, new = words["changed"]
        *_, last = state([old, old, old, new], thing)
        chat.questions.append(("changed", words["changed question"].format(thing=thing), [facts[last]]))

    def small_talk():
        return chance.choice(words["small talk"]).format(thing=chance.choice(things), place=chance.choice(places))

    for turn, time in enumerate(times):
        said = " ".join(small_talk() for _ in range(chance.randint(1, 3)))
        said += f" {chance.choice(words['aside']).format(facts[turn])}" if turn in facts else ""
        asides = [chance.choice(words["echo"]).format(*chance.sample(things + places, 2)) for _ in range(2)]
        reply = wordy_reply(chance, said, points.get(turn, ""), words["echo"], asides)
        chat.messages += [(time, "user", said), (time + timedelta(minutes=1), "assistant", reply)]
    return chat


def recast(chance, sample, others):
    """A LoCoMo conversation whose second speaker is the bot, padded with echoes and with the other conversations."""
    conversation, chat, turns = sample["conversation"], LongChat(), {}
    person, bot = conversation["speaker_a"], conversation["speaker_b"]
    asides = [turn["text"] for other in others for _, turn in _turns_of(other["conversation"])]
    said = ""
    for time, turn in _turns_of(conversation):
        turns[turn["dia_id"]], text = turn, re.sub(rf",? ?\b(?:{person}|{bot})\b", "", turn["text"])
        turn["evidence"] = " ".join(text.split())[:200]
        if turn["speaker"] == person:
            chat.messages.append((time, "user", said := text))
        else:
            chat.messages.append((time, "assistant", wordy_reply(chance, said, text, WORDS["en"]["echo"], asides)))
    for asked in sample["qa"]:
        evidence = [turns[one] for one in asked.get("evidence", []) if one in turns]
        speakers = {turn["speaker"] for turn in evidence}
        if asked["category"] <= 4 and len(speakers) == 1:
            question = asked["question"]
            for name, whose, who in ((person, "my", "I"), (bot, "your", "you")):
                question = question.replace(f"{name}'s", whose).replace(name, who)
            kind = "person" if speakers == {person} else "bot"
            question = question if kind == "person" else f"You told me once. {question}"
            chat.questions.append((kind, question, [turn["evidence"] for turn in evidence]))
    return chat


def _turns_of(conversation):
    for session in sorted(int(key[8:]) for key in conversation if re.fullmatch(r"session_\d+", key)):
        began = datetime.strptime(f"{conversation[f'session_{session}_date_time']} +0000", "%I:%M %p on %d %B, %Y %z")
        for offset, turn in enumerate(conversation[f"session_{session}"]):
            yield began + timedelta(seconds=20 * offset), turn
