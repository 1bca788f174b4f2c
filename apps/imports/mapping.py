"""Takes the owner's word on which column of a table is which, and has the table read again."""

import json
from dataclasses import asdict, replace

from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from apps.billing.entitlements import require_plus
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue
from apps.core.progress import Status
from apps.imports.apps import IMPORT
from apps.imports.models import Import
from apps.imports.readers.mapping import EXCLUSIVE_COLUMNS, KNOWLEDGE_COLUMNS, Mapping
from apps.imports.readers.records import as_name
from apps.imports.samples import sample_of

LONGEST_MAPPING = 100_000  # As JSON. The reader gets it as an argument, which Linux limits to 128 KB.


class TableKind(models.TextChoices):
    SESSIONS = "sessions", _("Messages of chats")
    KNOWLEDGE = "knowledge", _("Knowledge, which the bot may tell anybody")


class SeveralPeople(models.TextChoices):
    SAME = "same", _("They are one person")
    GROUP = "group", _("It is a group: put the name before each text")


class DateOrder(models.TextChoices):
    DAY_FIRST = "day_first", _("3 April")
    MONTH_FIRST = "month_first", _("4 March")


@transaction.atomic
def map_columns(*, upload: Import, mapping: Mapping) -> None:
    """Nothing is stored on the strength of a mapping alone: the import then awaits review, or another mapping.

    The listed chats stay until the table has been read again, since they hold the owner's ticks.
    """
    require_plus(upload.workspace)
    enqueue(IMPORT, upload.bot_id, upload.workspace_id)
    upload.refresh_from_db(from_queryset=Import.objects.select_for_update(no_key=True))
    sample = sample_of(upload)
    mapping = _tidied(mapping)
    _check(mapping, sample.columns)
    sample.mapping, sample.is_chosen = asdict(mapping), True
    sample.save(update_fields=["mapping", "is_chosen"])
    unread = {"kind": "", "cause": "", "detail": "", "percent": 0, "skipped": 0, "left_out": [], "unused_columns": []}
    Import.objects.filter(id=upload.id).update(status=Status.PENDING, confirmed_at=None, **unread)
    upload.refresh_from_db()


def _tidied(mapping: Mapping) -> Mapping:
    if mapping.kind == TableKind.KNOWLEDGE:
        columns = {what: getattr(mapping, what) for what in KNOWLEDGE_COLUMNS}
        return Mapping(mapping.kind, header_is_data=mapping.header_is_data, **columns)
    roles = {as_name(value).lower(): role for value, role in mapping.roles.items()}
    return replace(mapping, roles=roles, single_chat=as_name(mapping.single_chat))


def _check(mapping: Mapping, columns: list[str]) -> None:
    taken = set()
    for what, name in mapping.columns.items():
        if name not in columns:
            raise Refusal(_("The table has no column “%(name)s”.") % {"name": name}, field=what)
        if what in EXCLUSIVE_COLUMNS and name in taken:
            raise Refusal(_("The column “%(name)s” is already chosen for something else.") % {"name": name}, field=what)
        taken.add(name)
    if mapping.kind == TableKind.SESSIONS and bool(mapping.chat) == bool(mapping.single_chat):
        raise Refusal(
            str(_("Choose the column that tells the chats apart, or else give one id for all rows.")), field="chat"
        )
    if mapping.speaker and mapping.answer:
        raise Refusal(str(_("A row has either a speaker or an answer. Choose only one of the two.")), field="answer")
    if mapping.clock and not mapping.time:
        raise Refusal(str(_("A time of day needs a column with the date.")), field="time")
    if len(json.dumps(json.dumps(asdict(mapping)))) > LONGEST_MAPPING:
        raise Refusal(
            str(_("Too many speakers are listed. List the bot, and take all others for people.")), field="roles"
        )
