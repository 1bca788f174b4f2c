from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("billing", "0007_cached_tokens"),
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
                    ("web_search", "Web search"),
                    ("questions", "Questions about everyone"),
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
                    ("web_search", "Web search"),
                    ("questions", "Questions about everyone"),
                    ("check", "Key checks"),
                ]
            ),
        ),
    ]
