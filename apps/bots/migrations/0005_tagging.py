from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("bots", "0004_keep_chosen_models"),
    ]

    operations = [
        migrations.AddField(
            model_name="bot",
            name="tagging",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="problem",
            name="area",
            field=models.TextField(
                choices=[
                    ("reply", "Replies"),
                    ("memory", "Memory"),
                    ("summary", "Summaries"),
                    ("rules", "Rules"),
                    ("search", "Search by meaning"),
                    ("tags", "Tags"),
                    ("voice", "Voice messages"),
                    ("photos", "Photos"),
                    ("telegram", "Telegram"),
                ]
            ),
        ),
    ]
