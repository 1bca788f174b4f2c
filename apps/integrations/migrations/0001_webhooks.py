import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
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
            name="Webhook",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "url",
                    apps.core.encryption.EncryptedField(
                        help_text="At many services, whoever knows the address can post to it."
                    ),
                ),
                (
                    "events",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(
                            choices=[
                                ("person.created", "A new person wrote"),
                                ("message.received", "A person sent a message"),
                                ("message.sent", "The bot or a member sent a message"),
                                ("memory.updated", "Memory changed"),
                                ("alert.fired", "An alert fired"),
                                ("handoff.requested", "A person is needed"),
                                ("person.erased", "A person was erased"),
                            ]
                        ),
                        size=None,
                    ),
                ),
                ("secret", apps.core.encryption.EncryptedField()),
                ("old_secret", apps.core.encryption.EncryptedField(default="")),
                ("old_secret_until", models.DateTimeField(null=True)),
                ("enabled", models.BooleanField(default=True, help_text="While it is off, its events wait.")),
                ("cause", models.TextField(blank=True, help_text="Why it is off, unless an owner switched it off.")),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, help_text="Attempts that failed since the last success."),
                ),
                ("failing_since", models.DateTimeField(null=True)),
                ("rests_until", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "bot",
                    models.ForeignKey(
                        help_text="Null for every bot.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bots.bot",
                    ),
                ),
                (
                    "chosen_by",
                    models.ForeignKey(
                        help_text="Its address.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="accounts.member",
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
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "type",
                    models.TextField(
                        choices=[
                            ("person.created", "A new person wrote"),
                            ("message.received", "A person sent a message"),
                            ("message.sent", "The bot or a member sent a message"),
                            ("memory.updated", "Memory changed"),
                            ("alert.fired", "An alert fired"),
                            ("handoff.requested", "A person is needed"),
                            ("person.erased", "A person was erased"),
                            ("webhook.test", "Test event"),
                        ]
                    ),
                ),
                ("bot_id", models.UUIDField(null=True)),
                ("subject", models.TextField(blank=True, help_text="The id of its message, version or item.")),
                (
                    "erased",
                    models.JSONField(
                        help_text="Who was erased. The receiver's ids are kept only until it is told.", null=True
                    ),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("waiting", "Waiting to be sent"),
                            ("delivered", "Delivered"),
                            ("failed", "Not delivered"),
                            ("dropped", "Withdrawn"),
                        ],
                        default="waiting",
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("tried_at", models.DateTimeField(null=True)),
                (
                    "status",
                    models.PositiveSmallIntegerField(help_text="The HTTP status of the last answer.", null=True),
                ),
                ("cause", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="integrations.webhook",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="webhook",
            index=models.Index(fields=["workspace"], name="webhooks_of_a_workspace"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["webhook", "created_at"], name="deliveries_of_a_webhook"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "waiting")), fields=["webhook", "created_at"], name="waiting_deliveries"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["created_at"], name="deliveries_by_age"),
        ),
    ]
