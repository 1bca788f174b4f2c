import itertools
import unicodedata
from collections.abc import Iterator, Mapping
from uuid import UUID
from zipfile import ZipFile
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from apps.assistant.vault.markdown import for_a_file_name, front_matter, literal, plain, wikilink
from apps.bots.models import Bot
from apps.cards.display import (
    KINDS,
    SECTIONS,
    Label,
    Line,
    Sheet,
    cards_of,
    has_expired,
    labels_of,
    sheets_of,
    source_of,
)
from apps.cards.editing import name_for_filing
from apps.cards.models import Card, Claim
from apps.core.text import one_line

AT_ONCE, STATEMENTS_AT_ONCE = 100, 5000

_FOLDERS: dict[str, str] = {
    Card.Kind.PERSON: "People",
    Card.Kind.PROJECT: "Projects",
    Card.Kind.TOPIC: "Topics",
    Card.Kind.FACT: "Facts",
}


def write_cards(vault: ZipFile, bot: Bot) -> list[str]:
    """Write a file for each card, and return the index's paragraphs that list them."""
    cards = list(cards_of(bot).order_by("created_at", "id"))
    sizes = itertools.accumulate(card.statements + STATEMENTS_AT_ONCE // AT_ONCE for card in cards)
    grouped = itertools.groupby(zip(sizes, cards, strict=True), lambda pair: pair[0] // STATEMENTS_AT_ONCE)
    batches = [[card for _size, card in pairs] for _number, pairs in grouped]
    names = {label.card.id: _file_name(label) for batch in batches for label in labels_of(batch)}
    listed: dict[str, list[tuple[str, str]]] = {kind: [] for kind in _FOLDERS}
    for sheet in (sheet for batch in batches for sheet in sheets_of(batch)):
        card, title = sheet.label.card, sheet.label.title
        vault.writestr(
            f"{_FOLDERS[card.filed_under or card.kind]}/{names[card.id]}.md",
            "\n\n".join(_paragraphs(sheet, names, bot.zone)) + "\n",
        )
        listed[card.kind].append((title.casefold(), f"- {wikilink(names[card.id], title)}"))
    return [
        f"## {KINDS[kind]}\n\n" + "\n".join(link for _title, link in sorted(links))
        for kind, links in listed.items()
        if links
    ]


def _file_name(label: Label) -> str:
    """A card's file name, without dots: Obsidian hides names that start with one, and Windows reserves "con.txt"."""
    words = for_a_file_name(unicodedata.normalize("NFC", name_for_filing(label.card, label.naming)).replace(".", " "))
    return one_line(f"{words} {label.card.id.hex[:8]}")


def _paragraphs(sheet: Sheet, names: Mapping[UUID, str], zone: ZoneInfo) -> Iterator[str]:
    def link(label: Label) -> str:
        return wikilink(names[label.card.id], label.title) if label.card.id in names else plain(label.title)

    def item(line: Line) -> str:
        statement = line.statement
        box = "[x]" if statement.done else "[ ]"
        held = [statement.since, statement.until] if statement.until else []
        dates = " → ".join(f"{moment.astimezone(zone):%Y-%m-%d}" for moment in held)
        words = [
            box if statement.kind == Claim.Kind.TASK and not statement.until else "",
            f"{link(line.about)}:" if line.about else "",
            literal(statement.text),
            f"· {link(line.link)}" if line.link else "",
            dates and f"({dates})",
        ]
        return "\n".join([f"- {' '.join(filter(None, words))}", *map(source, statement.sources)])

    def source(claim: Claim) -> str:
        return f"\t- {source_of(claim, zone, literal)}" + (f" ({_('expired')})" if has_expired(claim) else "")

    card, naming = sheet.label.card, sheet.label.naming
    about = {"title": naming.title, "aliases": [naming.title, *naming.aliases], "type": card.kind}
    yield front_matter(about | {"updated": (card.last_said_at or card.created_at).astimezone(zone)})
    yield f"# {literal(naming.title)}"
    if naming.hint:
        yield literal(naming.hint)
    if sheet.involved:
        yield f"## {_('Who is involved')}\n\n" + "\n".join(f"- {link(label)}" for label in sheet.involved)
    for name, lines in sheet.sections.items():
        yield f"## {SECTIONS[name]}\n\n" + "\n".join(map(item, lines))
