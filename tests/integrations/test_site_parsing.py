import json

import pytest

from apps.core.sandbox import Unreadable
from apps.integrations.sites import links
from apps.integrations.sites.parsing import read_page, read_sitemap
from apps.integrations.sites.survey import Survey
from tests.knowledge.reading import text_of

HOME = "https://shop.example/"
MENU = '<a href="/a">Green tea</a> <a href="/b">Black tea</a> <a href="/c">Cups</a>'


@pytest.fixture
def survey(tmp_path):
    def read(content, kind="text/html", earlier=(), robots=""):
        (tmp_path / "page").write_bytes(content.encode() if isinstance(content, str) else content)
        (tmp_path / "menus").write_text(" ".join(earlier))
        headers = json.dumps([("content-type", kind), ("x-robots-tag", robots)])
        [found] = read_page(str(tmp_path / "page"), HOME, headers, str(tmp_path / "menus"))
        return Survey(**found)

    return read


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("example.com", "https://example.com/"),
        ("\u200b <Example.com:8443/Help> \n", "https://example.com:8443/Help"),
        ("HTTPS://example.com:443/a/../b?id=1&gclid=2#c", "https://example.com/b?id=1"),
        ("пример.рф/чай", "https://xn--e1afmkfd.xn--p1ai/%D1%87%D0%B0%D0%B9"),
        ("javascript:alert(1)", None),
        ("https://[", None),
        ("me@example.com", None),
        ("", None),
    ],
)
def test_typed_address(typed, meant):
    assert links.normal(links.as_meant(typed)) == meant


@pytest.mark.parametrize(
    ("given", "reached", "scope"),
    [
        (HOME, "https://www.shop.example/en/", "https://www.shop.example/"),
        (f"{HOME}help/index.html", f"{HOME}help/index.html", f"{HOME}help/"),
        (f"{HOME}help", "https://help.example/tea", "https://help.example/tea/"),
    ],
)
def test_scope_follows_the_first_page(given, reached, scope):
    assert links.scope_of(given, reached) == scope


def test_endless_links_are_traps():
    assert links.is_trap(f"{HOME}a/b/a/b/a/", 3)
    assert links.is_trap(f"{HOME}calendar/2031/05", 11)
    assert links.is_trap(f"{HOME}tea?add-to-cart=5", 1)
    assert not links.is_trap(f"{HOME}index.php?route=product&id=40", 2)


@pytest.mark.parametrize(
    ("words", "encoding", "kind", "head"),
    [
        ("Чай стоит 5", "koi8-r", "text/html; charset=KOI8-R", '<meta charset="windows-1251">'),
        ("Чай стоит 5", "cp1251", "text/html", '<meta charset="windows-1251">'),
        ("Зелёный чай стоит 5 рублей за грамм.", "cp1251", "text/html; charset=utf-8", ""),
        ("Чай стоит 5", "utf-8", "text/html; charset=iso-8859-1", ""),
        ("Чай стоит 5", "utf-16-le", "text/html; charset=utf-16le", ""),
        ("お茶は五円です", "shift_jis", "text/html; charset=shift_jis", ""),
        ("Το τσάι", "iso-8859-7", "text/html; charset=iso-8859-7", ""),
    ],
)
def test_encodings(survey, words, encoding, kind, head):
    found = survey(f"<html><head>{head}</head><p>{words}</p>".encode(encoding), kind)
    assert text_of(found.text.encode(), found.name) == words


@pytest.mark.parametrize(
    ("head", "header", "cause", "followed"),
    [
        ('<meta name="ROBOTS" content="NoIndex, follow">', "", "page_noindex", True),
        ('<meta name="robots" content="nofollow">', "", "", False),
        ('<meta name="robots" content="max-image-preview: none">', "", "", True),
        ("", "none", "page_noindex", False),
        ("", "remembot: noindex", "page_noindex", True),
        ("", "googlebot: noindex, nofollow", "", True),
    ],
)
def test_orders_to_robots(survey, head, header, cause, followed):
    found = survey(f'{head}<a href="/a">Tea</a> <a rel="ugc nofollow" href="/b">Spam</a>', robots=header)
    assert (found.cause, found.links) == (cause, [f"{HOME}a"] * followed)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("<noscript>Enable JavaScript.</noscript><div id=app></div><script></script>", "page_scripts"),
        (f"<nav>{MENU}</nav><div>Loading…</div><script></script>", "page_scripts"),
        ("<p>Подтвердите, что вы не робот</p>", "page_barrier"),
        ("<title>Page not found | Shop</title><p>Sorry.</p>", "page_missing"),
        ("<title>Maintenance</title><p>Oil changes are temporarily unavailable.</p>", ""),
        ("<p>Write to us. This form is protected by reCAPTCHA.</p><script></script>", ""),
    ],
)
def test_page_that_is_not_the_real_one(survey, page, cause):
    assert survey(page).cause == cause


def test_repeated_menus_go_and_repeated_content_stays(survey):
    def page(name):
        content = f"<h1>{name}</h1><p>In stock, and sent on the day of the order.</p>"
        return f"<div><div>{MENU}</div><div>{content}</div><div>© The tea shop, 5 High Street, open 9 to 5</div></div>"

    second = survey(page("Oolong"), earlier=survey(page("Sencha")).menus)
    assert text_of(second.text.encode()).endswith("# Oolong\nIn stock, and sent on the day of the order.")
    assert "Cups" not in second.text


def test_title_that_looks_like_a_file_is_still_a_page(survey):
    found = survey('<title>Prices.pdf</title><p>See <a href="p">this</a>.</p>')
    assert f"this ({HOME}p)" in text_of(found.text.encode(), found.name)


def test_refresh_tag_is_a_redirect_and_a_picture_is_no_page(survey):
    assert survey("<meta http-equiv=Refresh content='0; URL=/en/'>").redirect == f"{HOME}en/"
    with pytest.raises(Unreadable, match="page_kind"):
        survey(b"\x89PNG", "image/png")


def test_sitemap_reads_no_other_file(tmp_path):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "map").write_text(
        f'<!DOCTYPE a [<!ENTITY e SYSTEM "{tmp_path}/secret">]>'
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc> {HOME}a&e;</loc></url></urlset>'
    )
    assert list(read_sitemap(str(tmp_path / "map"), HOME)) == [{"pages": [f"{HOME}a"], "sitemaps": []}]
