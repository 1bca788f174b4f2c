from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_limited_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="member",
            name="lends_allowance",
            field=models.BooleanField(
                db_default=True,
                default=True,
                help_text="While they are an owner, the workspace may use their Free allowance.",
            ),
        ),
        migrations.AlterField(
            model_name="workspace",
            name="made_by",
            field=models.UUIDField(help_text="The account that it was opened for."),
        ),
    ]
