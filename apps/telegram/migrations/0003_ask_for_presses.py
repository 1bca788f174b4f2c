from django.db import migrations


class Migration(migrations.Migration):
    """Every bot is registered again, to be sent the presses of buttons and to get the new commands in its menu."""

    dependencies = [("telegram", "0002_ask_for_reactions")]

    operations = [migrations.RunSQL("UPDATE telegram_connection SET route = ''", migrations.RunSQL.noop)]
