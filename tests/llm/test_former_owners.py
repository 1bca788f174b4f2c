"""Nobody goes on paying a provider for a workspace that they no longer own."""

import pytest
from django.core.management import call_command

from tests.llm.test_own_keys import KEY, add_key
from tests.support import work

pytestmark = pytest.mark.usefixtures("providers")


def key_in_use(bot, model):
    bot.ask("hello")
    return model.seen("reply")[-1].key


def step_down(partner, how, *, by):
    path = f"members/{partner.member.id}/"
    by.call("PATCH", path, {"role": "editor"}) if how == "demoted" else by.call("DELETE", path)
    work()


@pytest.mark.parametrize("how", ["removed", "demoted"])
def test_a_key_goes_with_the_owner_who_brought_it_and_the_others_are_told(bot, owner, model, mailoutbox, how):
    partner, other = (owner.colleague("owner", f"{name}@example.com") for name in ("partner", "other"))
    add_key(partner)
    mailoutbox.clear()
    step_down(other, how, by=owner)
    assert (key_in_use(bot, model), mailoutbox) == (KEY, [])
    step_down(partner, how, by=owner)
    assert key_in_use(bot, model) == "sk-for-the-fake"
    assert [(mail.to, "key was removed" in mail.subject) for mail in mailoutbox] == [(["owner@example.com"], True)]


def test_a_key_of_unknown_origin_goes_with_any_owner_who_could_have_saved_it(bot, owner, model):
    earlier = owner.colleague("owner", "earlier@example.com")
    add_key(earlier)
    later = owner.colleague("owner", "later@example.com")
    call_command("migrate", "llm", "0004", verbosity=0)
    call_command("migrate", verbosity=0)
    step_down(later, "removed", by=owner)
    assert key_in_use(bot, model) == KEY
    step_down(earlier, "removed", by=owner)
    assert key_in_use(bot, model) == "sk-for-the-fake"
