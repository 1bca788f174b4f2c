import django.db.models.deletion
from django.db import migrations, models

import apps.core.encryption


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_makers_and_languages"),
        ("bots", "0007_cards_and_sync"),
        ("chats", "0006_dormant_chats"),
        ("imports", "0001_initial"),
        ("knowledge", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="import",
            name="cards",
            field=models.BooleanField(db_default=False, default=False, help_text="Its messages are read into cards."),
        ),
        migrations.AddField(
            model_name="import",
            name="confirmed_at",
            field=models.DateTimeField(help_text="Until then its file is only listed.", null=True),
        ),
        migrations.AddField(
            model_name="import",
            name="deleted",
            field=models.BooleanField(
                db_default=False, default=False, help_text="What it brought is still being erased."
            ),
        ),
        migrations.AddField(
            model_name="import",
            name="kind",
            field=models.TextField(
                blank=True,
                choices=[
                    ("chats", "Telegram export"),
                    ("sessions", "Table of sessions"),
                    ("knowledge", "Vector table"),
                    ("sync", "Account sync"),
                ],
                db_default="",
                help_text="Empty until the file has been read.",
            ),
        ),
        migrations.AddField(
            model_name="import",
            name="rows_as",
            field=models.TextField(
                choices=[
                    ("passages", "As passages of a document, which the bot quotes"),
                    ("rules", "As rules, which the bot follows"),
                ],
                db_default="passages",
                default="passages",
            ),
        ),
        migrations.AddField(
            model_name="import",
            name="sessions_as",
            field=models.TextField(
                choices=[
                    ("http", "As API sessions with the same ids"),
                    ("telegram", "As Telegram chats: each session's id is a chat's id"),
                ],
                db_default="http",
                default="http",
            ),
        ),
        migrations.AddField(
            model_name="import",
            name="skipped",
            field=models.PositiveBigIntegerField(db_default=0, default=0, help_text="Rows that hold nothing to keep."),
        ),
        migrations.AlterField(
            model_name="import",
            name="messages",
            field=models.PositiveBigIntegerField(default=0, help_text="Those that were new; or rules, or passages."),
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.TextField(
                        choices=[("code", "Code"), ("password", "Password"), ("active", "Active"), ("dead", "Dead")]
                    ),
                ),
                ("phone", apps.core.encryption.EncryptedField()),
                ("session", apps.core.encryption.EncryptedField(help_text="Full access to the account.")),
                ("code_hash", apps.core.encryption.EncryptedField(default="")),
                ("user_id", models.TextField(blank=True)),
                ("name", models.TextField(blank=True)),
                (
                    "proxy",
                    models.TextField(
                        blank=True, help_text="The one that last worked, since a session should keep its address."
                    ),
                ),
                ("night", models.DateField(help_text="The last one for which a sync was started.", null=True)),
                (
                    "not_before",
                    models.DateTimeField(help_text="Telegram has asked to be left alone until then.", null=True),
                ),
                ("synced_at", models.DateTimeField(null=True)),
                ("cause", models.TextField(blank=True, help_text="Why the last sync failed.")),
                ("detail", models.TextField(blank=True)),
                (
                    "bot",
                    models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.member"
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="imports.import"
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
            name="Holding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.TextField(db_index=True, help_text="Of its bot and its text as imported.")),
                (
                    "passage",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knowledge.passage"
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knowledge.rule"
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="imports.import"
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
            name="Part",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField(help_text="Its place in the file.")),
                ("external_id", models.TextField(blank=True)),
                ("title", models.TextField(blank=True)),
                (
                    "kind",
                    models.TextField(
                        blank=True,
                        choices=[
                            ("private", "Private chat"),
                            ("group", "Group"),
                            ("channel", "Channel"),
                            ("session", "Session"),
                        ],
                        help_text="An HTML export does not say.",
                    ),
                ),
                ("messages", models.PositiveBigIntegerField(default=0, help_text="In the file.")),
                ("size", models.PositiveBigIntegerField(default=0, help_text="Of their texts, in bytes.")),
                ("first_at", models.DateTimeField(null=True)),
                ("last_at", models.DateTimeField(null=True)),
                ("left_out", models.BooleanField(default=False)),
                (
                    "position",
                    models.PositiveBigIntegerField(
                        default=0, help_text="How many of its messages have been dealt with."
                    ),
                ),
                ("added", models.PositiveBigIntegerField(default=0)),
                (
                    "outcome",
                    models.TextField(
                        blank=True,
                        choices=[
                            ("stored", "Imported"),
                            ("occupied", "Left out: this chat already has other messages"),
                        ],
                    ),
                ),
                (
                    "confirmed_at",
                    models.DateTimeField(help_text="Of a synced chat, which has a consent of its own.", null=True),
                ),
                (
                    "chat",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.chat"
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="imports.import",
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
            name="Dialog",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("peer", models.BigIntegerField(help_text="Its id as the Bot API writes it.")),
                ("access_hash", models.BigIntegerField(default=0)),
                ("title", models.TextField(blank=True)),
                ("type", models.TextField(help_text="As an export names it.")),
                ("position", models.PositiveIntegerField(help_text="In Telegram's own list.")),
                ("top_id", models.BigIntegerField(default=0, help_text="Of its latest message.")),
                ("last_id", models.BigIntegerField(default=0, help_text="Messages up to this are not fetched again.")),
                ("chosen", models.BooleanField(default=False, help_text="Counts only while it has its part.")),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="imports.account",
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
                (
                    "part",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="imports.part"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Span",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("first", models.PositiveBigIntegerField()),
                ("last", models.PositiveBigIntegerField()),
                (
                    "part",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="imports.part"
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
        migrations.AddConstraint(
            model_name="part",
            constraint=models.UniqueConstraint(fields=("upload", "number"), name="part_is_numbered_once"),
        ),
        migrations.AddConstraint(
            model_name="dialog",
            constraint=models.UniqueConstraint(fields=("account", "peer"), name="dialog_is_listed_once"),
        ),
        migrations.AddIndex(
            model_name="span",
            index=models.Index(fields=["part", "first"], name="spans_of_a_part"),
        ),
    ]
