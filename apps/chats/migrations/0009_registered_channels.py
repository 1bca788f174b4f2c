from django.db import migrations, models

from apps.chats.channel_types import channel_choices


class Migration(migrations.Migration):
    dependencies = [("chats", "0008_undated_history_and_private_notes")]

    operations = [
        migrations.AlterField("chat", "channel", models.TextField(choices=channel_choices)),
        migrations.AlterField("person", "channel", models.TextField(choices=channel_choices)),
    ]
