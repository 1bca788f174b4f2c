"""The samples of the developers' guide work as they are printed."""

import re
from collections.abc import Mapping
from typing import Any

from django.conf import settings

from apps.assistant.tools.toolbox import TOOLS_OF
from apps.attention.models import Item
from apps.chats.models import Chat, Person
from apps.core.paging import each
from apps.privacy.export import fields_of
from apps.privacy.reach import Reach
from apps.privacy.registry import PersonalData
from tests.fakes.provider import use


def run_sample(name, *, given=()):
    guide = (settings.BASE_DIR / "docs/developers/extending.md").read_text()
    (sample,) = (one for one in re.findall(r"```python\n(.*?)```", guide, re.DOTALL) if f"class {name}" in one)
    names = {one.__name__: one for one in given}
    exec(sample, names)
    return names


def test_the_sample_tool_is_called(keeper, model, monkeypatch):
    monkeypatch.setitem(TOOLS_OF, "notes", run_sample("RollDice")["TOOLS"])
    keeper.change(tools=["notes"])
    model.next("reply", use("roll_dice", sides=2), "Rolled.")
    assert keeper.ask("Roll one") == "Rolled."
    assert model.seen("reply")[-1].results[0] in ("1", "2")


def test_the_sample_personal_data_exports_one_members_part(bot, owner):
    sample = run_sample("AlertData", given=(Any, Chat, Item, Mapping, PersonalData, Reach, each, fields_of))
    for user in (1, 2):
        bot.ask("/human", chat=-5, user=user)
    with owner.scope():
        reach = Reach(person=Person.objects.get(external_id="1"))
        exported = sample["AlertData"]().export(Chat.objects.get(), reach)
        assert (len([*exported["attention"]]), Item.objects.count()) == (1, 2)
