"""Stores a vector table as bot-wide rules or passages. Its vectors are another model's, so they are recomputed."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator

from django.db import transaction
from django.db.models import F, Max

from apps.core.jobs.leases import Lease
from apps.core.progress import Status
from apps.core.sandbox import Unreadable
from apps.core.text import one_line, shorten
from apps.imports.models import Holding, Import
from apps.imports.readers.left_out import Cause
from apps.imports.readers.records import Said
from apps.imports.readers.spool import Source, Spool
from apps.imports.report import note_left_out
from apps.imports.storing.writing import lock_import
from apps.knowledge.documents import Unacceptable, check_acceptable
from apps.knowledge.formats import MOST_CHARACTERS, MOST_PASSAGES
from apps.knowledge.formats.passages import Block, passages_from
from apps.knowledge.models import LONGEST_RULE, LONGEST_TITLE, Document, Passage, Rule
from apps.knowledge.rules import MOST_OF_A_BOT, NoRoom, rules_of, save_rule
from apps.search.queries import indexed

ROWS_AT_ONCE = 200
TITLE_FROM_TEXT = 60


def store_knowledge(upload: Import, spool: Spool, lease: Lease) -> Iterator[int]:
    """Store the table, yielding the number of rows in each batch. Raises Unreadable before anything is stored."""
    source = spool.source(0)
    if upload.rows_as == Import.RowsAs.RULES:
        with transaction.atomic():
            lease.keep()
            lock_import(upload)
            _store_rules(upload, source, spool.said_in(source))
        return
    if source.messages > MOST_PASSAGES or source.size > MOST_CHARACTERS:
        raise Unreadable("table_too_long")
    rows = spool.said_in(source)
    while some := list(itertools.islice(rows, ROWS_AT_ONCE)):
        with transaction.atomic():
            lease.keep()
            lock_import(upload)
            _store_passages(upload, source, some)
        yield len(some)


def _store_rules(upload: Import, source: Source, rows: Iterable[Said]) -> None:
    """Store the rows as rules, skipping any whose text the bot already has as a rule."""
    if source.messages > MOST_OF_A_BOT:
        raise Unreadable("table_no_room")
    by_digest, written = {}, set(rules_of(upload.bot, None).values_list("text", flat=True))
    for row in (rows := list(rows)):
        if len(row.text) > LONGEST_RULE:
            raise Unreadable("table_long_rule", f"(#{row.row})")
        by_digest[_digest(upload, row.text)] = row
    new = {
        digest: by_digest[digest] for digest in _not_held(upload, by_digest) if by_digest[digest].text not in written
    }
    _note_repeated(upload, rows, new.values())
    for digest, row in new.items():
        title = shorten(row.name, LONGEST_TITLE) or shorten(one_line(row.text), TITLE_FROM_TEXT)
        rule = Rule(
            workspace_id=upload.workspace_id, bot=upload.bot, member_id=upload.member_id, title=title, text=row.text
        )
        try:
            save_rule(rule)
        except NoRoom:
            raise Unreadable("table_no_room") from None
        Holding.objects.create(workspace_id=upload.workspace_id, upload=upload, digest=digest, rule=rule)
    Import.objects.filter(id=upload.id).update(messages=F("messages") + len(new))


def _store_passages(upload: Import, source: Source, rows: list[Said]) -> None:
    pieces = {
        _digest(upload, f"{row.name}\n{piece.text}"): (row, piece.text)
        for row in rows
        for piece in passages_from([Block(row.text)])
    }
    new = _not_held(upload, pieces)
    _note_repeated(upload, rows, (pieces[digest][0] for digest in new))
    if not new:
        return
    document, place = _document_of(upload, source), {"workspace_id": upload.workspace_id, "bot_id": upload.bot_id}
    start = Passage.objects.filter(document=document).aggregate(last=Max("position", default=-1))["last"] + 1
    passages = [
        Passage(
            **place,
            document=document,
            position=position,
            heading=row.name,
            page=row.id or None,
            text=text,
            **indexed(f"{row.name} {text}", upload.bot_id),
        )
        for position, (row, text) in enumerate((pieces[digest] for digest in new), start)
    ]
    Passage.objects.bulk_create(passages)
    Holding.objects.bulk_create(
        Holding(workspace_id=upload.workspace_id, upload=upload, digest=digest, passage=passage)
        for digest, passage in zip(new, passages, strict=True)
    )
    Import.objects.filter(id=upload.id).update(messages=F("messages") + len(new))


def _note_repeated(upload: Import, rows: Iterable[Said], stored: Iterable[Said]) -> None:
    kept = set(stored)
    note_left_out(upload, [(Cause.STORED_BEFORE, row.row) for row in rows if row not in kept])


def _document_of(upload: Import, source: Source) -> Document:
    key = {"bot": upload.bot, "digest": f"import {upload.id}"}
    if document := Document.objects.filter(**key).first():
        return document
    try:
        check_acceptable(upload.bot, None, "", 0)
    except Unacceptable as refusal:
        raise Unreadable(refusal.code) from None
    values = {"name": upload.name, "size": source.size, "status": Status.DONE, "percent": 100}
    return Document.objects.create(workspace_id=upload.workspace_id, **key, **values)


def _not_held(upload: Import, digests: Iterable[str]) -> list[str]:
    """Return the digests that no import has stored yet, and link this import to the rest."""
    holdings = list(Holding.objects.filter(digest__in=list(digests), upload__deleted=False))
    ours = {one.digest for one in holdings if one.upload_id == upload.id}
    shared = {one.digest: one for one in holdings if one.digest not in ours}
    Holding.objects.bulk_create(
        Holding(
            workspace_id=one.workspace_id,
            upload=upload,
            digest=one.digest,
            rule_id=one.rule_id,
            passage_id=one.passage_id,
        )
        for one in shared.values()
    )
    return [digest for digest in digests if digest not in ours and digest not in shared]


def _digest(upload: Import, text: str) -> str:
    return hashlib.sha256(f"{upload.bot_id} {upload.rows_as} {text}".encode()).hexdigest()
