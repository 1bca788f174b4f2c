from django.db import migrations


class Migration(migrations.Migration):
    """Telegram sends reactions only to a webhook that asked for them, so every webhook is registered again."""

    dependencies = [("telegram", "0001_initial")]

    operations = [
        migrations.RunSQL("UPDATE telegram_connection SET route = '' WHERE route <> 'polling'", migrations.RunSQL.noop)
    ]
