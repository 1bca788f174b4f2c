import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0005_mail"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "key",
                    models.TextField(
                        help_text="A digest of the content and of the page that it was sent from.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "content",
                    models.TextField(
                        help_text="Null once the same may be sent from a newer page.", null=True, unique=True
                    ),
                ),
                ("user", models.TextField(db_index=True, help_text="A digest.")),
                ("is_button", models.BooleanField()),
                (
                    "state",
                    models.TextField(
                        choices=[("running", "Running"), ("done", "Done"), ("crashed", "Crashed")], default="running"
                    ),
                ),
                ("led_to", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
        ),
    ]
