import itertools
import shutil
import time
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO
from uuid import UUID
from zipfile import ZipFile, ZipInfo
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
    sheets_of,
    source_of,
)
from apps.cards.editing import name_for_filing
from apps.cards.loading import statements_on
from apps.cards.models import Card, Claim, Voice
from apps.core.paging import packed_ids, pages, pages_of_ids
from apps.core.text import one_line

AT_ONCE, STATEMENTS_AT_ONCE = 100, 1000
SECTION_BYTES = 1024 * 1024

_FOLDERS: dict[str, str] = {
    Card.Kind.PERSON: "People",
    Card.Kind.PROJECT: "Projects",
    Card.Kind.TOPIC: "Topics",
    Card.Kind.FACT: "Facts",
}


def write_cards(vault: ZipFile, bot: Bot) -> list[str]:
    """Write a file for each card, and return the index's paragraphs that list them."""
    listed: dict[str, list[tuple[str, str]]] = {kind: [] for kind in _FOLDERS}
    for cards in pages(cards_of(bot), "created_at", "id", size=AT_ONCE):
        for parts in _parts_of_each(cards):
            label = _write_card(vault, parts, bot.zone)
            listed[label.card.kind].append((label.title.casefold(), f"- {_link(label)}"))
    return [
        f"## {KINDS[kind]}\n\n" + "\n".join(link for _title, link in sorted(links))
        for kind, links in listed.items()
        if links
    ]


def _parts_of_each(cards: list[Card]) -> Iterator[Iterable[Sheet]]:
    """Each card's statements, in one or more parts. Small cards are read together."""
    if sum(card.statements for card in cards) <= STATEMENTS_AT_ONCE:
        yield from ([sheet] for sheet in sheets_of(cards, list(statements_on(cards))))
    elif half := len(cards) // 2:
        yield from itertools.chain(_parts_of_each(cards[:half]), _parts_of_each(cards[half:]))
    else:
        ids = packed_ids(statements_on(cards))
        chosen = (list(Claim.objects.filter(id__in=some)) for some in pages_of_ids(ids, STATEMENTS_AT_ONCE))
        yield (sheets_of(cards, some)[0] for some in itertools.chain([[]], chosen))


def _write_card(vault: ZipFile, parts: Iterable[Sheet], zone: ZoneInfo) -> Label:
    """Sections wait in temporary files, since every part may add to each of them."""
    with ExitStack() as stack:
        sections: dict[str, IO[bytes]] = {}
        involved: dict[UUID, str] = {}
        for sheet in parts:
            label = sheet.label
            involved |= {person.card.id: f"- {_link(person)}" for person in sheet.involved}
            for name, lines in sheet.sections.items():
                if name not in sections:
                    sections[name] = stack.enter_context(SpooledTemporaryFile(SECTION_BYTES))
                sections[name].write("".join(f"\n{_item(line, zone)}" for line in lines).encode())
        name = _file_name(label)
        entry = ZipInfo(f"{_FOLDERS[label.card.filed_under or label.card.kind]}/{name}.md", time.localtime()[:6])
        entry.compress_type = vault.compression
        with vault.open(entry, "w") as note:
            note.write("\n\n".join(_heading(label, involved.values(), zone)).encode())
            for name in filter(sections.__contains__, SECTIONS):
                note.write(f"\n\n## {SECTIONS[name]}\n".encode())
                sections[name].seek(0)
                shutil.copyfileobj(sections[name], note)
            note.write(b"\n")
    return label


def _file_name(label: Label) -> str:
    """A card's file name, without dots: Obsidian hides names that start with one, and Windows reserves "con.txt"."""
    words = for_a_file_name(unicodedata.normalize("NFC", name_for_filing(label.card, label.naming)).replace(".", " "))
    return one_line(f"{words} {label.card.id.hex[:8]}")


def _link(label: Label) -> str:
    return wikilink(_file_name(label), label.title) if label.card.statements else plain(label.title)


def _heading(label: Label, involved: Collection[str], zone: ZoneInfo) -> Iterator[str]:
    card, naming = label.card, label.naming
    about = {"title": naming.title, "aliases": [naming.title, *naming.aliases], "type": card.kind}
    yield front_matter(about | {"updated": (card.last_said_at or card.created_at).astimezone(zone)})
    yield f"# {literal(naming.title)}"
    if naming.hint:
        yield literal(naming.hint)
    if involved:
        yield f"## {_('Who is involved')}\n\n" + "\n".join(involved)


def _item(line: Line, zone: ZoneInfo) -> str:
    statement = line.statement
    box = "[x]" if statement.done else "[ ]"
    held = [statement.since, statement.until] if statement.until else []
    dates = " → ".join(f"{moment.astimezone(zone):%Y-%m-%d}" for moment in held)
    words = [
        box if statement.kind == Claim.Kind.TASK and not statement.until else "",
        f"{_link(line.about)}:" if line.about else "",
        literal(statement.text),
        f"· {_link(line.link)}" if line.link else "",
        dates and f"({dates})",
    ]
    return "\n".join([f"- {' '.join(filter(None, words))}", *(_source(claim, zone) for claim in statement.sources)])


def _source(claim: Claim, zone: ZoneInfo) -> str:
    source = source_of(claim, zone, literal, with_writer=claim.voice != Voice.OWNER)
    return f"\t- {source}" + (f" ({_('expired')})" if has_expired(claim) else "")
