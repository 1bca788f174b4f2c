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
            name="McpServer",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("url", apps.core.encryption.EncryptedField(help_text="Many services put the key into the address.")),
                ("token", apps.core.encryption.EncryptedField(default="")),
                ("headers", apps.core.encryption.EncryptedField(default="{}", help_text="A JSON object.")),
                ("checked_at", models.DateTimeField(help_text="When the last request for its tools began.")),
                ("next_check_at", models.DateTimeField(db_index=True)),
                ("failure", models.TextField(blank=True, help_text="The cause, if the last check failed.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="McpTool",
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
                ("remote_name", models.TextField(help_text="What the server calls it.")),
                ("annotations", models.JSONField(default=dict, help_text="The server's hints, such as readOnlyHint.")),
                ("definition_hash", models.TextField()),
                ("fault", models.TextField(blank=True, help_text="Why it cannot be used.")),
                ("approved", models.JSONField(help_text="The definition that the owner last approved.", null=True)),
                ("approved_hash", models.TextField(blank=True)),
                ("gone", models.BooleanField(default=False)),
                ("suspended", models.BooleanField(default=False, help_text="It was on until it changed or vanished.")),
                (
                    "bot",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"),
                ),
                (
                    "server",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="integrations.mcpserver",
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
                "db_table": "integrations_mcptool",
                "indexes": [
                    models.Index(condition=models.Q(("enabled", True)), fields=["workspace"], name="mcp_tools_in_use")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("server", "remote_name"), name="mcp_tool_is_listed_once"),
                    models.UniqueConstraint(
                        condition=models.Q(("name", ""), _negated=True),
                        fields=("bot", "name"),
                        name="one_mcp_tool_per_name",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("enabled", False),
                            models.Q(("approved_hash", models.F("definition_hash")), ("fault", ""), ("gone", False)),
                            _connector="OR",
                        ),
                        name="mcp_tool_is_on_only_as_approved",
                    ),
                ],
            },
        ),
    ]
