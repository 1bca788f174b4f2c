"""Tells the owner which rows of a table are not imported, and why."""

from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.core.database import requires_transaction
from apps.imports.models import Import
from apps.imports.readers.left_out import FAULTS, Cause, LeftOut

EXPLANATIONS = {
    Cause.BAD_ROW: _("Too many or too few cells, or broken JSON"),
    Cause.NO_CHAT: _("No chat is named"),
    Cause.UNKNOWN_SPEAKER: _("The speaker is not known"),
    Cause.BAD_TIME: _("The time cannot be read"),
    Cause.SKIPPED_SPEAKER: _("You chose to leave the speaker out"),
    Cause.UNSEEN: _("Instructions, tool calls and their results"),
    Cause.EMPTY: _("No text"),
    Cause.DUPLICATE: _("Copies of earlier rows"),
    Cause.NOT_DATA: _("Titles, totals and repeated headers"),
    Cause.STORED_BEFORE: _("Already stored"),
    Cause.ERASED: _("Erased or forgotten here before"),
    Cause.OCCUPIED: _("The chat already has other messages"),
}


def explained(upload: Import) -> list[dict[str, Any]]:
    return [
        entry | {"explanation": EXPLANATIONS[entry["cause"]], "is_a_fault": entry["cause"] in FAULTS}
        for entry in upload.left_out
    ]


def rows_left_out(entries: Iterable[dict[str, Any]]) -> int:
    return sum(entry["count"] for entry in entries if entry["cause"] != Cause.NOT_DATA)


@requires_transaction
def note_left_out(upload: Import, rows: Iterable[tuple[Cause, int]]) -> None:
    """Add rows that turn out to be left out only as they are stored. The caller has locked the import."""
    if rows := list(rows):
        ours = Import.objects.filter(id=upload.id)
        left_out = LeftOut(ours.values_list("left_out", flat=True).get())
        for cause, row in rows:
            left_out.add(cause, row)
        ours.update(left_out=left_out.entries)
