from typing import Any

from django.db import migrations

from apps.memory.kinds import Kind, daily_kind


def tell_summed_from_measured(apps: Any, schema_editor: Any) -> None:
    """Versions and replays get their fields' kinds too. One that differed would make the next save a new version,
    or cancel a running rebuild.
    """
    fields = apps.get_model("memory", "Field").objects
    daily = fields.filter(daily=True).values_list("id", "label", "hint")
    summed = {str(field_id): daily_kind(label, hint) == Kind.SUMMED for field_id, label, hint in daily.iterator()}
    fields.filter(id__in=[field_id for field_id, is_summed in summed.items() if is_summed]).update(summed=True)

    def with_kind(field: dict[str, Any]) -> dict[str, Any]:
        guess = daily_kind(field["label"], field["hint"]) == Kind.SUMMED
        return field | {"summed": field["daily"] and summed.get(field["id"], guess)}

    for model in (apps.get_model("bots", "PromptVersion"), apps.get_model("memory", "Replay")):
        for row_id, stored in model.objects.exclude(fields=[]).values_list("id", "fields").iterator():
            model.objects.filter(id=row_id).update(fields=[with_kind(field) for field in stored])


class Migration(migrations.Migration):
    dependencies = [("memory", "0006_kinds_quotes_and_days"), ("bots", "0002_versions_and_access")]

    operations = [migrations.RunPython(tell_summed_from_measured, migrations.RunPython.noop)]
