from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("billing", "0003_prices_and_totals"),
    ]

    operations = [
        migrations.AlterField(
            model_name="dailyusage",
            name="purpose",
            field=models.TextField(
                choices=[
                    ("reply", "Replies"),
                    ("memory", "Memory"),
                    ("summary", "Summaries"),
                    ("embedding", "Embeddings"),
                    ("rules", "Rules"),
                    ("tags", "Tags"),
                    ("photos", "Photo descriptions"),
                    ("transcription", "Transcription"),
                    ("cards", "Cards"),
                    ("tools", "Tools"),
                    ("check", "Key checks"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="usage",
            name="purpose",
            field=models.TextField(
                choices=[
                    ("reply", "Replies"),
                    ("memory", "Memory"),
                    ("summary", "Summaries"),
                    ("embedding", "Embeddings"),
                    ("rules", "Rules"),
                    ("tags", "Tags"),
                    ("photos", "Photo descriptions"),
                    ("transcription", "Transcription"),
                    ("cards", "Cards"),
                    ("tools", "Tools"),
                    ("check", "Key checks"),
                ]
            ),
        ),
        # $0.0045 a minute, and a minute counts as 6,000 tokens.
        migrations.RunSQL(
            "INSERT INTO billing_listedmodel (name, input_price, output_price, free, plus) "
            "VALUES ('gpt-transcribe', 0.75, 0, false, false) ON CONFLICT DO NOTHING",
            migrations.RunSQL.noop,
        ),
    ]
