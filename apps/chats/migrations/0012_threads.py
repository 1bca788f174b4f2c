from django.db import migrations, models

STARTS = "UPDATE chats_chat SET dialog_starts = jsonb_build_object('', dialog_seq) WHERE dialog_seq > 0"
STARTS_BACK = "UPDATE chats_chat SET dialog_seq = (dialog_starts ->> '')::bigint WHERE dialog_starts ? ''"
# Postgres refuses to alter a table whose deferred checks are still pending.
CHECK_NOW = "SET CONSTRAINTS ALL IMMEDIATE"


class Migration(migrations.Migration):
    dependencies = [("chats", "0011_direct_messages")]

    operations = [
        migrations.AddField(
            model_name="chat",
            name="dialog_starts",
            field=models.JSONField(db_default={}, default=dict, help_text="By thread, the seq of its latest /new."),
        ),
        migrations.AddField(
            model_name="chat",
            name="last_thread",
            field=models.TextField(help_text="Where its user last wrote. Null until they use a thread.", null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="thread",
            field=models.TextField(
                db_default="", default="", help_text="A private chat's topic, with a dialog of its own."
            ),
        ),
        migrations.RunSQL([STARTS, CHECK_NOW], [STARTS_BACK, CHECK_NOW]),
        migrations.RemoveField(model_name="chat", name="dialog_seq"),
    ]
