import pytest

from apps.memory.prompt import parse_prompt

SAME_CARD = [
    "Веди карточку питомца так:\n---\nКличка: <как зовут>\nКормлений: <число>",
    "\ufeffКличка: <как зовут>\r\nКормлений: <число>\r\n",
    "Карточка:\n- Кличка: [как зовут]\n- Кормлений: [число]\nПиши кратко.",
    "Формат:\n===\n1. Кличка: {как зовут}\n2) Кормлений: {{число}}\n===\nВажно: ничего не выдумывай",
    "• **Кличка:** (как зовут)\n• **Кормлений**: (число)",
    "Кличка — <как зовут>\n\nКормлений - «число»",
    "Веди карточку так: Кличка: <как зовут>, Кормлений: <число>.",
    "Запоминай следующее:\nКличка: как зовут\nКормлений: число",
    "Карточка питомца:\nКличка : <как зовут>\nКормлений:число\nВажно: пиши кратко",
    "```\nКличка <как зовут>\nКормлений [число]\n```",
    "Кличка:\u00a0<как зовут>;\n\tКормлений：<число>\nКЛИЧКА: <ещё раз>",
]


@pytest.mark.parametrize("prompt", SAME_CARD)
def test_loosely_typed_prompts_read_the_same(prompt):
    parsed = parse_prompt(prompt)
    assert [(field.label, field.hint) for field in parsed.fields] == [("Кличка", "как зовут"), ("Кормлений", "число")]
    assert not parsed.allows_notes


@pytest.mark.parametrize(
    ("prompt", "labels"),
    [
        ("Name:\nAge:", ["Name", "Age"]),
        ("Keep this card:\nName:\nAge:", ["Name", "Age"]),
        ("Name: ...\nAge: ___", ["Name", "Age"]),
        ("Weight (kg): <number>\nWalks today: <number> (at most 5)", ["Weight (kg)", "Walks today"]),
        ("🐶 Name: <name>\nWakes at: <HH:MM>", ["🐶 Name", "Wakes at"]),
        ("What does the pet eat?: <food>", ["What does the pet eat?"]),
        ("Name: <name>\nNotes: <anything>", ["Name", "Notes"]),
        ("Имя: <имя>\nНе любит: <что>\nФормат: <онлайн или очно>", ["Имя", "Не любит", "Формат"]),
        ("Name: <name>\nNever store: <passwords>\nПароли и карты - не сохранять", ["Name"]),
        ("Owner:\n- Name: <a>\n- Phone: <b>\nPet:\n- Name: <c>\n- Age: <d>", ["Name", "Phone", "Pet Name", "Age"]),
        ("Goal: what they want to reach", ["Goal"]),
    ],
)
def test_labels(prompt, labels):
    assert [field.label for field in parse_prompt(prompt).fields] == labels


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "Remember what the student finds hard.",
        "Remember these things: name, level, mistakes.",
        "Запоминай: имя, возраст и цели.\nВажно: без оценок.",
        "Remember their goals.\nFormat: <short bullet list>",
        "Запоминай, что клиент заказывал.\nНе запоминай: (пароли, карты)",
        "Remember their goals.\nTone: neutral\nLength: under 500 characters",
        "Things to track:\n- their name\n- their goal",
        "Keep notes on the client. See https://example.com for more.\nOur aim: a happy client.",
    ],
)
def test_prose_has_no_fields_and_allows_notes(prompt):
    assert (parse_prompt(prompt).fields, parse_prompt(prompt).allows_notes) == ((), True)


