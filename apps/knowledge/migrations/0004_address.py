from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0003_sendable_files"),
    ]

    operations = [
        migrations.AddField(
            model_name="document",
            name="address",
            field=models.TextField(
                blank=True, db_default="", default="", help_text="Of the web page that it was read from."
            ),
        ),
    ]
