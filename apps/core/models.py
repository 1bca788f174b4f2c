import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now


class Job(models.Model):
    """Work that is due on one subject, such as a chat. The row is deleted when the work is done."""

    workspace_id = models.UUIDField()
    kind = models.TextField()
    subject = models.UUIDField()
    queue = models.TextField()
    run_at = models.DateTimeField(db_default=Now())
    sent_at = models.DateTimeField(null=True, help_text="When its Celery message was sent. Cleared when a run ends.")
    token = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    again = models.BooleanField(db_default=False, help_text="More work came while the job was running.")
    retries = models.PositiveIntegerField(db_default=0, help_text="Runs in a row that asked for a retry.")
    retrying_since = models.DateTimeField(null=True)
    crashes = models.PositiveIntegerField(db_default=0, help_text="Runs in a row that raised or never ended.")
    parked = models.BooleanField(db_default=False)
    parked_at = models.DateTimeField(db_default=Now(), help_text="Meaningful only while the job is parked.")

    class Meta:
        indexes = [models.Index(fields=["workspace_id", "queue"], name="jobs_of_a_workspace")]
        constraints = [models.UniqueConstraint(fields=["kind", "subject"], name="one_job_per_subject")]


class StoredFile(models.Model):
    """A file in storage. The row outlives those that refer to it, so that `sweep_files` finds it after any cascade."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workspace_id = models.UUIDField()
    claimed = models.BooleanField(default=False, help_text="A row has named it. Until then it is being written.")
    created_at = models.DateTimeField(db_default=Now())

    @property
    def path(self) -> str:
        return f"{self.workspace_id}/{self.id}"


class Mail(models.Model):
    """An email to one member. The row outlives its sending, so that a job which runs again does not repeat it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    member_id = models.UUIDField()
    text = models.TextField(blank=True, help_text="The first line is the subject. Emptied once it is sent or given up.")
    digest = models.TextField(help_text="Of the text and the job that wrote it.")
    created_at = models.DateTimeField(db_default=Now())


class Standby(models.Model):
    """While this one row exists, the database is a restored copy, and another installation may be the live one."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    backup_made_at = models.DateTimeField()
    restored_at = models.DateTimeField()
    held_messages = ArrayField(models.UUIDField(), default=list, help_text="Unsent or unanswered in the backup.")


class Submission(models.Model):
    """A form that a user has sent. Its values are kept only as keyed digests."""

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        CRASHED = "crashed"

    key = models.TextField(primary_key=True, help_text="A digest of the content and of the page that it was sent from.")
    content = models.TextField(null=True, unique=True, help_text="Null once the same may be sent from a newer page.")  # noqa: DJ001
    user = models.TextField(db_index=True, help_text="A digest.")
    is_button = models.BooleanField()
    state = models.TextField(choices=State, default=State.RUNNING)
    led_to = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())
