import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_guests"),
        ("bots", "0016_connections"),
    ]

    operations = [
        migrations.AddField(
            model_name="apikey",
            name="bot",
            field=models.ForeignKey(
                help_text="Null for every bot.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="bots.bot",
            ),
        ),
        migrations.AddField(
            model_name="apikey",
            name="talking_only",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="workspace",
            name="made_by",
            field=models.UUIDField(help_text="The account on whose Free allowance it draws, while that is an owner."),
        ),
    ]
