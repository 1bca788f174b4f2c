from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0008_dates_and_numbers"),
    ]

    operations = [
        migrations.AddField(
            model_name="summary",
            name="thread",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AlterField(
            model_name="version",
            name="author",
            field=models.TextField(
                choices=[
                    ("model", "Model"),
                    ("member", "Member"),
                    ("erasure", "Erasure"),
                    ("rebuild", "Rebuild"),
                    ("merge", "Joining the memories of a private chat's topics"),
                ]
            ),
        ),
    ]
