import django.db.models.deletion
from django.db import migrations, models

# This month's parts, from its calls, counted as `metering` counts them. The meters themselves stay as they are.
_FILL = """
INSERT INTO billing_meterpart (workspace_id, holder, month, replies, tokens)
SELECT workspace_id, holder, meter.month, count(*) FILTER (WHERE purpose = 'reply' AND failure = ''),
       sum(input_tokens::bigint + output_tokens
           - coalesce(div(cached_tokens * (input_price - cached_price), input_price), 0))
FROM billing_usage AS call
JOIN billing_meter AS meter ON meter.id = call.meter_id
LEFT JOIN billing_listedmodel ON name = call.model AND cached_price < input_price
WHERE failure <> 'in_flight' AND meter.month >= date_trunc('month', now() AT TIME ZONE 'UTC')
GROUP BY workspace_id, holder, meter.month
"""


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_guests"),
        ("billing", "0008_questions"),
    ]

    operations = [
        migrations.AlterField(
            model_name="meter",
            name="holder",
            field=models.UUIDField(help_text="On Plus the workspace; on Free the account of one of its owners."),
        ),
        migrations.CreateModel(
            name="MeterPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("holder", models.UUIDField()),
                ("month", models.DateField()),
                ("replies", models.PositiveBigIntegerField()),
                ("tokens", models.PositiveBigIntegerField()),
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
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "month", "holder"), name="one_part_per_meter")
                ],
            },
        ),
        migrations.RunSQL(_FILL, migrations.RunSQL.noop),
    ]