@pytest.mark.parametrize(
    ("sentence", "allowed"),
    [
        ("Also remember anything else important.", True),
        ("Keep other useful facts too", True),
        ("Don’t forget anything else worth knowing.", True),
        ("Также запоминай всё важное.", True),
        ("И другие полезные факты", True),
        ("Do not store anything else.", False),
        ("Ничего другого не запоминай. Остальное игнорируй.", False),
        ("Remember anything else important and do not invent facts.", True),
        ("Запоминай и другие важные факты, ничего не выдумывай.", True),
        ("Do not store passwords, cards or anything else.", False),
        ("Keep it short.", False),
    ],
)
def test_sentence_may_ask_for_more_than_the_fields(sentence, allowed):
    assert parse_prompt(f"Name: <name>\nAge: <years>\n{sentence}").allows_notes == allowed


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("Allergies: what they cannot eat", "Allergies"),
        ("Style: clothes they like", "Style"),
        ("Стиль: casual или классика", "Стиль"),
        ("Format: online or in person", "Format"),
        ("Length: hair length", "Length"),
        ("Store: which branch they visit", "Store"),
        ("Примечание: любые детали", "Примечание"),
        ("Аллергии — что нельзя есть", "Аллергии"),
        ("How many times he went outside: a number", "How many times he went outside"),
        ("Weight: in kilos <a number>", "Weight"),
        ("Phone:", "Phone"),
        ("Style:", "Style"),
        ("Loyalty card:", "Loyalty card"),
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n", "\nBe careful.\n"])
def test_labelled_line_is_a_field_wherever_it_stands(line, label, gap):
    parsed = parse_prompt(f"Name: <name>\nAge: <years>{gap}{line}")
    assert ([field.label for field in parsed.fields], parsed.ignored) == (["Name", "Age", label], ())


@pytest.mark.parametrize(
    ("prompt", "labels"),
    [
        ("Pet card:\nName:", ["Name"]),
        ("Name:\nAge: <years>", ["Name", "Age"]),
        ("Pet card:\nName:\nAge:", ["Name", "Age"]),
        ("Name: <name>, City: where they live", ["Name", "City"]),
        ("Name: <name>\nEach day:\nSteps: <number>", ["Name", "Steps"]),
        ("Здоровье:\nВес: <кг>\n\nПитание:\nЗавтрак: <что>", ["Вес", "Завтрак"]),
        ("Owner:\nName: <a>\nPet:\nName: <b>", ["Name", "Pet Name"]),
        ("Name: <name>\n\nWe open at 9:30 on weekdays", ["Name"]),
    ],
)
def test_titles_are_told_from_fields(prompt, labels):
    assert [field.label for field in parse_prompt(prompt).fields] == labels


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("Important: be brief", "instruction"),
        ("Style: short bullet points", "instruction"),
        ("Language: answer in Russian", "instruction"),
        ("Never store: passwords", "prohibition"),
        ("Не запоминай: <пароли>", "prohibition"),
        ("Keep the card like this:", "title"),
        ("NAME: <again>", "duplicate"),
        (f"{'Very ' * 13}long: <x>", "too_long"),
        ("123: <x>", "no_letters"),
        ("Our shop sells just one thing: shoes", "sentence"),
        ("Этот бот — дневник собаки", "sentence"),
    ],
)
def test_labelled_line_that_is_no_field_says_why(line, reason):
    parsed = parse_prompt(f"Name: <name>\nAge: <years>\n\n{line}")
    assert (len(parsed.fields), [(one.text, one.reason) for one in parsed.ignored]) == (2, [(line, reason)])


def test_list_without_colons_says_what_it_lacks():
    assert [one.reason for one in parse_prompt("Dog's name\nTimes he ate\nWhat he ate").ignored] == ["no_colon"] * 3


@pytest.mark.parametrize(
    "prompt",
    ["Name: <name>\n\nOther: anything else important", "Remember their goals.\nAllergies: what they cannot eat"],
)
def test_field_apart_from_any_list_does_not_stop_the_notes_that_the_prompt_asks_for(prompt):
    parsed = parse_prompt(prompt)
    assert (parsed.allows_notes, parsed.fields[-1].label) == (True, prompt.split("\n")[-1].partition(":")[0])
