"""Putting the whole product on a scenario's day."""

from contextlib import ExitStack, contextmanager
from unittest import mock

from django.apps import apps
from django.utils import timezone

from tests.support import Clock


@contextmanager
def moved_clock():
    clock = Clock()
    # A column's default holds the function itself, so without this the bot's replies would carry the real date.
    columns = [field for model in apps.get_models() for field in model._meta.fields if field.default is timezone.now]
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(timezone, "now", clock))
        for column in columns:
            patches.enter_context(mock.patch.object(column, "_get_default", clock))
        yield clock
