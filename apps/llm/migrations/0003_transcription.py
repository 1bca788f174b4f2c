from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("llm", "0002_presets"),
    ]

    operations = [
        migrations.AddField(
            model_name="provider",
            name="transcription_model",
            field=models.CharField(blank=True, db_default="", help_text="Empty if it has none.", max_length=200),
        ),
        migrations.RunSQL(
            "UPDATE llm_provider SET transcription_model = 'gpt-transcribe' WHERE base_url = 'https://api.openai.com/v1'",
            migrations.RunSQL.noop,
        ),
    ]
