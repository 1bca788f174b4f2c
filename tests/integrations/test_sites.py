import gzip

import pytest
from django import db

from apps.core import standby
from apps.core.models import Standby
from apps.integrations.models.sites import Page, Site
from apps.integrations.outbound import addresses
from apps.knowledge import documents
from apps.knowledge.models import Document, Passage
from tests.integrations.shop import Shop, html, links, redirect, text
from tests.knowledge.files import pdf
from tests.support import catch_up, routine, rows, stored_files, work

REFRESH_DUE = "integrations.sites.job.refresh_due"


@pytest.fixture
def shop(bot, website):
    return Shop(bot, website)


@pytest.fixture
def small(shop):
    shop.served["/"] = html("Home", f"<p>We sell tea.</p>{links('/delivery')}")
    shop.served["/delivery"] = html("Delivery", "<h2>Town</h2><p>It costs 5.</p><h2>Abroad</h2><p>It costs 40.</p>")
    return shop


def test_page_is_cited_by_its_address(small, bot, model, website):
    assert small.add()["pages_known"] == 2
    bot.ask("How much is delivery abroad?")
    prompt, address = model.seen("reply")[-1].text, f"{website.url}/delivery"
    assert f"Address: {address}\nIt costs 40." in prompt
    assert "link to that" in prompt
    browser = bot.owner.browser()
    assert f'href="{address}"' in browser.get(f"/messages/{bot.messages()[-1]['id']}/why/").text
    assert bot.listed("documents") == []
    assert "Delivery" not in browser.get(f"/bots/{bot.id}/documents/").text
    assert bot.owner.api("DELETE", f"documents/{small.pages()['/']['document_id']}/").status_code == 400

    small.call("DELETE")
    catch_up()
    assert [rows(one).count() for one in (Document, Passage, Page)] == [0, 0, 0]
    assert stored_files() == []


def test_crawl_stays_in_its_section_and_reads_each_page_once(shop, website):
    targets = ("a#top", "a?utm_source=x", "old", "print", "list?sort=price", "/helpdesk", "logo.png", "secret", "away")
    shop.served |= {
        "/robots.txt": text(f"User-agent: *\nDisallow: /help/secret\nSitemap: {website.url}/maps.xml"),
        "/maps.xml": text(f"<sitemapindex><sitemap><loc>{website.url}/map.gz</loc></sitemap></sitemapindex>"),
        "/map.gz": text(gzip.compress(f"{website.url}/help/price\n{website.url}/blog".encode())),
        "/help": redirect("/help/"),
        "/help/": html("Help", f"Ask us. {links(*targets, 'sneak', 'mailto:a@b.example')}"),
        "/help/a": html("A", "Green tea."),
        "/help/old": redirect("/help/a"),
        "/help/away": redirect("/blog"),
        "/help/sneak": redirect("/help/secret", 302),
        "/help/print": html("A", "Green tea, to print.", head='<link rel="canonical" href="/help/a">'),
        "/help/price": text(pdf([(10, "A pound costs nine.")]), "application/pdf"),
    }
    assert shop.add("/help")["code"] == ""
    assert shop.outcomes() == {
        **dict.fromkeys(("/help/", "/help/a", "/help/price"), "read"),
        **dict.fromkeys(("/help", "/help/old"), "page_moved"),
        **dict.fromkeys(("/help/secret", "/help/sneak"), "page_robots"),
        "/help/print": "page_copy",
        "/help/away": "page_elsewhere",
        "/help/list?sort=price": "page_trap",
    }
    assert shop.known()["/help/price"] == "A pound costs nine."
    assert len(shop.asked()) == len(set(shop.asked()))
    assert not {"/help/secret", "/blog", "/helpdesk"} & set(shop.asked())


def test_page_whose_original_is_missing_stands_for_itself_and_a_footer_is_kept_once(shop):
    footer = "<footer>We are open from nine to five.</footer>"
    shop.served["/"] = html("Home", f"Hello. {links('/a', '/app')}{footer}")
    shop.served["/a"] = html("A", f"Green tea.{footer}", head='<link rel="canonical" href="/gone">')
    shop.served["/app"] = html("App", f'<div id="root"></div><script src="/app.js"></script>{footer}')
    shop.add()
    assert shop.outcomes() == {"/": "read", "/a": "read", "/gone": "page_missing", "/app": "page_scripts"}
    assert ["nine to five" in known for known in shop.known().values()] == [True, False]
    assert shop.bot.problems() == ["site_pages_failed"]


