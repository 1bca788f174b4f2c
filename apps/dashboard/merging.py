"""Saving a form that was opened before somebody else changed what it edits."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from apps.core.text import shorten
from apps.dashboard.templatetags.ui import diff

_UNREADABLE = object()
LONGEST_QUOTED = 200


class MergingForm(forms.BaseForm):
    """A form whose `initial` is what is stored now, and whose page holds `{{ form.seen }}`.

    A field that the user left alone takes the stored value, and a list takes only their additions and removals.
    A field that both they and somebody else changed is refused once.
    """

    unmerged: Collection[str] = ()

    def seen(self) -> SafeString:
        """A hidden input with the values that the user starts from."""
        shown = self._stored()
        for name in self._merged_names() if self.is_bound else ():
            if self._read(name, self.data) is _UNREADABLE:  # It was not merged, so it still rests on the older value.
                shown.setlist(self.add_prefix(name), self._seen().getlist(self.add_prefix(name)))
        return format_html('<input type="hidden" name="{}" value="{}">', self.add_prefix("seen"), shown.urlencode())

    def was_outdated(self, name: str) -> bool:
        """Whether the field's stored value changed after the page was opened."""
        return bool(self._read(name, self._seen()) != self._read(name, self._stored()))

    def full_clean(self) -> None:
        conflicts = self._merge() if self.is_bound else []
        super().full_clean()
        for name in conflicts:
            self.add_error(name, self._describe_conflict(name))

    def _merge(self) -> list[str]:
        """Brings the posted data up to date, and returns the names of the fields in conflict."""
        assert isinstance(self.data, QueryDict)
        data, seen, stored, conflicts = self.data.copy(), self._seen(), self._stored(), []
        for name in self._merged_names():
            field, key = self.fields[name], self.add_prefix(name)
            mine, before, theirs = (self._read(name, values) for values in (data, seen, stored))
            if mine == theirs or mine is _UNREADABLE:
                continue
            if mine == before:
                data.setlist(key, stored.getlist(key))
            elif isinstance(mine, list) and isinstance(before, list):
                removed, known = {*before} - {*mine}, {*before, *theirs}
                merged = [one for one in theirs if one not in removed] + [one for one in mine if one not in known]
                data.setlist(key, _as_posted(field, merged))
            elif theirs != before:
                conflicts.append(name)
        self.data = data
        return conflicts

    def _merged_names(self) -> list[str]:
        return [name for name in self.fields if name not in self.unmerged]

    def _stored(self) -> QueryDict:
        stored = QueryDict(mutable=True)
        for name in self._merged_names():
            stored.setlist(self.add_prefix(name), _as_posted(self.fields[name], self[name].initial))
        return stored

    def _seen(self) -> QueryDict:
        seen = self.data.get(self.add_prefix("seen"))
        return QueryDict(seen) if seen else self._stored()

    def _read(self, name: str, values: Any) -> Any:
        field = self.fields[name]
        try:
            return field.to_python(field.widget.value_from_datadict(values, self.files, self.add_prefix(name)))
        except forms.ValidationError:
            return _UNREADABLE

    def _describe_conflict(self, name: str) -> str:
        field = self.fields[name]
        stored, mine = self[name].initial, self[name].data
        if isinstance(stored, str) and isinstance(mine, str) and len(stored) > LONGEST_QUOTED:
            detail = _("Meanwhile this was changed. Saving again would change their text like this:")
            return format_html('{} <p class="card text diff" dir="auto">{}</p>', detail, diff(stored, mine))
        labels = {str(value): label for value, label in getattr(field, "choices", ())}
        if theirs := ", ".join(str(labels.get(value, value)) for value in _as_posted(field, self[name].initial)):
            detail = _("Meanwhile this was changed to “%(value)s”. Save again to replace that with yours.")
            return detail % {"value": shorten(theirs, 500)}
        return _("Meanwhile this was cleared. Save again to put yours in.")


def _as_posted(field: forms.Field, value: Any) -> list[str]:
    prepared = field.prepare_value(value)
    return ["" if one is None else str(one) for one in (prepared if isinstance(prepared, list | tuple) else [prepared])]
