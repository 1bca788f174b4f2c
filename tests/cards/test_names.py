import pytest

from apps.cards.naming.identity import Likeness, compare, of_a_person, of_a_thing
from apps.cards.naming.search import Text


@pytest.mark.parametrize(
    ("one", "other", "likeness"),
    [
        ("Иван Петров", "Ivan Petrov", Likeness.FULL),
        ("Иван Петров", "Ивану Петрову", Likeness.FULL),
        ("Иван Петров", "Петров Ваня", Likeness.FULL),
        ("Иван Петров", "Петровым", Likeness.LIKELY),
        ("Иван Петров", "Иван Сергеевич Петров", Likeness.FULL),
        ("Юлия Щербакова", "Julia Scherbakova", Likeness.FULL),
        ("Дмитрием Соколовским", "Dmitry Sokolovsky", Likeness.FULL),
        ("Марии Соколовской", "Maria Sokolovskaya", Likeness.FULL),
        ("Алексей Фёдоров", "Alexey Fyodorov", Likeness.FULL),
        ("Anna @anna_k", "@ANNA_K", Likeness.CERTAIN),
        ("Саша", "Александр Петров", Likeness.DOUBTFUL),
        ("Анна", "Anna", Likeness.DOUBTFUL),
        ("Роман Абрамович", "Абрамович", Likeness.DOUBTFUL),
        ("Анна Петрова", "Анна Смирнова", Likeness.DIFFERENT),
        ("Иван Петров", "Анна Петрова", Likeness.DIFFERENT),
        ("Иван Петров", "Олег Петров", Likeness.DIFFERENT),
        ("Иван Петров", "И. С. Петров", Likeness.LIKELY),
        ("Иван Петров", "А. Петров", Likeness.DIFFERENT),
        ("Сергей Иванович", "Сергей Петрович", Likeness.DIFFERENT),
        ("Иван Петрович Сидоров", "Иван Иванович Сидоров", Likeness.DIFFERENT),
        ("Anna Maria Lopez", "Anna Maria Schmidt", Likeness.DIFFERENT),
        ("Juan Carlos Perez", "Juan Carlos Gomez", Likeness.DIFFERENT),
        ("John Smith Jr", "John Smith Sr", Likeness.DIFFERENT),
        ("John Smith", "Mrs Smith", Likeness.DIFFERENT),
        ("Иван Петров", "водитель Ивана Петрова", Likeness.DIFFERENT),
        ("Иван Петров", "Ivan Petrov's lawyer", Likeness.DIFFERENT),
        ("Анна", "брат Анны", Likeness.DIFFERENT),
    ],
)
def test_how_alike_two_names_are(one, other, likeness):
    assert compare(of_a_person(one), of_a_person(other)) == compare(of_a_person(other), of_a_person(one)) == likeness


def test_a_project_is_the_same_in_any_case_and_alphabet():
    assert compare(of_a_thing("проект «Ромашка»"), of_a_thing("Romashka")) == Likeness.LIKELY
    assert compare(of_a_thing("Ромашка 2"), of_a_thing("Ромашка")) == Likeness.DOUBTFUL
    for one, other in (("Проект А", "Проект В"), ("C++", "C#")):
        assert compare(of_a_thing(one), of_a_thing(other)) == Likeness.DIFFERENT


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("что я знаю о Ване?", ["Иван Петров", "Иван Смирнов"]),
        ("позвонить ивану петрову", ["Иван Петров"]),
        ("Petrov's phone?", ["Иван Петров"]),
        ("А Иван Кузнецов?", []),
        ("кто такой иван кузнецов?", []),
        ("Who is Will Jones?", []),
        ("How is Orion going?", ["Orion mobile app"]),
        ("как идёт ремонт дачи?", ["Ремонт дачи в Сосновке"]),
        ("which app is best?", []),
        ("I will call", []),
        ("Call Will", ["Will Smith"]),
    ],
)
def test_whom_a_message_names(text, named):
    people = {name: of_a_person(name) for name in ("Иван Петров", "Иван Смирнов", "Will Smith")}
    things = {title: of_a_thing(title) for title in ("Orion mobile app", "Ремонт дачи в Сосновке")}
    assert Text(text).named_among(people | things) == named
