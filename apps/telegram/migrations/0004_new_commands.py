from django.db import migrations


class Migration(migrations.Migration):
    """Every bot is registered again, to get /reminders and /timezone in its menu."""

    dependencies = [("telegram", "0003_ask_for_presses")]

    operations = [migrations.RunSQL("UPDATE telegram_connection SET route = ''", migrations.RunSQL.noop)]
