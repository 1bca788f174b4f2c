from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.search import ranking
from apps.search.dates import dates_in
from apps.search.excerpts import excerpt
from apps.search.terms import terms_of

TODAY = date(2026, 3, 11)  # A Wednesday.


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("щенок", "щенку"),
        ("Ёжик", "ежика"),
        ("прививка", "прививок"),
        ("люди", "человек"),
        ("шёл", "идёт"),
        ("за́мок", "замок"),
        ("е\u0308лка", "елки"),
        ("buying", "bought"),
        ("Puppies", "puppy's"),
        ("ﬁle", "file"),
    ],
)
def test_forms_of_a_word_are_one_term(one, other):
    assert terms_of(one) == terms_of(other) != []


def test_words_without_meaning_are_no_terms():
    assert terms_of("What won't it do? А что у них с этим было?") == []


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("what did I say on 3 March?", "2026-03-03", ""),
        ("March 3rd, 2024", "2024-03-03", ""),
        ("the third of March", "2026-03-03", ""),
        ("Что было 3 марта 2025 года?", "2025-03-03", ""),
        ("двадцать третьего февраля", "2026-02-23", ""),
        ("3-го марта", "2026-03-03", ""),
        ("on 2025-12-31.", "2025-12-31", ""),
        ("03.02.2025", "2025-02-03", ""),
        ("а 03.02?", "2026-02-03", ""),
        ("12/25/2025", "2025-12-25", ""),
        ("29 February", "2024-02-29", ""),
        ("ВЧЕРА", "2026-03-10", ""),
        ("позавчера", "2026-03-09", ""),
        ("the day before yesterday", "2026-03-09", ""),
        ("три дня назад", "2026-03-08", ""),
        ("10 days ago", "2026-03-01", ""),
        ("last Wednesday", "2026-03-04", ""),
        ("в понедельник", "2026-03-09", ""),
        ("на прошлой неделе", "2026-03-02", "2026-03-08"),
        ("в прошлом месяце", "2026-02-01", "2026-02-28"),
        ("three months ago", "2025-12-01", "2025-12-31"),
        ("in May 2024", "2024-05-01", "2024-05-31"),
        ("в январе", "2026-01-01", "2026-01-31"),
        ("в 2024 году", "2024-01-01", "2024-12-31"),
    ],
)
def test_days_are_read(text, first, last):
    days = dates_in(text, TODAY)[0][0]
    assert (str(days.first), str(days.last)) == (first, last or first)


@pytest.mark.parametrize("text", ["you may go", "31 February", "version 1.10.03.4", "it weighs 3.5 kg", "Марта пришла"])
def test_other_words_and_numbers_are_no_days(text):
    assert dates_in(text, TODAY)[0] == []


def test_a_date_with_slashes_is_read_both_ways():
    assert {str(days.first) for days in dates_in("3/4/2025", TODAY)[0]} == {"2025-03-04", "2025-04-03"}


@given(
    st.lists(st.sampled_from(["3", "99", "0000", "2025", "march", "мая", "ago", "назад", "years", ".", "/", " ", "-"]))
)
def test_no_text_breaks_the_reading_of_days(pieces):
    assert all(days.first <= days.last for days in dates_in("".join(pieces), TODAY)[0])


def test_a_rare_word_outweighs_a_common_one_said_twice():
    matches = [ranking.Match(n, 3, [1, 1]) for n in range(20)] + [ranking.Match(99, 3, [2])]
    assert ranking.best_first(ranking.by_words(matches, texts=30, mean_length=3))[0] == 99


def test_meaning_adds_to_words_but_never_beats_the_best_of_them():
    scores = ranking.fused({"exact": 1, "weak": 0.3}, ranking.by_meaning({"near": 0.9, "weak": 0.8, "far": 0.1}))
    assert ranking.best_first(scores) == ["exact", "weak", "near"]


def test_a_shortlist_keeps_the_nearest_however_many_share_a_word():
    assert "near" in ranking.shortlist(dict.fromkeys(range(9), 1.0), {"near": 1.0}, 2)


def test_excerpt_is_taken_from_where_the_words_are():
    found = excerpt("filler " * 500 + "the vet is Dr Moss " + "filler " * 500, terms_of("vets"), 90)
    assert ("vet is" in found, found[0], found[-1], len(found) < 100) == (True, "…", "…", True)
