import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import pgvector.django.vector
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0003_makers_and_languages"),
        ("bots", "0005_tagging"),
        ("chats", "0004_media_and_imports"),
        ("search", "0001_pgvector"),
    ]

    operations = [
        migrations.CreateModel(
            name="IndexedMessage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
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
                ("seq", models.PositiveBigIntegerField()),
                ("sent_at", models.DateTimeField()),
                ("untagged", models.BooleanField(default=False, help_text="Waits for its topic and sentiment.")),
                ("topic", models.TextField(default="")),
                (
                    "sentiment",
                    models.TextField(
                        choices=[("neutral", "Neutral"), ("positive", "Positive"), ("negative", "Negative")], default=""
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
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.chat"
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="indexed", to="chats.message"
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
                        fields=["keys"], gin_pending_list_limit=128, name="messages_by_word"
                    ),
                    models.Index(fields=["bot", "vector_model", "vector_size"], name="messages_by_model"),
                    models.Index(fields=["chat", "sent_at"], include=("length",), name="messages_by_time"),
                    models.Index(
                        condition=models.Q(("topic", ""), _negated=True),
                        fields=["chat", "topic"],
                        name="messages_by_topic",
                    ),
                    models.Index(condition=models.Q(("untagged", True)), fields=["bot"], name="untagged_messages"),
                ],
            },
        ),
        # Every scan reads the vectors, so they stay in their rows rather than in a TOAST table.
        migrations.RunSQL("ALTER TABLE search_indexedmessage ALTER vector SET STORAGE MAIN", migrations.RunSQL.noop),
    ]
