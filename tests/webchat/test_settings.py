import re

from tests.webchat.visiting import Browser, set_up, signed

FORM = {"enabled": "on", "sites": "shop.example\r\nwww.shop.example", "visitor_cap": "5", "allowance_cap": "80"}


def test_owner_switches_it_on_and_makes_a_secret_in_the_web_admin(bot, owner):
    browser, address = owner.browser(), f"/bots/{bot.id}/web-chat/"
    assert f"https://bots.example.com/chat/{bot.id}/widget.js" in browser.post(address, FORM, follow=True).text
    wanted = {"enabled": True, "sites": ["https://shop.example", "https://www.shop.example"], "visitor_cap": 5}
    assert wanted.items() <= bot.get("web-chat/").items()
    (secret,) = re.findall(r'readonly value="([0-9a-f]{64})"', browser.post(f"{address}secret/").text)
    assert secret not in browser.get(f"{address}secret/", follow=True).text
    assert Browser(bot, signed(secret, "1")).poll().status_code == 200
    assert "is not a site" in browser.post(address, FORM | {"sites": "*"}).text


def test_what_is_no_site_or_no_cap_is_refused_by_name(bot, owner):
    sites = ["*", "https://*.a.example", "a.example; script-src *", "ftp://a.example", "https://a:b@c.example", "a:x"]
    wrong = [("sites", [site]) for site in sites] + [("sites", [f"s{number}.example" for number in range(21)])]
    for name, value in [*wrong, ("bot_cap", 0), ("allowance_cap", 101), ("signed_only", True), ("secret", "mine")]:
        answer = owner.api("PATCH", f"bots/{bot.id}/web-chat/", {name: value})
        assert (answer.status_code, list(answer.json()["fields"])) == (400, [name]), value


def test_settings_can_be_sent_back_as_they_were_read(bot):
    read = set_up(bot, sites=["shop.example"])
    assert set_up(bot, **read) == read


def test_page_is_in_the_bots_language_unless_another_is_asked_for(bot):
    set_up(bot)
    bot.change(language="ru")
    assert '<html lang="ru" data-theme="auto">' in Browser(bot).request("GET", "").text
    assert '<html lang="en" data-theme="dark">' in Browser(bot).request("GET", "?lang=en&theme=dark").text
