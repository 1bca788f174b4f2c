from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("schedules", "0003_broadcasts_to_private_chats"),
    ]

    operations = [
        migrations.AddField(
            model_name="schedule",
            name="failed_before",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="schedule",
            name="sent_before",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="schedule",
            name="unsaid_before",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
    ]
