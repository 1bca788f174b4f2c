from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("chats", "0005_zones_and_triggers"),
    ]

    operations = [
        migrations.AddField(
            model_name="chat",
            name="dormant",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Only an import has written in it so far."
            ),
        ),
    ]
