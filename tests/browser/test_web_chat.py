import re
import threading
import uuid

import pytest
from playwright.sync_api import expect

from tests.fakes.provider import Say
from tests.knowledge.test_sending import PNG
from tests.support import reads_pairs
from tests.waiting import eventually
from tests.webchat.visiting import signed

pytestmark = pytest.mark.system

HTML = {"Content-Type": "text/html"}
HEAD = '<!doctype html><meta name="viewport" content="width=device-width"><title>Shop</title><h1>A shop</h1>'


@pytest.fixture(scope="module")
def key(running):
    email = f"{uuid.uuid4().hex[:8]}@example.com"
    made = running.run("create_owner", email).stdout.split()[-1]
    running.run("set_plan", email, "plus")
    return made


@pytest.fixture
def shop(page, running, key, website):
    """A bot whose widget is on a page of another origin."""
    fields = {"name": "Pet shop", "starter_buttons": ["Opening hours"], "answer_buttons": True}
    account = running.new_bot(key, **fields)
    account.call = lambda method, path, body=None: running.call(key, method, f"bots/{account.bot_id}/{path}", body)
    account.web_chat = account.call("PATCH", "web-chat/", {"enabled": True, "sites": [website.url]})
    website.pages["/"] = (200, (HEAD + account.web_chat["snippet"]).encode(), HTML)
    yield account
    page.close()  # Or it would go on asking about a deleted bot.
    running.http.delete(f"/api/v1/bots/{account.bot_id}/", headers={"Authorization": f"Bearer {key}"})


def open_chat(page, website):
    page.goto(website.url)
    page.get_by_role("button", name="Chat with Pet shop").click()
    return page.frame_locator("iframe")


def say(chat, text):
    chat.get_by_role("textbox", name="Message").fill(text)
    chat.get_by_role("button", name="Send").click()


def test_widget_on_another_site_talks_and_remembers_after_a_reload(page, shop, website, running, key, fakes):
    model, held = fakes[0], threading.Event()
    model.always("memory", reads_pairs)
    upload = {"files": {"file": ("Sofa.png", PNG)}, "data": {"sendable": "true", "description": "A sofa"}}
    running.http.post(f"/api/v1/bots/{shop.bot_id}/documents/", headers={"Authorization": f"Bearer {key}"}, **upload)
    chat = open_chat(page, website)
    expect(chat.get_by_text("Hello! I am Pet shop.")).to_be_visible()

    reply = "🐶 **Rex** is a fine name. <img src=x onerror=alert(1)> Shall I note what he eats?\n[buttons: Yes | No]"
    model.next("reply", Say(reply, hold=held), "Noted.\n[file: Sofa.png]")
    say(chat, "Name=Rex")
    expect(chat.locator("#draft strong")).to_have_text("Rex")
    held.set()
    expect(chat.locator("#messages .bot")).to_contain_text("<img src=x onerror=alert(1)> Shall")
    expect(chat.get_by_role("status")).to_contain_text("Pet shop: 🐶 Rex is a fine name.")
    chat.get_by_role("button", name="Yes").click()
    expect(chat.get_by_alt_text("Sofa.png")).to_have_js_property("naturalWidth", 1)
    expect(chat.get_by_role("button", name="No", exact=True)).to_be_disabled()

    chat = open_chat(page, website)
    expect(chat.locator("#messages .visitor .bubble")).to_have_text(["Name=Rex", "Yes"])
    chat.get_by_role("button", name="Commands").click()
    chat.get_by_role("button", name="/memory").click()
    expect(chat.locator("#messages .bot").last).to_contain_text("Name: Rex")

    page.keyboard.press("Escape")
    expect(page.locator("iframe")).to_be_hidden()
    expect(page.get_by_role("button", name="Chat with Pet shop")).to_be_focused()


@pytest.mark.parametrize("page", ["desktop"], indirect=True)
def test_unlisted_site_gets_no_button_and_cannot_frame_the_page(page, shop, website, faults):
    framing = f'{HEAD}<iframe src="{shop.web_chat["url"]}"></iframe>'
    website.pages["/framing"] = (200, framing.encode(), HTML)
    page.goto(f"{website.url}/framing")
    expect(page.frame_locator("iframe").get_by_text("Hello! I am Pet shop.")).to_be_visible()

    shop.call("PATCH", "web-chat/", {"sites": ["https://shop.example"]})
    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.reload()
    expect(page.frame_locator("iframe").get_by_text("Hello! I am Pet shop.")).to_have_count(0)
    with page.expect_console_message(lambda message: f"add {website.url}" in message.text):
        page.goto(website.url)
    expect(page.get_by_role("button")).to_have_count(0)
    faults.clear()


