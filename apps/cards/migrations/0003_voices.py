from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cards", "0002_model_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="claim",
            name="voice",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "What one of the bot's users said of somebody or something else"),
                    (1, "What one of the bot's users said of themselves"),
                    (2, "From an import, a synced account or an admin"),
                ],
                db_default=2,
            ),
        ),
        migrations.AddField(
            model_name="name",
            name="voice",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "What one of the bot's users said of somebody or something else"),
                    (1, "What one of the bot's users said of themselves"),
                    (2, "From an import, a synced account or an admin"),
                ],
                db_default=2,
            ),
        ),
        migrations.AddIndex(
            model_name="claim",
            index=models.Index(fields=["bot", "slot"], name="claims_in_a_slot"),
        ),
    ]
