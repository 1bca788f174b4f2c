"""Adds cached tokens and their prices."""

from decimal import Decimal

import django.core.validators
from django.db import migrations, models

# The providers' ratios of December 2026, applied to the input price that the operator has listed.
_PRICES = """
UPDATE billing_listedmodel SET cached_price = input_price * read, cache_write_price = least(input_price * write, 999999)
FROM (VALUES
    ('gpt-6-luna', 0.1, 1.25), ('openai/gpt-6-luna', 0.1, 1.25),
    ('deepseek-flash', 0.02, 1), ('deepseek-v4-pro', 0.0333, 1)
) AS known (model, read, write)
WHERE name = model
"""


class Migration(migrations.Migration):
    dependencies = [
        ("billing", "0006_daily_meter"),
    ]

    operations = [
        migrations.AddField(
            model_name="dailyusage",
            name="cache_write_tokens",
            field=models.PositiveBigIntegerField(db_default=0, help_text="Of the input, written to that cache."),
        ),
        migrations.AddField(
            model_name="dailyusage",
            name="cached_tokens",
            field=models.PositiveBigIntegerField(
                db_default=0, help_text="Of the input, read from the provider's cache."
            ),
        ),
        migrations.AddField(
            model_name="listedmodel",
            name="cache_write_price",
            field=models.DecimalField(
                blank=True,
                decimal_places=4,
                help_text="For a million input tokens written to the provider's cache. If empty, the input price.",
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                verbose_name="cache write price",
            ),
        ),
        migrations.AddField(
            model_name="listedmodel",
            name="cached_price",
            field=models.DecimalField(
                blank=True,
                decimal_places=4,
                help_text="For a million input tokens read from the provider's cache. If empty, the input price.",
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                verbose_name="cache read price",
            ),
        ),
        migrations.AddField(
            model_name="usage",
            name="cache_write_tokens",
            field=models.PositiveIntegerField(db_default=0, help_text="Of the input, written to that cache."),
        ),
        migrations.AddField(
            model_name="usage",
            name="cached_tokens",
            field=models.PositiveIntegerField(db_default=0, help_text="Of the input, read from the provider's cache."),
        ),
        migrations.RunSQL(_PRICES, migrations.RunSQL.noop),
    ]
