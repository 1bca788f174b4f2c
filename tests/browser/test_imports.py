import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import make_bot, press

pytestmark = pytest.mark.system

TABLE = """Чаты за май
chat;msg_no;speaker;body;client;mood
101;1;in;Здравствуйте, можно записать Тузика на прививку в субботу?;Анна;glad
101;2;out;Да, есть время в 10:00.;;
202;1;in;My dog is Luna;Boris;
202;2;out;;;
;3;in;Whose is this?;;
""".encode("cp1251")


def test_an_owner_maps_a_table_corrects_the_mapping_and_sees_what_was_left_out(page, running):
    make_bot(page, running, "Pet diary")
    press(page, "Cards", "link")
    press(page, "Import a history", "link")
    page.get_by_label("Import a history").set_input_files({"name": "chats.csv", "mimeType": "", "buffer": TABLE})
    press(page, "Upload")
    expect(page.get_by_role("cell", name="My dog is Luna")).to_be_visible()
    page.get_by_label("in", exact=True).select_option("The person")
    page.get_by_label("out", exact=True).select_option("The bot")
    page.get_by_label("Message number").select_option("")
    page.get_by_label("Which chat").select_option("msg_no")
    press(page, "Show the result")
    expect(page.get_by_role("alert")).to_contain_text("Two people would end up in one chat")

    page.get_by_label("Which chat").select_option("chat")
    page.get_by_label("Message number").select_option("msg_no")
    press(page, "Show the result")
    expect(page.get_by_text("Chats: 2. Messages: 3.")).to_be_visible()
    expect(page.get_by_text("No chat is named: 1")).to_contain_text("Row numbers: 7")
    second = page.get_by_role("checkbox", name="202")
    second.uncheck()
    expect(page.get_by_text("Chats: 1. Messages: 2.")).to_be_visible()
    press(page, "Change which column is which", "link")
    page.get_by_label("Message number").select_option("")
    press(page, "Show the result")
    expect(second).not_to_be_checked()
    second.check()
    page.get_by_label("have agreed").check()
    press(page, "Import")
    expect(page.get_by_text("new messages: 3")).to_be_visible()
    expect(page.get_by_text("No text: 1")).to_contain_text("Row numbers: 6")
    expect(page.get_by_text("Columns that are not used: msg_no, mood.")).to_be_visible()
