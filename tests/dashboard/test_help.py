import re
from urllib.parse import unquote

import pytest
from django.conf import settings
from django.test import Client
from django.urls import reverse
from django.utils import translation

from apps.dashboard.help import CONTENTS, pages_in
from apps.dashboard.navigation import PLACES

LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")

WORKSPACE_PAGES = ("Members", "Billing", "Usage", "Models")
CATALOG = settings.BASE_DIR / "apps/core/locale/ru/LC_MESSAGES/django.po"
# The one Russian word for each concept, and the others that it stands in for.
RUSSIAN_WORDS = {
    "админ": r"администратор\w* (бота|группы|чата|канала)",  # Only whoever runs the service is an «администратор».
    "провайдер": "поставщик",
    "веб-панель": "админк",
    "ежедневное поле": r"\bдневн\w+ пол[еяю]|«по дням»",
    "ключ API": "API-ключ",
    "id": "идентификатор",
    "отметка": "галочк",
}


def anchors_in(file):
    headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_of_the_manual_leads_somewhere():
    root, broken = settings.BASE_DIR, []
    for file in [root / "README.md", root / "CHANGELOG.md", *(root / "docs").rglob("*.md")]:
        for path, anchor in LINK.findall(re.sub(r"`[^`\n]*`", "", file.read_text())):
            target = file.parent / path if path else file
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append((str(file.relative_to(root)), path, anchor))
    assert broken == []


def test_both_languages_have_the_same_pages_and_parts():
    def outline(language):
        return {
            name: (page.linked, re.findall(r"<(h\d|tr|li)\b", page.html)) for name, page in pages_in(language).items()
        }

    assert outline("ru") == outline("en")
    assert {*pages_in("en")[CONTENTS].linked, CONTENTS} == {*pages_in("en")}


def test_russian_has_one_word_for_each_concept():
    texts = CATALOG.read_text() + "".join(page.html for page in pages_in("ru").values())
    assert [word for word, others in RUSSIAN_WORDS.items() if re.search(others, texts, re.IGNORECASE)] == []
    for entry in CATALOG.read_text().split("\n\n"):
        if re.search(r"(?<!web )(?<!Service )\b[Aa]dmins?\b", entry):
            assert not re.search(r"дминистратор(?!\w* сервиса)", entry)


@pytest.mark.parametrize("language", ["en", "ru"])
def test_the_help_names_the_menus_pages_as_the_menu_does(language):
    with translation.override(language):
        ways = {f"{place.label} → {section.label}" for place in PLACES.values() for section in place.sections}
        ways |= {" → ".join(map(translation.gettext, ("Workspace", one))) for one in WORKSPACE_PAGES}
    html = "".join(page.html for page in pages_in(language).values())
    named = set(re.findall(r"<strong>([^<]* → [^<]*)</strong>", html))
    assert named - ways == {"Google Sheets → Append or Update Row"}


@pytest.mark.parametrize(("language", "title"), [("en", "Memory and summaries"), ("ru", "Память и пересказы")])
def test_anybody_reads_the_help_in_their_language(service, language, title):
    visitor = Client(headers={"Accept-Language": language})
    assert title in visitor.get("/help/memory/").text
    for page in pages_in(language).values():
        for path, anchor in re.findall(r'href="(?!https:)([^"#]*)#?([^"]*)"', page.html):
            assert f'id="{unquote(anchor)}"' in pages_in(language)[path.split("/")[2]].html or not anchor
    assert visitor.get("/help/nothing/").status_code == 404


def test_each_page_of_the_menu_marks_its_place_and_links_to_its_help(bot, owner):
    browser = owner.browser()
    menu = browser.get(f"/bots/{bot.id}/attention/").text
    for route, place in PLACES.items():
        address = reverse(route, args=[bot.id])
        page = browser.get(address).text
        assert f'<a href="{address}" aria-current="page">' in page
        assert f'href="/help/{place.help_page}/"' in page
        assert place.help_page in pages_in("en")
        assert f'href="{reverse(place.route, args=[bot.id])}"' in menu


def test_the_admin_opens_on_what_needs_the_owner(bot, owner):
    bot.ask("/human")
    browser, today = owner.browser(), f"/bots/{bot.id}/attention/"
    home = browser.get("/").text
    assert ("Needs you today" in home, "Person1" in home, f'href="{today}"' in home) == (True, True, True)
    bot.in_chat("PATCH", body={"paused": True})
    bot.ask("Hello?")
    assert "Waiting for your answer" in browser.get(today).text
    assert "Waiting for your answer" in browser.get("/").text
