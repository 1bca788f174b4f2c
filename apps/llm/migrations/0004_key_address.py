from typing import Any

from django.db import migrations, models
from django.db.models import OuterRef, Subquery


def note_addresses(apps: Any, schema_editor: Any) -> None:
    providers = apps.get_model("llm", "Provider").objects.filter(id=OuterRef("provider"))
    apps.get_model("llm", "OwnKey").objects.update(address=Subquery(providers.values("base_url")))


class Migration(migrations.Migration):
    dependencies = [("llm", "0003_transcription")]

    operations = [
        migrations.AddField(
            model_name="ownkey",
            name="address",
            field=models.TextField(
                db_default="", help_text="Its provider's when it was saved. It goes to no other server."
            ),
        ),
        migrations.RunPython(note_addresses, migrations.RunPython.noop),
    ]
