from django.db import models
from django.utils.translation import pgettext_lazy


class Status(models.TextChoices):
    """The status of processing an uploaded file."""

    PENDING = "pending", pgettext_lazy("a file", "Waiting")
    RUNNING = "running", pgettext_lazy("a file", "Reading")
    DONE = "done", pgettext_lazy("a file", "Ready")
    FAILED = "failed", pgettext_lazy("a file", "Failed")


UNFINISHED = (Status.PENDING, Status.RUNNING)