def test_only_what_changed_is_embedded_and_the_old_version_stays_until_then(small, model):
    small.add()
    before, calls = small.pages(), len(model.seen("embedding"))
    small.served["/"] = html("Home", f"<p>We sell tea.</p>{links('/delivery')}<script>nonce = 2</script>")
    small.refresh()
    assert (small.pages(), len(model.seen("embedding"))) == (before, calls)

    small.served["/delivery"] = html("Delivery", "<h2>Town</h2><p>It costs 5.</p><h2>Abroad</h2><p>It costs 45.</p>")
    small.call("POST", "refresh/")
    work("site")
    assert "costs 40" in small.known()["/delivery"]
    work("document")
    assert "costs 45" in small.known()["/delivery"]
    assert [one.text for one in rows(Passage).filter(vector_model="")] == ["It costs 45."]
    assert rows(Document).count() == 2


def test_outages_wipe_nothing_and_reach_health(small):
    small.add()
    known, served = small.known(), dict(small.served)
    outages = {
        "site_robots_down": (503, b""),
        "page_refused": (403, b""),
        "site_vanished": (404, b""),
        "page_barrier": html("Just a moment...", "Wait.", head='<meta name="robots" content="noindex">'),
        "page_stand_in": html("Hébergement", "Ce compte est suspendu."),
    }
    small.served.clear()
    for cause, small.website.otherwise in outages.items():
        assert (small.refresh()["code"], small.bot.problems(), small.known()) == (cause, [cause], known)
    small.served |= served
    small.website.otherwise = (404, b"")
    assert (small.refresh()["code"], small.bot.problems(), small.known()) == ("", [], known)


def test_blank_page_or_a_detour_to_a_notice_is_believed_only_after_three_days(small, clock):
    small.add()
    known = small.known()
    small.served["/delivery"] = text("", "text/html")
    assert (small.refresh()["code"], small.known()) == ("site_pages_failed", known)
    small.served |= {"/": redirect("/soon", 302), "/soon": html("Soon", f"Back soon. {links('/delivery')}")}
    assert (small.refresh()["code"], small.known()) == ("page_stand_in", known)
    clock.forward(days=4)
    small.refresh()
    assert {path: "Back soon" in words for path, words in small.known().items()} == {"/": True}


def test_gone_page_is_forgotten_and_a_gone_site_after_three_days(small, clock):
    small.add()
    small.served["/delivery"] = (500, b"")
    assert small.refresh()["pages_known"] == 2
    del small.served["/delivery"]
    assert small.refresh()["pages_known"] == 1
    small.served.clear()
    assert small.refresh()["pages_known"] == 1
    clock.forward(days=4)
    assert small.refresh()["code"] == "page_missing"
    assert not rows(Document).exists()


def test_version_that_cannot_be_read_leaves_the_earlier_one(shop):
    shop.served["/p.pdf"] = text(pdf([(10, "A pound costs nine.")]), "application/pdf")
    shop.add("/p.pdf")
    shop.served["/p.pdf"] = text(b"%PDF-1.4 cut", "application/pdf")
    assert (shop.refresh()["code"], shop.known()) == ("file_broken", {"/p.pdf": "A pound costs nine."})


def test_limits_hold_and_a_full_bot_still_gets_changes(small, bot, monkeypatch):
    small.served["/"] = html("Home", f"Tea. {links('/delivery', '/b')}")
    small.served["/b"] = html("B", "Black tea.")
    monkeypatch.setattr(documents, "MOST_OF_A_BOT", 2)
    small.add(most_pages=2)
    assert small.outcomes()["/b"] == "page_limit"
    assert bot.post_file("documents", "a.txt", b"Tea").json()["code"] == "file_no_room"
    small.served["/delivery"] = html("Delivery", "It is free.")
    small.call("PATCH", body={"most_pages": 3})
    assert small.settle()["code"] == "file_no_room"
    assert "It is free." in small.known()["/delivery"]
    small.call("PATCH", body={"most_pages": 1})
    assert list(small.known()) == ["/"]


