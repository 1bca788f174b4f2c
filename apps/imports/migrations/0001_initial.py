import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0003_makers_and_languages"),
        ("bots", "0005_tagging"),
        ("core", "0002_stored_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.TextField()),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "Waiting"),
                            ("running", "Reading"),
                            ("done", "Ready"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                    ),
                ),
                ("cause", models.TextField(blank=True)),
                ("detail", models.TextField(blank=True, help_text="Where in the file the trouble is.")),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("chats", models.PositiveIntegerField(default=0)),
                ("messages", models.PositiveBigIntegerField(default=0, help_text="Those that were new.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "bot",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"),
                ),
                (
                    "file",
                    models.ForeignKey(
                        help_text="Dropped at the end.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="accounts.member"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
