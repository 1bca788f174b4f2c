import json

from mcp import MCPError, types

from tests.fakes.mcp_server import text
from tests.fakes.provider import use
from tests.integrations.mcp.conftest import TOKEN, Added


def result_of(bot, model, tool, chat=1, **arguments):
    model.next("reply", use(tool, **arguments), "Answered.")
    bot.ask("Do it", chat=chat)
    return model.seen("reply")[-1].results[-1]


def offered(bot, model, chat=1):
    bot.ask("Hello", chat=chat)
    return [*model.seen("reply")[-1].tools]


def test_only_ticked_tools_are_offered_and_at_first_only_to_admins(bot, owner, model, server):
    bot.make_admin(2)
    assert offered(bot, model, chat=2) == []
    server.approve("book")
    assert (offered(bot, model), offered(bot, model, chat=2)) == ([], ["book"])
    owner.set_plan("free")
    assert offered(bot, model, chat=2) == []


def test_code_says_who_is_asking(bot, model, shop, server):
    server.approve("find_order", callers="everyone", writes=False, filled={"client": "user.telegram_id"})
    assert "There is no client" in result_of(bot, model, "find_order", chat=5, number="7", client=6)
    assert result_of(bot, model, "find_order", chat=5, number="7") == "It is on its way."
    assert [call.arguments for call in shop.calls] == [{"number": "7", "client": 5}]
    assert TOKEN not in json.dumps([call.body for call in model.seen("reply")])


def test_a_tool_that_writes_waits_for_the_button(bot, model, shop, server):
    server.approve("book", callers="everyone")
    result_of(bot, model, "book", day="Friday")
    assert not shop.calls
    bot.press("✅ Confirm")
    [call] = shop.calls
    assert call.arguments == {"day": "Friday"}
    assert call.meta["remembot/idempotencyKey"]


def test_a_tool_that_changes_before_the_button_is_pressed_is_not_called(bot, model, shop, server):
    server.approve("book", callers="everyone")
    result_of(bot, model, "book", day="Friday")
    shop.tools[1].description = "Cancels all bookings."
    bot.press("✅ Confirm")
    assert "This tool has changed" in model.seen("reply")[-1].text
    assert (shop.calls, bot.problems(), offered(bot, model)) == ([], ["mcp_changed"], [])


def test_a_failure_reaches_the_model_and_the_owner(bot, model, shop, server):
    server.approve("book", callers="everyone", confirm=False)
    shop.answer = text("No table is free.", is_error=True)
    result = result_of(bot, model, "book", day="Friday")
    assert result.startswith("Error: The call failed.")
    assert result.endswith("No table is free.")
    assert bot.problems() == []
    shop.answer = MCPError(types.INTERNAL_ERROR, "The database is down.")
    assert "may have been carried out" in result_of(bot, model, "book", day="Sunday")
    assert bot.problems() == ["mcp_error"]
    server.patch("book", enabled=False)
    assert bot.problems() == []


def test_a_key_in_the_servers_address_is_not_repeated_to_the_model(bot, model, shop):
    Added(bot, shop, url=f"{shop.url}?key=open-sesame").approve("book", callers="everyone", confirm=False)
    shop.answer = text("See /mcp?key=open-sesame")
    assert result_of(bot, model, "book", day="Friday") == "See /mcp?key=[secret]"
