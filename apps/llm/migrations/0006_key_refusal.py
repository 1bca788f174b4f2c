from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("llm", "0005_key_saved_by"),
    ]

    operations = [
        migrations.AddField(
            model_name="ownkey",
            name="refusal",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                help_text="The cause for which its latest call was refused, if it was.",
            ),
        ),
        migrations.AddField(
            model_name="ownkey",
            name="refusal_told_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="ownkey",
            name="refused_at",
            field=models.DateTimeField(help_text="When the refusals began.", null=True),
        ),
    ]
