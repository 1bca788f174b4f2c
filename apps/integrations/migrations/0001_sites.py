import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0005_guests"),
        ("bots", "0016_connections"),
        ("core", "0004_standby"),
    ]

    operations = [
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
        migrations.AddConstraint(
            model_name="site",
            constraint=models.UniqueConstraint(fields=("bot", "url"), name="site_is_added_once"),
        ),
        migrations.AddConstraint(
            model_name="page",
            constraint=models.UniqueConstraint(fields=("site", "url"), name="page_is_listed_once"),
        ),
    ]
