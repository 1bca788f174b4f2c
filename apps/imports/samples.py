"""The first rows of a table that waits for its owner. They are people's words, so they are kept only while it waits."""

import re
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from apps.core.errors import Refusal
from apps.imports.models import Import, Sample


def sample_of(upload: Import) -> Sample:
    waits = not upload.deleted and (upload.awaits_mapping or upload.awaits_review)
    if not waits or (sample := Sample.objects.filter(upload=upload).first()) is None:
        raise Refusal(_("This import is not a table that waits for its columns."), code="not_in_mapping")
    return sample


def keep_sample(upload: Import, found: dict[str, Any]) -> None:
    """Rows are taken only at a table's first reading, so that those which were erased since do not come back."""
    sample, is_new = Sample.objects.get_or_create(workspace_id=upload.workspace_id, upload=upload, defaults=found)
    if not is_new:
        changed = {"speakers": found["speakers"]} if sample.columns == found["columns"] else found
        Sample.objects.filter(id=sample.id).update(**changed)


def remove_from_samples(bot_id: UUID, *marks: str) -> None:
    """Take out the rows and speakers that have one of these ids or names as a cell."""
    erased = {mark.casefold() for mark in marks if mark}
    for sample in Sample.objects.filter(upload__bot=bot_id).order_by("id").select_for_update(of=["self"]):
        sample.rows = [row for row in sample.rows if erased.isdisjoint(map(str.casefold, row["cells"]))]
        sample.speakers = [one for one in sample.speakers if one["value"].casefold() not in erased]
        sample.save(update_fields=["rows", "speakers"])
        for mark in erased:  # An error may quote a speaker.
            Import.objects.filter(id=sample.upload_id, detail__iregex=rf"[:,] {re.escape(mark)}[,)]").update(detail="")
