import datetime
import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import apps.bots.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0005_guests"),
        ("bots", "0015_attention"),
        ("chats", "0013_forwards_and_links"),
        ("knowledge", "0003_sendable_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("title", models.CharField(max_length=100, validators=[apps.bots.validators.holds_no_token])),
                (
                    "condition",
                    models.CharField(blank=True, max_length=300, validators=[apps.bots.validators.holds_no_token]),
                ),
                (
                    "field",
                    models.CharField(blank=True, help_text='The id of a memory field, or "notes".', max_length=40),
                ),
                (
                    "test",
                    models.TextField(
                        blank=True,
                        choices=[
                            ("contains", "contains"),
                            ("at_least", "is at least"),
                            ("at_most", "is at most"),
                            ("filled", "is filled"),
                            ("empty", "is empty"),
                        ],
                    ),
                ),
                (
                    "value",
                    models.CharField(blank=True, max_length=200, validators=[apps.bots.validators.holds_no_token]),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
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
            name="BorrowedTitle",
            fields=[
                (
                    "rule",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="knowledge.rule",
                    ),
                ),
                (
                    "chat",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.chat"),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="chats.message"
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
        migrations.CreateModel(
            name="Digest",
            fields=[
                (
                    "bot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="bots.bot",
                    ),
                ),
                (
                    "repeat",
                    models.TextField(
                        choices=[("never", "Never"), ("daily", "Every day"), ("weekly", "Every week")], default="never"
                    ),
                ),
                ("time", models.TimeField(default=datetime.time(9, 0))),
                ("weekday", models.TextField(default="mon")),
                (
                    "via",
                    models.TextField(
                        choices=[
                            ("telegram", "Telegram, to the bot's admins"),
                            ("email", "Email, to the workspace's owners"),
                        ],
                        default="telegram",
                    ),
                ),
                (
                    "silent_days",
                    models.PositiveSmallIntegerField(
                        default=7, help_text="After this many, a person has fallen silent."
                    ),
                ),
                ("last_at", models.DateTimeField(null=True)),
                ("next_at", models.DateTimeField(db_index=True, null=True)),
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
            name="Item",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("handoff", "A person is needed"),
                            ("alert", "Alert"),
                            ("unanswered", "The bot could not answer"),
                        ]
                    ),
                ),
                ("alert_title", models.TextField(blank=True)),
                (
                    "detail",
                    models.TextField(
                        blank=True, help_text="The field with its value, or the bot's reason for calling."
                    ),
                ),
                ("quote_start", models.PositiveIntegerField(default=0)),
                ("quote_end", models.PositiveIntegerField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "repeated_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When its condition was last met."
                    ),
                ),
                ("done_at", models.DateTimeField(null=True)),
                (
                    "alert",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="attention.alert"
                    ),
                ),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"
                    ),
                ),
                (
                    "chat",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.chat"),
                ),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.message"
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
            name="Notification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("handoff", "Handoff"),
                            ("alert", "Alert"),
                            ("wrote", "A message in a paused chat"),
                            ("taken", "Taken"),
                            ("reminder", "Reminder"),
                            ("handed_back", "Handed Back"),
                            ("digest", "Digest"),
                            ("undelivered", "Waits for the admin's answer to be sent, and is dropped if it was"),
                            ("not_text", "Not Text"),
                            ("no_chat", "No Chat"),
                            ("not_admin", "Not Admin"),
                        ]
                    ),
                ),
                ("channel", models.TextField(blank=True, help_text="Empty for an email.")),
                ("external_id", models.TextField(blank=True)),
                (
                    "since",
                    models.DateTimeField(help_text="A digest covers the time from this to its creation.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.TextField(
                        choices=[("pending", "Pending"), ("sent", "Sent"), ("failed", "Failed")], default="pending"
                    ),
                ),
                ("tries", models.PositiveIntegerField(default=0)),
                ("send_after", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(help_text="The same for all that went as one message.", null=True)),
                (
                    "part_ids",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                (
                    "fingerprint",
                    models.TextField(blank=True, help_text="Of its text, for as long as its ids are not known."),
                ),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"
                    ),
                ),
                (
                    "chat",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="chats.chat"
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="attention.item"
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="accounts.member"
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="chats.message"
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
            name="Takeover",
            fields=[
                (
                    "chat",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="takeover",
                        serialize=False,
                        to="chats.chat",
                    ),
                ),
                (
                    "active_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it began, or a member last answered."
                    ),
                ),
                ("reminded", models.BooleanField(default=False)),
                ("told_seq", models.PositiveBigIntegerField(help_text="The admins know of the messages up to this.")),
                (
                    "admin",
                    models.ForeignKey(
                        help_text="If from their chat.",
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
            options={
                "abstract": False,
            },
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["bot", "created_at"], name="items_of_a_bot"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("done_at", None)), fields=["workspace", "created_at"], name="open_items"
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(fields=["bot", "external_id", "sent_at"], name="notifications_of_an_admin"),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(condition=models.Q(("state", "pending")), fields=["bot"], name="pending_notifications"),
        ),
    ]
