import django.contrib.postgres.fields
import django.core.validators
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
            name="WebChat",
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
                ("enabled", models.BooleanField(default=False)),
                (
                    "sites",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        default=list,
                        help_text="The origins that may frame the page.",
                        size=None,
                    ),
                ),
                ("signed_only", models.BooleanField(default=False, help_text="Anonymous visitors cannot write.")),
                (
                    "secret",
                    apps.core.encryption.EncryptedField(
                        blank=True, default="", help_text="With it, a site signs the ids of its users."
                    ),
                ),
                (
                    "visitor_cap",
                    models.PositiveIntegerField(
                        default=50,
                        help_text="Messages a day.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                    ),
                ),
                (
                    "address_cap",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Messages a day. Null to follow the plan.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                    ),
                ),
                (
                    "bot_cap",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Messages a day. Null to follow the plan.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                    ),
                ),
                (
                    "allowance_cap",
                    models.PositiveSmallIntegerField(
                        default=80,
                        help_text="It takes no messages once this percentage of the month's allowance is used.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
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
    ]
