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
        ("accounts", "0006_limited_keys"),
        ("bots", "0016_connections"),
        ("core", "0004_standby"),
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
            name="Site",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("url", models.TextField()),
                ("most_pages", models.PositiveSmallIntegerField(default=50)),
                (
                    "refresh",
                    models.TextField(
                        choices=[("never", "Never"), ("daily", "Every day"), ("weekly", "Every week")], default="weekly"
                    ),
                ),
                ("is_reading", models.BooleanField(default=False)),
                ("cause", models.TextField(blank=True, help_text="Of what went wrong in the last crawl.")),
                ("checked_at", models.DateTimeField(help_text="When the last crawl ended.", null=True)),
                ("next_at", models.DateTimeField(db_index=True, help_text="When the next one begins.", null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("start", models.TextField(help_text="The first page's address, after permanent redirects.")),
                ("scope", models.TextField(help_text="What the other pages' addresses begin with.")),
                (
                    "robots",
                    models.JSONField(default=dict, help_text="The robots.txt of each origin that this crawl has met."),
                ),
                (
                    "sitemaps",
                    models.JSONField(default=dict, help_text="By address, whether this crawl has asked for it."),
                ),
                ("visit", models.JSONField(help_text="The request in hand.", null=True)),
                (
                    "not_before",
                    models.DateTimeField(help_text="The end of a pause that the site has asked for.", null=True),
                ),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="bots.bot"
                    ),
                ),
                (
                    "download",
                    models.ForeignKey(
                        help_text="Its answer.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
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
            name="Page",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("url", models.TextField()),
                ("title", models.TextField(blank=True)),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("read", "Read"),
                            ("left_out", "Left out"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                    ),
                ),
                ("cause", models.TextField(blank=True)),
                (
                    "detail",
                    models.TextField(blank=True, help_text="An HTTP status, or the address that is read in its place."),
                ),
                (
                    "known",
                    models.BooleanField(
                        default=False, help_text="The bot's documents with this address are this page's."
                    ),
                ),
                ("excluded", models.BooleanField(default=False, help_text="The owner has left it out.")),
                (
                    "position",
                    models.PositiveIntegerField(
                        help_text="In the crawl's queue. Null until the crawl meets it.", null=True
                    ),
                ),
                ("depth", models.PositiveSmallIntegerField(default=0, help_text="In links from the first page.")),
                (
                    "doubted_at",
                    models.DateTimeField(help_text="Since when a known page has seemed to be gone.", null=True),
                ),
                ("digest", models.TextField(blank=True, help_text="Of all its text, as it was last read.")),
                ("reached", models.TextField(blank=True, help_text="Where its temporary redirects led.")),
                ("length", models.PositiveIntegerField(default=0)),
                ("has_links", models.BooleanField(default=False)),
                (
                    "menus",
                    models.JSONField(
                        default=list, help_text="Digests of the menus and footers that its document holds."
                    ),
                ),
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
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="integrations.site",
                    ),
                ),
            ],
        ),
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
                    "secret_body",
                    apps.core.encryption.EncryptedField(
                        default="null", help_text="As JSON, with {parameter} places. It may hold a key too."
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
        migrations.AddConstraint(
            model_name="site",
            constraint=models.UniqueConstraint(fields=("bot", "url"), name="site_is_added_once"),
        ),
        migrations.AddConstraint(
            model_name="page",
            constraint=models.UniqueConstraint(fields=("site", "url"), name="page_is_listed_once"),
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