def test_page_that_the_owner_leaves_out_stays_out_until_taken_back(small, owner):
    small.add()
    path = f"site-pages/{small.pages()['/delivery']['id']}/"
    assert owner.call("PATCH", path, {"excluded": True})["document_id"] is None
    small.refresh()
    assert small.outcomes() == {"/": "read", "/delivery": "page_excluded"}
    owner.call("PATCH", path, {"excluded": False})
    assert small.settle()["pages_known"] == 2


def test_two_sites_do_not_hold_one_page_twice(small, bot, website):
    small.add("/delivery", most_pages=1)
    (whole := Shop(bot, website)).add()
    assert whole.outcomes()["/delivery"] == "page_shared"
    whole.call("DELETE")
    assert list(small.known()) == ["/delivery"]


def test_crawl_delay_and_a_request_to_slow_down_are_heeded(shop, clock):
    shop.served["/robots.txt"] = text("User-agent: Remembot/1.0\nCrawl-delay: 600\n\nUser-agent: *\nDisallow: /")
    shop.served["/"] = (429, b"", {"Retry-After": 900})
    shop.add(most_pages=1)
    for minutes, asked in ((9, 1), (2, 2), (11, 2), (5, 3)):
        clock.forward(minutes=minutes)
        assert (shop.settle()["is_reading"], len(shop.asked())) == (True, asked)


def test_schedule_waits_for_its_time_the_plan_and_a_live_copy(small, owner, clock, monkeypatch):
    def begins():
        routine(REFRESH_DUE)
        return small.call("GET")["is_reading"]

    small.add(most_pages=1, refresh="daily")
    assert not begins()
    clock.forward(hours=25)
    owner.set_plan("free")
    assert not begins()
    assert owner.api("POST", f"sites/{small.id}/refresh/").json()["code"] == "plus_required"
    owner.set_plan("plus")
    monkeypatch.setattr(standby, "known_to_be_live", False)
    with monkeypatch.context() as restored:
        restored.setattr(standby, "current", Standby)
        assert not begins()
    assert begins()
    owner.set_plan("free")
    assert (small.settle()["code"], list(small.known())) == ("site_paused", ["/"])
    owner.set_plan("plus")
    assert begins()
    small.call("PATCH", body={"refresh": "never"})
    assert small.settle()["next_at"] is None


def test_redirect_to_a_private_address_is_refused(shop, names):
    names["inside.example"] = ["127.0.0.2"]
    shop.served["/"] = redirect("https://inside.example/", 302)
    assert shop.add()["code"] == "address_private"


@pytest.mark.parametrize("deleted", ["site", "bot"])
def test_deleting_during_a_request_leaves_nothing(shop, deleted):
    def answer(handler):
        shop.bot.owner.call("DELETE", f"sites/{shop.id}/" if deleted == "site" else f"bots/{shop.bot.id}/")
        db.connection.close()
        handler.answer(*html("Home", "Tea."))

    shop.served["/"] = answer
    shop.add(wait=False)
    work(retries=1)
    assert [rows(one).count() for one in (Site, Page, Document)] == [0, 0, 0]


def test_form_takes_an_address_as_it_was_meant(bot, names, monkeypatch):
    names["shop.example"] = ["127.0.0.1"]
    monkeypatch.setattr(addresses, "is_public", lambda _: True)  # No job runs, so nothing is asked for.
    browser = bot.owner.browser()

    def post(url):
        form = {"url": url, "most_pages": 5, "refresh": "never"}
        return browser.post(f"/bots/{bot.id}/sites/", form, follow=True).text

    assert "The bot knows 0 pages" in post("  Shop.example \n")
    assert "already has this address" in post("http://shop.example/?utm_source=mail#top")
    assert "No server has this name" in post("shop.exampel")
    assert "Write it like" in post("ftp://shop.example")
    assert [site["url"] for site in bot.listed("sites")] == ["https://shop.example/"]
