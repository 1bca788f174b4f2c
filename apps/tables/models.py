import uuid

from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import TenantModel

OMITTED = {
    "sheets": _("hidden sheets"),
    "rows": _("hidden rows"),
    "columns": _("hidden columns"),
    "drawings": _("pictures, charts and text boxes"),
    "pictures": _("pictures"),
    "objects": _("embedded objects"),
    "symbols": _("unknown symbols"),
    "formulas": _("formulas with no saved value"),
}
HIDDEN = ("sheets", "rows", "columns")


class Table(TenantModel):
    """A document's table that no single passage holds, kept whole so that code can compute over it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    document = models.ForeignKey("knowledge.Document", models.CASCADE, related_name="+", db_index=False)
    position = models.PositiveIntegerField()
    title = models.TextField(blank=True)
    columns = models.JSONField(help_text="Their names, none of them blank or repeated.")
    length = models.PositiveIntegerField(help_text="Its rows, without its totals.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "position"], name="table_is_stored_once")]

    @property
    def code(self) -> str:
        """What the model calls it. Unlike a number in a list, it survives other uploads."""
        return f"t{self.id.hex[:6]}"

    @property
    def name(self) -> str:
        return " › ".join(filter(None, (self.document.name, self.title)))


class Chunk(TenantModel):
    """Consecutive rows of a table. A query reads them all, which is far faster this way than one record a row."""

    table = models.ForeignKey(Table, models.CASCADE, related_name="+", db_index=False)
    position = models.PositiveIntegerField()
    rows = models.JSONField(help_text="Lists of texts, one for each column.")
    totals = models.JSONField(help_text="The table's own total rows among these, kept apart.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["table", "position"], name="chunk_is_stored_once")]


class Omission(TenantModel):
    """What was left out of a document."""

    document = models.OneToOneField("knowledge.Document", models.CASCADE, related_name="omission")
    counts = models.JSONField(help_text="By the keys of OMITTED.")

    @property
    def hides_cells(self) -> bool:
        return not self.counts.keys().isdisjoint(HIDDEN)

    @property
    def explanation(self) -> str:
        parts = (f"{name} ({self.counts[kind]})" for kind, name in OMITTED.items() if kind in self.counts)
        return gettext("Left out: %(parts)s.") % {"parts": "; ".join(parts)}
