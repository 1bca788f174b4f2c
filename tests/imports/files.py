"""Histories as Telegram Desktop and database tools save them."""

import csv
import html
import io
import json
import zipfile
from datetime import UTC, datetime

TALK = [
    ("111", "human", 'Привет, это "Тузик"; it\'s a dog'),
    ("111", "ai", "Записал:\n- бигль 🐶"),
    ("-222", "human", "hi"),
]


def load(bot, content, name="result.json", **options):
    return bot.upload(name, content, "imports", **options)


def stored(bot):
    """Every chat's messages, by the chat's title or id."""
    found = {
        chat["title"] or chat["external_id"]: bot.owner.call("GET", f"chats/{chat['id']}/messages/")
        for chat in bot.chats()
    }
    assert len(found) == len(bot.chats())
    return {name: [message["text"] for message in page["results"]] for name, page in found.items()}


def page_of(texts, *, title="Anna", first=1, start=1_700_000_000, zone=" UTC+00:00"):
    """The messages.html of what `export_of` gives as JSON. A text may be a pair of a class and its own markup."""
    blocks = []
    for number, text in enumerate(texts, first):
        when = f"{datetime.fromtimestamp(start + 60 * number, UTC):%d.%m.%Y %H:%M:%S}{zone}"
        sender = f'<div class="from_name">\n{("Boris", "Anna")[number % 2]}\n   </div>'
        look, body = (
            text if isinstance(text, tuple) else ("", f'{sender}<div class="text">\n{html.escape(text)}\n   </div>')
        )
        date = f'<div class="pull_right date details" title="{when}">\n12:00\n</div>'
        opening = f'<div class="message default clearfix {look}" id="message{number}">'
        blocks.append(f'{opening}<div class="body">{date}{body}</div></div>')
    header = f'<div class="page_header"><a class="content"><div class="text bold">\n{title}\n</div></a></div>'
    service = '<div class="message service" id="message-1"><div class="body details">14 November</div></div>'
    history = f'<div class="history">{service}{"".join(blocks)}</div>'
    body = f'<div class="page_wrap">{header}<div class="page_body">{history}</div></div>'
    return f'<!DOCTYPE html>\n<html><head><meta charset="utf-8"/></head><body>{body}</body></html>'.encode()


def zip_of(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, one in files.items():
            archive.writestr(name, one)
    return content.getvalue()


def n8n_rows(talk=TALK):
    return [
        {"id": number, "session_id": session, "message": {"type": role, "content": text, "additional_kwargs": {}}}
        for number, (session, role, text) in enumerate(talk, 1)
    ]


def own_rows(talk=TALK):
    return [
        {"session_id": session, "role": {"ai": "assistant"}.get(role, "user"), "content": text}
        for session, role, text in talk
    ]


def csv_of(rows, **dialect):
    writer = csv.DictWriter(content := io.StringIO(), list(rows[0]), **dialect)
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {
                name: json.dumps(one, ensure_ascii=False) if isinstance(one, dict | list) else one
                for name, one in row.items()
            }
        )
    return content.getvalue()
