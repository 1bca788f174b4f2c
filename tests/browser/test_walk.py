import threading
import uuid

import pytest
from playwright.sync_api import expect

from tests.fakes.provider import Say
from tests.support import reads_pairs
from tests.waiting import eventually

pytestmark = pytest.mark.system


def press(page, name, role="button"):
    if role == "link":  # On a phone, most of a bot's menu is folded.
        page.wait_for_load_state()
        folded = page.locator(".places details:visible:not([open])").filter(has=page.get_by_text(name, exact=True))
        if folded.count():
            folded.locator("summary").click()
    page.get_by_role(role, name=name, exact=True).first.click()


def make_bot(page, running, template, plan="plus"):
    """From the landing page to the playground."""
    email, account = f"{uuid.uuid4().hex[:8]}@example.com", running.telegram.new_account()
    page.goto("/")
    press(page, "Make your bot", "link")
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill("tall green horse")
    press(page, "Create my account")
    page.get_by_role("link", name=template).click()
    assert not plan or running.run("set_plan", email, plan).returncode == 0
    page.get_by_label("Token", exact=True).fill(f"Use this token to access the HTTP API: {account.token} Keep it safe.")
    press(page, "Create bot")
    expect(page.get_by_text(f"Open @{account.username}").or_(page.get_by_text("Answers nobody"))).to_be_visible()
    return account


def say(page, text):
    page.get_by_label("Message").fill(text)
    press(page, "Send")


def fact(page, label):
    return page.locator("#memory .facts > div").filter(has=page.locator("dt", has_text=label))


def kind(page, label, name):
    return page.get_by_role("radiogroup", name=f"Kind of {label}", exact=True).get_by_role("radio", name=name)


def test_from_sign_up_to_a_rehearsal_and_a_rebuild(page, running, fakes):
    model, finish = fakes[0], threading.Event()
    model.always("memory", reads_pairs)
    account = make_bot(page, running, "Pet diary")

    model.next("reply", Say("Nice to meet you. <b>What</b> did he eat today?", hold=finish))
    say(page, "Name=Rex")
    expect(page.locator("#draft")).to_contain_text("Nice")
    expect(page.locator("#transcript")).not_to_contain_text("today?")
    finish.set()
    expect(page.locator("#m2")).to_contain_text("<b>What</b> did he eat today?")
    expect(fact(page, "Name")).to_contain_text("Rex")
    say(page, "Toy=ball")
    expect(page.locator("#m4")).to_be_visible()
    say(page, "Food=fish")
    expect(page.locator("#memory .changed")).to_contain_text("fish")
    expect(fact(page, "Name")).not_to_have_class("changed")

    fact(page, "Name").get_by_role("link", name="#1").click()
    expect(page.locator(".message:target")).to_contain_text("Name=Rex")
    expect(page.locator("#m1")).to_be_in_viewport()

    fact(page, "Name").get_by_role("link", name="Edit").click()
    page.get_by_label("Value").fill("Max")
    press(page, "Save")
    expect(fact(page, "Name")).to_contain_text("Max edited by hand")

    press(page, "Timeline", "link")
    expect(page.locator("#v3 ins")).to_have_text("Max")
    page.locator("#v2").get_by_role("button", name="Roll back to this").click()
    press(page, "Dialog", "link")
    expect(fact(page, "Name").locator("span[dir]")).to_have_text("Rex")

    press(page, "Prompts", "link")
    prompt = page.get_by_label("Memory prompt")
    prompt.fill(prompt.input_value() + "\nToy: <what it plays with>")
    expect(kind(page, "Toy", "Lasting")).to_be_checked()
    press(page, "Rehearse")
    expect(page.locator("#rehearsal tr.differs")).to_contain_text("ball")

    press(page, "Save")
    press(page, "Rebuild memory…", "link")
    press(page, "Start the rebuild")
    expect(page.get_by_text("Chats rebuilt: 1 of 1.")).to_be_visible()
    expect(page.get_by_text("Finished")).to_be_visible()
    press(page, "Playground", "link")
    expect(fact(page, "Toy")).to_contain_text("ball")
    assert account.sent == []


