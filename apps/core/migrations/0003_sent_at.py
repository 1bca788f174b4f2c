from django.db import migrations, models
from django.db.models.functions import Now


class Migration(migrations.Migration):
    dependencies = [("core", "0002_stored_files")]

    operations = [
        migrations.RenameField("job", "woken_at", "parked_at"),
        migrations.AlterField(
            "job",
            "parked_at",
            models.DateTimeField(db_default=Now(), help_text="Meaningful only while the job is parked."),
        ),
        migrations.AddField(
            "job",
            "sent_at",
            models.DateTimeField(null=True, help_text="When its Celery message was sent. Cleared when a run ends."),
        ),
        migrations.AddIndex("job", models.Index(fields=["workspace_id", "queue"], name="jobs_of_a_workspace")),
    ]
