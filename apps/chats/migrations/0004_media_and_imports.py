from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_makers_and_languages"),
        ("bots", "0005_tagging"),
        ("chats", "0003_limits"),
    ]

    operations = [
        migrations.AddField(
            model_name="chat",
            name="indexed_seq",
            field=models.PositiveBigIntegerField(db_default=0, help_text="Messages up to this can be searched."),
        ),
        migrations.AddField(
            model_name="message",
            name="buttons",
            field=models.JSONField(help_text="Pairs of a label and the command that pressing it sends.", null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="description",
            field=models.TextField(db_default="", default="", help_text="What a photo shows; a document's name."),
        ),
        migrations.AddField(
            model_name="message",
            name="media",
            field=models.JSONField(help_text="Where the channel keeps its file, and how far that was read.", null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="remark",
            field=models.TextField(
                db_default="", default="", help_text="What came of its asking to remember something."
            ),
        ),
        migrations.AlterField(
            model_name="chat",
            name="channel",
            field=models.TextField(
                choices=[
                    ("telegram", "Telegram"),
                    ("http", "API"),
                    ("playground", "Playground"),
                    ("import", "Imported"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="message",
            name="kind",
            field=models.TextField(
                choices=[
                    ("dialog", "Dialog"),
                    ("command", "Command"),
                    ("rule", "A remark that made a rule, which speaks for it from then on"),
                    ("notice", "Notice"),
                    ("aside", "A notice that comes before the reply to the same message"),
                    ("listing", "A notice that repeats stored facts"),
                ],
                default="dialog",
            ),
        ),
        migrations.AlterField(
            model_name="person",
            name="channel",
            field=models.TextField(
                choices=[
                    ("telegram", "Telegram"),
                    ("http", "API"),
                    ("playground", "Playground"),
                    ("import", "Imported"),
                ]
            ),
        ),
        migrations.AddIndex(
            model_name="chat",
            index=models.Index(
                condition=models.Q(
                    ("indexed_seq__lt", models.F("last_seq")),
                    models.Q(("free_from", None), ("free_to__isnull", False), _connector="OR"),
                ),
                fields=["bot"],
                name="unindexed_chats",
            ),
        ),
    ]
