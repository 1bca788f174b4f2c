import django.contrib.postgres.functions
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_limited_keys"),
        ("bots", "0016_connections"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="problem",
            name="one_problem_per_cause",
        ),
        migrations.AddField(
            model_name="problem",
            name="occurrence",
            field=models.UUIDField(
                db_default=django.contrib.postgres.functions.RandomUUID(), help_text="New with each report."
            ),
        ),
        migrations.AddField(
            model_name="problem",
            name="subject",
            field=models.TextField(db_default="", help_text="A digest of what failed, if not the whole bot."),
        ),
        migrations.AddConstraint(
            model_name="problem",
            constraint=models.UniqueConstraint(
                fields=("bot", "area", "cause", "subject"), name="one_problem_per_subject"
            ),
        ),
    ]
