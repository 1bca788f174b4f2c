"""Alerts and calls carry the words that were written, from the person who wrote them."""

import pytest

from tests.attention.support import inbox, told
from tests.support import work


@pytest.mark.parametrize(
    ("first", "sightings", "named"),
    [("my left knee really is fine", 1, ["Person2"]), ("my left knee really hurts", 2, ["Person1", "Person2"])],
)
def test_an_alert_in_a_group_names_who_said_it(watched, owner, model, first, sightings, named):
    owner.call("POST", f"bots/{watched.id}/alerts/", {"title": "Pain", "condition": "mentions pain"})
    model.next("memory", {"set": [], "alerts": [{"quote": "my left knee really hurts", "condition": 1}] * sightings})
    for user, said in enumerate((first, "My left knee really hurts"), 1):
        watched.write(f"{watched.mention} {said}", chat=-100, user=user)
    work()
    assert sorted(one["who"].split()[0] for one in inbox(watched)) == named


def test_a_call_that_the_model_repeats_is_still_a_call(watched, model):
    model.next("reply", "Let me check. [human: a refund]\n\nI cannot do that. [human: a refund]")
    watched.ask("refund!")
    assert ("[human" in str(watched.account.texts()), len(told(watched))) == (False, 1)
