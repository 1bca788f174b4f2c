"""Events, by which a lower app reaches higher ones. An app that sends any lists them in its `signals.py`."""

from typing import Any

from django.dispatch import Signal
from django.utils.module_loading import import_string


def register_receiver(event: Signal, path: str) -> None:
    """Have the function at the dotted `path` called with the event's arguments, in the order of INSTALLED_APPS.

    It is imported at the first event, so that a process which sends none does not load it and its libraries.
    """

    def receiver(sender: object, signal: Signal, **arguments: Any) -> Any:
        return import_string(path)(**arguments)

    event.connect(receiver, weak=False, dispatch_uid=path)
