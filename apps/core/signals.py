"""Connecting to signals, by which a lower app calls higher ones. Each app defines its own in its `signals.py`."""

from typing import Any

from django.dispatch import Signal
from django.utils.module_loading import import_string


def register_receiver(event: Signal, path: str) -> None:
    """Have the function at the dotted `path` called with the event's arguments, in the order of INSTALLED_APPS.

    The function is imported at the first event, so that a process which sends none never loads its module.
    """

    def receiver(sender: object, signal: Signal, **arguments: Any) -> Any:
        return import_string(path)(**arguments)

    event.connect(receiver, weak=False, dispatch_uid=path)
