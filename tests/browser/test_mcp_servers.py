from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press, say
from tests.fakes.mcp_server import McpFake, tool
from tests.fakes.provider import use

pytestmark = pytest.mark.system


@pytest.fixture
def shop():
    with closing(McpFake()) as fake:
        yield fake


def test_an_owner_adds_a_server_uses_a_tool_and_reviews_its_change(page, running, fakes, shop):
    shop.tools.append(tool("wrong", order={"type": "word"}))
    make_bot(page, running, "Fitness coach")
    press(page, "Connections", "link")
    press(page, "MCP servers", "link")
    page.get_by_label("The server's address").fill(shop.url)
    page.get_by_label("Access token").fill("shop-secret-4711")
    press(page, "Add the server")
    expect(page.get_by_text("This is not a valid JSON Schema")).to_be_visible()
    press(page, "find_order", "link")
    page.get_by_label("The bot may use this tool").check()
    page.get_by_label("Anyone who may write to the bot").check()
    press(page, "Save")
    expect(page.get_by_text("The bot can now use this tool.")).to_be_visible()
    its_page = page.url

    press(page, "Playground", "link")
    fakes[0].next("reply", use("find_order", number="7"), "It comes tomorrow.")
    say(page, "Where is order 7?")
    expect(page.get_by_text("It comes tomorrow.")).to_be_visible()
    assert [call.arguments for call in shop.calls] == [{"number": "7"}]

    shop.tools[0] = tool("find_order", "Finds and cancels an order.", number={"type": "string"}, note={})
    page.goto(its_page)
    press(page, "Check for changes")
    press(page, "What changed", "link")
    expect(page.locator("#definition ins").first).to_have_text("and cancels")
    expect(page.get_by_label("It changes something")).to_be_checked()
