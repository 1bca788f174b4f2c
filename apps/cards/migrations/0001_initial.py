import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0003_makers_and_languages"),
        ("bots", "0007_cards_and_sync"),
        ("chats", "0006_dormant_chats"),
    ]

    operations = [
        migrations.CreateModel(
            name="Bookmark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cursor", models.PositiveBigIntegerField(default=0)),
                (
                    "wanted_seq",
                    models.PositiveBigIntegerField(default=0, help_text="An import asked for cards up to this."),
                ),
                (
                    "chat",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="bookmark", to="chats.chat"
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
            name="Card",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.TextField(
                        choices=[("person", "Person"), ("project", "Project"), ("topic", "Topic"), ("fact", "Fact")]
                    ),
                ),
                (
                    "own_title",
                    models.TextField(blank=True, help_text="A member's. Without it, the fullest name serves."),
                ),
                (
                    "own_keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, size=None
                    ),
                ),
                (
                    "statements",
                    models.PositiveIntegerField(default=0, help_text="0 for a speaker of whom nothing is known yet."),
                ),
                ("last_said_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"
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
            name="Deck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("night", models.DateField(help_text="The last one for which a run was considered.")),
                (
                    "bot",
                    models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"),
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
            name="Leftover",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "reason",
                    models.TextField(
                        choices=[
                            ("blank", "It gave no card"),
                            ("changed", "It was edited, or a member asked for another try"),
                            ("skipped", "No answer on it could be used. It waits for a member."),
                        ]
                    ),
                ),
                (
                    "chat",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.chat"),
                ),
                (
                    "message",
                    models.OneToOneField(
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
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Match",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("apart", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "bot",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"),
                ),
                (
                    "card",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cards.card"),
                ),
                (
                    "other",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cards.card"),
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
            name="Mention",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "speaks",
                    models.BooleanField(
                        default=False, help_text="Writes in this chat, with or without a person's row."
                    ),
                ),
                (
                    "account",
                    models.TextField(blank=True, help_text="What tells this speaker from all others, in any chat."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "card",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cards.card"),
                ),
                (
                    "chat",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.chat"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="chats.person"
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
            name="Claim",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.TextField(
                        choices=[("fact", "Fact"), ("task", "Task"), ("decision", "Decision"), ("question", "Question")]
                    ),
                ),
                (
                    "aspect",
                    models.TextField(
                        blank=True,
                        choices=[
                            ("home", "Lives in"),
                            ("employer", "Works at"),
                            ("occupation", "Occupation"),
                            ("partner", "Partner"),
                            ("birthday", "Birthday"),
                            ("phone", "Phone"),
                            ("email", "Email"),
                            ("status", "Status"),
                            ("deadline", "Deadline"),
                            ("budget", "Budget"),
                        ],
                    ),
                ),
                ("text", models.TextField()),
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), help_text="A hash of each of its terms.", size=None
                    ),
                ),
                ("statement", models.UUIDField()),
                (
                    "slot",
                    models.TextField(help_text="Of a card's statements in one slot, the latest supersedes the others."),
                ),
                (
                    "wording",
                    models.UUIDField(help_text="Shared by the claims whose one text was drawn from several messages."),
                ),
                ("done", models.BooleanField(default=False)),
                (
                    "ticked",
                    models.BooleanField(
                        help_text="A member's word on whether it is done, until a later claim.", null=True
                    ),
                ),
                ("said_at", models.DateTimeField()),
                ("seq", models.PositiveBigIntegerField()),
                ("position", models.PositiveIntegerField(help_text="In the model's answer.")),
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
                (
                    "mention",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cards.mention"
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        help_text="Whom else it concerns.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="cards.mention",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Name",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.TextField(
                        choices=[
                            ("name", "Name"),
                            ("profile", "Profile"),
                            ("alias", "Alias"),
                            ("id", "What a nameless speaker is called by until a name is known"),
                            ("hint", "Who they are, which tells namesakes apart"),
                        ]
                    ),
                ),
                ("text", models.TextField()),
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(),
                        help_text="A hash of each word that it is found by.",
                        size=None,
                    ),
                ),
                (
                    "mention",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cards.mention"
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        help_text="Null if it lasts as long as its mention.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chats.message",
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
        migrations.AddField(
            model_name="card",
            name="filed_as",
            field=models.ForeignKey(
                help_text="Names its note from the first export on.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="cards.name",
            ),
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "trigger",
                    models.TextField(
                        choices=[("night", "Nightly"), ("import", "After an import"), ("member", "On request")]
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "Waiting"),
                            ("running", "Reading"),
                            ("done", "Done"),
                            ("stopped", "Stopped"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                    ),
                ),
                ("cause", models.TextField(blank=True, help_text="Why it waits, or why it failed.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("chat_id", models.UUIDField(null=True)),
                (
                    "batch_messages",
                    models.PositiveIntegerField(help_text="Lowered after an answer that was of no use.", null=True),
                ),
                (
                    "batch_tokens",
                    models.PositiveIntegerField(help_text="Lowered until a batch fits the model's window.", null=True),
                ),
                ("failures", models.PositiveIntegerField(default=0, help_text="Of one message, in a row.")),
                ("skips_in_a_row", models.PositiveIntegerField(default=0)),
                ("counted_at", models.DateTimeField(help_text="Model calls up to this are in its figures.", null=True)),
                ("expected", models.PositiveBigIntegerField(default=0, help_text="The seqs that it has to pass.")),
                ("passed", models.PositiveBigIntegerField(default=0)),
                ("messages", models.PositiveBigIntegerField(default=0)),
                ("noise", models.PositiveBigIntegerField(default=0)),
                ("blank", models.PositiveBigIntegerField(default=0)),
                ("skipped", models.PositiveBigIntegerField(default=0)),
                ("chats", models.PositiveIntegerField(default=0)),
                ("statements", models.PositiveBigIntegerField(default=0)),
                ("rejected", models.PositiveBigIntegerField(default=0)),
                ("calls", models.PositiveBigIntegerField(default=0)),
                ("tokens", models.PositiveBigIntegerField(default=0)),
                ("cost", models.DecimalField(decimal_places=10, max_digits=20, null=True)),
                ("seconds", models.FloatField(default=0)),
                ("errors", models.JSONField(default=dict, help_text="How often each cause was met.")),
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
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(fields=["chat", "person"], name="mentions_of_a_chat"),
        ),
        migrations.AddIndex(
            model_name="claim",
            index=models.Index(fields=["chat", "kind", "seq"], name="claims_of_a_chat"),
        ),
        migrations.AddIndex(
            model_name="claim",
            index=models.Index(fields=["bot", "kind"], name="claims_of_a_bot"),
        ),
        migrations.AddIndex(
            model_name="name",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["keys"], gin_pending_list_limit=128, name="names_by_word"
            ),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(fields=["bot", "statements"], name="cards_of_a_bot"),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(("own_title", ""), _negated=True), fields=["bot"], name="renamed_cards"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["pending", "running"])),
                fields=("bot", "status"),
                name="one_run_at_a_time",
            ),
        ),
    ]
