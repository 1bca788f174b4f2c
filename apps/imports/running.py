"""Taking an uploaded history, and the job that stores it.

The whole file is read before anything is stored, so a bad one stores nothing. A message is stored once, so a second
run, after a crash or of a newer export, adds only what is missing.
"""

import itertools
import json
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import IO, Any

from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.billing.entitlements import require_plus
from apps.bots.models import Bot
from apps.chats.locking import Outdated
from apps.core.database import release_connection
from apps.core.errors import Refusal
from apps.core.files import FileIsGone, StorageIsDown, on_disk, storing
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease, RetryLater, backoff
from apps.core.jobs.slots import one_of
from apps.core.progress import UNFINISHED, Status
from apps.core.sandbox import Unreadable, read_apart
from apps.core.uploads import MEGABYTE, tidy_name
from apps.imports.apps import IMPORT
from apps.imports.histories import History, Source
from apps.imports.models import Import
from apps.search.apps import EMBED

LARGEST = 2048 * MEGABYTE
MOST_WAITING = 5
SECONDS = 3600
MESSAGES_AT_ONCE = 500
CRASHES_BEFORE_GIVING_UP = 5
READING_SHARE = 10  # Of the progress.

_places = threading.BoundedSemaphore(2)


class TooLarge(Refusal):
    def __init__(self) -> None:
        super().__init__(_("The file is over the limit of 2 GB."), field="file", code="file_too_large")


@dataclass
class Contents:
    account: str = ""
    chats: list[Source] = field(default_factory=list)


def start_import(*, bot: Bot, name: str, size: int, content: IO[bytes], by: Member) -> Import:
    require_plus(bot.workspace)
    if size > LARGEST:
        raise TooLarge
    if Import.objects.filter(status__in=UNFINISHED).count() >= MOST_WAITING:
        raise Refusal(_("Too many imports are waiting. Try again when one has finished."), code="busy")
    with storing(content, bot.workspace_id) as file:
        enqueue(IMPORT, bot.id, bot.workspace_id)
        return Import.objects.create(workspace_id=bot.workspace_id, bot=bot, member=by, name=tidy_name(name), file=file)


def run_import(lease: Lease) -> bool:
    """A bot's imports run one at a time, as two may hold the same chat."""
    waiting = Import.objects.filter(bot=lease.subject, bot__deleted=False, status__in=UNFINISHED)
    if (run := waiting.select_related("bot", "file").order_by("created_at").first()) is None:
        return False
    with suppress(Outdated):  # Its bot was deleted meanwhile.
        try:
            if lease.crashes >= CRASHES_BEFORE_GIVING_UP:
                raise Unreadable("internal")
            with one_of(_places), tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
                _store(run, _read(run, spool), spool, lease)
        except Unreadable as error:
            _note(run, status=Status.FAILED, cause=error.cause, detail=error.detail, file=None)
        except FileIsGone:
            _note(run, status=Status.FAILED, cause="file_gone", file=None)
        except StorageIsDown:
            raise RetryLater(backoff(lease.retries)) from None
    return True


def _read(run: Import, spool: IO[str]) -> Contents:
    assert run.file
    contents, count, senders = Contents(), 0, set[str]()
    _note(run, status=Status.RUNNING)
    with on_disk(run.file) as path:
        records = read_apart("apps.imports.telegram_json.read_export", str(path), run.bot.time_zone, seconds=SECONDS)
        with closing(records):
            for record in records:
                match record:
                    case {"message": message}:
                        print(json.dumps(message, ensure_ascii=False), file=spool)
                        count += 1
                        senders |= {message["from_id"]} if len(senders) < 3 else set()
                    case {"chat": chat}:
                        contents.chats.append(Source(**chat, messages=count, senders=frozenset(senders)))
                        count, senders = 0, set()
                    case {"account": account}:
                        contents.account = account
                    case {"progress": share}:
                        _note(run, percent=round(share * READING_SHARE))
    return contents


def _store(run: Import, contents: Contents, spool: IO[str], lease: Lease) -> None:
    spool.seek(0)
    sources = [source for source in contents.chats if source.messages]
    total, seen = sum(source.messages for source in sources), 0
    for source in sources:
        history: History | None = History(run.bot, source, contents.account)
        for batch in _batches(itertools.islice(spool, source.messages)):
            seen += len(batch)
            try:
                run.messages += history.add(batch, lease) if history else 0
            except Outdated:  # Somebody erased the chat, and it must stay erased.
                history = None
            _note(run, messages=run.messages, percent=READING_SHARE + (99 - READING_SHARE) * seen // total)
    enqueue(EMBED, run.bot_id, run.workspace_id)
    _note(run, status=Status.DONE, percent=100, chats=len(sources), file=None)


def _batches(lines: Iterator[str]) -> Iterator[list[dict[str, Any]]]:
    while batch := list(map(json.loads, itertools.islice(lines, MESSAGES_AT_ONCE))):
        yield batch


def _note(run: Import, **values: Any) -> None:
    if not Import.objects.filter(id=run.id, bot__deleted=False).update(**values):
        raise Outdated
    release_connection()
