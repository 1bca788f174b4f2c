import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_guests"), ("llm", "0004_key_address")]

    operations = [
        migrations.AddField(
            model_name="ownkey",
            name="saved_by",
            field=models.ForeignKey(
                help_text="Null if it may have been any of the owners.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="accounts.member",
            ),
        ),
    ]
