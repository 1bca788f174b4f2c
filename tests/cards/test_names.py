import pytest

from apps.cards.naming.identity import Likeness, compare, of_a_person, of_a_thing
from apps.cards.naming.spotting import Text


@pytest.mark.parametrize(
    ("one", "other", "likeness"),
    [
        ("Иван Петров", "Ivan Petrov", Likeness.LIKELY),
        ("Иван Петров", "Ивану Петрову", Likeness.LIKELY),
        ("Иван Петров", "Петров Ваня", Likeness.LIKELY),
        ("Иван Петров", "Петровым", Likeness.LIKELY),
        ("Иван Петров", "Иван Сергеевич Петров", Likeness.LIKELY),
        ("Юлия Щербакова", "Julia Scherbakova", Likeness.LIKELY),
        ("Дмитрием Соколовским", "Dmitry Sokolovsky", Likeness.LIKELY),
        ("Марии Соколовской", "Maria Sokolovskaya", Likeness.LIKELY),
        ("Алексей Фёдоров", "Alexey Fyodorov", Likeness.LIKELY),
        ("Anna @anna_k", "@ANNA_K", Likeness.CERTAIN),
        ("Саша", "Александр Петров", Likeness.DOUBTFUL),
        ("Анна", "Anna", Likeness.DOUBTFUL),
        ("Роман Абрамович", "Абрамович", Likeness.DOUBTFUL),
        ("Анна Петрова", "Анна Смирнова", Likeness.DIFFERENT),
        ("Иван Петров", "Анна Петрова", Likeness.DIFFERENT),
        ("Иван Петров", "Олег Петров", Likeness.DIFFERENT),
        ("Анна", "брат Анны", Likeness.DIFFERENT),
    ],
)
def test_how_alike_two_names_are(one, other, likeness):
    assert compare(of_a_person(one), of_a_person(other)) == compare(of_a_person(other), of_a_person(one)) == likeness


def test_a_project_is_the_same_in_any_case_and_alphabet():
    assert compare(of_a_thing("проект «Ромашка»"), of_a_thing("Romashka")) == Likeness.LIKELY
    assert compare(of_a_thing("Ромашка 2"), of_a_thing("Ромашка")) == Likeness.DOUBTFUL


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("что я знаю о Ване?", ["Иван Петров", "Иван Смирнов"]),
        ("позвонить ивану петрову", ["Иван Петров"]),
        ("Petrov's phone?", ["Иван Петров"]),
        ("А Иван Кузнецов?", []),
        ("I will call", []),
        ("Call Will", ["Will Smith"]),
    ],
)
def test_whom_a_message_names(text, named):
    people = {name: of_a_person(name) for name in ("Иван Петров", "Иван Смирнов", "Will Smith")}
    assert Text(text).named_among(people) == named
