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
