from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_makers_and_languages"),
        ("assistant", "0001_initial"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("trace__has_key", "copied_from")), fields=["workspace"], name="copying_calls"
            ),
        ),
    ]
