"""The people table as a file."""

from collections.abc import Iterator, Sequence

from django.http import StreamingHttpResponse
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django_scopes import scope

from apps.bots.models import Bot
from apps.core.database import release_connection
from apps.core.paging import packed_ids, pages_of_ids
from apps.core.spreadsheets import csv_lines, csv_response
from apps.memory.people import Heading, Query, Row, find_chats, has_links, headings_of, rows_of

ROWS_AT_ONCE = 1000


def people_csv(bot: Bot, query: Query, *, delimiter: str) -> StreamingHttpResponse:
    headings = headings_of(bot)
    titles = [_("Chat"), _("Channel"), _("Id"), _("Last message")]
    for heading in headings:
        titles += [heading.label, _("%(label)s: day") % {"label": heading.label}][: 1 + heading.daily]
    if links := has_links(bot):
        titles.append(_("Came from"))
    ids = packed_ids(find_chats(bot, headings, query))
    return csv_response(
        _chunks(bot, titles, headings, ids, delimiter, links=links), slugify(bot.name, allow_unicode=True) or "people"
    )


def _chunks(
    bot: Bot, titles: list[str], headings: list[Heading], ids: bytes, delimiter: str, *, links: bool
) -> Iterator[str]:
    yield csv_lines([titles], delimiter)
    for some in pages_of_ids(ids, ROWS_AT_ONCE):
        with scope(workspace=bot.workspace_id):  # The view's own scope has ended by now.
            rows = rows_of(some, headings)
        release_connection()
        yield csv_lines((_line(bot, row, headings) + [row.chat.came_from] * links for row in rows), delimiter)


def _line(bot: Bot, row: Row, headings: Sequence[Heading]) -> list[str]:
    chat = row.chat
    last = f"{chat.last_message_at.astimezone(bot.zone):%Y-%m-%d %H:%M}"
    line = [chat.name, str(chat.channel_type.label), chat.external_id, last]
    for heading, cell in zip(headings, row.cells, strict=True):
        line += [cell.value, str(cell.day or "")][: 1 + heading.daily]
    return line