def test_owner_becomes_admin_takes_a_chat_over_and_switches_to_russian(page, running, fakes):
    fakes[0].always("memory", reads_pairs)
    account = make_bot(page, running, "Personal assistant")
    press(page, "Link my Telegram account")
    link = page.get_by_role("link", name="Open in Telegram and press Start").get_attribute("href")
    running.write(account, f"/start {link.partition('start=')[2]}")
    expect(page.get_by_text("Your account is linked.")).to_be_visible()

    running.write(account, "Name=Anna")
    eventually(lambda: "re: Name=Anna" in account.texts())
    press(page, "People", "link")
    press(page, "Person1", "link")
    expect(fact(page, "Name")).to_contain_text("Anna")
    press(page, "Take over")
    expect(page.get_by_label("Message")).to_be_visible()
    running.write(account, "Is anyone there?")
    expect(page.locator("#transcript")).to_contain_text("Is anyone there?")
    say(page, "Yes, a person.")
    eventually(lambda: account.texts()[-1] == "Yes, a person.")
    press(page, "Hand back to the bot")
    press(page, "Why this reply?", "link")
    expect(page.get_by_text("Tokens read")).to_be_visible()

    press(page, "Health", "link")
    expect(page.get_by_text("Telegram delivers messages to this service.")).to_be_visible()
    page.get_by_label("Menu").click()
    press(page, "Русский")
    expect(page.get_by_text("Telegram доставляет сообщения в этот сервис.")).to_be_visible()


def test_retyped_field_keeps_its_kind_and_a_double_click_saves_once(page, running):
    make_bot(page, running, "Pet diary")
    press(page, "Prompts", "link")
    page.get_by_label("Memory prompt").fill("Name: <the pet's name>\nOutings: <times outside>")
    page.get_by_label("Values of Outings").select_option(label="keeps the values of Walks · how many walks, a number")
    expect(page.locator("#switches > .notice")).not_to_contain_text("Walks")
    expect(kind(page, "Outings", "Daily total")).to_be_checked()
    submits = """form => {
        const sent = [];
        addEventListener("submit", (event) => (sent.push(!event.defaultPrevented), event.preventDefault()));
        form.requestSubmit(), form.requestSubmit();
        return sent;
    }"""
    assert page.locator("form[data-guard]").evaluate(submits) == [True, False]


def test_kind_follows_the_typing_until_it_is_chosen_and_a_rename_can_be_refused(page, running):
    make_bot(page, running, "Pet diary")
    press(page, "Prompts", "link")
    prompt = page.get_by_label("Memory prompt")
    kept = prompt.input_value().replace("Name: <the pet's name>", "Pet name: <the pet's name>\nName: <the owner's>")
    kept = kept.replace("Walks: <how many walks, a number>", "Baths: <a number>") + "\nImportant: be brief"
    prompt.fill(f"{kept}\nWei:")
    expect(kind(page, "Wei", "Lasting")).to_be_checked()
    prompt.press("ArrowLeft")
    prompt.press_sequentially("ght")
    expect(kind(page, "Weight", "Daily reading")).to_be_checked()
    kind(page, "Weight", "Daily reading").click()
    prompt.press_sequentially(" goal", delay=300)
    expect(kind(page, "Weight goal", "Daily reading")).to_be_checked()
    held = []
    page.route("**/fields/", lambda route: held.append(route), times=1)
    with page.expect_request("**/fields/"):
        page.get_by_label("Values of Pet name").select_option(label="new, starts empty")
    kind(page, "Baths", "Daily total").check()  # While the list is on its way.
    held[0].continue_()
    expect(page.get_by_label("Values of Name").locator(":checked")).to_contain_text("keeps the values of Name")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    press(page, "Save")
    expect(page.get_by_text("Left the prompt: Walks.")).to_be_visible()
    expect(kind(page, "Weight goal", "Daily reading")).to_be_checked()
    expect(kind(page, "Baths", "Daily total")).to_be_checked()


def test_from_the_locked_memory_through_checkout_to_working_memory(page, running, fakes, fake_stripe):
    fake_stripe.reset()
    fakes[0].always("memory", reads_pairs)
    make_bot(page, running, "Pet diary", plan=None)
    say(page, "Name=Rex")
    expect(page.locator("#m2")).to_be_visible()
    expect(page.locator("#memory")).to_contain_text("With memory, the bot keeps the facts")
    expect(fact(page, "Name")).not_to_contain_text("Rex")

    press(page, "Upgrade to Plus", "link")
    expect(page.locator(".price")).to_have_text("$12 a month")
    press(page, "Continue to payment")
    press(page, "Pay")
    expect(page.get_by_text("Thank you! Plus is on")).to_be_visible()
    say(page, "Food=fish")
    expect(fact(page, "Name")).to_contain_text("Rex")
    expect(fact(page, "Food")).to_contain_text("fish")

    press(page, "Plus", "link")
    expect(page.locator("#plan")).to_contain_text("Renews on")
    press(page, "Manage the subscription")
    press(page, "Cancel the plan")
    expect(page.locator("#plan")).to_contain_text("Plus until")
    press(page, "Usage", "link")
    expect(page.get_by_role("img", name="Memory, tokens")).to_be_visible()
    press(page, "Models", "link")
    expect(page.get_by_label("Provider")).to_contain_text("OpenRouter")


def test_api_reference_needs_no_other_host(page):
    page.goto("/api/v1/docs/")
    expect(page.get_by_text("Talk to a bot")).to_be_visible()
