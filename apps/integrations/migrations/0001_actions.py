import uuid

import django.db.models.deletion
from django.db import migrations, models

import apps.core.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0005_guests"),
        ("bots", "0016_connections"),
    ]

    operations = [
        migrations.CreateModel(
            name="Action",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.TextField(help_text="What the model calls it. No two of a bot's tools share one.")),
                ("description", models.TextField()),
                ("parameters", models.JSONField(help_text="A JSON Schema of the arguments.")),
                (
                    "filled",
                    models.JSONField(
                        default=dict, help_text="The arguments that code fills in, each with a detail of the user."
                    ),
                ),
                ("writes", models.BooleanField(help_text="It changes something, so a call is never repeated.")),
                ("confirm", models.BooleanField(default=False, help_text="The user confirms each call with a button.")),
                (
                    "callers",
                    models.TextField(
                        choices=[
                            ("everyone", "Anyone who may write to the bot"),
                            ("listed", "People whom I invited or listed, and the bot's admins"),
                            ("admins", "Only the bot's admins"),
                        ]
                    ),
                ),
                ("enabled", models.BooleanField(help_text="It is offered to the model.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "title",
                    models.TextField(blank=True, help_text="What people read when they are asked to confirm a call."),
                ),
                (
                    "method",
                    models.TextField(
                        choices=[
                            ("GET", "GET"),
                            ("POST", "POST"),
                            ("PUT", "PUT"),
                            ("PATCH", "PATCH"),
                            ("DELETE", "DELETE"),
                        ]
                    ),
                ),
                (
                    "url",
                    apps.core.encryption.EncryptedField(
                        help_text="With {parameter} places. Many services put their key into the address."
                    ),
                ),
                ("secret_headers", apps.core.encryption.EncryptedField(default="{}", help_text="A JSON object.")),
                (
                    "body",
                    models.JSONField(
                        help_text="With {parameter} places. If null, the arguments are the body.", null=True
                    ),
                ),
                ("encoding", models.TextField(choices=[("json", "JSON"), ("form", "As a web form")], default="json")),
                (
                    "bot",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"),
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
                "constraints": [models.UniqueConstraint(fields=("bot", "name"), name="action_is_named_once")],
            },
        ),
    ]