@pytest.mark.parametrize("page", ["desktop"], indirect=True)
def test_signing_out_or_switching_user_shows_nothing_of_the_former_chat(page, shop, website, faults):
    def sign_in(token):
        page.evaluate("(token) => { document.querySelector('script').dataset.user = token }", token)

    secret, chat = shop.call("POST", "web-chat/secret/")["secret"], open_chat(page, website)
    said = chat.locator("#messages .visitor .bubble")
    for token, text in (("", "A guest"), (signed(secret, "anna"), "Anna"), (signed(secret, "boris"), "Boris")):
        sign_in(token)
        expect(said).to_have_count(0)
        say(chat, text)
        expect(said).to_have_text([text])
    sign_in("")
    expect(said).to_have_text(["A guest"])
    sign_in(signed(secret, "anna"))
    expect(said).to_have_text(["Anna"])

    sign_in(signed(secret, "anna", exp=1))
    expect(chat.get_by_text("Your sign-in has expired.").first).to_be_visible()
    expect(said).to_have_count(0)
    sign_in(signed(secret, "anna"))
    expect(said).to_have_text(["Anna"])
    assert all("401" in fault for fault in faults)
    faults.clear()


@pytest.mark.parametrize("page", ["desktop"], indirect=True)
def test_message_whose_answer_is_lost_is_resent_once_and_a_refused_one_comes_back(page, shop, faults):
    shop.call("PATCH", "web-chat/", {"visitor_cap": 1})
    with page.expect_response("**/messages/*"):
        page.goto(shop.web_chat["url"])
    page.route("**/messages/*", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.type("Hello\n")
    expect(page.locator("#messages .bubble")).to_have_text(["Hello", "re: Hello"])
    page.keyboard.type("One more\n")
    expect(page.get_by_role("alert")).to_contain_text("today's limit")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("One more")
    faults.clear()


@pytest.mark.parametrize("page", ["desktop"], indirect=True)
def test_visitor_links_the_chat_to_telegram_and_unlinks_it(page, shop, website, running):
    chat = open_chat(page, website)
    say(chat, "Hi")
    expect(chat.locator("#messages .bubble")).to_have_text(["Hi", "re: Hi"])
    chat.get_by_role("button", name="Link to Telegram").click()
    address = chat.get_by_role("link", name="Get a code in Telegram").get_attribute("href")
    running.write(shop, f"/start {address.partition('=')[2]}")
    eventually(lambda: shop.sent)
    chat.get_by_label("The code that the bot shows you").fill(re.search(r"\d{3} ?\d{3}", shop.sent[0]["text"])[0])
    page.keyboard.press("Enter")
    expect(chat.get_by_text("This chat is linked to the Telegram account")).to_be_visible()
    expect(chat.locator("#messages .bubble")).to_have_text(["Hi", "re: Hi"])
    chat.get_by_role("button", name="Unlink").click()
    expect(chat.locator("#messages .bubble")).to_have_count(0)


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_linked_visitor_erases_everything_in_russian_and_is_told(page, shop, running):
    shop.call("PATCH", "", {"language": "ru"})
    page.goto(shop.web_chat["url"])
    assert page.locator("#text").evaluate("(box) => box.scrollHeight <= box.clientHeight"), "Its hint is cut off."
    page.locator("#open-link").click()
    running.write(shop, f"/start {page.locator('#link-address').get_attribute('href').partition('=')[2]}")
    eventually(lambda: shop.sent)
    page.locator("#code").fill(re.search(r"\d{6}", shop.sent[0]["text"])[0])
    page.keyboard.press("Enter")
    expect(page.locator("#linked")).to_be_visible()
    page.locator("#close-link").click()
    bubbles = page.locator("#messages .bubble")
    for text, shown in (("Привет", ["Привет", "re: Привет"]), ("/forget all", [re.compile("^Готово")])):
        page.locator("#text").fill(text)
        page.get_by_role("button", name="Отправить").click()
        expect(bubbles).to_have_text(shown)
