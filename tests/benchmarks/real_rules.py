"""Whether a question about pets fetches a rule about a puppy, among 200 others, with a real embedding model.

    REAL_EMBEDDINGS=http://127.0.0.1:8080/v1 ./dev test tests/benchmarks/real_rules.py -s

The rules and questions were written by a model.
"""

import itertools
import os
from urllib.parse import quote

import pytest

from apps.search.terms import terms_of
from tests.support import work

SUBJECTS = {
    "en": """recipes, flights, taxes, a mortgage, running, sleep, coffee, wine, gardening, car repair, invoices,
        passwords, films, music, chess, school homework, birthdays, the weather, hotels, furniture, laundry,
        medicines, the dentist, job interviews, rent, insurance, cycling, swimming, photography, novels, phones,
        printers, spreadsheets, weddings, toddlers, haircuts, shoes, parcels, fishing, house plants""",
    "ru": """рецепты, авиабилеты, налоги, ипотеку, бег, сон, кофе, вино, огород, ремонт машины, счета, пароли, фильмы,
        музыку, шахматы, школьные уроки, дни рождения, погоду, гостиницы, мебель, стирку, лекарства, стоматолога,
        собеседования, аренду, страховку, велосипед, плавание, фотографию, романы, телефоны, принтеры, таблицы, свадьбу,
        малышей, стрижку, обувь, посылки, рыбалку, комнатные растения""",
}
FORMS = {
    "en": [
        *("When asked about {}, keep the advice short.", "When buying anything for {}, give prices in euros."),
        *(
            "For {}, recommend two options.",
            "Before planning {}, ask what day suits.",
            "On {}, say what to care about.",
        ),
    ],
    "ru": [
        *(
            "На вопрос про {} давай короткий совет.",
            "Про {}: цены покупок называй в рублях.",
            "Про {} советуй два варианта.",
        ),
        *("Если речь про {}, уточни удобный день.", "В разговоре про {} скажи, о чём позаботиться."),
    ],
}
PUPPY = {
    "en": ("Puppy", "The puppy is allergic to chicken, so never suggest it."),
    "ru": ("Щенок", "У щенка аллергия на курицу, не предлагай её."),
}
QUESTIONS = {
    "en": [
        *("What should I feed my pet?", "Any advice about pets?", "What treats can I buy for a pet?"),
        *("How do I care for a pet?", "Which pet food do you recommend?"),
    ],
    "ru": [
        *("Чем кормить питомца?", "Дай совет про домашних животных", "Какие лакомства купить питомцу?"),
        *("Как ухаживать за домашним животным?", "Какой корм для питомцев посоветуешь?"),
    ],
}


@pytest.mark.parametrize("language", ["en", "ru"])
def test_a_question_about_pets_finds_the_puppy(bot, settings, language):
    settings.EMBEDDING_BASE_URL = os.environ["REAL_EMBEDDINGS"]
    for subject, form in itertools.product(map(str.strip, SUBJECTS[language].split(",")), FORMS[language]):
        bot.rule(subject.capitalize(), form.format(subject))
    title = bot.rule(*PUPPY[language])["title"]
    work()
    assert bot.get("embeddings/")["done"] == 201
    places = []
    for question in QUESTIONS[language]:
        assert not {*terms_of(question)} & {*terms_of(" ".join(PUPPY[language]))}
        titles = [rule["title"] for rule in bot.get(f"rules/fetched/?q={quote(question)}")["results"]]
        places.append(titles.index(title) + 1 if title in titles else None)
        print(f"\n{places[-1]}: {question} {titles}")
    print(f"Found for {sum(map(bool, places))} of {len(places)} questions.")
    assert places[0]
