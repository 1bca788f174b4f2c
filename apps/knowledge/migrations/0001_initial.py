import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import pgvector.django.vector
from django.db import migrations, models

import apps.bots.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("search", "0001_pgvector"),
        ("accounts", "0003_makers_and_languages"),
        ("bots", "0005_tagging"),
        ("chats", "0004_media_and_imports"),
        ("core", "0002_stored_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="Document",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("size", models.PositiveBigIntegerField()),
                ("digest", models.TextField(help_text="Of the file, so that it is stored once.")),
                (
                    "replacing",
                    models.BooleanField(
                        default=False, help_text="Once it is read, older ones of its name are deleted."
                    ),
                ),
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
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("pages", models.PositiveIntegerField(default=0, help_text="0 if the format has none.")),
                ("scanned_pages", models.PositiveIntegerField(default=0, help_text="Those with images and no text.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "bot",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"),
                ),
                (
                    "chat",
                    models.ForeignKey(
                        help_text="Null for the whole bot.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chats.chat",
                    ),
                ),
                (
                    "file",
                    models.ForeignKey(
                        help_text="Dropped on failure, and by /forget.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.message"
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
            name="Rule",
            fields=[
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(),
                        default=list,
                        help_text="A hash of each of its terms.",
                        size=None,
                    ),
                ),
                ("length", models.PositiveIntegerField(default=0, help_text="In terms.")),
                ("vector", pgvector.django.vector.VectorField(null=True)),
                (
                    "vector_model",
                    models.TextField(default="", help_text="The last one that it was given to; empty while it waits."),
                ),
                ("vector_size", models.PositiveIntegerField(default=0, help_text="0 if it is found by words only.")),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("title", models.CharField(max_length=200, validators=[apps.bots.validators.holds_no_token])),
                (
                    "text",
                    models.TextField(
                        validators=[
                            django.core.validators.MaxLengthValidator(
                                4000, "This has %(show_value)d characters; the limit is %(limit_value)d."
                            ),
                            apps.bots.validators.holds_no_token,
                        ]
                    ),
                ),
                ("always", models.BooleanField(default=False, help_text="Goes into every reply, without a search.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("shared_at", models.DateTimeField(help_text="When a chat's rule became the whole bot's.", null=True)),
                ("replaced_at", models.DateTimeField(null=True)),
                ("last_used_at", models.DateTimeField(null=True)),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"
                    ),
                ),
                (
                    "chat",
                    models.ForeignKey(
                        help_text="Null for the whole bot.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chats.chat",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="accounts.member"
                    ),
                ),
                (
                    "overrides",
                    models.ForeignKey(
                        help_text="A rule of the bot that it suspends in its chat.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="knowledge.rule",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.message"
                    ),
                ),
                (
                    "successor",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="knowledge.rule"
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
            name="Wording",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.TextField()),
                ("text", models.TextField()),
                ("until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knowledge.rule"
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
            name="Passage",
            fields=[
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(),
                        default=list,
                        help_text="A hash of each of its terms.",
                        size=None,
                    ),
                ),
                ("length", models.PositiveIntegerField(default=0, help_text="In terms.")),
                ("vector", pgvector.django.vector.VectorField(null=True)),
                (
                    "vector_model",
                    models.TextField(default="", help_text="The last one that it was given to; empty while it waits."),
                ),
                ("vector_size", models.PositiveIntegerField(default=0, help_text="0 if it is found by words only.")),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                ("heading", models.TextField(blank=True)),
                ("page", models.PositiveIntegerField(null=True)),
                ("text", models.TextField()),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"
                    ),
                ),
                (
                    "chat",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.chat"
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.document",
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
                "indexes": [
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["keys"], gin_pending_list_limit=128, name="passages_by_word"
                    ),
                    models.Index(fields=["bot", "vector_model", "vector_size"], name="passages_by_model"),
                    models.Index(fields=["bot", "chat"], include=("length",), name="passages_in_reach"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("document", "position"), name="passage_is_stored_once")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="rule",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["keys"], gin_pending_list_limit=128, name="rules_by_word"
            ),
        ),
        migrations.AddIndex(
            model_name="rule",
            index=models.Index(fields=["bot", "vector_model", "vector_size"], name="rules_by_model"),
        ),
        migrations.AddIndex(
            model_name="rule",
            index=models.Index(fields=["bot", "chat"], name="rules_in_reach"),
        ),
        # Every scan reads the vectors, so they stay in their rows rather than in a TOAST table.
        migrations.RunSQL("ALTER TABLE knowledge_rule ALTER vector SET STORAGE MAIN", migrations.RunSQL.noop),
        migrations.RunSQL("ALTER TABLE knowledge_passage ALTER vector SET STORAGE MAIN", migrations.RunSQL.noop),
    ]
